//! Runs every family of shapes over every interval of a table.

use std::{borrow::Cow, ops::Range};

use ndarray::Array2;
use rayon::prelude::*;
use sparsense_core::Seed;

use crate::{
    Direction, Result,
    baseline::{Baseline, Scales, running_totals, total_over},
    calibration::Handicaps,
    intervals::Interval,
    likelihood::Likelihood,
    shapes::{Role, Shapes, Snapshot},
};

/// The costliest shapes are searched in about this many intervals of a table with no event.
const PROMISING_INTERVALS: usize = 12;
/// Keeps a score that counts often reach exactly from passing or failing by rounding.
const PROMISE_MARGIN: f64 = 1.001;

/// A window of the real table that may be reported.
pub(crate) struct Candidate<'a> {
    pub score: f64,
    pub shape: &'static str,
    pub members: Cow<'a, [u32]>,
    pub periods: Range<usize>,
}

/// A family, with the strata that its classes occupy among those of all families.
pub(crate) type Family<'a> = (Box<dyn Shapes + 'a>, Range<usize>);

pub(crate) struct Engine<'a> {
    pub baseline: &'a Baseline,
    pub scales: Scales<'a>,
    pub direction: Direction,
    pub families: Vec<Family<'a>>,
    /// Each interval, with its precision.
    pub intervals: Vec<(Interval, f64)>,
    /// The score that the scout must pass in an interval; infinite if all are promising.
    pub promise: f64,
}

