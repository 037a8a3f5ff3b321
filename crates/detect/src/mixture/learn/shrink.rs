//! Tells a shape's signal from the noise in its mean readings.

use sparsense_models::noise::{Noise, NoiseKind};

/// How the mean of a shape's rows becomes its signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SignalEstimator {
    /// The rows are clean, so their mean is the signal.
    None,
    /// Each estimate is scaled by the posterior probability that its sensor takes part at all, under a
    /// spike-and-slab prior (Mitchell and Beauchamp, 1988). This finds small shapes, but no faint ones.
    Strict,
    /// Each estimate is pulled towards zero by the non-negative garrote (Breiman, 1995). Faint shapes can
    /// grow from this, round by round, while small ones are lost.
    Gentle,
}

/// Gentle shrinkage drops estimates within this many standard errors of zero.
const GARROTE: f64 = 2.0;

/// Strict shrinkage drops estimates within this many, unweighed.
const LEAST_Z_SCORE: f64 = 1.4;

/// The share of sensors first taken to be active, and the rounds that refit it.
const FIRST_SHARE: f64 = 0.02;
const ROUNDS: usize = 4;

/// A sensor less likely than this to take part is dropped.
const LEAST_POSTERIOR: f64 = 0.05;

/// The noise, with each sensor's mean and deviation written out for the loop over every sensor of every shape.
pub(super) struct NoiseMoments<'a> {
    pub noise: &'a Noise,
    means: Vec<f64>,
    deviations: Vec<f64>,
}

impl<'a> NoiseMoments<'a> {
    pub fn new(noise: &'a Noise, sensors: usize) -> Self {
        let (means, deviations) =
            (0..sensors).map(|sensor| (noise.mean(sensor), noise.deviation(sensor))).unzip();
        Self { noise, means, deviations }
    }

    /// The sensors whose mean reading, `sum / weight`, shows a signal of more than `deviations`.
    fn beyond(&self, sums: &[f64], weight: f64, deviations: f64) -> Vec<usize> {
        let side = if self.noise.kind() == NoiseKind::Gaussian { -1.0 } else { 1.0 };
        // Written without branches, which noise would make unpredictable.
        let (mut found, mut count) = (vec![0; sums.len()], 0);
        for (sensor, ((sum, mean), deviation)) in
            sums.iter().zip(&self.means).zip(&self.deviations).enumerate()
        {
            let (excess, least) = (sum - weight * mean, weight * deviations * deviation);
            found[count] = sensor;
            count += usize::from((excess > least) | (side * excess > least));
        }
        found.truncate(count);
        found
    }
}

impl SignalEstimator {
    /// The signals behind noisy mean readings, `sum / weight`, each worth `rows` independent readings.
    pub fn signals(
        self,
        sums: &[f64],
        weight: f64,
        rows: f64,
        moments: &NoiseMoments<'_>,
    ) -> Vec<(usize, f64)> {
        let noise = moments.noise;
        let deviations = if self == Self::Gentle { GARROTE } else { LEAST_Z_SCORE } / rows.sqrt();
        let estimates = moments.beyond(sums, weight, deviations).into_iter().map(|sensor| {
            let mean = sums[sensor] / weight;
            (sensor, mean, noise.signal_behind(sensor, mean))
        });
        if self == Self::Gentle {
            let sampling_error = |sensor: usize, mean: f64| {
                (deviations * moments.deviations[sensor] / (mean - moments.means[sensor])).powi(2)
            };
            return estimates
                .map(|(sensor, mean, signal)| (sensor, signal * (1.0 - sampling_error(sensor, mean))))
                .collect();
        }
        // The penalty for one free signal, under a unit-information prior (Kass and Wasserman, 1995).
        let penalty = 0.5 * (rows.ln_1p() + 1.0);
        let weigh = |(sensor, mean, signal)| {
            (sensor, signal, (penalty - rows * noise.log_ratio(sensor, signal).at(mean)).exp())
        };
        spike_and_slab(&estimates.map(weigh).collect::<Vec<_>>(), sums.len())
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
