//! The stretches of time that are searched.

use std::ops::Range;

/// A run of periods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Interval {
    pub periods: Range<usize>,
    /// The step to the next start and duration searched; 1 where all are.
    pub stride: usize,
    /// The prior is uniform in the start and in the logarithm of the duration.
    pub log_prior: f64,
    /// The factor that gives its excesses the variance which their weights state.
    pub scale: f64,
}

/// How finely intervals are spaced.
#[derive(Clone, Copy)]
pub(crate) struct Spacing {
    /// Every duration is tried at every start for as long as intervals times sensors stay below this.
    budget: usize,
    /// Longer durations go in so many steps to an octave, and their starts in the same steps.
    per_octave: usize,
}

impl Spacing {
    /// For circles, which should give SaTScan's answers and cost about a second at this budget.
    pub const FINE: Self = Self { budget: 800_000, per_octave: 4 };
    /// For searches that cost some ten times as much, where an interval must meet an event's edges.
    pub const SHARP: Self = Self { budget: 80_000, per_octave: 2 };
    /// For an average of likelihood ratios, to which intervals that mostly overlap add nothing.
    pub const COARSE: Self = Self { budget: 0, per_octave: 2 };
}

/// The intervals in which a cluster may lie.
#[derive(Clone, Debug)]
pub(crate) struct Horizon {
    pub periods: usize,
    pub longest: usize,
    /// Whether it must reach the last period.
    pub latest: bool,
    /// Periods that it must keep out of; empty for none.
    pub baseline: Range<usize>,
}

impl Horizon {
    pub fn allows(&self, run: &Range<usize>) -> bool {
        (1..=self.longest).contains(&run.len())
            && if self.latest { run.end == self.periods } else { run.end <= self.periods }
            && (run.end <= self.baseline.start || self.baseline.end <= run.start)
    }

    /// Shortest first. Past the budget, their number grows in proportion to the periods.
    pub fn intervals(&self, sensors: usize, spacing: Spacing) -> Vec<Interval> {
        let starts = if self.latest { 1 } else { self.periods };
        let dense = spacing.budget / (starts * sensors);
        let stride = |duration: usize| match duration <= dense {
            true => 1,
            false => ((1 << duration.ilog2()) / spacing.per_octave).max(1),
        };
        let runs_of = |duration: usize| -> Vec<_> {
            let ends = (duration..self.periods + 1).rev().step_by(stride(duration)).take(starts);
            ends.map(|end| end - duration..end).filter(|run| self.allows(run)).collect()
        };
        let durations = (1..=self.longest).filter(|&each| each % stride(each) == 0 || each == self.longest);
        let runs: Vec<_> = durations.map(runs_of).filter(|runs| !runs.is_empty()).collect();
        // Each duration stands for a share of the logarithmic scale.
        let share = |runs: &[Range<usize>]| (stride(runs[0].len()) as f64 / runs[0].len() as f64).min(0.5);
        let total: f64 = runs.iter().map(|runs| share(runs)).sum();
        let intervals_of = |runs: Vec<Range<usize>>| {
            let (stride, log_prior) =
                (stride(runs[0].len()), (share(&runs) / total / runs.len() as f64).ln());
            runs.into_iter().map(move |periods| Interval { periods, stride, log_prior, scale: 1.0 })
        };
        runs.into_iter().flat_map(intervals_of).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(periods: usize) -> Horizon {
        Horizon { periods, longest: periods, latest: false, baseline: 0..0 }
    }

    #[test]
    fn small_tables_get_every_interval_and_large_ones_a_linear_number() {
        assert_eq!(whole(10).intervals(50, Spacing::FINE).len(), 55);
        assert!(whole(10_000).intervals(1000, Spacing::FINE).len() < 15 * 10_000);
        let coarse = whole(10_000).intervals(10, Spacing::COARSE);
        assert!(coarse.len() < 6 * 10_000);
        assert!((coarse.iter().map(|interval| interval.log_prior.exp()).sum::<f64>() - 1.0).abs() < 1e-9);
    }

    #[test]
    fn intervals_keep_to_the_horizon() {
        let latest = Horizon { longest: 15, latest: true, ..whole(30) }.intervals(50, Spacing::FINE);
        assert!(latest.len() == 15 && latest.iter().all(|interval| interval.periods.end == 30));
        let outside = Horizon { baseline: 2..9, ..whole(10) }.intervals(50, Spacing::FINE);
        assert_eq!(Vec::from_iter(outside.into_iter().map(|each| each.periods)), [9..10, 1..2, 0..1, 0..2]);
    }
}
