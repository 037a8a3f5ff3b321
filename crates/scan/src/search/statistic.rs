//! What every search has to offer.

use std::{borrow::Cow, ops::Range};

use super::{batch::NullBatch, sums::Sums, windows::DETECTABLE};
use crate::error::Result;

/// A window of the real table that is better than those around it.
#[derive(Clone, Debug)]
pub(crate) struct Peak<'a> {
    /// Its log likelihood ratio plus `log_prior`. Of two peaks that overlap, this picks the cluster.
    pub log_posterior: f64,
    /// 0 in a search that takes the maximum.
    pub log_prior: f64,
    /// What the changes to its outline since have cost in log prior.
    pub log_odds_of_changes: f64,
    /// The statistic of the windows that it stands for.
    pub score: f64,
    pub shape: &'static str,
    pub members: Cow<'a, [u32]>,
    /// The sensor that it was grown from.
    pub centre: u32,
    pub periods: Range<usize>,
    /// That of its interval.
    pub stride: usize,
}

impl<'a> Peak<'a> {
    /// A window that stands for itself alone. Its first member is its centre.
    pub fn new(shape: &'static str, score: f64, members: Cow<'a, [u32]>, sums: &Sums<'_>) -> Self {
        let (centre, periods, stride) = (members[0], sums.interval.periods.clone(), sums.interval.stride);
        Self {
            log_posterior: score,
            log_prior: 0.0,
            log_odds_of_changes: 0.0,
            score,
            shape,
            members,
            centre,
            periods,
            stride,
        }
    }

    /// In an average, the logarithm of the number of windows as good as this one that its score amounts to.
    /// It is large for a faint cluster whose outline is vague, and small for one wild sensor.
    pub fn log_multiplicity(&self) -> f64 {
        let deviations = (2.0 * (self.log_posterior - self.log_prior)).sqrt();
        (self.score - self.log_prior - DETECTABLE * (deviations - DETECTABLE / 2.0))
            .clamp(0.0, -self.log_prior / 2.0)
    }
}

/// A score for a whole table, which is the largest of its windows' scores unless [`combine`](Self::combine) differs.
pub(crate) trait Statistic: Sync {
    /// Adds the peaks of one interval whose `log_posterior` is above `floor`, and returns the statistic
    /// of the windows that none of them stands for, where that counts.
    fn peaks<'a>(&'a self, sums: &Sums<'_>, floor: f64, found: &mut Vec<Peak<'a>>) -> Result<f64>;

    /// The statistic of each table of a batch.
    fn null_scores(&self, batch: &NullBatch<'_>) -> Result<Vec<f64>> {
        batch.singly(|sums| self.score(sums), f64::max)
    }

    /// The statistic of two sets of windows, from that of each.
    fn combine(&self, first: f64, second: f64) -> f64 {
        first.max(second)
    }

    /// Whether each window pays for its place with a prior, so that the posteriors of several can be added up.
    fn has_prior(&self) -> bool {
        false
    }

    /// The statistic of one interval.
    fn score(&self, sums: &Sums<'_>) -> Result<f64> {
        let mut found = Vec::new();
        let rest = self.peaks(sums, 0.0, &mut found)?;
        Ok(found.iter().fold(rest, |score, peak| self.combine(score, peak.score)))
    }
}
