//! From the peaks of every interval to clusters that share no cell.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    intervals::Interval,
    plan::SearchPlan,
    refine::Refiner,
    statistic::{Peak, Statistic},
};
use crate::{error::Result, geometry::Geometry, residuals::RunningTotals};

/// The clusters of the real table.
pub(crate) struct Ranking<'a> {
    /// Highest score first. Each has the statistic of the windows that overlap it and no better cluster.
    pub clusters: Vec<Peak<'a>>,
    /// The statistic of the windows that none of them stands for.
    pub rest: f64,
}

/// For each sensor, the periods that are spoken for, in order, and by which cluster.
#[derive(Default)]
struct Claims(FxHashMap<u32, Vec<(Range<usize>, usize)>>);

impl Claims {
    fn owner(&self, sensor: u32, periods: &Range<usize>) -> Option<usize> {
        let claims = self.0.get(&sensor)?;
        let next = claims.get(claims.partition_point(|(claim, _)| claim.end <= periods.start))?;
        (next.0.start < periods.end).then_some(next.1)
    }

    fn add(&mut self, peak: &Peak<'_>, owner: usize) {
        for &sensor in peak.members.iter() {
            let claims = self.0.entry(sensor).or_default();
            let place = claims.partition_point(|(claim, _)| claim.end <= peak.periods.start);
            claims.insert(place, (peak.periods.clone(), owner));
        }
    }
}

/// Each peak's cluster, by its index, when they are taken in this order.
fn owners<'p>(peaks: impl Iterator<Item = (usize, &'p Peak<'p>)>) -> Vec<(usize, usize)> {
    let mut claims = Claims::default();
    let owner = |(index, peak): (usize, &Peak<'_>)| {
        let owner = peak.members.iter().find_map(|&sensor| claims.owner(sensor, &peak.periods));
        owner.is_none().then(|| claims.add(peak, index));
        (owner.unwrap_or(index), index)
    };
    peaks.map(owner).collect()
}

/// A window around two events can beat each of them, but not both together. Moves to the back of the sorted
/// `peaks` those that smaller ones explain better.
fn demote_unions(peaks: &mut Vec<Peak<'_>>) {
    let size = |peak: &Peak<'_>| peak.members.len() * peak.periods.len();
    let mut demoted = Vec::new();
    loop {
        let mut groups = owners(peaks.iter().enumerate().take_while(|(_, peak)| peak.log_posterior > 0.0));
        groups.sort_unstable();
        let mut is_union = vec![false; peaks.len()];
        for group in groups.chunk_by(|a, b| a.0 == b.0) {
            let best = &peaks[group[0].0];
            let (parts, wholes): (Vec<_>, Vec<_>) = group
                .iter()
                .map(|&(_, index)| (index, &peaks[index]))
                .partition(|(_, peak)| 2 * size(peak) <= size(best));
            let apart = owners(parts.into_iter()).into_iter().filter(|(owner, index)| owner == index);
            let (log_posterior, covered) = apart.fold((0.0, 0), |sums, (index, _)| {
                (sums.0 + peaks[index].log_posterior, sums.1 + size(&peaks[index]))
            });
            // Parts that tile a cluster can add up to more than it where cells are correlated, so there must be a gap.
            if log_posterior > best.log_posterior && 3 * covered <= 2 * size(best) {
                wholes.into_iter().for_each(|(index, _)| is_union[index] = true);
            }
        }
        let (before, mut is_union) = (demoted.len(), is_union.into_iter());
        demoted.extend(peaks.extract_if(.., |_| is_union.next() == Some(true)));
        if demoted.len() == before {
            return peaks.append(&mut demoted);
        }
    }
}

/// Takes the peaks best first. One that overlaps a cluster adds its score to it, and any other becomes one.
fn disjoint<'a>(
    mut peaks: Vec<Peak<'a>>,
    statistic: &dyn Statistic,
    refiner: Option<&Refiner<'_>>,
) -> Vec<Peak<'a>> {
    peaks.sort_by(|a, b| b.log_posterior.total_cmp(&a.log_posterior));
    if statistic.has_prior() {
        demote_unions(&mut peaks);
    }
    let (mut clusters, mut claims) = (Vec::<Peak<'_>>::new(), Claims::default());
    for mut peak in peaks {
        let mut overlapped = peak.members.iter().filter_map(|&sensor| claims.owner(sensor, &peak.periods));
        // Where scores add up, a window owes its score to the best cluster that it overlaps.
        if let Some(owner) = if statistic.has_prior() { overlapped.min() } else { overlapped.next() } {
            clusters[owner].score = statistic.combine(clusters[owner].score, peak.score);
            continue;
        }
        if let Some(refiner) = refiner {
            refiner.refine(&mut peak, &|sensor, periods| claims.owner(sensor, periods).is_none());
        }
        claims.add(&peak, clusters.len());
        clusters.push(peak);
    }
    clusters
}

/// The clusters whose best window is above `floor`, or else the best there is. With a `geometry`, their
/// outlines are refined.
pub(crate) fn rank<'a>(
    statistic: &'a dyn Statistic,
    plan: &SearchPlan,
    excess: &Array2<f64>,
    floor: f64,
    geometry: Option<&Geometry<'_>>,
) -> Result<Ranking<'a>> {
    let excess = &RunningTotals::new(excess);
    let refiner = geometry.map(|geometry| Refiner { plan, excess, geometry, links: geometry.links() });
    let above = |floor: f64, most: usize| -> Result<_> {
        let keep_best = |peaks: Vec<Peak<'a>>, rest: f64| {
            let mut clusters = disjoint(peaks, statistic, refiner.as_ref());
            let dropped = clusters.drain(most.min(clusters.len())..);
            let rest = dropped.fold(rest, |rest, peak| statistic.combine(rest, peak.score));
            clusters.shrink_to_fit();
            Ranking { clusters, rest }
        };
        let search = |interval: &Interval| -> Result<_> {
            let (mut sums, mut peaks) = (excess.over(&interval.periods), Vec::new());
            sums.iter_mut().for_each(|sum| *sum *= interval.scale);
            let rest = plan.with_sums(interval, &sums, |sums| statistic.peaks(sums, floor, &mut peaks))?;
            Ok(keep_best(peaks, rest))
        };
        let found = plan.intervals.par_iter().map(search).collect::<Result<Vec<_>>>()?;
        let rest = found.iter().fold(f64::NEG_INFINITY, |rest, each| statistic.combine(rest, each.rest));
        let mut ranking = keep_best(found.into_iter().flat_map(|each| each.clusters).collect(), rest);
        ranking.clusters.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(ranking)
    };
    let ranking = above(floor, usize::MAX)?;
    if ranking.clusters.is_empty() { above(f64::NEG_INFINITY, 1) } else { Ok(ranking) }
}
