//! A scale on which skewed readings, such as concentrations or rainfall, move about as normal ones do.
//!
//! Levels, cycles and memory are all fitted as sums. On a skewed scale a high spell is also a
//! restless one, which no such fit allows for.

use ndarray::{Array2, Axis};
use rand::RngExt;

use super::{
    Context,
    levels::Levels,
    robust::{normal_quantile, present},
};

/// Skewness compares the two quantiles this far from the ends, which a small event does not move.
const TAIL: f64 = 0.1;
/// The standard error of that skewness in a normal sample, times the root of its size.
const SKEWNESS_ERROR: f64 = 1.2;
/// Skewness must pass this, and this many standard errors.
const SLIGHT: f64 = 0.1;
const EVIDENCE: f64 = 2.5;
/// When this share of the readings are the least or the greatest, they are pressed against a limit.
const PRESSED: f64 = 0.15;

/// Kelly's skewness, between -1 and 1, without its sign; 0 if chance could explain it.
fn skewness(residuals: &Array2<f64>) -> f64 {
    let mut values = present(residuals.iter().copied());
    let count = values.len();
    if count == 0 {
        return 0.0;
    }
    let [low, middle, high] = [TAIL, 0.5, 1.0 - TAIL]
        .map(|share| *values.select_nth_unstable_by((share * count as f64) as usize, f64::total_cmp).1);
    let skewness = ((high + low - 2.0 * middle) / (high - low)).abs();
    if skewness > SLIGHT.max(EVIDENCE * SKEWNESS_ERROR / (count as f64).sqrt()) { skewness } else { 0.0 }
}

/// The normal score of each reading's rank in the whole table, with ties in a random order.
fn normal_scores(values: &Array2<f64>, context: &Context<'_>) -> Array2<f64> {
    let mut rng = context.seed.derive("ties").trial(0);
    let mut scores = values.clone();
    let present = scores.iter_mut().filter(|value| !value.is_nan());
    let mut ranked: Vec<(&mut f64, u32)> = present.map(|value| (value, rng.random())).collect();
    ranked.sort_unstable_by(|a, b| a.0.total_cmp(b.0).then(a.1.cmp(&b.1)));
    let count = ranked.len() as f64;
    for (rank, (value, _)) in ranked.into_iter().enumerate() {
        *value = normal_quantile((rank as f64 + 0.5) / count);
    }
    scores
}

/// The name and the levels of a better scale, if those of the readings themselves leave skewed residuals.
pub(super) fn straighten(
    values: &Array2<f64>,
    plain: &Levels,
    context: &Context<'_>,
) -> Option<(&'static str, Levels)> {
    let fit = |values| Levels::fit(values, context.table.period_seconds());
    let ranks = || ("ranks", fit(normal_scores(values, context)));
    let [least, most] = [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick));
    let count = |holds: &dyn Fn(f64) -> bool| values.iter().filter(|&&value| holds(value)).count() as f64;
    let varies = |series: ndarray::ArrayView1<'_, f64>| {
        series.iter().copied().fold(f64::NAN, f64::min) < series.iter().copied().fold(f64::NAN, f64::max)
    };
    if !values.axis_iter(Axis(1)).any(varies) {
        return None;
    }
    let at_a_limit = count(&|value| value == least).max(count(&|value| value == most));
    if at_a_limit > 1.0 + PRESSED * count(&|value| !value.is_nan()) {
        return Some(ranks());
    }
    let mut best = (skewness(&plain.residuals), None);
    let logarithms = || ("logarithms", fit(values.ln()));
    let scales: [&dyn Fn() -> _; 2] = [&logarithms, &ranks];
    for scale in &scales[usize::from(least <= 0.0)..] {
        if best.0 > 0.0 {
            let scale = scale();
            let skewness = skewness(&scale.1.residuals);
            best = if skewness < best.0 { (skewness, Some(scale)) } else { best };
        }
    }
    best.1
}
