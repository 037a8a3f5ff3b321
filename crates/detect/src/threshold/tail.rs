//! Reads a threshold off weighted draws.

use sparsense_core::{
    Probability,
    tail::{Exceedance, RUNS, WeightedScore, clears, weighted_threshold},
};

use super::{Sampling, Threshold};
use crate::{Error, Result};

/// The lowest threshold within the budget. It leaves `draws` highest first.
pub(super) fn threshold(draws: &mut [WeightedScore], budget: Probability, sampling: Sampling) -> Threshold {
    let Exceedance { level, estimate, standard_error } = weighted_threshold(draws, budget.get());
    Threshold { level, budget, estimate, standard_error, sampling }
}

/// Refuses a threshold that no score can pass, since a model that never alarms looks like a quiet network.
/// `draws` are as [`threshold`] left them.
pub(super) fn reachable(found: Threshold, draws: &[WeightedScore]) -> Result<Threshold> {
    if found.estimate > 0.0 {
        return Ok(found);
    }
    let highest = draws.iter().take_while(|draw| !clears(draws[0].score, draw.score));
    let least = highest.map(|draw| draw.weight).sum::<f64>() / RUNS as f64;
    Err(Error::NeverAlarms { budget: found.budget.get(), least: least.min(1.0) })
}

/// Whether one draw of great weight holds the threshold far too high: a sign that the proposal neglects
/// some way in which noise alarms. `draws` are as [`threshold`] left them.
pub(super) fn held_up_by_one_draw(draws: &[WeightedScore], found: &Threshold) -> bool {
    let quiet = &draws[draws.partition_point(|draw| found.alarms(draw.score))..];
    let alone = matches!(quiet, [first, second, ..] if clears(first.score, second.score));
    alone && found.estimate < 0.6 * found.budget.get()
}

impl Threshold {
    /// The standard error as a share of the estimate. Infinite if no draw alarmed, unless none can.
    pub(super) fn relative_error(&self, ceiling: f64) -> f64 {
        match self.estimate {
            0.0 if self.level >= ceiling => 0.0,
            0.0 => f64::INFINITY,
            estimate => self.standard_error / estimate,
        }
    }
}
