use std::str::FromStr;

use ndarray::{Array2, ArrayView2, s};
use sparsense_core::{Error as CoreError, Progress, Seed};

use super::ascent::{Convergence, LearnedBasis, Stop, ascend, fit, inner, prepare, starting_vectors};
use crate::{
    Error, Result,
    examples::{Examples, Nonlinearity},
};

/// How many copies of its vectors the one-unit form and its detector hold.
const COPIES: usize = 3;

/// The smooth function `G` that stands in for the number of nonzero coefficients.
///
/// Coefficients `u` are measured in units of the typical nonzero reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contrast {
    /// Minimises `log cosh u`.
    #[default]
    LogCosh,
    /// Minimises `-exp(-u² / 2)`. It is flat on large coefficients, so outliers do not sway it, but it
    /// has more local optima than the other two.
    Gaussian,
    /// Maximises `u⁴`: under a fixed sum of squares, that is what favours a few large coefficients.
    FourthPower,
}

impl Contrast {
    /// All three.
    pub const ALL: [Self; 3] = [Self::LogCosh, Self::Gaussian, Self::FourthPower];

    /// The name that [`FromStr`] reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::LogCosh => "logcosh",
            Self::Gaussian => "gauss",
            Self::FourthPower => "fourth",
        }
    }

    /// `G(u)`.
    pub fn at(self, coefficient: f64) -> f64 {
        match self {
            Self::LogCosh => coefficient.abs() + (-2.0 * coefficient.abs()).exp().ln_1p() - 2f64.ln(),
            Self::Gaussian => -(-coefficient * coefficient / 2.0).exp(),
            Self::FourthPower => coefficient.powi(4),
        }
    }
}

impl FromStr for Contrast {
    type Err = CoreError;

    fn from_str(text: &str) -> Result<Self, CoreError> {
        let unreadable = || CoreError::Unreadable { text: text.into(), expected: "logcosh, gauss or fourth" };
        Self::ALL
            .into_iter()
            .find(|contrast| contrast.name().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(unreadable)
    }
}

impl Nonlinearity for Contrast {
    /// The sum of `u²` is the same in every orthonormal basis, so minimising `G` is maximising the
    /// convex `u² / 2 - G`. This is its derivative.
    #[inline(always)]
    fn apply(self, u: f32) -> f32 {
        match self {
            Self::LogCosh => u - tanh(u),
            Self::Gaussian => {
                // 1 - exp(-2v) = 2 tanh v / (1 + tanh v)
                let slope = tanh(u * u / 4.0);
                2.0 * u * slope / (1.0 + slope)
            }
            Self::FourthPower => u * u * u,
        }
    }
}

/// Lambert's continued fraction, which is within 1e-4 and, unlike the library call, vectorises.
#[inline(always)]
fn tanh(x: f32) -> f32 {
    const REACHES_ONE: f32 = 4.9718;
    let x = x.clamp(-REACHES_ONE, REACHES_ONE);
    let square = x * x;
    x * (135_135.0 + square * (17_325.0 + square * (378.0 + square)))
        / (135_135.0 + square * (62_370.0 + square * (3_150.0 + square * 28.0)))
}

/// Settings for independent component analysis under an orthonormal constraint (Faulkner, Liu and
/// Krause 2013, equation 5).
///
/// The examples are not whitened, as they are in FastICA: that would amplify the directions that events
/// never use, and detection would fall to chance. The step is `B <- polar(X'(X B - G'(X B)))`, or
/// `polar(X'(X B)³)` for the fourth power. It costs O(p² min(n, p)), plus O(p) for each nonzero reading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ica {
    /// The measure of sparsity.
    pub contrast: Contrast,
    /// When to end.
    pub stop: Stop,
}

impl Ica {
    /// Learns a basis from example events, one per row. Remarks on a fit that runs out of iterations.
    pub fn fit(
        &self,
        examples: ArrayView2<'_, f64>,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<LearnedBasis> {
        fit("ICA", &prepare(examples, self.stop)?, self.contrast, self.stop, seed, progress)
    }

    /// The one-unit form (the paper's Algorithm 1): learns `units` vectors one at a time, each
    /// orthogonal to those before it.
    ///
    /// It needs no square matrix, so it suits a few patterns on a large network. The step is
    /// `b <- E[x (x'b - G'(x'b))]`, normalised. The convergence reported is that of the slowest unit.
    pub fn fit_units(
        &self,
        examples: ArrayView2<'_, f64>,
        units: usize,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<LearnedBasis> {
        self.stop.check()?;
        let examples = Examples::new(examples)?;
        let (what, expected) = ("the number of units", "from 1 to the number of sensors");
        CoreError::check_range((1..=examples.sensors()).contains(&units), what, expected, units as f64)?;
        Error::check_columns(examples.sensors(), COPIES * units)?;
        progress.begin("Learning ICA units", units as u64);
        let mut vectors = starting_vectors(&examples, units, seed);
        let mut slowest = Convergence { iterations: 0, converged: true, gain: 0.0 };
        for unit in 0..units {
            let constrain =
                |gradient: ArrayView2<'_, f64>| Ok(orthonormal_to(vectors.slice(s![.., ..unit]), gradient));
            let start = constrain(vectors.slice(s![.., unit..=unit]))?;
            let (vector, convergence) =
                ascend(&examples, self.contrast, start, constrain, self.stop, || progress.advance(0))?;
            vectors.slice_mut(s![.., unit..=unit]).assign(&vector);
            slowest = std::cmp::max_by_key(slowest, convergence, |end| (!end.converged, end.iterations));
            progress.advance(1)?;
        }
        slowest.report("ICA", self.stop, progress);
        Ok(LearnedBasis::signed(vectors, slowest, &examples))
    }
}

/// The unit column along the part of `column` that lies outside the span of `earlier`.
fn orthonormal_to(earlier: ArrayView2<'_, f64>, column: ArrayView2<'_, f64>) -> Array2<f64> {
    let remove = |column: ArrayView2<'_, f64>| &column - &earlier.dot(&earlier.t().dot(&column));
    // The second pass removes what rounding left of the first.
    let rest = remove(remove(column).view());
    &rest / inner(&rest, &rest).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_follows_the_slope_of_its_contrast() {
        for u in (-80..=80).map(|tenths| f64::from(tenths) / 10.0) {
            for contrast in Contrast::ALL {
                let slope = (contrast.at(u + 1e-5) - contrast.at(u - 1e-5)) / 2e-5;
                let expected = if contrast == Contrast::FourthPower { slope / 4.0 } else { u - slope };
                assert!((f64::from(contrast.apply(u as f32)) - expected).abs() < 5e-4, "{contrast:?} at {u}");
                assert_eq!(contrast.name().parse(), Ok(contrast));
            }
        }
    }
}