impl<'a> Engine<'a> {
    pub fn new(
        baseline: &'a Baseline,
        families: Vec<Box<dyn Shapes + 'a>>,
        intervals: Vec<Interval>,
        direction: Direction,
        seed: Seed,
    ) -> Result<Self> {
        let scales = baseline.scales();
        let mut strata = 0;
        let place = |family: Box<dyn Shapes + 'a>| {
            let first = strata;
            strata += family.classes();
            (family, first..strata)
        };
        let families: Vec<_> = families.into_iter().map(place).collect();
        let is_seen = |interval: &Interval| families.iter().any(|(family, _)| family.role().sees(interval));
        let searched = intervals.into_iter().filter(is_seen);
        let with_precision = |interval: Interval| (interval.clone(), baseline.precision(&interval.periods));
        let intervals = searched.collect::<Vec<_>>().into_par_iter().map(with_precision).collect();
        let engine = Self { baseline, scales, direction, families, intervals, promise: f64::INFINITY };
        Ok(Self { promise: engine.usual_promise(seed.derive("promise"))?, ..engine })
    }

    pub fn strata(&self) -> usize {
        self.families.last().map_or(0, |(_, strata)| strata.end)
    }

    pub fn snapshot<'s>(
        &self,
        excess: &'s [f64],
        weights: &'s [f64],
        likelihood: Likelihood,
    ) -> Snapshot<'s> {
        Snapshot { excess, weights, likelihood, direction: self.direction, floor: 0.0 }
    }

    /// What `search` makes of each interval of a table of excesses.
    fn map_intervals<T: Send>(
        &self,
        excess: &Array2<f64>,
        search: impl Fn(Snapshot<'_>, &Interval) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let running = running_totals(excess);
        let in_interval = |(interval, precision): &(Interval, f64)| {
            let excess = total_over(&running, &interval.periods);
            let (weights, likelihood) = self.scales.over(&interval.periods, *precision);
            search(self.snapshot(&excess, &weights, likelihood), interval)
        };
        self.intervals.par_iter().map(in_interval).collect()
    }

    /// The score that the scout passes in [`PROMISING_INTERVALS`] of one null table. Real and null
    /// tables then face the same bar, so p-values stay exact.
    fn usual_promise(&self, seed: Seed) -> Result<f64> {
        let scout = self.families.iter().find(|(family, _)| family.role() == Role::Scout);
        let thorough = self.intervals.iter().filter(|(interval, _)| interval.thorough).count();
        let Some((scout, _)) = scout.filter(|_| thorough > PROMISING_INTERVALS) else {
            return Ok(f64::INFINITY);
        };
        let mut table = Array2::zeros(self.baseline.excess.dim());
        self.baseline.draw(&mut seed.trial(0), &mut table);
        let best = |snapshot: Snapshot<'_>, interval: &Interval| match interval.thorough {
            true => Ok(scout.best(snapshot)? * self.baseline.inflation(interval.periods.len()).powi(2)),
            false => Ok(0.0),
        };
        let mut scores = self.map_intervals(&table, best)?;
        Ok(PROMISE_MARGIN * *scores.select_nth_unstable_by(PROMISING_INTERVALS, |a, b| b.total_cmp(a)).1)
    }

    /// The windows of a snapshot that score above `floor`, best first and disjoint.
    pub fn search(
        &self,
        snapshot: Snapshot<'_>,
        interval: &Interval,
        handicaps: &Handicaps,
        floor: f64,
    ) -> Result<Vec<Candidate<'_>>> {
        let mut found = Vec::new();
        let mut is_promising = self.promise.is_infinite();
        for (family, strata) in self.families.iter().filter(|(family, _)| family.role().sees(interval)) {
            let is_scout = family.role() == Role::Scout;
            if family.role() == Role::Follower && !is_promising {
                continue;
            }
            let floors = strata.clone().map(|stratum| handicaps.undo(stratum, floor));
            let lowest = floors.fold(if is_scout { self.promise } else { f64::INFINITY }, f64::min);
            family.find(Snapshot { floor: lowest, ..snapshot }, &mut |class, score, members| {
                is_promising |= is_scout && score > self.promise;
                let score = handicaps.apply(strata.start + class, score);
                if score > floor {
                    let (shape, periods) = (family.name(), interval.periods.clone());
                    found.push(Candidate { score, shape, members: members(), periods });
                }
            })?;
        }
        Ok(disjoint(found, snapshot.excess.len()))
    }

    /// The real table's windows above `floor` that share no cell with a better one, or else its best window.
    pub fn candidates(&self, handicaps: &Handicaps, floor: f64) -> Result<Vec<Candidate<'_>>> {
        let above = |floor: f64, most: usize| -> Result<Vec<_>> {
            let search = |snapshot: Snapshot<'_>, interval: &Interval| -> Result<Vec<_>> {
                let mut found = self.search(snapshot, interval, handicaps, floor)?;
                found.truncate(most);
                found.shrink_to_fit();
                Ok(found)
            };
            let found = self.map_intervals(&self.baseline.excess, search)?.into_iter().flatten().collect();
            Ok(disjoint(found, self.baseline.excess.ncols()).into_iter().take(most).collect())
        };
        let ranked = above(floor, usize::MAX)?;
        if ranked.is_empty() { above(f64::NEG_INFINITY, 1) } else { Ok(ranked) }
    }
}

fn disjoint(mut candidates: Vec<Candidate<'_>>, sensors: usize) -> Vec<Candidate<'_>> {
    if candidates.len() < 2 {
        return candidates;
    }
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    // Each sensor's periods that are spoken for, in order.
    let mut taken: Vec<Vec<Range<usize>>> = vec![Vec::new(); sensors];
    candidates.retain(|Candidate { members, periods, .. }| {
        let place = |taken: &[Range<usize>]| taken.partition_point(|other| other.end <= periods.start);
        let is_free =
            |taken: &[Range<usize>]| taken.get(place(taken)).is_none_or(|next| periods.end <= next.start);
        let free = members.iter().all(|&sensor| is_free(&taken[sensor as usize]));
        for &sensor in members.iter().filter(|_| free) {
            let taken = &mut taken[sensor as usize];
            taken.insert(place(taken), periods.clone());
        }
        free
    });
    candidates
}
