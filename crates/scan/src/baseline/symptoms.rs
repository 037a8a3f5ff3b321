//! Measures that grow when a null is wrong throughout a table, and little when the table holds an event.

use std::{iter::successors, ops::Range};

use ndarray::{Array2, ArrayViewMut2, Axis, Zip};

use super::{
    Baseline, Context, Null,
    field::{close_pairs, likeness},
    running_totals,
    suspects::{Cells, Suspects},
};
use crate::{Direction, likelihood::Likelihood};

/// Each duration at which sums are measured is this many times the last.
pub(super) const DURATION_STEP: usize = 3;
/// A sum counts for this many standard deviations at most, plus `SPARE_CASES` if it is a count.
const MOST_DEVIATIONS: f64 = 2.5;
const SPARE_CASES: f64 = 2.0;
/// Between neighbours it counts for less on the side where events are sought, or on both sides, so
/// that an event which no suspect covers does not pass for likeness.
const MOST_ON_ONE_SIDE: f64 = 0.75;
const MOST_ON_BOTH_SIDES: f64 = 1.1;
/// Likeness is measured with the nearest sensor in this many, but with 4 to 8.
const SENSORS_PER_NEIGHBOUR: usize = 15;
/// The whole network's sums are measured only where the table holds this many.
const FEWEST_BLOCKS: usize = 8;

/// The measures of one table's sums over one duration.
pub(super) struct Symptoms {
    /// The extra variance of single sensors, as a share of the null's.
    pub sensors: f64,
    /// The same for the whole network.
    pub network: f64,
    /// The correlation of close pairs.
    pub neighbours: f64,
    /// The same on the side where no event is sought, with no suspect left out. One period of a
    /// smooth background is mostly suspects, and shows little without them.
    pub far_side: f64,
}

/// Overlapping runs of periods of one duration, each with its precision.
type Blocks = Vec<(Range<usize>, f64)>;

/// Takes the [`Symptoms`] of real and null tables alike.
pub(super) struct Probe<'a> {
    pub pairs: Vec<(usize, usize)>,
    /// The null variance of each cell.
    pub variance: Array2<f64>,
    baseline: &'a Baseline,
    direction: Direction,
    suspects: Suspects,
    rungs: Vec<Blocks>,
}

impl<'a> Probe<'a> {
    pub fn new(baseline: &'a Baseline, context: &Context<'_>) -> Self {
        let shape @ (periods, sensors) = baseline.excess.dim();
        let steps = successors(Some(1), |duration| Some(duration * DURATION_STEP));
        let throughout = (!baseline.levels_learned && periods > 1).then_some(periods);
        let durations = steps.take_while(|&duration| 2 * duration <= periods.max(2)).chain(throughout);
        let blocks_of = |duration: usize| {
            let ends = (duration..=periods).rev().step_by(duration.div_ceil(DURATION_STEP));
            ends.map(|end| (end - duration..end, baseline.precision(&(end - duration..end)))).collect()
        };
        Self {
            pairs: close_pairs(context.metric, sensors, (sensors / SENSORS_PER_NEIGHBOUR).clamp(4, 8)),
            variance: &baseline.weights * baseline.likelihood.unit_variance(),
            baseline,
            direction: context.direction,
            suspects: Suspects::new(context.metric, shape, context.direction),
            rungs: durations.map(blocks_of).collect(),
        }
    }

    /// The durations of the [`symptoms`](Self::symptoms), from 1 up.
    pub fn durations(&self) -> impl Iterator<Item = usize> {
        self.rungs.iter().map(|blocks| blocks[0].0.len())
    }

    /// 1 if the excesses are cases, and 0 if they are readings.
    pub fn one_case(&self) -> f64 {
        f64::from(matches!(self.baseline.null, Null::Dealt(_)))
    }

