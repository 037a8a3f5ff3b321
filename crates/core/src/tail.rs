//! Reads thresholds and p-values off the scores that noise alone reached.
//!
//! Snapshots, time slides and null tables differ only in how those scores are drawn. A threshold always
//! leaves the same [`MARGIN`] for their sampling error.

use serde::{Deserialize, Serialize};

/// An estimated false-alarm rate plus this many standard errors must fit the budget, so sampling error
/// breaks a budget about one time in forty.
pub const MARGIN: f64 = 2.0;
/// A rate counts as measured if this many null scores show it, for a standard error of a third.
pub const FEWEST_EXCEEDANCES: usize = 10;
/// Weighted draws come in this many independent runs, whose spread gives the standard error to 18%.
pub const RUNS: usize = 16;
/// Scores this close, relatively, are one score added up in different orders.
const TIE: f64 = 1e-9;

/// Scores of noise alone that weigh equally, highest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<f64>")]
pub struct NullTail(Vec<f64>);

impl From<Vec<f64>> for NullTail {
    fn from(mut scores: Vec<f64>) -> Self {
        scores.sort_by(|a, b| b.total_cmp(a));
        Self(scores)
    }
}

impl NullTail {
    /// The scores, highest first.
    pub fn scores(&self) -> &[f64] {
        &self.0
    }

    /// Adds more scores, and keeps only the highest `kept` of all.
    pub fn merge(&mut self, scores: impl IntoIterator<Item = f64>, kept: usize) {
        self.0.extend(scores);
        *self = std::mem::take(&mut self.0).into();
        self.0.truncate(kept);
    }

    /// How many are above `score`.
    pub fn above(&self, score: f64) -> usize {
        self.0.partition_point(|&null| null > score)
    }

    /// How many are at least `score`.
    pub fn at_least(&self, score: f64) -> usize {
        self.0.partition_point(|&null| null >= score)
    }

    /// The Monte Carlo p-value of Dwass (1957), `(1 + at least as high) / (1 + all)`. It is exact, and never 0.
    pub fn p_value(&self, score: f64) -> f64 {
        (self.at_least(score) + 1) as f64 / (self.0.len() + 1) as f64
    }

    /// The lowest of the scores that at most `count` exceed, with no margin: for measuring, not promising.
    pub fn critical_value(&self, count: usize) -> Option<f64> {
        self.0.get(count).or(self.0.last()).copied()
    }

    /// How many scores may lie above a threshold if the budget allows `expected` among them, which is Poisson.
    /// `None` if that is too few to count.
    pub fn allowed(expected: f64) -> Option<usize> {
        Some((expected - MARGIN * expected.sqrt()) as usize).filter(|&count| count >= FEWEST_EXCEEDANCES)
    }

    /// The tail past the last score that can be counted, if scores are log likelihood ratios.
    pub fn extrapolated(&self) -> ExponentialTail {
        /// Few enough to be in the tail, and enough to give its slope to 10%.
        const FITTED: usize = 100;
        let top = &self.0[..self.0.len().min(FITTED)];
        // With next to no scores, even odds stand in for the last of them.
        let (&anchor, &lowest) =
            top.get(FEWEST_EXCEEDANCES - 1).zip(top.last()).unwrap_or((top.first().unwrap_or(&0.0), &0.0));
        let excess: f64 = top.iter().map(|score| (score - lowest).max(0.0)).sum();
        let count = top.len().max(FEWEST_EXCEEDANCES) as f64;
        ExponentialTail { anchor, slope: ((count - count.sqrt()) / excess).min(1.0) }
    }
}

/// Peaks over a threshold (Davison and Smith 1990): `10 exp(-slope (s - anchor))` null scores exceed `s`.
///
/// The [`MARGIN`] is shared: a standard error on the count, and one on the slope. The slope is at most 1,
/// which Markov's inequality guarantees for a likelihood ratio.
#[derive(Clone, Copy, Debug)]
pub struct ExponentialTail {
    anchor: f64,
    slope: f64,
}

impl ExponentialTail {
    /// How many of the null scores are expected above `score`.
    pub fn expected_above(self, score: f64) -> f64 {
        FEWEST_EXCEEDANCES as f64 * (-self.slope * (score - self.anchor)).exp()
    }

    /// The threshold if the budget allows `expected` of the null scores above it.
    pub fn threshold(self, expected: f64) -> f64 {
        let counted = FEWEST_EXCEEDANCES as f64;
        self.anchor + ((counted / expected).ln() + counted.sqrt().recip()).max(0.0) / self.slope
    }
}

/// One draw of importance sampling.
#[derive(Clone, Copy, Debug)]
pub struct WeightedScore {
    /// What the detector gave it.
    pub score: f64,
    /// Within its run, the weights of the draws above a level add up to that level's tail probability.
    pub weight: f64,
    /// Which of the [`RUNS`] it belongs to.
    pub run: usize,
}

/// A level, and the estimated probability that noise exceeds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exceedance {
    /// A score strictly above this counts.
    pub level: f64,
    /// The probability.
    pub estimate: f64,
    /// Its standard error.
    pub standard_error: f64,
}

/// Whether `score` is above `level` by more than rounding.
pub fn clears(score: f64, level: f64) -> bool {
    score - level > TIE * score.abs()
}

/// The lowest level within a budget, leaving `draws` highest first. Tied scores alarm together or not at all.
///
/// The level lies just under the lowest score that alarms, so it makes no claim about scores never drawn.
pub fn weighted_threshold(draws: &mut [WeightedScore], budget: f64) -> Exceedance {
    draws.sort_by(|a, b| b.score.total_cmp(&a.score));
    let top = draws.first().map_or(0.0, |draw| draw.score);
    let mut best = Exceedance { level: top + 2.0 * TIE * top.abs(), estimate: 0.0, standard_error: 0.0 };
    let mut tails = [0.0; RUNS];
    for tied in draws.chunk_by(|a, b| !clears(a.score, b.score)) {
        tied.iter().for_each(|draw| tails[draw.run] += draw.weight);
        let estimate = tails.iter().sum::<f64>() / RUNS as f64;
        let squares: f64 = tails.iter().map(|tail| (tail - estimate).powi(2)).sum();
        let standard_error = (squares / (RUNS * (RUNS - 1)) as f64).sqrt();
        if estimate + MARGIN * standard_error > budget {
            break;
        }
        let lowest = tied[tied.len() - 1].score;
        best =
            Exceedance { level: (lowest - TIE / 2.0 * lowest.abs()).next_down(), estimate, standard_error };
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_count_against_a_score() {
        let tail = NullTail::from(vec![1.0, 3.0, 2.0, 2.0]);
        assert_eq!([4.0, 2.0, 0.0].map(|score| tail.p_value(score)), [0.2, 0.8, 1.0]);
        assert_eq!((tail.above(2.0), tail.critical_value(2)), (1, Some(2.0)));
    }

    #[test]
    fn counted_and_weighted_draws_leave_the_same_margin() {
        use rand::RngExt;
        let mut rng = crate::Seed(1).trial(0);
        let weight = RUNS as f64 / 40_000.0;
        let draw = |index| WeightedScore { score: rng.random(), weight, run: index % RUNS };
        let mut draws: Vec<_> = (0..40_000).map(draw).collect();
        let alarms = weighted_threshold(&mut draws, 0.01).estimate * 40_000.0;
        assert!((alarms - NullTail::allowed(400.0).unwrap() as f64).abs() < 12.0, "{alarms}");
    }
}
