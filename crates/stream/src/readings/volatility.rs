//! Spells in which the whole network is restless, such as calm nights among thermometers or busy hours on a server.
//!
//! The scores' variance in a round is forecast from its recent mean, as in Bollerslev's (1986) GARCH model,
//! and scores are divided by the forecast's root. How far the recent past can be trusted is learned, and for
//! steady noise it is not at all.

use serde::{Deserialize, Serialize};
use sparsense_baseline::{Baseline, Series};
use sparsense_core::robust::mean;

use crate::Result;

/// The recent mean follows about this many rounds.
const SPELL_ROUNDS: f64 = 4.0;
/// A score counts for at most three standard deviations in any variance.
pub(super) const LARGEST_SQUARE: f64 = 9.0;

/// The mean square of a round's scores, unless it has none.
pub(super) fn mean_square(scores: impl Iterator<Item = f64>) -> Option<f64> {
    let squares = scores.filter(|score| !score.is_nan()).map(|score| (score * score).min(LARGEST_SQUARE));
    let (sum, count) = squares.fold((0.0, 0.0), |(sum, count), square| (sum + square, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The forecast of a round's variance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Volatility {
    /// The mean square in training.
    usual: f64,
    /// The slope of a round's mean square on the recent mean.
    persistence: f64,
    recent: f64,
}

impl Volatility {
    pub const STEADY: Self = Self { usual: 1.0, persistence: 0.0, recent: 1.0 };

    pub fn fit(baseline: &Baseline, series: Series<'_>) -> Result<Self> {
        /// Steady noise passes this many standard errors once in a thousand times.
        const SIGNIFICANT: f64 = 3.0;
        let scores = baseline.innovations(series)?;
        let squares: Vec<f64> =
            scores.rows().into_iter().filter_map(|row| mean_square(row.iter().copied())).collect();
        let usual = mean(squares.iter().copied()).max(f64::EPSILON);
        let mut volatility = Self { usual, persistence: 0.0, recent: usual };
        let [mut shared, mut of_recent, mut of_next] = [0.0; 3];
        for &square in &squares {
            let (recent, next) = (volatility.recent - usual, square - usual);
            (shared, of_recent, of_next) =
                (shared + recent * next, of_recent + recent * recent, of_next + next * next);
            volatility.add(square);
        }
        let is_real = shared > SIGNIFICANT * (of_recent * of_next / squares.len() as f64).sqrt();
        Ok(Self {
            usual,
            persistence: if is_real { (shared / of_recent).min(1.0) } else { 0.0 },
            recent: usual,
        })
    }

    /// The next round's variance, in units of the usual. A lull is not believed, since it may end at any time.
    pub fn forecast(&self) -> f64 {
        (1.0 + self.persistence * (self.recent / self.usual - 1.0)).max(1.0)
    }

    pub fn add(&mut self, mean_square: f64) {
        self.recent += (mean_square - self.recent) / SPELL_ROUNDS;
    }
}