    pub fn symptoms(&self, excess: Array2<f64>) -> Vec<Symptoms> {
        let mut cells = Cells { excess, variance: self.variance.clone() };
        let periods = cells.excess.nrows();
        let on_far_side = |sign: &f64| {
            let far = -sign * MOST_DEVIATIONS;
            self.likeness(&cells, (far.min(0.0), far.max(0.0)))
        };
        let signs = self.direction.signs().iter().filter(|_| periods == 1);
        let far_side = signs.map(on_far_side).reduce(f64::min).unwrap_or(0.0);
        self.suspects.excuse(&mut cells, self.one_case(), |cells| self.refit(cells));
        let limits = match self.direction {
            Direction::High => (-MOST_DEVIATIONS, MOST_ON_ONE_SIDE),
            Direction::Low => (-MOST_ON_ONE_SIDE, MOST_DEVIATIONS),
            Direction::Both => (-MOST_ON_BOTH_SIDES, MOST_ON_BOTH_SIDES),
        };
        let [excess, variance] = [cells.excess, cells.variance].map(|cells| running_totals(&cells));
        let at_duration = |blocks: &Blocks| {
            let sums = Cells {
                excess: block_sums(&excess, blocks, |_| 1.0),
                variance: block_sums(&variance, blocks, |precision| precision),
            };
            let has_network = !self.baseline.periods_learned && FEWEST_BLOCKS * blocks[0].0.len() <= periods;
            let whole = |cells: &Array2<f64>| cells.sum_axis(Axis(1)).insert_axis(Axis(1));
            let network = Cells { excess: whole(&sums.excess), variance: whole(&sums.variance) };
            Symptoms {
                sensors: self.extra_variance(&sums),
                network: if has_network { self.extra_variance(&network) } else { 0.0 },
                neighbours: self.likeness(&sums, limits),
                far_side,
            }
        };
        self.rungs.iter().map(at_duration).collect()
    }

    /// Restores the totals that the baseline keeps, once some cells are left out.
    fn refit(&self, cells: &mut Cells) {
        let is_poisson = matches!(self.baseline.likelihood, Likelihood::Poisson { .. });
        let level = |mut excess: ArrayViewMut2<'_, f64>, mut variance: ArrayViewMut2<'_, f64>| {
            let rise = excess.sum() / variance.sum().max(f64::MIN_POSITIVE);
            excess.scaled_add(-rise, &variance);
            if is_poisson {
                variance *= (1.0 + rise).max(0.0);
            }
        };
        level(cells.excess.view_mut(), cells.variance.view_mut());
        let kept = [(Axis(1), self.baseline.levels_learned), (Axis(0), self.baseline.periods_learned)];
        for (axis, _) in kept.into_iter().filter(|&(_, is_kept)| is_kept) {
            let variances = cells.variance.axis_chunks_iter_mut(axis, 1);
            let lanes = cells.excess.axis_chunks_iter_mut(axis, 1).zip(variances);
            lanes.for_each(|(excess, variance)| level(excess, variance));
        }
    }

    /// The score statistic for overdispersion, `x² - skew x - v`, as a share of the null variance.
    /// The term in the skew takes out what a lone case would add to the square.
    fn extra_variance(&self, sums: &Cells) -> f64 {
        let skew = match self.baseline.likelihood {
            Likelihood::Poisson { .. } => 1.0,
            Likelihood::Bernoulli { rate, .. } => 1.0 - 2.0 * rate,
            Likelihood::Normal { .. } => 0.0,
        };
        let spare = SPARE_CASES * self.one_case();
        let extra = Zip::from(&sums.excess).and(&sums.variance).fold(0.0, |extra, excess, &variance| {
            let limit = MOST_DEVIATIONS * variance.max(0.0).sqrt() + spare;
            let excess = excess.max(-limit).min(limit);
            extra + excess * (excess - skew) - variance
        });
        extra / sums.variance.sum().max(f64::MIN_POSITIVE)
    }

    /// The correlation of close pairs, with their standard deviations held between two limits.
    fn likeness(&self, sums: &Cells, (low, high): (f64, f64)) -> f64 {
        let deviations = Zip::from(&sums.excess).and(&sums.variance).map_collect(|excess, &variance| {
            if variance > 1e-12 { (excess / variance.sqrt()).clamp(low, high) } else { f64::NAN }
        });
        Some(likeness(&deviations, &self.pairs).0).filter(|likeness| likeness.is_finite()).unwrap_or(0.0)
    }
}

/// A row for each block: the sums of its periods, times a `scale` that follows from its precision.
fn block_sums(running: &Array2<f64>, blocks: &Blocks, scale: fn(f64) -> f64) -> Array2<f64> {
    let mut sums = Array2::zeros((blocks.len(), running.ncols()));
    for (row, (periods, precision)) in sums.rows_mut().into_iter().zip(blocks) {
        let scale = scale(*precision);
        Zip::from(row)
            .and(running.row(periods.end))
            .and(running.row(periods.start))
            .for_each(|sum, after, before| *sum = scale * (after - before));
    }
    sums
}
