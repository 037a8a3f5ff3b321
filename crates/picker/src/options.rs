//! What a user may choose.

use sparsense_core::{Error, Result};

use crate::PickerSettings;

/// In samples a second.
pub(crate) const FASTEST_RATE: f64 = 1e6;

/// How onsets are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Wherever the energy in some octave bands rises by more than chance explains.
    Bands {
        /// The least score that makes a pick.
        least_score: f64,
    },
    /// By the classic ratio of a short-term to a long-term average. Its picks have no marks.
    StaLta(PickerSettings),
}

impl Method {
    /// Steady noise reaches this score about once in 3,500 samples of three channels.
    pub const LEAST_SCORE: f64 = 6.0;
}

/// How to pick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PickOptions {
    /// How onsets are found.
    pub method: Method,
    /// The seconds between a station's heartbeats; infinity for none.
    pub heartbeat: f64,
    /// How many seconds a station waits for a channel that lags behind its others.
    pub patience: f64,
}

impl Default for PickOptions {
    fn default() -> Self {
        Self { method: Method::Bands { least_score: Method::LEAST_SCORE }, heartbeat: 10.0, patience: 60.0 }
    }
}

impl PickOptions {
    /// Fails if a setting is impossible at any sample rate.
    pub fn check(&self) -> Result<()> {
        let Self { method, heartbeat, patience } = *self;
        Error::check_range(heartbeat >= 1e-3, "the seconds between heartbeats", "at least 0.001", heartbeat)?;
        Error::check_range(
            (0.0..=1e6).contains(&patience),
            "the patience",
            "from 0 to 1e6 seconds",
            patience,
        )?;
        match method {
            Method::Bands { least_score } => Error::check_range(
                (1.0..=1e6).contains(&least_score),
                "the least score",
                "from 1 to 1e6",
                least_score,
            ),
            Method::StaLta(settings) => settings.check(FASTEST_RATE),
        }
    }
}
