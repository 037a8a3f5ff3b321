//! The ascent that SLSA and ICA share, and its stopping rule.

use ndarray::{Array2, ArrayView2, Zip};
use rand::{RngExt, seq::index};
use rand_distr::StandardNormal;
use sparsense_core::{Error as CoreError, Progress, Seed};
use sparsense_linalg::{polar, polar_within};

use super::span::ExampleSpan;
use crate::{
    Error, Result,
    examples::{Examples, Nonlinearity},
};

/// How many sensors-by-sensors matrices a step holds at its peak.
const MATRICES: usize = 10;
/// The weight of the old basis, relative to the gradient. It settles the directions that no
/// example uses, such as those of dead sensors, and keeps the polar step well conditioned.
const PROXIMAL_WEIGHT: f64 = 1e-5;
/// How orthonormal the basis is kept between steps. The products are no more exact than this.
const WORKING_ERROR: f64 = 1e-5;

/// The largest share of one step that is carried into the next: the customary cap on momentum.
const MOST_MOMENTUM: f64 = 0.9;

/// When an iterative fit ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stop {
    /// The most steps to take.
    pub iterations: usize,
    /// The fit has converged when a step's [`gain`](Convergence::gain) is below this and no
    /// longer growing. 0 runs every step.
    pub tolerance: f64,
}

impl Default for Stop {
    fn default() -> Self {
        Self { iterations: 100, tolerance: 1e-3 }
    }
}

impl Stop {
    pub(super) fn check(self) -> Result<()> {
        CoreError::check_range(self.iterations > 0, "iterations", "at least 1", 0.0)?;
        let inside = (0.0..1.0).contains(&self.tolerance);
        CoreError::check_range(inside, "the tolerance", "at least 0 and below 1", self.tolerance)?;
        Ok(())
    }
}

/// How an iterative fit ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convergence {
    /// The steps taken.
    pub iterations: usize,
    /// Whether the gain fell below the tolerance before the steps ran out.
    pub converged: bool,
    /// The share by which the last step raised the objective's tangent. It is 0 only at a fixed point.
    pub gain: f64,
}

impl Convergence {
    pub(super) fn report(self, method: &str, stop: Stop, progress: &dyn Progress) {
        if !self.converged {
            progress.remark(&format!(
                "{method} had not converged after {} iterations: the last gained {:.1e} against a tolerance of {:.1e}",
                self.iterations, self.gain, stop.tolerance
            ));
        }
    }
}

/// A fitted basis.
#[derive(Clone, Debug, PartialEq)]
pub struct LearnedBasis {
    /// Orthonormal columns with a row per sensor, each signed so that the mean example is not negative on it.
    pub vectors: Array2<f64>,
    /// How the fit ended.
    pub convergence: Convergence,
}

impl LearnedBasis {
    pub(super) fn signed(
        mut vectors: Array2<f64>,
        convergence: Convergence,
        examples: &Examples<'_>,
    ) -> Self {
        vectors *= &examples.means().dot(&vectors).mapv(f64::signum);
        Self { vectors, convergence }
    }
}

/// Checks everything that a full fit needs, the cheapest first.
pub(super) fn prepare(examples: ArrayView2<'_, f64>, stop: Stop) -> Result<Examples<'_>> {
    stop.check()?;
    Error::check_memory(examples.ncols(), MATRICES)?;
    Examples::new(examples)
}

pub(super) fn fit(
    method: &str,
    examples: &Examples<'_>,
    shrink: impl Nonlinearity,
    stop: Stop,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<LearnedBasis> {
    progress.begin(&format!("Learning the {method} basis"), stop.iterations as u64);
    let span = ExampleSpan::of(examples)?;
    let constrain = |gradient: ArrayView2<'_, f64>| match &span {
        Some(span) => span.polar(gradient, WORKING_ERROR),
        None => Ok(polar_within(gradient, WORKING_ERROR)?),
    };
    let start = constrain(starting_vectors(examples, examples.sensors(), seed).view())?;
    let (mut vectors, convergence) =
        ascend(examples, shrink, start, constrain, stop, || progress.advance(1))?;
    convergence.report(method, stop, progress);
    if let Some(span) = &span {
        vectors = span.completed(vectors, seed);
    }
    Ok(LearnedBasis::signed(polar(vectors.view())?, convergence, examples))
}

/// Random examples as columns, jittered so that they are independent.
///
/// From the identity or a random rotation every coefficient can be too small to give a gradient, and the fit
/// stalls. The columns shorten in turn, so that a pattern drawn many times goes mostly to its first column.
pub(super) fn starting_vectors(examples: &Examples<'_>, count: usize, seed: Seed) -> Array2<f64> {
    const JITTER: f64 = 0.01;
    let mut rng = seed.derive("starting basis").trial(0);
    let jitter = JITTER / (examples.sensors() as f64).sqrt();
    let mut vectors = Array2::from_shape_simple_fn((examples.sensors(), count), || {
        jitter * rng.sample::<f64, _>(StandardNormal)
    });
    let chosen = index::sample(&mut rng, examples.count(), count.min(examples.count()));
    for (column, example) in chosen.into_iter().enumerate() {
        vectors.column_mut(column).scaled_add((column as f64 + 1.0).sqrt().recip(), &examples.row(example));
    }
    vectors
}

/// Repeats `B <- constrain(X' shrink(X B))`, calling `advance` after each step.
///
/// The gradient is taken a little ahead of `B` (Nesterov, 1983). Without that, a fit crawls when the
/// coefficients are large beside what `shrink` takes from them.
pub(super) fn ascend(
    examples: &Examples<'_>,
    shrink: impl Nonlinearity,
    mut vectors: Array2<f64>,
    constrain: impl Fn(ArrayView2<'_, f64>) -> Result<Array2<f64>>,
    stop: Stop,
    advance: impl Fn() -> Result<(), CoreError>,
) -> Result<(Array2<f64>, Convergence)> {
    let mut state = Convergence { iterations: 0, converged: false, gain: 0.0 };
    let mut ahead = vectors.clone();
    while !state.converged && state.iterations < stop.iterations {
        let mut gradient = examples.gradient(ahead.view(), shrink);
        let size = inner(&gradient, &gradient).sqrt().max(1e-100);
        gradient.scaled_add(PROXIMAL_WEIGHT * size, &vectors);
        let before = inner(&gradient, &vectors);
        let next = constrain(gradient.view())?;
        let steps = state.iterations as f64 + 1.0;
        ahead = (&next - &vectors) * (steps / (steps + 3.0)).min(MOST_MOMENTUM) + &next;
        vectors = next;
        let gain = (1.0 - before / inner(&gradient, &vectors)).max(0.0);
        // Small gains that are growing mean a saddle is being left, not a maximum reached.
        let converged = gain < stop.tolerance && gain <= state.gain;
        state = Convergence { iterations: state.iterations + 1, converged, gain };
        advance()?;
    }
    Ok((vectors, state))
}

pub(super) fn inner(first: &Array2<f64>, second: &Array2<f64>) -> f64 {
    Zip::from(first).and(second).fold(0.0, |sum, one, other| sum + one * other)
}
