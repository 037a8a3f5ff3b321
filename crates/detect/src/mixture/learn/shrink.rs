//! Tells a shape's signal from the noise in its mean readings.

use sparsense_models::noise::{Noise, NoiseKind};

/// How the mean of a shape's rows becomes its signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shrinkage {
    /// The rows are clean, so their mean is the signal.
    None,
    /// Each estimate is scaled by the posterior probability that its sensor takes part at all, under a
    /// spike-and-slab prior fitted to the shape. This finds small shapes, but no faint ones.
    Strict,
    /// Each estimate is pulled towards zero by the non-negative garrote. Faint shapes can grow from
    /// this, round by round, while small ones drown.
    Gentle,
}

/// Gentle shrinkage drops estimates within this many standard errors of zero.
const GARROTE: f64 = 2.0;

/// Strict shrinkage drops estimates within this many, unweighed.
const HOPELESS: f64 = 1.4;

/// The share of sensors first taken to be active, and the rounds that refit it.
const FIRST_SHARE: f64 = 0.02;
const ROUNDS: usize = 4;

/// A sensor less likely than this to take part is dropped.
const LEAST_POSTERIOR: f64 = 0.05;

impl Shrinkage {
    /// The signals behind `(sensor, mean reading)` pairs, each mean worth `rows` independent readings.
    pub fn signals(
        self,
        means: Vec<(usize, f64)>,
        rows: f64,
        noise: &Noise,
        sensors: usize,
    ) -> Vec<(usize, f64)> {
        let beyond = |errors: f64| {
            means.iter().filter_map(move |&(sensor, mean)| {
                let excess = mean - noise.mean(sensor);
                let signal = match noise.kind() {
                    NoiseKind::Gaussian => excess,
                    NoiseKind::Poisson => excess.max(0.0),
                    NoiseKind::Binary if noise.level(sensor) >= 0.5 => 0.0,
                    NoiseKind::Binary => (excess / (1.0 - 2.0 * noise.level(sensor))).clamp(0.0, 1.0),
                };
                let doubt = (errors * noise.deviation(sensor) / excess).powi(2) / rows;
                (doubt < 1.0 && signal != 0.0).then_some((sensor, mean, signal, doubt))
            })
        };
        match self {
            Self::None => means,
            Self::Gentle => {
                beyond(GARROTE).map(|(sensor, _, signal, doubt)| (sensor, signal * (1.0 - doubt))).collect()
            }
            Self::Strict => {
                // The price of fitting one free signal, under a unit-information prior.
                let penalty = 0.5 * (rows.ln_1p() + 1.0);
                let weigh = |(sensor, mean, signal, _)| {
                    (sensor, signal, (penalty - rows * noise.log_ratio(sensor, signal).at(mean)).exp())
                };
                spike_and_slab(&beyond(HOPELESS).map(weigh).collect::<Vec<_>>(), sensors)
            }
        }
    }
}

/// Shrinks `(sensor, signal, Bayes factor against it)` candidates.
fn spike_and_slab(candidates: &[(usize, f64, f64)], sensors: usize) -> Vec<(usize, f64)> {
    let posterior = |share: f64, against: f64| share / (share + (1.0 - share) * against);
    let mut share = FIRST_SHARE;
    for _ in 0..ROUNDS {
        let active: f64 = candidates.iter().map(|candidate| posterior(share, candidate.2)).sum();
        share = (active + 1.0) / (sensors as f64 + 2.0);
    }
    let weighed =
        candidates.iter().map(|&(sensor, signal, against)| (sensor, signal, posterior(share, against)));
    weighed
        .filter(|entry| entry.2 > LEAST_POSTERIOR)
        .map(|(sensor, signal, active)| (sensor, signal * active))
        .collect()
}
