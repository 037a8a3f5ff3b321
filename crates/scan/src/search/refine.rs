//! Fits a cluster's outline to the cells, where they are strong enough to show it.
//!
//! The windows searched are a sample of all shapes and intervals. This is a local ascent from the best
//! of them: given the cluster's effect, each sensor's log likelihood ratio says whether it belongs. The
//! score is left as it is, so null tables need no such step.

use std::ops::Range;

use rustc_hash::FxHashSet;
use sparsense_core::Graph;

use super::{plan::SearchPlan, statistic::Peak};
use crate::{geometry::Geometry, residuals::RunningTotals};

/// A sensor joins or leaves at odds of 20 to 1, about the number of places where an outline could change.
/// A cluster of fewer sensors has fewer to lose, and lets them go at lower odds.
const LOG_ODDS_OF_CHANGE: f64 = 3.0;

/// Whether a sensor's cells in some periods belong to no better cluster.
type IsFree<'a> = dyn Fn(u32, &Range<usize>) -> bool + 'a;

pub(super) struct Refiner<'a> {
    pub plan: &'a SearchPlan,
    pub excess: &'a RunningTotals,
    pub geometry: &'a Geometry<'a>,
    pub links: Option<&'a Graph>,
}

impl Refiner<'_> {
    pub fn refine(&self, peak: &mut Peak<'_>, is_free: &IsFree<'_>) {
        let searched: FxHashSet<u32> = peak.members.iter().copied().collect();
        // The effect is fitted afresh once the outline has moved.
        for _ in 0..2 {
            self.fit_periods(peak, is_free);
            if let Some(members) = self.links.and_then(|links| self.fit_members(peak, links, is_free)) {
                peak.members = members.into();
            }
        }
        peak.stride = 1;
        let shared = peak.members.iter().filter(|sensor| searched.contains(sensor)).count();
        let changes = searched.len() + peak.members.len() - 2 * shared;
        if changes > 0 {
            peak.shape = "patch";
            peak.log_odds_of_changes += -LOG_ODDS_OF_CHANGE.min((searched.len() as f64).ln())
                * (searched.len() - shared) as f64
                - LOG_ODDS_OF_CHANGE * (peak.members.len() - shared) as f64;
        }
    }

    fn sums(&self, members: &[u32], periods: &Range<usize>) -> (f64, f64) {
        let total =
            |cells: &RunningTotals| members.iter().map(|&sensor| cells.of(sensor, periods)).sum::<f64>();
        (total(self.excess) * self.plan.prewhitening_scale(periods.len()), total(&self.plan.weights))
    }

    /// Moves each end by less than the stride. Of equal intervals, the shortest wins.
    fn fit_periods(&self, peak: &mut Peak<'_>, is_free: &IsFree<'_>) {
        let near = |row: usize| row.saturating_sub(peak.stride - 1)..row + peak.stride;
        let score = |periods: &Range<usize>| {
            let (excess, weight) = self.sums(&peak.members, periods);
            self.plan.likelihood.score(self.plan.direction, excess, weight)
        };
        let best = |runs: &mut dyn Iterator<Item = Range<usize>>| {
            let open = runs.filter(|run| self.plan.horizon.allows(run));
            let free = open.filter(|run| peak.members.iter().all(|&sensor| is_free(sensor, run)));
            free.map(|run| (score(&run), run))
                .filter(|(score, _)| *score > 0.0)
                .max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let Range { start, end } = peak.periods;
        let start = best(&mut near(start).map(|start| start..end)).map_or(start, |(_, run)| run.start);
        let end = best(&mut near(end).rev().map(|end| start..end)).map_or(end, |(_, run)| run.end);
        peak.periods = start..end;
    }

    /// The subset of the members with the best score, less the odds against each that leaves. It is a prefix in
    /// order of excess per weight (Neill 2012), and comes in that order.
    fn core(&self, peak: &Peak<'_>) -> Vec<u32> {
        let sign = self.sums(&peak.members, &peak.periods).0.signum();
        let mut members =
            Vec::from_iter(peak.members.iter().map(|&sensor| (sensor, self.sums(&[sensor], &peak.periods))));
        // A sensor with no weight costs nothing to keep.
        let priority =
            |(excess, weight): (f64, f64)| if weight > 0.0 { sign * excess / weight } else { f64::MAX };
        members.sort_by(|a, b| priority(b.1).total_cmp(&priority(a.1)));
        let (odds, mut sums) = (LOG_ODDS_OF_CHANGE.min((members.len() as f64).ln()), (0.0, 0.0));
        let scores = members.iter().enumerate().map(|(last, (_, (excess, weight)))| {
            sums = (sums.0 + excess, sums.1 + weight);
            (last, self.plan.likelihood.score(self.plan.direction, sums.0, sums.1) + odds * last as f64)
        });
        let last = scores.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0);
        members[..=last].iter().map(|member| member.0).collect()
    }

    /// The core, with the linked sensors that clearly belong; `None` if that is most of the network.
    fn fit_members(&self, peak: &Peak<'_>, links: &Graph, is_free: &IsFree<'_>) -> Option<Vec<u32>> {
        let core = self.core(peak);
        let (excess, weight) = self.sums(&core, &peak.periods);
        let (slope, cost) = self.plan.likelihood.tilt((weight > 0.0).then(|| excess / weight)?);
        let evidence = |sensor: u32| {
            let (excess, weight) = self.sums(&[sensor], &peak.periods);
            slope * excess - cost * weight
        };
        let kept: FxHashSet<u32> = core.iter().copied().collect();
        let Self { geometry, .. } = self;
        let in_range: Option<FxHashSet<usize>> = (geometry.max_radius.is_finite())
            .then(|| geometry.outward(&geometry.metric, peak.centre as usize, 0).collect());
        let may_join = |sensor: u32| {
            evidence(sensor) > LOG_ODDS_OF_CHANGE
                && is_free(sensor, &peak.periods)
                && in_range.as_ref().is_none_or(|near| near.contains(&(sensor as usize)))
        };
        // Sensors that leave may have been a bridge between two events, and then only the stronger stays.
        let mut members: Vec<u32> = match kept.len() == peak.members.len() {
            true => peak.members.to_vec(),
            false => vec![core.iter().copied().max_by(|&a, &b| evidence(a).total_cmp(&evidence(b)))?],
        };
        let (mut seen, mut explored) = (FxHashSet::from_iter(members.iter().copied()), 0);
        while let Some(&sensor) = members.get(explored) {
            let linked = links.adjacency().row(sensor as usize).0.iter().copied();
            members
                .extend(linked.filter(|&next| seen.insert(next) && (kept.contains(&next) || may_join(next))));
            explored += 1;
        }
        (members.len() <= peak.members.len().max(self.plan.sensors / 2)).then_some(members)
    }
}
