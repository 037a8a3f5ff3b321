//! Shapes that are the means of like examples, or of like patches of them.

use sparsense_core::{Progress, Result, Seed, SparseRows};
use sparsense_models::noise::Noise;

use super::{
    ExampleKind, Learner,
    em::{Em, EmFit},
    examples::TrainingSet,
    patches::patches,
    shrink::SignalEstimator,
};
use crate::{
    Form, Shapes,
    mixture::shapes::{below_certainty, scaled},
};

/// Examples with more patches than this on average are modelled patch by patch.
const SEVERAL_PATCHES: f64 = 1.5;

/// The slight noise under which clean examples are compared: a flip probability if all signals are
/// equal, and otherwise a deviation as a share of the mean signal.
const SLIGHT_FLIP: f64 = 0.005;
const SLIGHT_DEVIATION: f64 = 0.5;

/// Noisy examples with less held-out evidence than this may hold faint shapes, so those are sought too.
const FAINT_EVIDENCE: f64 = 6.0;

pub(super) fn fit(
    training: &TrainingSet<'_>,
    settings: &Learner,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<EmFit> {
    match training.kind {
        ExampleKind::Clean => fit_clean(&training.rows, settings, seed, progress),
        ExampleKind::Noisy => fit_noisy(training, settings, seed, progress),
    }
}

fn fit_clean(
    examples: &SparseRows,
    settings: &Learner,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<EmFit> {
    let events = examples.rows() as f64;
    let pieces = (settings.form != Some(Form::One)).then(|| patches(examples)).flatten();
    let pieces =
        pieces.filter(|pieces| settings.form.is_some() || pieces.rows() as f64 > SEVERAL_PATCHES * events);
    let form = if pieces.is_some() { Form::Several } else { Form::One };
    let rows = pieces.as_ref().unwrap_or(examples);

    let (unit, slight_noise) = slight_noise(rows)?;
    let in_units = scaled(rows, |_| unit.recip());
    let outcome = Em::new(&in_units, &slight_noise, SignalEstimator::None, settings, seed).run(progress)?;
    let restore = |shapes: Shapes| {
        let per_event = |weight: &f64| weight * rows.rows() as f64 / events;
        let weights = shapes.weights().iter().map(per_event).map(below_certainty).collect();
        Shapes::new(scaled(shapes.signals(), |_| unit), weights, form)
    };
    Ok(EmFit { shapes: outcome.shapes.map(restore).transpose()?, ..outcome })
}

fn fit_noisy(
    TrainingSet { rows, noise, .. }: &TrainingSet<'_>,
    settings: &Learner,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<EmFit> {
    let mut best = Em::new(rows, noise, SignalEstimator::Strict, settings, seed).run(progress)?;
    if best.evidence < FAINT_EVIDENCE {
        let mut gentle = Em::new(rows, noise, SignalEstimator::Gentle, settings, seed);
        for outcome in [gentle.run(progress)?, gentle.with(SignalEstimator::Strict).run(progress)?] {
            if outcome.evidence > best.evidence {
                best = outcome;
            }
        }
    }
    Ok(EmFit { shapes: best.shapes.filter(|_| best.evidence > 0.0), ..best })
}

/// A unit for clean signals, and the slight noise in that unit under which EM compares them.
fn slight_noise(rows: &SparseRows) -> Result<(f64, Noise)> {
    let signals = || (0..rows.rows()).flat_map(|row| rows.row(row).1);
    let first = rows.row(0).1[0];
    if signals().all(|&signal| signal == first) {
        return Ok((first, Noise::binary(SLIGHT_FLIP)?));
    }
    let mean_size = signals().map(|signal| signal.abs()).sum::<f64>() / rows.stored() as f64;
    Ok((mean_size, Noise::gaussian(SLIGHT_DEVIATION)?))
}
