//! Each variable's regression on a few before it: a sparse Cholesky factor of the inverse covariance
//! (Vecchia 1988; Pourahmadi 1999).
//!
//! Predictors are chosen by forward selection under the extended BIC of Chen and Chen (2008). Two series
//! that both wander look related when they are not, so the selection runs on quasi-differences,
//! `x(t) - c x(t - 1)`, with the `c` that fits best (Cochrane and Orcutt 1949).

use ndarray::{Array2, aview1};
use rayon::prelude::*;
use sparsense_core::Metric;

use crate::series::interpolated;

/// Up to this many sensors, any may predict any other.
pub(crate) const SMALL_NETWORK: usize = 128;
/// In a larger network the candidates are the nearest few, of which about half come earlier.
const NEIGHBOURS: usize = 24;
/// This bounds the cost of a reading. Nearer sensors screen off the rest, so few are ever chosen.
const MOST_PREDICTORS: usize = 12;
/// A predictor has holes in at most this share of rows more than its target. The errors of forecasts that
/// stand in for it persist, which the filter does not allow for.
const MORE_HOLES: f64 = 0.25;
const QUASI_DIFFERENCES: [f64; 4] = [0.0, 0.5, 0.8, 0.95];

/// The neighbours that [`BaselineSettings`](crate::BaselineSettings) takes. A small network needs none.
pub fn neighbours(metric: &Metric<'_>) -> Vec<Vec<u32>> {
    let wanted = if metric.sensors() <= SMALL_NETWORK { 0 } else { NEIGHBOURS };
    let around = |sensor| metric.others(sensor).take(wanted).map(|(other, _)| other as u32).collect();
    (0..metric.sensors()).into_par_iter().map(around).collect()
}

/// A centred series as the regressions take it.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// With holes and outliers interpolated.
    pub filled: Vec<f64>,
    /// The rows that were interpolated.
    pub holes: Vec<u32>,
    /// The variance below which nothing about it can be told.
    pub floor: f64,
}

impl Variable {
    pub fn new(deviations: &[f64], floor: f64) -> Self {
        let mut filled = interpolated(deviations);
        let mean = filled.iter().sum::<f64>() / filled.len() as f64;
        filled.iter_mut().for_each(|value| *value -= mean);
        let holes = (0..).zip(deviations).filter(|(_, value)| value.is_nan()).map(|(row, _)| row).collect();
        Self { filled, holes, floor }
    }
}

/// The mean products of some variables, and of their differences from one period to the next.
pub(crate) struct Moments {
    values: Array2<f64>,
    differences: Array2<f64>,
    floors: Vec<f64>,
    /// The share of each one's rows that are holes.
    holes: Vec<f64>,
    rows: f64,
}

