//! What a picker takes.

use sparsense_core::{Motion, Time};

/// Consecutive samples of one or more channels of an instrument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Samples<'a> {
    /// Which of its station's instruments this is, as a location and the first two letters of a channel code, such
    /// as `00.HH`. If it is empty, every chunk holds all the channels.
    pub instrument: &'a str,
    /// A distinct letter for each channel. `Z` is vertical; `N`, `E`, `R`, `T`, `1` and `2` are horizontal.
    pub components: &'a str,
    /// The time of the first sample.
    pub start: Time,
    /// How many seconds `start` may be off without there being a gap.
    pub jitter: f64,
    /// Samples a second.
    pub rate: f64,
    /// One sample after another, each with a value for every channel. NaN is a missing value.
    pub values: &'a [f64],
    /// The metres a second, or metres a second squared, in one unit of `values`, if that is known.
    pub unit: Option<(f64, Motion)>,
}

impl<'a> Samples<'a> {
    /// All the channels of a station's only instrument, in counts and with exact times.
    pub fn new(start: Time, rate: f64, components: &'a str, values: &'a [f64]) -> Self {
        Self { instrument: "", components, start, jitter: 0.0, rate, values, unit: None }
    }

    /// Whether its code is that of a seismometer, an accelerometer or a geophone, or says nothing.
    pub(crate) fn is_ground_motion(&self) -> bool {
        match self.instrument.rsplit('.').next().unwrap_or_default().as_bytes() {
            [_, kind] => b"HLNPG".contains(kind),
            _ => true,
        }
    }
}
