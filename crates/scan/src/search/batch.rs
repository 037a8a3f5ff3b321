//! Null tables side by side, one in each vector lane.

use std::ops::Range;

use ndarray::Array2;
use sparsense_core::{Seed, TrialRng, vectorised};

pub(crate) use super::packed::LANES;
use super::{
    intervals::Interval,
    packed::Packed,
    plan::SearchPlan,
    sums::{PackedSums, Sums},
};
use crate::error::Result;

/// Tables enter their lanes this many at a time, since each pass touches all the lanes' memory.
const STAGED: usize = LANES / 4;

/// Overwrites an array with the excesses of a null table.
pub(crate) type DrawTable<'a> = dyn Fn(&mut TrialRng, &mut Array2<f64>) + Sync + 'a;

/// Up to [`LANES`] null tables.
pub(crate) struct NullBatch<'a> {
    pub plan: &'a SearchPlan,
    pub tables: usize,
    /// Each cell's running total over the periods, after a row of zeros.
    running: Vec<Packed>,
}

impl<'a> NullBatch<'a> {
    /// The memory that one batch of tables of this shape needs.
    pub fn bytes((periods, sensors): (usize, usize)) -> usize {
        let staging = STAGED * size_of::<f32>() + 4 * size_of::<f64>();
        sensors * ((periods + 2) * size_of::<Packed>() + periods * staging)
    }

    pub fn draw(plan: &'a SearchPlan, draw: &DrawTable<'_>, seed: Seed, replicates: Range<usize>) -> Self {
        let (periods, sensors) = (plan.horizon.periods, plan.sensors);
        let mut running = vec![Packed::ZERO; (periods + 1) * sensors];
        let (mut drawn, mut totals) = (Array2::zeros((periods, sensors)), vec![0.0; sensors]);
        let mut staged = vec![[0.0; STAGED]; periods * sensors];
        for first in (0..replicates.len()).step_by(STAGED) {
            for (slot, replicate) in replicates.clone().skip(first).take(STAGED).enumerate() {
                draw(&mut seed.trial(replicate as u64), &mut drawn);
                totals.fill(0.0);
                let cells = drawn.as_slice().expect("tables are in standard layout");
                for (staged, row) in staged.chunks_mut(sensors).zip(cells.chunks(sensors)) {
                    for ((staged, total), excess) in staged.iter_mut().zip(&mut totals).zip(row) {
                        *total += excess;
                        staged[slot] = *total as f32;
                    }
                }
            }
            for (packed, staged) in running[sensors..].iter_mut().zip(&staged) {
                packed.0[first..first + STAGED].copy_from_slice(staged);
            }
        }
        Self { plan, tables: replicates.len(), running }
    }

    /// Hands `search` the sums of each of some intervals.
    pub fn each<'i>(
        &self,
        intervals: impl IntoIterator<Item = &'i Interval>,
        mut search: impl FnMut(&PackedSums<'_>),
    ) {
        let mut excess = vec![Packed::ZERO; self.plan.sensors];
        for interval in intervals {
            let [before, after] =
                [interval.periods.start, interval.periods.end].map(|row| &self.running[row * excess.len()..]);
            vectorised!(|simd| for ((excess, after), before) in excess.iter_mut().zip(after).zip(before) {
                *excess = after.scaled_gain(simd, before, interval.scale as f32);
            });
            self.plan.with_sums(interval, &excess, &mut search);
        }
    }

    /// Each table's `score` in each interval, joined by `combine`: for searches that cannot use the lanes.
    pub fn singly(
        &self,
        score: impl Fn(&Sums<'_>) -> Result<f64>,
        combine: fn(f64, f64) -> f64,
    ) -> Result<Vec<f64>> {
        let mut scores = Vec::from_iter((0..self.tables).map(|_| Ok(f64::NEG_INFINITY)));
        self.each(
            &self.plan.intervals,
            |&Sums { excess, weights, interval, likelihood, total, direction }| {
                for (lane, result) in scores.iter_mut().enumerate() {
                    let Ok(so_far) = *result else { continue };
                    let excess = &Vec::from_iter(excess.iter().map(|packed| f64::from(packed.0[lane])));
                    let sums = Sums { excess, weights, interval, likelihood, total, direction };
                    *result = score(&sums).map(|score| combine(so_far, score));
                }
            },
        );
        scores.into_iter().collect()
    }
}