impl Moments {
    pub fn of(variables: &[&Variable]) -> Self {
        let (size, rows) = (variables.len(), variables[0].filled.len());
        let steps = |variable: &&Variable| variable.filled.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let steps: Vec<Vec<f64>> = variables.iter().map(steps).collect();
        let (mut values, mut differences) = (Array2::zeros((size, size)), Array2::zeros((size, size)));
        for (a, b) in (0..size).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            values[[a, b]] = aview1(&variables[a].filled).dot(&aview1(&variables[b].filled)) / rows as f64;
            differences[[a, b]] = aview1(&steps[a]).dot(&aview1(&steps[b])) / rows as f64;
            (values[[b, a]], differences[[b, a]]) = (values[[a, b]], differences[[a, b]]);
        }
        let floors = variables.iter().map(|variable| variable.floor).collect();
        let holes = variables.iter().map(|variable| variable.holes.len() as f64 / rows as f64).collect();
        Self { values, differences, floors, holes, rows: rows as f64 }
    }

    /// The covariance of two variables' quasi-differences.
    fn covariance(&self, a: usize, b: usize, carry: f64) -> f64 {
        let floor = if a == b { self.floors[a] } else { 0.0 };
        (1.0 - carry).powi(2) * self.values[[a, b]] + carry * self.differences[[a, b]] + floor
    }

    /// The variables: those with many holes last, and otherwise those most like the others first. Then what all share is carried by its best witness,
    /// and no result depends on the order of a file's columns.
    pub fn order(&self) -> Vec<usize> {
        let covariance = |a, b| self.covariance(a, b, QUASI_DIFFERENCES[2]);
        let all = 0..self.floors.len();
        let squared_correlation = |a, b| covariance(a, b).powi(2) / (covariance(a, a) * covariance(b, b));
        let likeness: Vec<f64> =
            all.clone().map(|a| all.clone().map(|b| squared_correlation(a, b)).sum()).collect();
        let mut order: Vec<usize> = all.collect();
        let absence = |index: usize| (self.holes[index] / MORE_HOLES) as usize;
        order.sort_by(|&a, &b| absence(a).cmp(&absence(b)).then(likeness[b].total_cmp(&likeness[a])));
        order
    }

    /// The best regression of `target` on some of `candidates`.
    pub fn select(&self, target: usize, candidates: &[usize]) -> Regression {
        let is_there = |&other: &usize| self.holes[other] <= self.holes[target] + MORE_HOLES;
        let (rows, candidates) =
            (self.rows, &candidates.iter().copied().filter(is_there).collect::<Vec<_>>());
        let penalty = (rows.ln() + 2.0 * (candidates.len().max(1) as f64).ln()) / rows;
        let fits = QUASI_DIFFERENCES.map(|carry| self.forward(target, candidates, carry, penalty));
        fits.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("there is a quasi-difference")
    }

    /// Cholesky's factorisation, pivoting on the candidate that explains most of what is left of the target.
    fn forward(&self, target: usize, candidates: &[usize], carry: f64, penalty: f64) -> Regression {
        let covariance = |a, b| self.covariance(a, b, carry);
        let mut left: Vec<f64> = candidates.iter().map(|&other| covariance(other, other)).collect();
        let mut shared: Vec<f64> = candidates.iter().map(|&other| covariance(other, target)).collect();
        let mut variance = covariance(target, target);
        // Each pivot, the factor's column for it, and the target's entry in that column.
        let mut pivots: Vec<(usize, Vec<f64>, f64)> = Vec::new();
        while pivots.len() < MOST_PREDICTORS.min(self.rows as usize / 4) {
            let gain = |index: usize| shared[index].powi(2) / left[index];
            let open =
                (0..candidates.len()).filter(|&index| left[index] > self.floors[candidates[index]] / 2.0);
            let best = open.max_by(|&a, &b| gain(a).total_cmp(&gain(b)));
            let Some(pivot) = best.filter(|&best| gain(best) > -variance * (-penalty).exp_m1()) else {
                break;
            };
            let root = left[pivot].sqrt();
            let entry = |index: usize| {
                let explained: f64 = pivots.iter().map(|(_, column, _)| column[index] * column[pivot]).sum();
                (covariance(candidates[index], candidates[pivot]) - explained) / root
            };
            let (column, own): (Vec<f64>, _) =
                ((0..candidates.len()).map(entry).collect(), shared[pivot] / root);
            for (index, entry) in column.iter().enumerate() {
                left[index] -= entry * entry;
                shared[index] -= entry * own;
            }
            variance = (variance - own * own).max(self.floors[target]);
            pivots.push((pivot, column, own));
        }
        let mut solved: Vec<(usize, f64)> = Vec::new();
        for (pivot, column, own) in pivots.iter().rev() {
            let later: f64 = solved.iter().map(|&(other, coefficient)| column[other] * coefficient).sum();
            solved.push((*pivot, (own - later) / column[*pivot]));
        }
        let terms: Vec<_> =
            solved.into_iter().map(|(index, coefficient)| (candidates[index], coefficient)).collect();
        Regression { cost: variance.ln() + penalty * terms.len() as f64, terms, carry }
    }
}

/// One variable's predictors and their coefficients.
#[derive(Clone, Debug)]
pub(crate) struct Regression {
    pub terms: Vec<(usize, f64)>,
    carry: f64,
    cost: f64,
}

impl Regression {
    /// The rows in which the target or a predictor has a hole, unless they are most of the rows.
    fn incomplete_rows(&self, target: usize, variables: &[Variable]) -> Option<Vec<bool>> {
        let mut is_hole = vec![false; variables[target].filled.len()];
        let involved = self.terms.iter().map(|term| term.0).chain([target]);
        involved.flat_map(|index| &variables[index].holes).for_each(|&row| is_hole[row as usize] = true);
        (2 * is_hole.iter().filter(|&&hole| hole).count() <= is_hole.len()).then_some(is_hole)
    }

    /// Fits the same predictors on complete rows only, since interpolation blurs a relation that is exact.
    pub fn refit(self, target: usize, variables: &[Variable]) -> Self {
        let incomplete = self.incomplete_rows(target, variables);
        let Some(is_hole) = incomplete.filter(|rows| !self.terms.is_empty() && rows.contains(&true)) else {
            return self;
        };
        let involved: Vec<usize> = self.terms.iter().map(|term| term.0).chain([target]).collect();
        let complete = |&index: &usize| {
            let kept = variables[index].filled.iter().zip(&is_hole).filter(|(_, hole)| !**hole);
            Variable::new(&kept.map(|(&value, _)| value).collect::<Vec<_>>(), variables[index].floor)
        };
        let complete: Vec<Variable> = involved.iter().map(complete).collect();
        let predictors: Vec<usize> = (0..self.terms.len()).collect();
        let moments = Moments::of(&complete.iter().collect::<Vec<_>>());
        moments.forward(predictors.len(), &predictors, self.carry, 0.0).renumbered(&involved)
    }

    /// The same with each predictor `i` called `numbers[i]`.
    pub fn renumbered(mut self, numbers: &[usize]) -> Self {
        self.terms.iter_mut().for_each(|term| term.0 = numbers[term.0]);
        self
    }
}
