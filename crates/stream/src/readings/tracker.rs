//! The way from a round's readings to sums over windows, which calibration and detection both take.

use serde::{Deserialize, Serialize};
use sparsense_baseline::{Baseline, Filter, Innovation};
use sparsense_core::Time;

use super::{
    volatility::{LARGEST_SQUARE, Volatility, mean_square},
    windows::WindowSums,
};

/// A channel's variance follows about this many rounds, which gives it to 6%.
const VARIANCE_MEMORY: f64 = 256.0;
/// So it is taken to have risen only past four times that.
const VARIANCE_SLACK: f64 = 1.25;
/// Past that, the allowance for it rises this many times as fast until it is in full.
const CATCHING_UP: f64 = 4.0;

/// All that is known of a stream's channels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tracker {
    pub filter: Filter,
    /// The recent mean square of each channel's scores.
    pub variances: Vec<f64>,
    volatility: Volatility,
    pub windows: WindowSums,
    #[serde(skip)]
    innovations: Vec<Innovation>,
}

impl Tracker {
    /// `variance` is the scores' usual mean square.
    pub fn new(baseline: &Baseline, variance: f64, volatility: Volatility) -> Self {
        Self {
            filter: Filter::new(baseline),
            variances: vec![variance; baseline.channels()],
            volatility,
            windows: WindowSums::new(baseline.channels()),
            innovations: Vec::new(),
        }
    }

    pub fn fits(&self, baseline: &Baseline) -> bool {
        self.filter.fits(baseline)
            && self.variances.len() == baseline.channels()
            && self.windows.fits(baseline.channels())
    }

    /// Takes a round, and returns the mean square of its scores.
    ///
    /// A channel that has become noisier weighs less, so that its noise becomes normal.
    pub fn add(
        &mut self,
        baseline: &Baseline,
        period: i64,
        time: Time,
        readings: &[f64],
        longest: u32,
    ) -> Option<f64> {
        self.filter.step(baseline, period, readings, &mut self.innovations);
        let seen = self.innovations.iter().filter(|new| !new.is_hole());
        let (spell, power) = (self.volatility.forecast(), mean_square(seen.map(|new| new.score)));
        for (new, variance) in
            self.innovations.iter_mut().zip(&mut self.variances).filter(|(new, _)| !new.is_hole())
        {
            let own = variance.min(1.0 + CATCHING_UP * (*variance - VARIANCE_SLACK)).max(1.0);
            let square = new.score * new.score;
            *variance += (square.min(LARGEST_SQUARE * variance.max(1.0)) - *variance) / VARIANCE_MEMORY;
            // Both follow the same scores, so a rise that both have seen is allowed for once.
            let share = if own > 1.0 { own.max(spell) } else { spell }.sqrt().recip();
            (new.score, new.error, new.weight) = (new.score * share, new.error * share, new.weight * share);
        }
        self.windows.add(time, &self.innovations, longest);
        power.inspect(|&square| self.volatility.add(square))
    }

    /// Lets the next readings set the level of a channel that has stepped by about `shift`.
    pub fn relearn(&mut self, baseline: &Baseline, channel: usize, shift: f64) {
        self.filter.forget_level(baseline, channel, shift);
    }
}
