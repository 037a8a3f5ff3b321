//! Estimates that a minority of unusual cells cannot move far. NaN is skipped throughout.

use ndarray::{Array2, Axis};
use statrs::function::erf::erfc_inv;

/// Values count for no more than this many standard deviations.
pub(super) const CLIP: f64 = 2.0;
/// The mean of `min(z², CLIP²)` for a standard normal `z`.
pub(super) const CLIPPED_VARIANCE: f64 = 0.9205;
/// Values past this many do not move a centre, so that a strong event sways less than a weak one.
pub(super) const WILD: f64 = 4.0;
const NORMAL_QUARTILE: f64 = 0.6745;
/// The sampling variance of the logarithm of [`spread`], times the number of values.
pub(super) const LOG_SPREAD_VARIANCE: f64 = 0.6;
/// Shrinking moves no estimate by more than this many standard errors (Efron and Morris 1972),
/// so one odd sensor among many like ones keeps its own.
const FURTHEST_SHRINK: f64 = 2.0;

pub(super) fn present(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    values.into_iter().filter(|value| !value.is_nan()).collect()
}

/// The mean, or 0 of nothing.
pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = values.into_iter().filter(|value| !value.is_nan());
    let (sum, count) = values.fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

/// The median, or 0 of nothing.
pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = present(values);
    let count = values.len();
    if count == 0 {
        return 0.0;
    }
    let (lower, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { upper } else { upper.midpoint(lower.iter().copied().fold(f64::MIN, f64::max)) }
}

/// A first guess at the standard deviation about zero.
fn rough_spread(values: &[f64]) -> f64 {
    median(values.iter().map(|value| value.abs()).filter(|&size| size > 0.0)) / NORMAL_QUARTILE
}

/// The standard deviation about zero, by Huber's proposal 2. It is 0 only if every value is.
pub(super) fn spread(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = present(values);
    (0..4).fold(rough_spread(&values), |scale, _| {
        let clipped = values.iter().map(|value| value.abs().min(CLIP * scale).powi(2));
        (mean(clipped) / CLIPPED_VARIANCE).sqrt()
    })
}

/// Huber's location: nearly as precise as the mean, and nearly as steady as the median.
pub(super) fn centre(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut offsets = present(values);
    let start = median(offsets.iter().copied());
    offsets.iter_mut().for_each(|value| *value -= start);
    let scale = rough_spread(&offsets);
    offsets.retain(|offset| offset.abs() <= WILD * scale);
    let limit = 0.75 * CLIP * scale;
    let step =
        |shift: f64, _| shift + mean(offsets.iter().map(|offset| (offset - shift).clamp(-limit, limit)));
    start + (0..3).fold(0.0, step)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wild_values_and_holes_barely_move_the_estimates() {
        let mut values: Vec<_> =
            (0..1000).map(|rank| normal_quantile((f64::from(rank) + 0.5) / 1000.0)).collect();
        assert!((spread(values.clone()) - 1.0).abs() < 0.005);
        values.extend([1e12, 1e12, f64::NAN]);
        assert!((spread(values.clone()) - 1.0).abs() < 0.01);
        assert!(centre(values).abs() < 0.01);
    }
}
