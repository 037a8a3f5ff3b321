//! The way from a round's readings to sums over windows, which calibration and detection both take.

use serde::{Deserialize, Serialize};
use sparsense_baseline::{Baseline, Filter, Innovation};
use sparsense_core::{Time, robust::mean};

use super::windows::Windows;

/// A channel's variance follows about this many rounds, which gives it to 6%.
const VARIANCE_MEMORY: f64 = 256.0;
/// So it is taken to have risen only past four times that.
const VARIANCE_SLACK: f64 = 1.25;
/// Past that, the allowance for it rises this many times as fast until it is in full.
const CATCHING_UP: f64 = 4.0;
/// One round counts for at most three standard deviations in it.
const LARGEST_SQUARE: f64 = 9.0;

/// All that is known of a stream's channels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tracker {
    pub filter: Filter,
    /// The recent mean square of each channel's scores.
    pub variances: Vec<f64>,
    pub windows: Windows,
    #[serde(skip)]
    innovations: Vec<Innovation>,
}

impl Tracker {
    /// `variance` is the scores' usual mean square.
    pub fn new(baseline: &Baseline, variance: f64) -> Self {
        Self {
            filter: Filter::new(baseline),
            variances: vec![variance; baseline.channels()],
            windows: Windows::new(baseline.channels()),
            innovations: Vec::new(),
        }
    }

    pub fn fits(&self, baseline: &Baseline) -> bool {
        self.filter.fits(baseline)
            && self.variances.len() == baseline.channels()
            && self.windows.fits(baseline.channels())
    }

    /// Takes a round. A channel that has become noisier weighs less, so that its noise becomes normal.
    pub fn add(&mut self, baseline: &Baseline, period: i64, time: Time, readings: &[f64], longest: u32) {
        self.filter.step(baseline, period, readings, &mut self.innovations);
        for (new, variance) in
            self.innovations.iter_mut().zip(&mut self.variances).filter(|(new, _)| !new.is_hole())
        {
            let (square, excess) =
                (new.score * new.score, variance.min(1.0 + CATCHING_UP * (*variance - VARIANCE_SLACK)));
            *variance += (square.min(LARGEST_SQUARE * variance.max(1.0)) - *variance) / VARIANCE_MEMORY;
            if excess > 1.0 {
                let share = excess.sqrt().recip();
                (new.score, new.error, new.weight) =
                    (new.score * share, new.error * share, new.weight * share);
            }
        }
        self.windows.add(time, &self.innovations, longest);
    }

    /// The mean square of the last round's scores, each counting as it does in its channel's variance.
    pub fn mean_square(&self) -> f64 {
        let seen = self.innovations.iter().filter(|new| !new.is_hole());
        mean(seen.map(|new| (new.score * new.score).min(LARGEST_SQUARE)))
    }

    /// Lets the next readings set the level of a channel that has stepped by about `shift`.
    pub fn relearn(&mut self, baseline: &Baseline, channel: usize, shift: f64) {
        self.filter.forget_level(baseline, channel, shift);
    }
}
