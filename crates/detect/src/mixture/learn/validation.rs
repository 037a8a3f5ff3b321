//! Blends families of shapes by the likelihood of examples that they were not made from.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::seq::SliceRandom;
use sparsense_core::{Detector, Result, Seed, SparseRows};
use sparsense_models::noise::Noise;

use super::{
    ExampleKind,
    examples::TrainingSet,
    shares::{likeliest_weights, likelihoods},
};
use crate::{Mixture, Shapes, mixture::sums::log_sum_exp};

/// Examples are held out a fold at a time, until there are none left or enough.
const FOLDS: usize = 5;
const ENOUGH_EXAMPLES: usize = 400;

/// If at most one example in this many was held out, the shapes are not made again from all.
const SPARED_ONE_IN: usize = 20;

/// Clean examples are each read several times, to make about this many snapshots or readings.
const SNAPSHOTS: usize = 2000;
const READINGS: usize = 1 << 22;

/// The multiples of its signals at which each family is tried. A new event overlaps a shape only in part.
const DAMPINGS: [f64; 4] = [1.0, 0.85, 0.65, 0.45];

/// A log ratio this high alarms at any usual budget.
const DECISIVE: f64 = 12.0;

/// Noisy examples hold nothing but noise unless the blend makes them this much likelier, on a log scale.
const LEAST_GAIN: f64 = 2.0;

/// A family with a smaller share of the prior costs more time than it gains power.
const LEAST_SHARE: f64 = 0.03;
/// Generic shapes get at least this share of the prior, however well the learned ones predict.
const LEAST_GENERIC_SHARE: f64 = 0.01;

/// Readings of held-out examples, and their log likelihood ratios under the blend.
#[derive(Clone, Debug)]
struct HeldOut {
    noise: Noise,
    readings: Array2<f64>,
    /// The snapshots made from each example.
    copies: usize,
    evidence: Array1<f64>,
}

/// The five families from one set of examples. A family is `None` if the examples give it no shape.
pub(super) struct Families {
    pub shapes: [Option<Shapes>; 5],
    pub converged: bool,
}

/// What a [`Learner`](crate::Learner) found.
#[derive(Clone, Debug)]
pub struct Learned {
    /// The shapes, or `None` if nothing in noisy examples stands out from the noise.
    pub shapes: Option<Shapes>,
    /// What the examples were taken to be.
    pub examples: ExampleKind,
    /// The share of held-out examples that look more like noise than like any of the shapes.
    pub novelty: f64,
    /// Whether EM stopped improving before it ran out of rounds.
    pub converged: bool,
    held_out: HeldOut,
}

impl Learned {
    /// The learned shapes with `generic` ones beside them, so that an event unlike any example is still seen.
    ///
    /// They share the prior as held-out examples suggest, under the noise that the learner was given.
    pub fn backed_by(self, generic: Shapes) -> Result<Shapes> {
        let Some(learned) = self.shapes else { return Ok(generic) };
        let HeldOut { noise, readings, copies, evidence } = self.held_out;
        let generic_evidence = Mixture::new(generic.clone(), noise)?.score_rows(readings.view())?;
        let (shares, _) = shares(ndarray::stack![Axis(1), generic_evidence, evidence].view(), copies as f64);
        learned.blend(&generic, shares[0].max(LEAST_GENERIC_SHARE))
    }
}

