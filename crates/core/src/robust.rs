//! Estimates that a minority of unusual values cannot move far. NaN is skipped throughout.

/// The median of `|z|` for a standard normal `z`.
pub const NORMAL_QUARTILE: f64 = 0.674_489_750_196_081_7;
/// Huber's constant for a scale, in standard deviations. It clips one normal value in 22.
pub const HUBER_CLIP: f64 = 2.0;
/// The mean of `min(z², HUBER_CLIP²)` for a standard normal `z`.
pub const HUBER_VARIANCE: f64 = 0.9205;
/// Huber's constant for a location, which keeps 96% of the mean's efficiency on normal values.
const LOCATION_CLIP: f64 = 1.5;
/// Values this many deviations out are rejected, so that a strong event sways a location less than a weak one.
pub const REJECTION_POINT: f64 = 4.0;

/// The values that are not NaN.
pub fn present(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    values.into_iter().filter(|value| !value.is_nan()).collect()
}

/// The mean, or 0 of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = values.into_iter().filter(|value| !value.is_nan());
    let (sum, count) = values.fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

/// The value with this share of them below it, rounded down. It is always one of the values.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values = present(values);
    let rank = values.len().checked_sub(1)?.min((share * values.len() as f64) as usize);
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The middle value, or halfway between the middle two.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Some(present(values)).filter(|values| !values.is_empty())?;
    let count = values.len();
    let (lower, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    Some(if count % 2 == 1 { upper } else { upper.midpoint(lower.iter().copied().fold(f64::MIN, f64::max)) })
}

/// The standard deviation about zero by the median absolute deviation, `median|x| / 0.6745`, or 0 of nothing.
pub fn mad_scale(values: impl IntoIterator<Item = f64>) -> f64 {
    median(values.into_iter().map(f64::abs)).unwrap_or(0.0) / NORMAL_QUARTILE
}

/// Zeros are left out, so that coarse readings, most of them equal, still have a scale.
fn starting_scale(values: &[f64]) -> f64 {
    mad_scale(values.iter().copied().filter(|&value| value != 0.0))
}

/// The standard deviation about zero by proposal 2 of Huber (1964): the `s` with
/// `mean(min(x², c²s²)) = E[min(z², c²)] s²`, in four steps from the MAD. It is 0 only if every value is.
pub fn huber_scale(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = present(values);
    (0..4).fold(starting_scale(&values), |scale, _| {
        let clipped = values.iter().map(|value| value.abs().min(HUBER_CLIP * scale).powi(2));
        (mean(clipped) / HUBER_VARIANCE).sqrt()
    })
}

/// The location of Huber (1964): the `m` with `sum(clamp(x - m, -cs, cs)) = 0`, in three steps from the
/// median, or 0 of nothing. It is nearly as precise as the mean, and nearly as steady as the median.
pub fn huber_location(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut offsets = present(values);
    let start = median(offsets.iter().copied()).unwrap_or(0.0);
    offsets.iter_mut().for_each(|value| *value -= start);
    let scale = starting_scale(&offsets);
    offsets.retain(|offset| offset.abs() <= REJECTION_POINT * scale);
    let limit = LOCATION_CLIP * scale;
    let step =
        |shift: f64, _| shift + mean(offsets.iter().map(|offset| (offset - shift).clamp(-limit, limit)));
    start + (0..3).fold(0.0, step)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    #[test]
    fn wild_values_and_holes_barely_move_the_estimates() {
        let normal = |rank| Normal::standard().inverse_cdf((f64::from(rank) + 0.5) / 1000.0);
        let mut values: Vec<_> = (0..1000).map(normal).collect();
        assert!((huber_scale(values.clone()) - 1.0).abs() < 0.005);
        values.extend([1e12, 1e12, f64::NAN]);
        assert!((huber_scale(values.clone()) - 1.0).abs() < 0.01);
        assert!((mad_scale(values.clone()) - 1.0).abs() < 0.01);
        assert!(huber_location(values).abs() < 0.01);
    }

    #[test]
    fn a_quantile_is_one_of_the_values_and_a_median_need_not_be() {
        let values = [4.0, f64::NAN, 1.0, 3.0, 2.0];
        assert_eq!([0.0, 0.5, 1.0].map(|share| quantile(values, share)), [1.0, 3.0, 4.0].map(Some));
        assert_eq!((median(values), median([f64::NAN]), quantile([], 0.5)), (Some(2.5), None, None));
    }
}
