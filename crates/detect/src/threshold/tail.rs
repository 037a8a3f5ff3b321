//! Reads a threshold off weighted draws.

use sparsense_core::Probability;

use super::{Sampling, Threshold};
use crate::{Error, Result};

/// Draws come in this many independent runs, whose spread gives the standard error.
pub(super) const RUNS: usize = 16;

/// The estimate plus this many standard errors must fit the budget.
const CAUTION: f64 = 2.0;

/// Scores this close, relatively, are one score added up in different orders.
const TIE: f64 = 1e-9;

/// One draw. Within its run, the weights of the draws above a level add up to that level's tail probability.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    pub score: f64,
    pub weight: f64,
    pub run: usize,
}

/// Whether `score` is above `level` by more than rounding.
pub(super) fn clears(score: f64, level: f64) -> bool {
    score - level > TIE * score.abs()
}

/// The lowest threshold within the budget. Tied scores alarm together or not at all.
///
/// The level lies just under the lowest score that alarms, so it makes no claim about scores never drawn.
pub(super) fn threshold(draws: &mut [Draw], budget: Probability, sampling: Sampling) -> Threshold {
    draws.sort_by(|a, b| b.score.total_cmp(&a.score));
    let top = draws.first().map_or(0.0, |draw| draw.score);
    let level = top + 2.0 * TIE * top.abs();
    let mut best = Threshold { level, budget, estimate: 0.0, standard_error: 0.0, sampling };
    let mut tails = [0.0; RUNS];
    for tied in draws.chunk_by(|a, b| !clears(a.score, b.score)) {
        tied.iter().for_each(|draw| tails[draw.run] += draw.weight);
        let estimate = tails.iter().sum::<f64>() / RUNS as f64;
        let squares: f64 = tails.iter().map(|tail| (tail - estimate).powi(2)).sum();
        let standard_error = (squares / (RUNS * (RUNS - 1)) as f64).sqrt();
        if estimate + CAUTION * standard_error > budget.get() {
            break;
        }
        let lowest = tied[tied.len() - 1].score;
        best = Threshold {
            level: (lowest - TIE / 2.0 * lowest.abs()).next_down(),
            estimate,
            standard_error,
            ..best
        };
    }
    best
}

/// Refuses a threshold that no score can pass, since a model that never alarms looks like a quiet network.
/// `draws` are as [`threshold`] left them.
pub(super) fn reachable(found: Threshold, draws: &[Draw]) -> Result<Threshold> {
    if found.estimate > 0.0 {
        return Ok(found);
    }
    let highest = draws.iter().take_while(|draw| !clears(draws[0].score, draw.score));
    let least = highest.map(|draw| draw.weight).sum::<f64>() / RUNS as f64;
    Err(Error::NeverAlarms { budget: found.budget.get(), least: least.min(1.0) })
}

/// Whether one draw of great weight holds the threshold far too high: a sign that the proposal neglects
/// some way in which noise alarms. `draws` are as [`threshold`] left them.
pub(super) fn held_up_by_one_draw(draws: &[Draw], found: &Threshold) -> bool {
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
