//! The snapshot detectors and their thresholds.

mod graph;
mod linear;
mod mixture;
mod thresholds;
