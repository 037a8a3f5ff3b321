//! The trained detector for readings.

use serde::{Deserialize, Serialize};
use sparsense_baseline::Baseline;
use sparsense_core::Error as CoreError;

use super::{
    health::Runs, rounds::Grid, search::Inflation, shapes::StepPatterns, volatility::Volatility,
    windows::LONGEST_WINDOW,
};
use crate::{Background, Result};

/// The trained detector for streams of real-valued readings. [`ShiftSettings::train`](crate::ShiftSettings::train) makes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShiftModel {
    pub(super) grid: Grid,
    pub(super) baseline: Baseline,
    pub(super) volatility: Volatility,
    pub(super) shapes: StepPatterns,
    pub(super) inflation: Inflation,
    /// The longest window, in rounds.
    pub(super) longest_window: u32,
    /// The mean square of the scores on held-out readings.
    pub(super) variance: f64,
    pub(super) longest_runs: Vec<Runs>,
    /// The longest silence of the whole network that is not a gap.
    pub(super) gap_seconds: f64,
    pub(super) background: Background,
}

impl ShiftModel {
    /// What the readings do when nothing is happening.
    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    /// The scores that held-out readings reached.
    pub fn background(&self) -> &Background {
        &self.background
    }

    pub(super) fn check(&self, sensors: usize) -> Result<()> {
        self.baseline.check()?;
        let is_valid = [self.baseline.sensors(), self.longest_runs.len()] == [sensors; 2]
            && self.grid.is_valid()
            && self.shapes.fits(&self.baseline)
            && self.inflation.is_valid()
            && (1..=LONGEST_WINDOW).contains(&self.longest_window)
            && self.variance > 0.0;
        Ok(CoreError::check_consistent("readings model", is_valid)?)
    }
}
