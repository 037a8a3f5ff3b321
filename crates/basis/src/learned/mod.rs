//! Orthonormal bases learned from example events.
//!
//! SLSA and each ICA contrast all come down to maximising `sum f(x'b)` over the examples `x` and the
//! columns `b` of an orthonormal `B`, for some convex `f`. The step `B <- polar(X' f'(X B))` maximises
//! the tangent of that sum. One loop serves them all; only `f'` differs.

mod ica;
mod slsa;
mod span;

pub use ica::{Contrast, Ica};
use ndarray::{Array2, ArrayView2, Zip};
use rand::{RngExt, seq::index};
use rand_distr::StandardNormal;
pub use slsa::Slsa;
use sparsense_core::{Error as CoreError, Progress, Seed};
use sparsense_linalg::{polar, polar_within};

use self::span::Span;
use crate::{
    Error, Result,
    examples::{Examples, Shrink},
};

/// How many sensors-by-sensors matrices a step holds at its peak.
const MATRICES: usize = 10;
/// The pull of the old basis, relative to that of the examples. It settles the directions that no
/// example uses, such as those of dead sensors, and keeps the polar step well conditioned.
const INERTIA: f64 = 1e-5;
/// How orthonormal the basis is kept between steps. The products are no more exact than this.
const WORKING_ERROR: f64 = 1e-5;

/// The largest share of one step that is carried into the next.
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
    fn check(self) -> Result<()> {
        if self.iterations == 0 {
            return Err(
                CoreError::OutOfRange { what: "iterations", expected: "at least 1", value: 0.0 }.into()
            );
        }
        if !(0.0..1.0).contains(&self.tolerance) {
            let (what, expected) = ("the tolerance", "at least 0 and below 1");
            return Err(CoreError::OutOfRange { what, expected, value: self.tolerance }.into());
        }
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
    fn report(self, method: &str, stop: Stop, progress: &dyn Progress) {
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
    fn signed(mut vectors: Array2<f64>, convergence: Convergence, examples: &Examples<'_>) -> Self {
        vectors *= &examples.means().dot(&vectors).mapv(f64::signum);
        Self { vectors, convergence }
    }
}

/// Checks everything that a full fit needs, the cheapest first.
fn prepare(examples: ArrayView2<'_, f64>, stop: Stop) -> Result<Examples<'_>> {
    stop.check()?;
    Error::check_memory(examples.ncols(), MATRICES)?;
    Examples::new(examples)
}

fn fit(
    method: &str,
    examples: &Examples<'_>,
    shrink: impl Shrink,
    stop: Stop,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<LearnedBasis> {
    progress.begin(&format!("Learning the {method} basis"), stop.iterations as u64);
    let span = Span::of(examples)?;
    let constrain = |pull: ArrayView2<'_, f64>| match &span {
        Some(span) => span.polar(pull, WORKING_ERROR),
        None => Ok(polar_within(pull, WORKING_ERROR)?),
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

/// Random examples as columns, blurred so that they are independent.
///
/// From the identity or a random rotation every coefficient can be too small to pull, and the fit stalls.
/// The columns shorten in turn, so that a pattern drawn many times goes mostly to its first column.
fn starting_vectors(examples: &Examples<'_>, count: usize, seed: Seed) -> Array2<f64> {
    const BLUR: f64 = 0.01;
    let mut rng = seed.derive("starting basis").trial(0);
    let blur = BLUR / (examples.sensors() as f64).sqrt();
    let mut vectors = Array2::from_shape_simple_fn((examples.sensors(), count), || {
        blur * rng.sample::<f64, _>(StandardNormal)
    });
    let chosen = index::sample(&mut rng, examples.count(), count.min(examples.count()));
    for (column, example) in chosen.into_iter().enumerate() {
        vectors.column_mut(column).scaled_add((column as f64 + 1.0).sqrt().recip(), &examples.row(example));
    }
    vectors
}

/// Repeats `B <- constrain(X' shrink(X B))`, calling `advance` after each step.
///
/// The pull is taken a little ahead of `B`, as in Nesterov's method. Without that, a fit crawls when the
/// coefficients are large beside what `shrink` takes from them.
fn ascend(
    examples: &Examples<'_>,
    shrink: impl Shrink,
    mut vectors: Array2<f64>,
    constrain: impl Fn(ArrayView2<'_, f64>) -> Result<Array2<f64>>,
    stop: Stop,
    advance: impl Fn() -> Result<(), CoreError>,
) -> Result<(Array2<f64>, Convergence)> {
    let mut state = Convergence { iterations: 0, converged: false, gain: 0.0 };
    let mut ahead = vectors.clone();
    while !state.converged && state.iterations < stop.iterations {
        let mut pull = examples.pull(ahead.view(), shrink);
        let size = inner(&pull, &pull).sqrt().max(1e-100);
        pull.scaled_add(INERTIA * size, &vectors);
        let before = inner(&pull, &vectors);
        let next = constrain(pull.view())?;
        let steps = state.iterations as f64 + 1.0;
        ahead = (&next - &vectors) * (steps / (steps + 3.0)).min(MOST_MOMENTUM) + &next;
        vectors = next;
        let gain = (1.0 - before / inner(&pull, &vectors)).max(0.0);
        // Small gains that are growing mean a saddle is being left, not a summit reached.
        let converged = gain < stop.tolerance && gain <= state.gain;
        state = Convergence { iterations: state.iterations + 1, converged, gain };
        advance()?;
    }
    Ok((vectors, state))
}

fn inner(first: &Array2<f64>, second: &Array2<f64>) -> f64 {
    Zip::from(first).and(second).fold(0.0, |sum, one, other| sum + one * other)
}
