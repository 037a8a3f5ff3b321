//! What the search of the real table and of its null tables have in common: the intervals and the weights.

use super::{
    intervals::{Horizon, Interval, Spacing},
    sums::Sums,
};
use crate::{
    likelihood::Likelihood,
    residuals::{Residuals, RunningTotals},
    settings::Direction,
};

pub(crate) struct SearchPlan {
    pub horizon: Horizon,
    pub intervals: Vec<Interval>,
    pub sensors: usize,
    pub weights: RunningTotals,
    pub likelihood: Likelihood,
    pub direction: Direction,
    by_period: bool,
    autoregression: f64,
}

impl SearchPlan {
    pub fn new(residuals: &Residuals, horizon: Horizon, spacing: Spacing, direction: Direction) -> Self {
        let &Residuals { ref weights, likelihood, by_period, autoregression, .. } = residuals;
        let (sensors, weights) = (weights.ncols(), RunningTotals::new(weights));
        let mut intervals = horizon.intervals(sensors, spacing);
        let plan = Self {
            horizon,
            intervals: Vec::new(),
            sensors,
            weights,
            likelihood,
            direction,
            by_period,
            autoregression,
        };
        intervals
            .iter_mut()
            .for_each(|interval| interval.scale = plan.prewhitening_scale(interval.periods.len()));
        Self { intervals, ..plan }
    }

    /// After an AR(1) filter with coefficient `φ`, a sum over `d` periods has the variance `2φ + d (1 - φ)²`.
    pub fn prewhitening_scale(&self, duration: usize) -> f64 {
        (2.0 * self.autoregression / duration as f64 + (1.0 - self.autoregression).powi(2)).sqrt().recip()
    }

    /// Hands `search` the sums of an interval whose scaled excesses are given.
    pub fn with_sums<Excess, T>(
        &self,
        interval: &Interval,
        excess: &[Excess],
        search: impl FnOnce(&Sums<'_, Excess>) -> T,
    ) -> T {
        let Self { likelihood, direction, .. } = *self;
        let weights = &self.weights.over(&interval.periods);
        let total = if self.by_period { weights.iter().sum() } else { likelihood.total() };
        search(&Sums { excess, weights, interval, likelihood, total, direction })
    }
}
