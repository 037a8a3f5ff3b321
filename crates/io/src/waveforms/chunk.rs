//! Samples as they are handed on.

use sparsense_core::Time;

/// Consecutive samples of one sensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chunk<'a> {
    /// The sensor's number, counting from 0 in order of first appearance.
    pub sensor: usize,
    /// The sensor's id.
    pub id: &'a str,
    /// The time of the first sample.
    pub start: Time,
    /// Samples a second.
    pub rate: f64,
    /// How many values make one sample; never 0.
    pub channels: usize,
    /// One sample after another. NaN is a missing value.
    pub values: &'a [f64],
}
