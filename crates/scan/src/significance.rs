//! From scores to p-values that cover the whole search.

use std::f64::consts::PI;

use sparsense_core::tail::NullTail;
use statrs::{consts::EULER_MASCHERONI, statistics::Statistics};

/// Null scores are summed in single precision, over up to millions of periods; this close to the real score they count as ties.
const TIE: f64 = 1e-4;
/// The Gumbel tail was checked against plain simulation down to here, with so many replicates.
const DEEPEST_TAIL: f64 = 1e-5;
const FEWEST_FOR_TAIL: usize = 999;

/// The statistic of each null table.
pub(crate) struct NullDistribution(NullTail);

impl NullDistribution {
    pub fn new(scores: Vec<f64>) -> Self {
        Self(scores.into())
    }

    pub fn extend(&mut self, scores: Vec<f64>) {
        self.0.merge(scores, usize::MAX);
    }

    pub fn len(&self) -> usize {
        self.0.scores().len()
    }

    /// A score below this is so far under every null table's that no seed would rank it.
    pub fn floor(&self) -> f64 {
        self.0.scores().last().map_or(f64::MIN, |lowest| lowest - lowest.abs() / 4.0)
    }

    pub fn is_above_all(&self, score: f64) -> bool {
        self.0.at_least(score) == 0
    }

    /// The rank of a score among the null scores and itself, so never 0.
    pub fn p_value(&self, score: f64) -> f64 {
        self.0.p_value(score - TIE * (1.0 + score.abs()))
    }

    /// The p-value of a score that beat every null table, from a Gumbel fitted by moments (Abrams,
    /// Kleinman and Kulldorff 2010). `None` unless the fit also covers the top hundredth of them.
    pub fn tail_p_value(&self, score: f64) -> Option<f64> {
        let (scores, count) = (self.0.scores(), self.0.scores().len());
        if count < FEWEST_FOR_TAIL || score <= scores[0] {
            return None;
        }
        let scale = scores.iter().std_dev() * 6.0_f64.sqrt() / PI;
        let location = scores.iter().mean() - EULER_MASCHERONI * scale;
        let tail = |score: f64| -(-(-(score - location) / scale).exp()).exp_m1();
        let due = 0.01 * count as f64;
        let past = scores.iter().filter(|&&null| tail(null) < 0.01).count() as f64;
        (scale > 0.0 && past <= due + 2.0 * due.sqrt())
            .then(|| tail(score).max(DEEPEST_TAIL).min(self.p_value(score)))
    }
}
