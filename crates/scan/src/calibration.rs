//! From scores to p-values that cover the whole search.

use std::f64::consts::PI;

use sparsense_core::tail::NullTail;
use statrs::{consts::EULER_MASCHERONI, statistics::Statistics};

/// The null tables that set the handicaps. They are not those that give the p-values, so a
/// p-value is exact however rough the handicaps are.
pub(crate) const PILOT_REPLICATES: usize = 192;
/// How far the 90th percentile of the largest of many log likelihood ratios lies above its median.
const USUAL_GAP: f64 = 1.88;
/// A gap up to this is put down to chance; a wider one means that correlation inflates the scores.
const WIDEST_GAP: f64 = 2.6;
/// Scores are deflated only this far past the 90th percentile. Beyond the reach of chance, the better
/// window of a strong event then wins, whichever stratum it is in.
const DEFLATED_RANGE: f64 = 8.0;
/// Null scores are summed in single precision, over up to millions of periods; this close to the real score they count as ties.
const TIE: f64 = 1e-4;
const FLOOR_MARGIN: f64 = 0.2;
/// The Gumbel tail was checked against plain simulation down to here.
const DEEPEST_TAIL: f64 = 1e-5;
const FEWEST_FOR_TAIL: usize = 999;

/// Puts every stratum of the search on one scale, so that each gets a like share of the level.
pub(crate) struct Handicaps {
    /// Each stratum's 90th null percentile, and its inflation.
    strata: Vec<(f64, f64)>,
    /// Keeps scores near the size of a log likelihood ratio.
    offset: f64,
}

impl Handicaps {
    /// Leaves the scores of a search with one stratum as they are.
    pub fn none() -> Self {
        Self { strata: vec![(0.0, 1.0)], offset: 0.0 }
    }

    pub fn fit(pilot: &[Vec<f64>]) -> Self {
        let stratum = |stratum: usize| {
            let mut scores: Vec<_> = pilot.iter().map(|maxima| maxima[stratum]).collect();
            scores.sort_unstable_by(f64::total_cmp);
            let (median, high) = (scores[scores.len() / 2], scores[scores.len() * 9 / 10]);
            // A score that most null tables reach exactly says nothing, and must not hide the other strata.
            let stuck = if median - scores[scores.len() / 4] < TIE { USUAL_GAP } else { 0.0 };
            (high.max(median + USUAL_GAP + stuck), ((high - median) / WIDEST_GAP).max(1.0))
        };
        let strata: Vec<_> = (0..pilot[0].len()).map(stratum).collect();
        Self { offset: strata[0].0, strata }
    }

    pub fn apply(&self, stratum: usize, score: f64) -> f64 {
        let (percentile, inflation) = self.strata[stratum];
        let margin = score - percentile;
        (margin / inflation).max(margin - DEFLATED_RANGE * (inflation - 1.0)) + self.offset
    }

    /// The inverse of [`apply`](Self::apply).
    pub fn undo(&self, stratum: usize, score: f64) -> f64 {
        let (percentile, inflation) = self.strata[stratum];
        let margin = score - self.offset;
        (margin * inflation).min(margin + DEFLATED_RANGE * (inflation - 1.0)) + percentile
    }
}

/// The best score of the whole search in each null table.
pub(crate) struct NullScores(NullTail);

impl NullScores {
    pub fn new(maxima: &[Vec<f64>], handicaps: &Handicaps) -> Self {
        let best = |maxima: &Vec<f64>| {
            maxima
                .iter()
                .enumerate()
                .map(|(stratum, &score)| handicaps.apply(stratum, score))
                .fold(f64::MIN, f64::max)
        };
        Self(maxima.iter().map(best).collect::<Vec<_>>().into())
    }

    /// A score below this is so far under every null table's that no seed would rank it.
    pub fn floor(&self) -> f64 {
        self.0.scores().last().map_or(f64::MIN, |lowest| lowest - FLOOR_MARGIN * lowest.abs())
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
