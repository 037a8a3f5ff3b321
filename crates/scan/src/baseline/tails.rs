//! Keeps heavy tails from passing for events.

use ndarray::Array2;

use super::robust::{centre, mean, normal_quantile, present, spread};

/// This many of the most extreme values may be an event, and do not count against normality.
const EXCUSED: usize = 3;
/// The order statistics from which a tail is extrapolated.
const TAIL_SAMPLE: usize = 20;
/// The chance that a power-law tail produces a value called lone.
const LONE_CHANCE: f64 = 0.002;
/// One cell in this many, up to a limit, counts as extreme; a tail is fitted out to a multiple of that.
const CELLS_PER_EXTREME: usize = 70;
const MOST_EXTREMES: usize = 40;
const INNER_FACTOR: usize = 5;
/// What a lone value counts for, in standard deviations: enough to be significant in any table.
pub(super) const LONE_SCORE: f64 = 8.0;

/// Centres and scales the values robustly, and returns the centre and the scale.
pub(super) fn standardise(values: &mut Array2<f64>) -> (f64, f64) {
    let middle = centre(values.iter().copied());
    let scale = spread(values.iter().map(|value| value - middle));
    values.mapv_inplace(|value| (value - middle) / if scale > 0.0 { scale } else { 1.0 });
    (middle, scale)
}

/// The size past which a standardised value is out of reach even of a power law fitted to the
/// largest of the others, by Hill's estimator.
pub(super) fn lone_limit(values: &Array2<f64>) -> f64 {
    let mut sizes = present(values.iter().map(|value| value.abs()));
    sizes.sort_unstable_by(|a, b| b.total_cmp(a));
    let sample = TAIL_SAMPLE.min(sizes.len() / 3);
    if sample <= 2 * EXCUSED || sizes[sample] <= 0.0 {
        return f64::INFINITY;
    }
    let logs = sizes[..sample].iter().map(|size| (size.min(sizes[EXCUSED]) / sizes[sample]).ln());
    let index = logs.sum::<f64>() / (sample - EXCUSED) as f64;
    (sizes[sample] * (sample as f64 / LONE_CHANCE).powf(index)).max(LONE_SCORE)
}

/// Whether skewness and kurtosis are those of a normal sample. Doubt counts against, as normal
/// scores cost little.
fn looks_normal(sorted: &[f64]) -> bool {
    if sorted.len() <= 10 * EXCUSED {
        return false;
    }
    let (low, high) = (sorted[EXCUSED], sorted[sorted.len() - 1 - EXCUSED]);
    let clipped = || sorted.iter().map(|value| value.clamp(low, high));
    let middle = mean(clipped());
    let moment = |order| mean(clipped().map(|value| (value - middle).powi(order)));
    let (skewness, kurtosis) = (moment(3) / moment(2).powf(1.5), moment(4) / moment(2).powi(2));
    let count = sorted.len() as f64;
    skewness.abs() < 2.0 * (6.0 / count).sqrt() && kurtosis - 3.0 < 0.5 * (24.0 / count).sqrt()
}

/// The normal score of a value past the most extreme few, under a power law fitted to those just
/// inside them. By ranks alone, a strong event would count for no more than a weak one.
fn power_law_score(sorted: &[f64], value: f64) -> Option<f64> {
    let outer = (sorted.len() / CELLS_PER_EXTREME).min(MOST_EXTREMES);
    let size_at = |rank: usize| if value > 0.0 { sorted[sorted.len() - 1 - rank] } else { -sorted[rank] };
    let (far, near) = (size_at(outer), size_at(INNER_FACTOR * outer));
    (outer > 2 * EXCUSED && value.abs() > far && far > near && near > 0.0).then(|| {
        let exponent = (INNER_FACTOR as f64).ln() / (far / near).ln();
        let chance = outer as f64 / sorted.len() as f64 * (far / value.abs()).powf(exponent);
        normal_quantile(chance).abs().min(LONE_SCORE).copysign(value)
    })
}

/// Makes standardised values normal, by their ranks unless they already are. Lone values stay
/// extreme. Returns how many of the old units a new one is worth in the tail.
pub(super) fn tame(values: &mut Array2<f64>) -> f64 {
    let limit = lone_limit(values);
    let mut sorted = present(values.iter().copied());
    sorted.sort_unstable_by(f64::total_cmp);
    let keep = looks_normal(&sorted);
    values.mapv_inplace(|value| {
        if value.abs() > limit {
            LONE_SCORE.copysign(value)
        } else if keep || value.is_nan() {
            value
        } else {
            let ranks = sorted.partition_point(|&other| other < value)
                + sorted.partition_point(|&other| other <= value);
            let by_rank = normal_quantile(ranks as f64 / (2 * sorted.len()) as f64);
            power_law_score(&sorted, value).filter(|score| score.abs() > by_rank.abs()).unwrap_or(by_rank)
        }
    });
    let far = sorted.get(sorted.len() * 99 / 100).filter(|_| !keep);
    far.map_or(1.0, |value| (value / normal_quantile(0.99)).max(1.0))
}
