//! Detectors of weak, spread-out events, and their thresholds.

mod error;
pub mod graph;

pub use error::{Error, Result};
