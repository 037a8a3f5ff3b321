//! Expectation maximisation (Dempster, Laird and Rubin, 1977) for a mixture of shapes: row `i` belongs to
//! shape `k` in proportion to `w_k exp(z_k(y_i))`, and a shape is the weighted mean of its rows.
//!
//! Plain EM assigns each example to the shape that it made itself, and so learns the noise. Here each fold of
//! rows is assigned to shapes estimated from the other folds only. Shapes that predict no other row die out,
//! which settles their number, and the likelihood that stops the loop is a held-out one.

use std::mem::take;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use sparsense_core::{Progress, Result, Seed, SparseRows, simd::add_scaled};
use sparsense_models::noise::Noise;

use super::{
    Learner,
    shrink::{NoiseMoments, SignalEstimator},
    start::{self, Membership, NewLabels},
};
use crate::{Form, Mixture, Shapes, mixture::sums::largest};

const FOLDS: usize = 5;

/// EM stops after this many rounds in a row that gain less than this share of the held-out evidence.
const STALLED_ROUNDS: usize = 2;
const TOLERANCE: f64 = 2e-3;

/// Clean rows are shared out as if their log ratios were this many times smaller, which smooths the shapes.
const CLEAN_TEMPERATURE: f64 = 2.0;

/// A row joins at most this many shapes, and none this much less likely than its best, on a log scale.
const MOST_MEMBERSHIPS: usize = 12;
const WIDEST_GAP: f64 = 3.5;

/// A shape dies when its clean rows' shares add up to less.
const LEAST_WEIGHT: f64 = 0.3;

/// Signals below this share of their shape's largest are dropped.
const NEGLIGIBLE: f64 = 0.02;

/// EM on rows that are taken to be readings under `noise`.
pub(super) struct Em<'a> {
    rows: &'a SparseRows,
    moments: NoiseMoments<'a>,
    shrinkage: SignalEstimator,
    /// The rows in the order that they are dealt into folds.
    order: Vec<usize>,
    members: Vec<Membership>,
    most_shapes: usize,
    iterations: usize,
}

/// How a run ended.
pub(super) struct EmFit {
    /// `None` if nothing stands out from the noise.
    pub shapes: Option<Shapes>,
    /// The mean log likelihood ratio of held-out rows.
    pub evidence: f64,
    pub converged: bool,
}

/// What the E step says of one row.
#[derive(Default)]
struct Assignment {
    shares: Membership,
    evidence: f64,
    explained: bool,
}

impl<'a> Em<'a> {
    /// There must be at least one row.
    pub fn new(
        rows: &'a SparseRows,
        noise: &'a Noise,
        shrinkage: SignalEstimator,
        settings: &Learner,
        seed: Seed,
    ) -> Self {
        let noisy = shrinkage != SignalEstimator::None;
        let mut order: Vec<_> = (0..rows.rows()).collect();
        order.shuffle(&mut seed.trial(0));
        let most_shapes = settings.shapes.unwrap_or_else(|| start::affordable_shapes(rows, noisy));
        let members = start::memberships(rows, &order, most_shapes, noisy.then_some(noise));
        let moments = NoiseMoments::new(noise, rows.columns());
        Self { rows, moments, shrinkage, order, members, most_shapes, iterations: settings.iterations }
    }

    /// Carries on from the present memberships with another shrinkage.
    pub fn with(self, shrinkage: SignalEstimator) -> Self {
        Self { shrinkage, ..self }
    }

    pub fn run(&mut self, progress: &dyn Progress) -> Result<EmFit> {
        let count = self.order.len();
        let (mut best, mut stalled, mut round) = (f64::NEG_INFINITY, 0, 0);
        let mut evidence = 0.0;
        progress.begin("learning shapes", self.iterations as u64);
        while round < self.iterations && stalled < STALLED_ROUNDS {
            evidence = 0.0;
            for fold in self.order.clone().chunks(count.div_ceil(FOLDS)) {
                for assignment in self.reassign(fold)? {
                    evidence += assignment.evidence / count as f64;
                }
                progress.advance(0)?;
            }
            stalled = if evidence - best > TOLERANCE * evidence.abs() { 0 } else { stalled + 1 };
            (best, round) = (best.max(evidence), round + 1);
            progress.advance(1)?;
        }
        progress.advance((self.iterations - round) as u64)?;
        Ok(EmFit { shapes: self.shapes().map(|found| found.1), evidence, converged: stalled > 0 })
    }

