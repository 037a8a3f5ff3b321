use ndarray::{ArrayView2, Axis};
use sparsense_core::{Error as CoreError, Positive, Progress, Seed};

use super::ascent::{LearnedBasis, Stop, fit, prepare};
use crate::{
    Error, Result,
    examples::{Examples, Nonlinearity},
};

/// In typical nonzero readings. The soft threshold is then 1, the most that one sensor gives alone.
const DEFAULT_LAMBDA: f64 = 2.0;
/// The values that validation tries: doublings around the default.
const CANDIDATE_LAMBDAS: [f64; 4] = [0.5, 1.0, 2.0, 4.0];
/// Validation holds out the last of this many parts of the examples.
const PARTS: usize = 5;

/// Settings for sparse latent semantic analysis (Faulkner, Liu and Krause 2013, equation 6).
///
/// Minimises `|X - Z B'|² + lambda |Z|₁` over sparse codes `Z` and orthonormal `B` by alternating
/// `Z = soft(X B, lambda / 2)` and `B = polar(X'Z)`. An iteration costs O(p² min(n, p)), plus O(p) for each
/// nonzero reading. The printed Algorithm 2 has slips in both steps, which these formulas correct.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Slsa {
    /// The penalty on a coefficient, in the units of the readings. `None` means twice the root mean square
    /// of the nonzero readings, which drops the coefficients that one sensor could give alone.
    pub lambda: Option<f64>,
    /// When to end.
    pub stop: Stop,
}

#[derive(Clone, Copy)]
struct SoftThreshold(f32);

impl Nonlinearity for SoftThreshold {
    #[inline(always)]
    fn apply(self, coefficient: f32) -> f32 {
        (coefficient.abs() - self.0).max(0.0).copysign(coefficient)
    }
}

impl Slsa {
    /// Learns a basis from example events, one per row. Remarks on a fit that runs out of iterations.
    pub fn fit(
        &self,
        examples: ArrayView2<'_, f64>,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<LearnedBasis> {
        let lambda = self.lambda.map(|lambda| Positive::new("lambda", lambda)).transpose()?;
        let examples = prepare(examples, self.stop)?;
        let limit = largest_lambda(&examples);
        let lambda = lambda.map_or((DEFAULT_LAMBDA * examples.scale()).min(limit / 2.0), Positive::get);
        if lambda >= limit {
            return Err(Error::LambdaTooLarge { lambda, limit });
        }
        let threshold = SoftThreshold((lambda / 2.0 / examples.scale()) as f32);
        fit("SLSA", &examples, threshold, self.stop, seed, progress)
    }

    /// These settings with the `lambda` that does best on examples that its fit did not see.
    ///
    /// Tries 0.5, 1, 2 and 4 times the typical nonzero reading on the first four fifths of the rows.
    /// `merit(basis, held_out)` judges each basis on the last fifth, and higher is better: detection
    /// power under the noise you expect is the natural choice.
    pub fn validated<E: From<Error>>(
        &self,
        examples: ArrayView2<'_, f64>,
        seed: Seed,
        progress: &dyn Progress,
        mut merit: impl FnMut(ArrayView2<'_, f64>, ArrayView2<'_, f64>) -> Result<f64, E>,
    ) -> Result<Self, E> {
        let count = examples.nrows();
        let inside = count >= PARTS;
        CoreError::check_range(inside, "the number of examples to validate on", "at least 5", count as f64)
            .map_err(Error::from)?;
        let (training, held_out) = examples.split_at(Axis(0), count - count / PARTS);
        let prepared = prepare(training, self.stop)?;
        let limit = largest_lambda(&prepared);
        let candidates = CANDIDATE_LAMBDAS.map(|lambda| lambda * prepared.scale());
        let mut best = (*self, f64::NEG_INFINITY);
        for lambda in candidates.into_iter().filter(|&lambda| lambda < limit) {
            let settings = Self { lambda: Some(lambda), ..*self };
            let value = merit(settings.fit(training, seed, progress)?.vectors.view(), held_out)?;
            if value > best.1 {
                best = (settings, value);
            }
        }
        Ok(best.0)
    }
}

/// No coefficient exceeds its example's length, so twice the longest length leaves none.
fn largest_lambda(examples: &Examples<'_>) -> f64 {
    let energies = (0..examples.count()).map(|example| examples.row(example)).map(|row| row.dot(&row));
    2.0 * energies.fold(0.0, f64::max).sqrt() * examples.scale()
}
