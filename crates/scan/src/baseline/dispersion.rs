//! Counts that vary more than Poisson counts do, turned into standard normal readings.
//!
//! These are randomised quantile residuals (Dunn and Smyth 1996) under a negative binomial of
//! variance `e + a e²`, so sparse and busy sensors come out on one scale.

use ndarray::{Array2, Axis, Zip};
use rand::RngExt;
use sparsense_core::Seed;

use super::robust::{centre, normal_quantile, spread};
use crate::likelihood::divergence;

/// From this mean or count on, the signed root of the deviance is as good as normal.
const LARGE_MEAN: f64 = 50.0;
const LARGE_COUNT: f64 = 1000.0;
const SAMPLED_CELLS: usize = 4000;
/// The natural logarithms of the least and the greatest `a` tried.
const LOG_DISPERSIONS: (f64, f64) = (-16.0, 4.0);
/// When levels are fitted, a count is worth at most this many standard deviations.
const MOST_DEVIATIONS: f64 = 5.0;

fn residual(count: f64, mean: f64, dispersion: f64, uniform: f64) -> f64 {
    let size = dispersion.recip();
    let excess = count - mean;
    let root_deviance = || {
        (2.0 * (divergence(excess, mean) - divergence(excess, mean + size))).max(0.0).sqrt().copysign(excess)
    };
    if mean > LARGE_MEAN || count > LARGE_COUNT {
        let skewness = (1.0 + 2.0 * dispersion * mean) / (mean + dispersion * mean * mean).sqrt();
        return root_deviance() + skewness / 6.0;
    }
    let (mut mass, mut below) = ((-size * (mean * dispersion).ln_1p()).exp(), 0.0);
    for smaller in (0..count as u32).map(f64::from) {
        below += mass;
        mass *= (smaller + size) / (smaller + 1.0) * mean / (mean + size);
    }
    let probability = below + uniform * mass;
    if (1e-12..1.0 - 1e-12).contains(&probability) { normal_quantile(probability) } else { root_deviance() }
}

/// Means that are the exposure times a level for each period and, over several periods, for each sensor.
fn fit_means(counts: &Array2<f64>, amounts: &Array2<f64>) -> Array2<f64> {
    let mut means = amounts.clone();
    let axes: &[usize] = if counts.nrows() > 1 { &[0, 1, 0, 1, 0, 1] } else { &[0] };
    for &axis in axes {
        for (mut means, counts) in means.axis_iter_mut(Axis(axis)).zip(counts.axis_iter(Axis(axis))) {
            means *= counts.sum() / means.sum().max(f64::MIN_POSITIVE);
        }
    }
    means
}

pub(super) struct Dispersed {
    /// NaN where nothing is expected.
    pub residuals: Array2<f64>,
    pub means: Array2<f64>,
    /// The `a` of the variance; about 0 for Poisson counts.
    pub dispersion: f64,
}

impl Dispersed {
    /// `counts` and `amounts` are 0 where a cell is missing; `binary` counts are 0 or 1.
    pub fn fit(counts: &Array2<f64>, amounts: &Array2<f64>, binary: bool, seed: Seed) -> Self {
        let mut rng = seed.trial(0);
        let uniforms = counts.map(|_| rng.random_range(1e-9..1.0));
        let (mut means, mut dispersion) = (fit_means(counts, amounts), 0.0);
        if !binary {
            for _ in 0..3 {
                dispersion = fit_dispersion(counts, &means, &uniforms);
                let limit =
                    |mean: f64| mean + MOST_DEVIATIONS * ((mean + dispersion * mean * mean).sqrt() + 1.0);
                means = fit_means(
                    &Zip::from(counts).and(&means).map_collect(|count, &mean| count.min(limit(mean))),
                    amounts,
                );
            }
        }
        let residuals =
            Zip::from(counts).and(&means).and(&uniforms).par_map_collect(|&count, &mean, &uniform| {
                if mean <= 0.0 {
                    f64::NAN
                } else if binary {
                    let chance = mean.min(0.99);
                    normal_quantile(if count > 0.0 {
                        1.0 - chance * uniform
                    } else {
                        (1.0 - chance) * uniform
                    })
                } else {
                    residual(count, mean, dispersion, uniform)
                }
            });
        Self { residuals, means, dispersion }
    }
}

/// The dispersion at which the residuals have unit spread, by bisection. Cells count in proportion
/// to their mean up to 1, since a cell where almost nothing is expected says almost nothing.
fn fit_dispersion(counts: &Array2<f64>, means: &Array2<f64>, uniforms: &Array2<f64>) -> f64 {
    let stride = (means.iter().map(|mean| mean.min(1.0)).sum::<f64>() / SAMPLED_CELLS as f64).max(1.0);
    let mut due = 0.0;
    let mut sample = Vec::new();
    Zip::from(counts).and(means).and(uniforms).for_each(|&count, &mean, &uniform| {
        due += mean.min(1.0);
        if due >= stride {
            due -= stride;
            sample.push((count, mean, uniform));
        }
    });
    let (mut low, mut high) = LOG_DISPERSIONS;
    for _ in 0..10 {
        let middle = low.midpoint(high);
        let residuals: Vec<_> = sample
            .iter()
            .map(|&(count, mean, uniform)| residual(count, mean, middle.exp(), uniform))
            .collect();
        let level = centre(residuals.iter().copied());
        *if spread(residuals.iter().map(|value| value - level)) > 1.0 { &mut low } else { &mut high } =
            middle;
    }
    low.exp()
}
