//! Small pieces of arithmetic that the searches and the nulls share.

use sparsense_core::robust::mean;

/// `ln(exp(first) + exp(second))`, without overflow.
pub(crate) fn log_add(first: f64, second: f64) -> f64 {
    let (low, high) = (first.min(second), first.max(second));
    if low == f64::NEG_INFINITY || high == f64::INFINITY { high } else { high + (low - high).exp().ln_1p() }
}

/// 1, 2, 3 and so on without end, each about `1 + 1 / steps` times the last.
pub(crate) fn ladder(steps: usize) -> impl Iterator<Item = usize> + Clone {
    std::iter::successors(Some(1_usize), move |&rung| rung.checked_add((rung / steps).max(1)))
}

/// The empirical Bayes rule of Efron and Morris (1973) for estimates that scatter about one mean.
#[derive(Clone, Copy)]
pub(crate) struct Shrinkage {
    pub mean: f64,
    /// The variance of the true values: that of the estimates, less their sampling variance.
    between: f64,
}

impl Shrinkage {
    /// Fits pairs of an estimate and its sampling variance. NaN is skipped.
    pub fn fit(estimates: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let middle = mean(estimates.clone().map(|(estimate, _)| estimate));
        let known = estimates.filter(|(estimate, _)| !estimate.is_nan());
        let between = mean(known.clone().map(|(estimate, variance)| (estimate - middle).powi(2) - variance));
        // Less its own standard error, so that like values are seldom set apart by chance.
        let between =
            between - mean(known.clone().map(|(_, variance)| variance)) * (2.0 / known.count() as f64).sqrt();
        Self { mean: middle, between: between.max(0.0) }
    }

    /// The posterior mean of one value, or the common mean if its estimate is NaN.
    pub fn apply(self, (estimate, variance): (f64, f64)) -> f64 {
        let shrunk = self.mean + (estimate - self.mean) * self.between / (self.between + variance);
        // No estimate moves by more than two standard errors, so one odd value among many like ones is kept.
        let limit = 2.0 * variance.sqrt();
        if shrunk.is_nan() { self.mean } else { shrunk.max(estimate - limit).min(estimate + limit) }
    }
}

/// The value that a standard normal falls below with this probability.
pub(crate) fn normal_quantile(probability: f64) -> f64 {
    -std::f64::consts::SQRT_2 * statrs::function::erf::erfc_inv(2.0 * probability)
}

/// The parabola through the three of some evenly spaced values that are nearest to `place`.
pub(crate) fn interpolate(values: &[f64], place: f64) -> f64 {
    let middle = (place.round() as usize).clamp(1, values.len() - 2);
    let (before, at, after, offset) =
        (values[middle - 1], values[middle], values[middle + 1], place - middle as f64);
    at + offset * (after - before) / 2.0 + offset * offset * (after + before - 2.0 * at) / 2.0
}
