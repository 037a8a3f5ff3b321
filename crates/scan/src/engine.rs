//! Runs every family of shapes over every interval, on the real table and on null tables.

use std::{borrow::Cow, ops::Range};

use ndarray::Array2;
use rayon::prelude::*;
use sparsense_core::{Progress, Seed};

use crate::{
    Direction, Result,
    baseline::{Baseline, Scales, running_totals, total_over},
    calibration::Handicaps,
    intervals::Interval,
    shapes::{LANES, Lanes, Shapes, Snapshot},
};

/// Caps the memory of the null tables that all threads hold at once.
const LANE_BYTES: usize = 4 << 30;

/// A window of the real table that may be reported.
pub(crate) struct Candidate<'a> {
    pub score: f64,
    pub shape: &'static str,
    pub members: Cow<'a, [u32]>,
    pub periods: Range<usize>,
}

/// A family, with the strata that its classes occupy among those of all families.
type Family<'a> = (Box<dyn Shapes + 'a>, Range<usize>);

pub(crate) struct Engine<'a> {
    pub baseline: &'a Baseline,
    pub scales: Scales<'a>,
    pub direction: Direction,
    families: Vec<Family<'a>>,
    /// Each interval, with its precision.
    intervals: Vec<(Interval, f64)>,
}

impl<'a> Engine<'a> {
    pub fn new(
        baseline: &'a Baseline,
        families: Vec<Box<dyn Shapes + 'a>>,
        intervals: Vec<Interval>,
        direction: Direction,
    ) -> Self {
        let scales = baseline.scales();
        let mut strata = 0;
        let place = |family: Box<dyn Shapes + 'a>| {
            let first = strata;
            strata += family.classes();
            (family, first..strata)
        };
        let families: Vec<_> = families.into_iter().map(place).collect();
        let everywhere = families.iter().any(|(family, _)| family.is_everywhere());
        let searched = intervals.into_par_iter().filter(|interval| interval.thorough || everywhere);
        let intervals =
            searched.map(|interval| (interval.clone(), scales.precision(&interval.periods))).collect();
        Self { baseline, scales, direction, families, intervals }
    }

    pub fn strata(&self) -> usize {
        self.families.last().map_or(0, |(_, strata)| strata.end)
    }

    fn families_in(&self, interval: &Interval) -> impl Iterator<Item = &Family<'a>> {
        let thorough = interval.thorough;
        self.families.iter().filter(move |(family, _)| thorough || family.is_everywhere())
    }

    /// For each of `count` null tables, the best score of each stratum.
    pub fn null_maxima(&self, seed: Seed, count: usize, progress: &dyn Progress) -> Result<Vec<Vec<f64>>> {
        let batches = count.div_ceil(LANES);
        let at_once = (LANE_BYTES / (self.baseline.excess.len() * size_of::<Lanes>())).max(1);
        let batch = |batch: usize| -> Result<_> {
            let maxima = self.batch_maxima(seed, batch * LANES..count.min((batch + 1) * LANES))?;
            progress.advance(maxima.len() as u64)?;
            Ok(maxima)
        };
        let batches = (0..batches).into_par_iter().with_min_len(batches / at_once).map(batch);
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn batch_maxima(&self, seed: Seed, replicates: Range<usize>) -> Result<Vec<Vec<f64>>> {
        let (periods, sensors) = self.baseline.excess.dim();
        let mut running = vec![Lanes::ZERO; (periods + 1) * sensors];
        let mut drawn = Array2::zeros((periods, sensors));
        let mut maxima = vec![vec![f64::MIN; self.strata()]; replicates.len()];
        for (lane, replicate) in replicates.enumerate() {
            self.baseline.draw(&mut seed.trial(replicate as u64), &mut drawn);
            let totals = running_totals(&drawn);
            running.iter_mut().zip(&totals).for_each(|(lanes, &total)| lanes.0[lane] = total as f32);
            self.raise_singly(&totals, &mut maxima[lane])?;
        }
        let (mut best, mut excess) = (vec![Lanes::ZERO; self.strata()], vec![Lanes::ZERO; sensors]);
        for (interval, precision) in &self.intervals {
            let periods = &interval.periods;
            let ends = running[periods.end * sensors..].iter().zip(&running[periods.start * sensors..]);
            excess
                .iter_mut()
                .zip(ends)
                .for_each(|(excess, (after, before))| *excess = after.plus(-1.0, before));
            let (weights, likelihood) = self.scales.over(periods, *precision);
            let snapshots =
                Snapshot { excess: &excess, weights: &weights, likelihood, direction: self.direction };
            for (family, strata) in self.families_in(interval) {
                if let Some(family) = family.vectorised() {
                    family.raise(snapshots, &mut best[strata.clone()]);
                }
            }
        }
        let vectorised = self.families.iter().filter(|(family, _)| family.vectorised().is_some());
        for stratum in vectorised.flat_map(|(_, strata)| strata.clone()) {
            maxima.iter_mut().zip(best[stratum].0).for_each(|(maxima, best)| maxima[stratum] = best.into());
        }
        Ok(maxima)
    }

    /// Searches one null table with the families that take one table at a time.
    fn raise_singly(&self, running: &Array2<f64>, maxima: &mut [f64]) -> Result<()> {
        let families: Vec<_> =
            self.families.iter().filter(|(family, _)| family.vectorised().is_none()).collect();
        for (interval, precision) in
            self.intervals.iter().filter(|(interval, _)| interval.thorough && !families.is_empty())
        {
            let excess = total_over(running, &interval.periods);
            let (weights, likelihood) = self.scales.over(&interval.periods, *precision);
            let snapshot =
                Snapshot { excess: &excess, weights: &weights, likelihood, direction: self.direction };
            for (family, strata) in &families {
                maxima[strata.start] = family.best(snapshot)?.max(maxima[strata.start]);
            }
        }
        Ok(())
    }

    /// The best window of a snapshot and all others that score above `floor`, best first and disjoint.
    pub fn search(
        &self,
        snapshot: Snapshot<'_>,
        interval: &Interval,
        handicaps: &Handicaps,
        floor: f64,
    ) -> Result<Vec<Candidate<'_>>> {
        let mut found = Vec::new();
        let mut best = f64::NEG_INFINITY;
        for (family, strata) in self.families_in(interval) {
            family.find(snapshot, &mut |class, score, members| {
                let score = handicaps.apply(strata.start + class, score);
                if score > floor.min(best) {
                    best = best.max(score);
                    found.push(Candidate {
                        score,
                        shape: family.name(),
                        members: members(),
                        periods: interval.periods.clone(),
                    });
                }
            })?;
        }
        found.retain(|candidate| candidate.score > floor || candidate.score == best);
        Ok(disjoint(found, snapshot.excess.len()))
    }

    /// The real table's best window, then those above `floor` that share no cell with a better one.
    pub fn candidates(&self, handicaps: &Handicaps, floor: f64) -> Result<Vec<Candidate<'_>>> {
        let running = running_totals(&self.baseline.excess);
        let in_interval = |(interval, precision): &(Interval, f64)| {
            let excess = total_over(&running, &interval.periods);
            let (weights, likelihood) = self.scales.over(&interval.periods, *precision);
            let snapshot =
                Snapshot { excess: &excess, weights: &weights, likelihood, direction: self.direction };
            self.search(snapshot, interval, handicaps, floor)
        };
        let found: Vec<_> = self.intervals.par_iter().map(in_interval).collect::<Result<_>>()?;
        let mut ranked = disjoint(found.into_iter().flatten().collect(), running.ncols());
        ranked.truncate(ranked.partition_point(|candidate| candidate.score > floor).max(1));
        Ok(ranked)
    }
}

fn disjoint(mut candidates: Vec<Candidate<'_>>, sensors: usize) -> Vec<Candidate<'_>> {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut taken: Vec<Vec<Range<usize>>> = vec![Vec::new(); sensors];
    candidates.retain(|Candidate { members, periods, .. }| {
        let overlaps = |other: &Range<usize>| other.start < periods.end && periods.start < other.end;
        let free = !members.iter().any(|&sensor| taken[sensor as usize].iter().any(overlaps));
        if free {
            members.iter().for_each(|&sensor| taken[sensor as usize].push(periods.clone()));
        }
        free
    });
    candidates
}
