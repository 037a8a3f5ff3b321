mod calibration;
mod detector;
mod problem;
mod screen;
mod search;
mod simplex;

pub use problem::{Less, Relaxation};