/// `training` holds the `examples`, and `learn` makes the families from any part of it.
pub(super) fn blend(
    examples: ArrayView2<'_, f64>,
    training: &TrainingSet<'_>,
    seed: Seed,
    learn: impl Fn(&TrainingSet<'_>) -> Result<Families>,
) -> Result<Learned> {
    let (count, noise) = (training.rows.rows(), training.noise);
    let mut order: Vec<_> = (0..count).collect();
    order.shuffle(&mut seed.derive("folds").trial(0));
    let (held, fold_size) = (count.min(ENOUGH_EXAMPLES), count.div_ceil(FOLDS).min(ENOUGH_EXAMPLES));
    let readings = read(examples, training, &order[..held], seed)?;
    let copies = readings.nrows() / held;

    let (mut ratios, mut last) = (Vec::new(), None);
    for (fold, snapshots) in readings.axis_chunks_iter(Axis(0), fold_size * copies).enumerate() {
        let (before, after) = (fold * fold_size, fold * fold_size + snapshots.nrows() / copies);
        let rest = order[..before].iter().chain(&order[after..]);
        // One example alone leaves nothing to learn from, so it is tested on its own shapes.
        let families = if count == 1 { learn(training) } else { learn(&training.select(rest)) }?;
        ratios.push(log_ratios(&families, snapshots, noise)?);
        last = Some(families);
    }
    let ratios: Vec<_> = ratios.iter().map(|fold| fold.view()).collect();
    let ratios = ndarray::concatenate(Axis(0), &ratios).expect("every fold has the same parts");
    let (shares, novelty) = shares(ratios.view(), copies as f64 / DAMPINGS.len() as f64);
    let families = last.filter(|_| held * SPARED_ONE_IN <= count).map_or_else(|| learn(training), Ok)?;

    let log_shares: Vec<_> = shares.iter().map(|share| share.ln()).collect();
    let evidence = ratios.map_axis(Axis(1), |row| log_sum_exp(&row.to_vec(), &log_shares));
    let gain = |ratio: &f64| log_sum_exp(&[0.0, *ratio], &[novelty.ln(), (-novelty).ln_1p()]);
    let stands_out =
        training.kind == ExampleKind::Clean || evidence.iter().map(gain).sum::<f64>() > LEAST_GAIN;
    let shapes = if stands_out { joined(&families, &shares, noise)? } else { None };
    let held_out = HeldOut { noise: noise.clone(), readings, copies, evidence };
    Ok(Learned { shapes, examples: training.kind, novelty, converged: families.converged, held_out })
}

/// Snapshots of the `chosen` examples, the same number of each.
fn read(
    examples: ArrayView2<'_, f64>,
    training: &TrainingSet<'_>,
    chosen: &[usize],
    seed: Seed,
) -> Result<Array2<f64>> {
    if training.kind == ExampleKind::Noisy {
        return Ok(examples.select(Axis(0), chosen));
    }
    let copies = (SNAPSHOTS.min(READINGS / examples.ncols()) / chosen.len()).max(1);
    let signals = training.select(chosen.iter().flat_map(|row| std::iter::repeat_n(row, copies))).rows;
    training.noise.corrupt_all(signals.to_dense().view(), seed.derive("held out"))
}

/// The families as one set of shapes, given the share of each of their dampings.
fn joined(families: &Families, shares: &[f64], noise: &Noise) -> Result<Option<Shapes>> {
    let (mut shapes, mut total) = (None::<Shapes>, 0.0);
    for (family, shares) in families.shapes.iter().zip(shares.chunks(DAMPINGS.len())) {
        let share: f64 = shares.iter().sum();
        let damping =
            shares.iter().zip(DAMPINGS).map(|(share, damping)| share * damping).sum::<f64>() / share;
        let Some(family) = family.as_ref().filter(|_| share >= LEAST_SHARE) else { continue };
        let family = tempered(family, damping, noise);
        total += share;
        shapes = Some(match shapes {
            Some(shapes) => shapes.blend(&family, share / total)?,
            None => family,
        });
    }
    Ok(shapes)
}

/// The family at its likeliest `damping`, or fainter for shapes that stay decisive.
///
/// Those lose nothing by it, and then also see events that match them only in part, as later ones often do.
fn tempered(family: &Shapes, damping: f64, noise: &Noise) -> Shapes {
    family.damped(|shape| {
        let decisive = |fainter: &f64| {
            let divergence = |(sensor, signal)| noise.divergence(sensor, fainter * signal);
            family.signals().entries(shape).map(divergence).sum::<f64>() + family.log_prior(shape) >= DECISIVE
        };
        DAMPINGS
            .into_iter()
            .filter(|&fainter| fainter < damping)
            .take_while(decisive)
            .last()
            .unwrap_or(damping)
    })
}

/// A row per snapshot, and a column for each damping of each family.
fn log_ratios(families: &Families, snapshots: ArrayView2<'_, f64>, noise: &Noise) -> Result<Array2<f64>> {
    let mut ratios = Array2::from_elem((snapshots.nrows(), families.shapes.len() * DAMPINGS.len()), f64::MIN);
    let parts = families.shapes.iter().flat_map(|family| DAMPINGS.map(|damping| (family, damping)));
    for ((family, damping), mut column) in parts.zip(ratios.columns_mut()) {
        if let Some(family) = family {
            column.assign(&Mixture::new(family.damped(|_| damping), noise.clone())?.score_rows(snapshots)?);
        }
    }
    Ok(ratios)
}

/// Each column's share of the events that stand out from the noise, and the share of events that do not.
///
/// Noise is a part of the mixture too, or the faintest family would be assigned every event too weak to see.
fn shares(log_ratios: ArrayView2<'_, f64>, pseudocount: f64) -> (Vec<f64>, f64) {
    let parts = log_ratios.ncols();
    let rows = log_ratios.outer_iter().map(|row| likelihoods(row.iter().copied().chain([0.0]).enumerate()));
    let mut shares =
        likeliest_weights(&SparseRows::from_rows(parts + 1, rows), &vec![pseudocount; parts + 1]);
    let novelty = shares.pop().unwrap_or_default();
    (shares.into_iter().map(|share| share / (1.0 - novelty)).collect(), novelty)
}
