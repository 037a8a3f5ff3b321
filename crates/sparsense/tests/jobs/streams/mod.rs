//! The stream jobs on simulated networks.

mod budget;
mod catalogue;
mod faults;
mod kinds;
mod live;
mod networks;
mod power;
mod scene;
mod site;
