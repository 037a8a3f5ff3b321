//! The stream jobs on simulated networks.

mod budget;
mod faults;
mod live;
mod power;
mod scene;
