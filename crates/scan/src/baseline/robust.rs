//! Estimates that a minority of unusual cells cannot move far. NaN is skipped throughout.

use ndarray::{Array2, Axis};
pub(super) use sparsense_core::robust::{
    HUBER_CLIP as CLIP, HUBER_VARIANCE as CLIPPED_VARIANCE, REJECTION_POINT as WILD,
    huber_location as centre, huber_scale as spread, mean, present,
};
use statrs::function::erf::erfc_inv;

/// The sampling variance of the logarithm of [`spread`], times the number of values.
pub(super) const LOG_SPREAD_VARIANCE: f64 = 0.6;
/// Shrinking moves no estimate by more than this many standard errors (Efron and Morris 1972),
/// so one odd sensor among many like ones keeps its own.
const FURTHEST_SHRINK: f64 = 2.0;

/// The median, or 0 of nothing.
pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    sparsense_core::robust::median(values).unwrap_or(0.0)
}

/// Pulls `(estimate, sampling variance)` pairs towards their mean, as far as their scatter is chance.
pub(super) fn shrink(estimates: &[(f64, f64)]) -> Vec<f64> {
    let pooled = mean(estimates.iter().map(|pair| pair.0));
    let between =
        mean(estimates.iter().map(|(value, variance)| (value - pooled).powi(2) - variance)).max(0.0);
    let shrunk = |&(value, variance): &(f64, f64)| {
        if value.is_nan() || variance.is_nan() {
            return pooled;
        }
        let limit = FURTHEST_SHRINK * variance.sqrt();
        value
            + ((pooled - value) * variance / (variance + between).max(f64::MIN_POSITIVE)).clamp(-limit, limit)
    };
    estimates.iter().map(shrunk).collect()
}

/// Divides each sensor (`Axis(1)`) or period (`Axis(0)`) by its shrunken spread, and returns those.
pub(super) fn equalise(values: &mut Array2<f64>, axis: Axis) -> Vec<f64> {
    let log_spread = |lane: ndarray::ArrayView1<'_, f64>| {
        let values = present(lane.iter().copied());
        let middle = centre(values.iter().copied());
        let spread = spread(values.iter().map(|value| value - middle));
        let usable = spread > 0.0 && values.len() > 2;
        (if usable { spread.ln() } else { f64::NAN }, LOG_SPREAD_VARIANCE / (values.len() as f64 - 2.0))
    };
    let estimates: Vec<_> = values.axis_iter(axis).map(log_spread).collect();
    let scales: Vec<_> = shrink(&estimates).into_iter().map(f64::exp).collect();
    values.axis_iter_mut(axis).zip(&scales).for_each(|(mut lane, &scale)| lane /= scale);
    scales
}

/// The value that a standard normal falls below with this probability.
pub(super) fn normal_quantile(probability: f64) -> f64 {
    -std::f64::consts::SQRT_2 * erfc_inv(2.0 * probability)
}
