//! Learns event shapes from examples.

use ndarray::ArrayView2;
use sparsense_core::{Error, Progress, Result, Seed, SparseRows};
use sparsense_models::noise::Noise;

use super::{
    ExampleKind, Form, Shapes,
    em::{Em, Outcome},
    examples,
    patches::patches,
    shapes::below_certainty,
    shrink::Shrinkage,
};

/// Examples with more patches than this on average are modelled patch by patch.
const SEVERAL_PATCHES: f64 = 1.5;

/// The slight noise under which clean examples are compared: a flip probability if all signals are
/// equal, and otherwise a deviation as a share of the mean signal.
const BLUR_FLIP: f64 = 0.005;
const BLUR_DEVIATION: f64 = 0.5;

/// Noisy examples with less held-out evidence than this may hold faint shapes, so those are sought too.
const FAINT_EVIDENCE: f64 = 6.0;

/// Generic shapes get at least and at most this share of the prior.
const GENERIC_SHARES: (f64, f64) = (0.01, 0.5);

/// How to learn shapes from examples, by EM. The defaults need no tuning.
///
/// A round costs one sparse product of the examples with the shapes. The number of shapes starts as
/// high as keeps that near 3e9 operations, and falls as shapes merge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Learner {
    /// Whether the examples carry noise. `None` tells from the examples.
    pub examples: Option<ExampleKind>,
    /// Whether an event is one shape or several patches. `None` tells from clean examples, and is one for noisy ones.
    pub form: Option<Form>,
    /// The most shapes to learn. `None` leaves it to the examples.
    pub shapes: Option<usize>,
    /// The most rounds of EM.
    pub iterations: usize,
}

impl Default for Learner {
    fn default() -> Self {
        Self { examples: None, form: None, shapes: None, iterations: 60 }
    }
}

/// What a [`Learner`] found.
#[derive(Clone, Debug)]
pub struct Learned {
    /// The shapes, or `None` if nothing in noisy examples stands out from the noise.
    pub shapes: Option<Shapes>,
    /// What the examples were taken to be.
    pub examples: ExampleKind,
    /// The share of examples unlike all the others, which estimates how often a new event will be.
    pub novelty: f64,
    /// Whether EM stopped improving before it ran out of rounds.
    pub converged: bool,
}

impl Learned {
    /// The learned shapes with `generic` ones beside them, weighted by the novelty, so that an event
    /// unlike any example is still seen.
    pub fn backed_by(self, generic: Shapes) -> Result<Shapes> {
        let share = self.novelty.clamp(GENERIC_SHARES.0, GENERIC_SHARES.1);
        match self.shapes {
            Some(shapes) => shapes.blend(&generic, share),
            None => Ok(generic),
        }
    }
}

impl Learner {
    /// Learns from one example per row. NaN is a missing value.
    pub fn fit(
        &self,
        examples: ArrayView2<'_, f64>,
        noise: &Noise,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Learned> {
        noise.check_sensors(examples.ncols())?;
        if examples.is_empty() {
            return Err(Error::Empty { what: "example events" });
        }
        if self.iterations == 0 || self.shapes == Some(0) {
            let what = "a number of shapes or iterations";
            return Err(Error::OutOfRange { what, expected: "at least 1", value: 0.0 });
        }
        let kind = self.examples.unwrap_or_else(|| ExampleKind::of(examples, noise));
        examples::check(examples, kind, noise.kind())?;
        let Outcome { shapes, novelty, converged, .. } = match kind {
            ExampleKind::Clean => self.fit_clean(examples::signals(examples), seed, progress)?,
            ExampleKind::Noisy => {
                self.fit_noisy(&examples::readings(examples, noise), noise, seed, progress)?
            }
        };
        if shapes.is_none() {
            progress.remark("no shape in the examples stands out from the noise");
        } else if !converged {
            progress.remark(&format!("the mixture had not converged after {} iterations", self.iterations));
        }
        Ok(Learned { shapes, examples: kind, novelty, converged })
    }

    fn fit_clean(&self, examples: SparseRows, seed: Seed, progress: &dyn Progress) -> Result<Outcome> {
        if examples.rows() == 0 {
            return Err(Error::Empty { what: "example with an active sensor" });
        }
        let events = examples.rows() as f64;
        let pieces = (self.form != Some(Form::One)).then(|| patches(&examples)).flatten();
        let pieces =
            pieces.filter(|pieces| self.form.is_some() || pieces.rows() as f64 > SEVERAL_PATCHES * events);
        let form = self.form.unwrap_or(if pieces.is_some() { Form::Several } else { Form::One });
        let rows = pieces.unwrap_or(examples);

        let (unit, blur) = blur(&rows)?;
        let in_units = scaled(&rows, |signal| signal / unit);
        let outcome = Em::new(&in_units, &blur, Shrinkage::None, self, seed).run(progress)?;
        let restore = |shapes: Shapes| {
            let per_event = |weight: &f64| weight * rows.rows() as f64 / events;
            let weights = shapes.weights().iter().map(per_event).map(below_certainty).collect();
            Shapes::new(scaled(shapes.signals(), |signal| signal * unit), weights, form)
        };
        Ok(Outcome { shapes: outcome.shapes.map(restore).transpose()?, ..outcome })
    }

    fn fit_noisy(
        &self,
        readings: &SparseRows,
        noise: &Noise,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let mut best = Em::new(readings, noise, Shrinkage::Strict, self, seed).run(progress)?;
        if best.evidence < FAINT_EVIDENCE {
            let mut gentle = Em::new(readings, noise, Shrinkage::Gentle, self, seed);
            for outcome in [gentle.run(progress)?, gentle.with(Shrinkage::Strict).run(progress)?] {
                if outcome.evidence > best.evidence {
                    best = outcome;
                }
            }
        }
        let shapes = best.shapes.filter(|_| best.evidence > 0.0);
        Ok(Outcome {
            shapes: shapes.map(|shapes| shapes.in_form(self.form.unwrap_or(Form::One))).transpose()?,
            ..best
        })
    }
}

/// A unit for clean signals, and the slight noise in that unit under which EM compares them.
fn blur(rows: &SparseRows) -> Result<(f64, Noise)> {
    let signals = || (0..rows.rows()).flat_map(|row| rows.row(row).1);
    let first = rows.row(0).1[0];
    if signals().all(|&signal| signal == first) {
        return Ok((first, Noise::binary(BLUR_FLIP)?));
    }
    let mean_size = signals().map(|signal| signal.abs()).sum::<f64>() / rows.stored() as f64;
    Ok((mean_size, Noise::gaussian(BLUR_DEVIATION)?))
}

fn scaled(matrix: &SparseRows, scale: impl Fn(f64) -> f64) -> SparseRows {
    let rows =
        (0..matrix.rows()).map(|row| matrix.entries(row).map(|(sensor, signal)| (sensor, scale(signal))));
    SparseRows::from_rows(matrix.columns(), rows)
}
