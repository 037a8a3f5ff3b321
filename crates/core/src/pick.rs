use serde::{Deserialize, Serialize};

use crate::Time;

/// Which wave a picker believes it saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Phase {
    /// The picker did not say.
    #[default]
    Unknown,
    /// The first, compressional wave.
    P,
    /// The slower shear wave.
    S,
}

/// One sensor's report that it felt something. Picks order by time, then sensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pick {
    /// When it was felt.
    pub time: Time,
    /// The sensor's index in its [`Sensors`](crate::Sensors).
    pub sensor: u32,
    /// The picker's label.
    pub phase: Phase,
    /// The caller's number for this pick, such as its row. Alarms hand it back.
    pub tag: u64,
}

impl Pick {
    /// An unlabelled pick with tag 0.
    pub fn new(time: Time, sensor: u32) -> Self {
        Self { time, sensor, phase: Phase::Unknown, tag: 0 }
    }
}

/// A catalogued or simulated earthquake.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quake {
    /// Origin time.
    pub time: Time,
    /// Latitude and longitude, or x and y, if known.
    pub epicentre: Option<[f64; 2]>,
    /// Depth in kilometres, if known.
    pub depth: Option<f64>,
    /// Magnitude, if known.
    pub magnitude: Option<f64>,
}