    /// The E step for one fold. A clean row that no shape explains founds its own.
    fn reassign(&mut self, fold: &[usize]) -> Result<Vec<Assignment>> {
        let before: Vec<_> = fold.iter().map(|&row| take(&mut self.members[row])).collect();
        let Some((labels, shapes)) = self.shapes() else {
            fold.iter().zip(before).for_each(|(&row, shares)| self.members[row] = shares);
            return Ok(fold.iter().map(|_| Assignment::default()).collect());
        };
        let mixture = Mixture::new(shapes, self.moments.noise.clone())?;
        let assignments =
            mixture.map_responses(self.rows, fold, |responses| self.assign(&mixture, responses));

        let mut new_labels = NewLabels::new(self.label_count());
        let mut room = self.most_shapes.saturating_sub(labels.len());
        for (&row, assignment) in fold.iter().zip(&assignments) {
            self.members[row] =
                if !assignment.explained && self.shrinkage == SignalEstimator::None && room > 0 {
                    room -= 1;
                    vec![(new_labels.label(self.rows, row), 1.0)]
                } else {
                    assignment.shares.iter().map(|&(shape, share)| (labels[shape], share)).collect()
                };
        }
        Ok(assignments)
    }

    fn assign(&self, mixture: &Mixture, responses: &[f64]) -> Assignment {
        let top = largest(responses, &mixture.constants);
        let clean = self.shrinkage == SignalEstimator::None;
        let temperature = if clean { CLEAN_TEMPERATURE } else { 1.0 };
        let gaps =
            responses.iter().zip(&mixture.constants).map(|(response, constant)| top - (response + constant));
        let mut shares: Membership =
            gaps.enumerate().filter(|&(_, gap)| gap < WIDEST_GAP * temperature).collect();
        shares.sort_by(|a, b| a.1.total_cmp(&b.1));
        let evidence = top + shares.iter().map(|share| (-share.1).exp()).sum::<f64>().ln();
        let fits = |share: &(usize, f64)| top - share.1 > mixture.shapes().log_prior(share.0);
        let explained = if clean { shares.iter().any(fits) } else { evidence > 0.0 };
        if clean && explained {
            shares.retain(fits);
        }
        shares.truncate(MOST_MEMBERSHIPS);
        shares.iter_mut().for_each(|share| share.1 = (-share.1 / temperature).exp());
        let total: f64 = shares.iter().map(|share| share.1).sum();
        shares.iter_mut().for_each(|share| share.1 /= total);
        Assignment { shares, evidence, explained }
    }

    fn label_count(&self) -> usize {
        self.members.iter().flatten().map(|member| member.0 + 1).max().unwrap_or(0)
    }

    /// The M step: the labels still in use and their shapes, or `None` if there are none.
    fn shapes(&self) -> Option<(Vec<usize>, Shapes)> {
        let entries = (self.members.iter().enumerate())
            .flat_map(|(row, shares)| shares.iter().map(move |&(label, share)| (label, row, share)));
        let by_label = SparseRows::from_entries(self.label_count(), self.members.len(), entries);
        let least = if self.shrinkage == SignalEstimator::None { LEAST_WEIGHT } else { 0.0 };
        let estimate = |sums: &mut Vec<f64>, label: usize| {
            let weight: f64 = by_label.row(label).1.iter().sum();
            let signals = (weight > least).then(|| self.signals(&by_label, label, sums))?;
            (!signals.is_empty()).then_some((label, (signals, weight)))
        };
        let workspace = || vec![0.0; self.rows.columns()];
        let (labels, (signals, weights)): (Vec<_>, (Vec<_>, Vec<_>)) =
            (0..by_label.rows()).into_par_iter().map_init(workspace, estimate).flatten().unzip();
        Some((
            labels,
            Shapes::new(SparseRows::from_rows(self.rows.columns(), signals), weights, Form::One).ok()?,
        ))
    }

    /// One shape's signals from the weighted mean of its rows. `sums` is zero before and after.
    fn signals(&self, by_label: &SparseRows, label: usize, sums: &mut [f64]) -> Vec<(usize, f64)> {
        let (rows, shares) = by_label.row(label);
        for (row, share) in by_label.entries(label) {
            match self.rows.row(row).1 {
                full if full.len() == sums.len() => add_scaled(sums, share, full),
                _ => self.rows.entries(row).for_each(|(sensor, value)| sums[sensor] += share * value),
            }
        }
        let weight: f64 = shares.iter().sum();
        let effective_rows = weight * weight / shares.iter().map(|share| share * share).sum::<f64>();
        let supports =
            rows.iter().flat_map(|&row| self.rows.row(row as usize).0).map(|&sensor| sensor as usize);
        let mut signals = if self.shrinkage == SignalEstimator::None {
            let mean =
                |sensor: usize| Some((sensor, take(&mut sums[sensor]) / weight)).filter(|mean| mean.1 != 0.0);
            let mut means: Vec<_> = supports.filter_map(mean).collect();
            means.sort_unstable_by_key(|entry| entry.0);
            means
        } else {
            let signals = self.shrinkage.signals(sums, weight, effective_rows, &self.moments);
            sums.fill(0.0);
            signals
        };
        let least = NEGLIGIBLE * signals.iter().fold(0.0, |most, entry| entry.1.abs().max(most));
        signals.retain(|entry| entry.1.abs() > least);
        signals
    }
}
