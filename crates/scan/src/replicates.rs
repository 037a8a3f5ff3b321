//! The search of null tables, a batch of [`LANES`] at a time.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;
use sparsense_core::{Progress, Seed, memory, vectorised};

use crate::{
    Result,
    engine::{Engine, Family},
    lanes::{LANES, Lanes, Records},
    shapes::{Batch, Role},
};

/// Caps the memory of the null tables that all threads hold at once.
const LANE_BYTES: usize = 4 << 30;
/// Tables enter their lanes this many at a time, since each pass touches all the lanes' memory.
const STAGED: usize = 8;

/// The memory that one thread needs for a batch of tables of this shape.
pub(crate) fn batch_bytes((periods, sensors): (usize, usize)) -> usize {
    let staging = STAGED * size_of::<f32>() + size_of::<f64>();
    sensors * ((periods + 2) * size_of::<Lanes>() + periods * staging)
}

impl Engine<'_> {
    /// For each of `count` null tables, the best score of each stratum.
    pub fn null_maxima(&self, seed: Seed, count: usize, progress: &dyn Progress) -> Result<Vec<Vec<f64>>> {
        let (batches, bytes) = (count.div_ceil(LANES), batch_bytes(self.baseline.excess.dim()));
        let threads = rayon::current_num_threads();
        let most = (LANE_BYTES / bytes).clamp(1, threads);
        // Twice the need leaves room for the search itself, and for the allocator's waste.
        let at_once = (2..=most).rfind(|at_once| memory::check(2 * at_once * bytes).is_ok()).unwrap_or(1);
        memory::check(bytes)?;
        let batch = |batch: usize| -> Result<_> {
            let maxima = self.batch_maxima(seed, batch * LANES..count.min((batch + 1) * LANES))?;
            progress.advance(maxima.len() as u64)?;
            Ok(maxima)
        };
        let indices: Vec<_> = (0..batches).collect();
        let mut maxima = Vec::with_capacity(count);
        for round in indices.chunks(if at_once < threads { at_once } else { batches }) {
            let found = round.par_iter().copied().map(batch).collect::<Result<Vec<_>>>()?;
            maxima.extend(found.into_iter().flatten());
        }
        Ok(maxima)
    }

    /// Each cell's running total over the periods, after a row of zeros.
    fn draw(&self, seed: Seed, replicates: Range<usize>) -> Vec<Lanes> {
        let (periods, sensors) = self.baseline.excess.dim();
        let mut running = vec![Lanes::ZERO; (periods + 1) * sensors];
        let (mut drawn, mut totals) = (Array2::zeros((periods, sensors)), vec![0.0; sensors]);
        let mut staged = vec![[0.0; STAGED]; periods * sensors];
        for first in (0..replicates.len()).step_by(STAGED) {
            for (slot, replicate) in replicates.clone().skip(first).take(STAGED).enumerate() {
                self.baseline.draw(&mut seed.trial(replicate as u64), &mut drawn);
                totals.fill(0.0);
                let cells = drawn.as_slice().expect("tables are in standard layout");
                for (staged, row) in staged.chunks_mut(sensors).zip(cells.chunks(sensors)) {
                    for ((staged, total), excess) in staged.iter_mut().zip(&mut totals).zip(row) {
                        *total += excess;
                        staged[slot] = *total as f32;
                    }
                }
            }
            for (lanes, staged) in running[sensors..].iter_mut().zip(&staged) {
                lanes.0[first..first + STAGED].copy_from_slice(staged);
            }
        }
        running
    }

    fn batch_maxima(&self, seed: Seed, replicates: Range<usize>) -> Result<Vec<Vec<f64>>> {
        let (sensors, tables) = (self.baseline.excess.ncols(), replicates.len());
        let running = self.draw(seed, replicates);
        let common = self.scales.common_likelihood();
        let open = |(family, strata): &Family<'_>| -> Vec<_> {
            let ceiling = if family.role() == Role::Scout { self.promise as f32 } else { f32::INFINITY };
            let classes = strata.clone().filter(|_| family.vectorised().is_some());
            classes.map(|_| Records::new(common, self.direction, tables, ceiling)).collect()
        };
        let mut records: Vec<_> = self.families.iter().map(open).collect();
        let mut maxima = vec![self.least_scores(); tables];
        let (mut excess, mut single) = (vec![Lanes::ZERO; sensors], vec![0.0; sensors]);
        for (interval, precision) in &self.intervals {
            let (mut weights, likelihood) = self.scales.over(&interval.periods, *precision);
            // Scores stay as they are, and every interval then shares one likelihood and its bands.
            let stretch = if likelihood.total() > 0.0 { common.total() / likelihood.total() } else { 0.0 };
            weights.iter_mut().for_each(|weight| *weight *= stretch);
            let [before, after] =
                [interval.periods.start, interval.periods.end].map(|row| &running[row * sensors..]);
            let scale = (stretch.sqrt() * self.baseline.inflation(interval.periods.len())) as f32;
            vectorised!(|simd| {
                for ((gain, after), before) in excess.iter_mut().zip(after).zip(before) {
                    *gain = after.scaled_gain(simd, before, scale);
                }
            });

            let mut promising = [true; LANES];
            for ((family, strata), records) in self.families.iter().zip(&mut records) {
                if !family.role().sees(interval) {
                    continue;
                }
                if let Some(windows) = family.vectorised() {
                    windows.raise(Batch { excess: &excess, weights: &weights }, records);
                    if family.role() == Role::Scout && self.promise.is_finite() {
                        let best = records[0].collect();
                        promising = best.0.map(|best| best > self.promise as f32);
                        raise(&mut maxima, strata.start, best);
                    }
                    continue;
                }
                for (lane, maxima) in maxima.iter_mut().enumerate().filter(|(lane, _)| promising[*lane]) {
                    single.iter_mut().zip(&excess).for_each(|(one, lanes)| *one = lanes.0[lane].into());
                    let best = family.best(self.snapshot(&single, &weights, common))?;
                    maxima[strata.start] = best.max(maxima[strata.start]);
                }
            }
        }
        for ((_, strata), records) in self.families.iter().zip(&mut records) {
            strata
                .clone()
                .zip(records)
                .for_each(|(stratum, class)| raise(&mut maxima, stratum, class.collect()));
        }
        Ok(maxima)
    }

    /// What each stratum scores in a table where it is never searched.
    fn least_scores(&self) -> Vec<f64> {
        let least = |(family, strata): &Family<'_>| {
            vec![if family.role() == Role::Follower { 0.0 } else { f64::MIN }; strata.len()]
        };
        self.families.iter().flat_map(least).collect()
    }
}

fn raise(maxima: &mut [Vec<f64>], stratum: usize, best: Lanes) {
    for (maxima, best) in maxima.iter_mut().zip(best.0) {
        maxima[stratum] = maxima[stratum].max(best.into());
    }
}
