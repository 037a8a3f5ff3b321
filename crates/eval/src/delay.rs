use sparsense::{CoreError, Positive};

use crate::Result;

/// How long a detector took over each of a set of events.
///
/// A miss counts as the whole horizon, so a detector cannot look quick by finding only the easy events.
#[derive(Clone, Debug, PartialEq)]
pub struct DetectionTimes {
    delays: Vec<Option<f64>>,
    horizon: f64,
}

impl DetectionTimes {
    /// Takes each event's delay. `None`, or a delay past the horizon, is a miss.
    pub fn new(delays: impl IntoIterator<Item = Option<f64>>, horizon: Positive) -> Result<Self> {
        let horizon = horizon.get();
        let delays: Vec<_> =
            delays.into_iter().map(|delay| delay.filter(|&delay| delay <= horizon)).collect();
        CoreError::check_any("events", delays.len())?;
        Ok(Self { delays, horizon })
    }

    /// Each event's delay, with the horizon for a miss.
    pub fn counted(&self) -> impl ExactSizeIterator<Item = f64> {
        self.delays.iter().map(|delay| delay.unwrap_or(self.horizon))
    }

    /// The share of events found within this delay.
    pub fn found_within(&self, delay: f64) -> f64 {
        self.delays.iter().flatten().filter(|&&taken| taken <= delay).count() as f64
            / self.delays.len() as f64
    }

    /// The number of events missed.
    pub fn misses(&self) -> usize {
        self.delays.iter().filter(|delay| delay.is_none()).count()
    }

    /// The mean of [`counted`](Self::counted).
    pub fn mean(&self) -> f64 {
        self.counted().sum::<f64>() / self.delays.len() as f64
    }
}
