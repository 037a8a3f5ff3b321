//! A rough search for the windows that may be events, so that checks on the null can leave them out.

use std::ops::Range;

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use sparsense_core::Metric;

use super::variogram::ladder;
use crate::Direction;

/// Centres times cells stay below this. In a large table only a large event can sway a check.
const BUDGET: usize = 200_000;
const FEWEST_CENTRES: usize = 8;
const MOST_SUSPECTS: usize = 2;
/// The best window is always a suspect. After one that stands out, so is another, high or low,
/// that does too: its squared z-score passes the highest that independent cells reach, `2 ln(cells)`, by this much.
const STANDS_OUT: f64 = 6.0;
/// A cell counts for this many standard deviations at most, plus one case: wild cells are what the
/// check on scatter is for.
const MOST_DEVIATIONS: f64 = 2.0;

/// Circles of a ladder of sizes around a spread of centres.
pub(super) struct Suspects {
    orders: Vec<Vec<usize>>,
    direction: Direction,
}

/// How the cells of a table scatter under its null.
pub(super) struct Cells {
    pub excess: Array2<f64>,
    /// 0 where a cell is missing or left out.
    pub variance: Array2<f64>,
}

impl Cells {
    /// Moves some sensors of a single period to the level of the others. Their scatter stays to be seen.
    fn level_out(&mut self, members: &[usize], one_case: f64) {
        let inside = |cells: &Array2<f64>| members.iter().map(|&sensor| cells[(0, sensor)]).sum::<f64>();
        let (excess, variance) = (inside(&self.excess), inside(&self.variance));
        let rise = excess / variance.max(f64::MIN_POSITIVE);
        let fall = excess / (self.variance.sum() - variance).max(f64::MIN_POSITIVE);
        // More cases scatter more.
        let growth = ((1.0 + one_case * rise) / (1.0 - one_case * fall).max(0.01)).max(1.0).sqrt();
        for cell in members.iter().map(|&sensor| (0, sensor)) {
            self.excess[cell] =
                (self.excess[cell] - rise * self.variance[cell]) / growth - fall * self.variance[cell];
        }
    }
}

impl Suspects {
    pub fn new(metric: &Metric<'_>, (periods, sensors): (usize, usize), direction: Direction) -> Self {
        let centres = (BUDGET / (periods * sensors)).max(FEWEST_CENTRES);
        let reach = sensors.div_ceil(2);
        let around = |centre: usize| metric.outward(centre, reach).take(reach).collect();
        let spread = metric.tour().into_par_iter().step_by(sensors.div_ceil(centres));
        Self { orders: spread.map(around).collect(), direction }
    }

    /// Leaves the suspects out, or in one period levels them out. `refit` then takes out of the other cells what a baseline would have.
    pub fn excuse(&self, cells: &mut Cells, one_case: f64, refit: impl Fn(&mut Cells)) {
        let usual = 2.0 * (cells.excess.len() as f64).ln() + STANDS_OUT;
        for round in 0..MOST_SUSPECTS {
            let (score, members, periods) =
                self.best(cells, one_case, if round == 0 { self.direction } else { Direction::Both });
            if round > 0 && score < usual {
                break;
            }
            if cells.excess.nrows() == 1 {
                cells.level_out(members, one_case);
            } else {
                for cell in periods.flat_map(|period| members.iter().map(move |&sensor| (period, sensor))) {
                    (cells.excess[cell], cells.variance[cell]) = (0.0, 0.0);
                }
            }
            refit(cells);
            if score < usual {
                break;
            }
        }
    }

    fn best(&self, cells: &Cells, one_case: f64, direction: Direction) -> (f64, &[usize], Range<usize>) {
        let (periods, sensors) = cells.excess.dim();
        // Each sensor's running excess and variance.
        let mut running = Vec::with_capacity(sensors * (periods + 1));
        for (excess, variance) in cells.excess.axis_iter(Axis(1)).zip(cells.variance.axis_iter(Axis(1))) {
            let mut sums = [0.0; 2];
            running.push(sums);
            running.extend(excess.iter().zip(variance).map(|(excess, variance)| {
                let limit = MOST_DEVIATIONS * variance.sqrt() + one_case;
                sums = [sums[0] + excess.max(-limit).min(limit), sums[1] + variance];
                sums
            }));
        }
        let total = cells.variance.sum();
        let durations: Vec<_> = ladder(periods - 1).chain([periods]).collect();
        let mut best = (0.0, &[][..], 0..0);
        let mut sums = vec![[0.0; 2]; periods + 1];
        for order in &self.orders {
            sums.fill([0.0; 2]);
            let mut added = 0;
            for size in ladder(order.len()) {
                for &sensor in &order[std::mem::replace(&mut added, size)..size] {
                    let own = &running[sensor * (periods + 1)..];
                    sums.iter_mut().zip(own).for_each(|(sum, own)| *sum = [sum[0] + own[0], sum[1] + own[1]]);
                }
                for &duration in &durations {
                    for end in (duration..periods + 1).rev().step_by(duration.div_ceil(4)) {
                        let [excess, variance] =
                            [0, 1].map(|part| sums[end][part] - sums[end - duration][part]);
                        // One case more or less says nothing, however few were expected.
                        let null_variance = variance * (1.0 - variance / total) + one_case;
                        let is_wanted = || direction.signs().contains(&excess.signum());
                        if excess * excess > best.0 * null_variance
                            && null_variance > 1e-9 * total
                            && is_wanted()
                        {
                            best = (excess * excess / null_variance, &order[..size], end - duration..end);
                        }
                    }
                }
            }
        }
        best
    }
}
