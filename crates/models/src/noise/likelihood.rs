//! Likelihood ratios of readings, and tilted noise.

use super::{Noise, NoiseKind};

/// A log likelihood ratio as a function of one reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogRatio {
    /// What each unit of the reading adds.
    pub slope: f64,
    /// The value at a reading of 0.
    pub offset: f64,
}

impl LogRatio {
    /// The value at `reading`.
    #[inline]
    pub fn at(self, reading: f64) -> f64 {
        self.slope * reading + self.offset
    }
}

impl Noise {
    /// `log P(reading | signal) / P(reading | quiet)` for one sensor.
    #[inline]
    pub fn log_ratio(&self, sensor: usize, signal: f64) -> LogRatio {
        let (level, mean) = (self.level(sensor), self.mean_with(sensor, signal));
        match self.kind {
            NoiseKind::Binary => {
                let offset = ((1.0 - mean).max(level) / (1.0 - level)).ln();
                LogRatio { slope: (mean / level).ln() - offset, offset }
            }
            NoiseKind::Gaussian => {
                let strength = mean / level;
                LogRatio { slope: strength / level, offset: -0.5 * strength * strength }
            }
            NoiseKind::Poisson => LogRatio { slope: (mean / level).ln(), offset: level - mean },
        }
    }

    /// The mean of [`log_ratio`](Self::log_ratio) over readings of that signal: the evidence that it gives.
    #[inline]
    pub fn divergence(&self, sensor: usize, signal: f64) -> f64 {
        self.log_ratio(sensor, signal).at(self.mean_with(sensor, signal))
    }

    /// `log E exp(tilt * reading)` for a quiet sensor.
    ///
    /// Noise tilted by `tilt` has the likelihood ratio `exp(tilt * reading - cumulant)`.
    #[inline]
    pub fn cumulant(&self, sensor: usize, tilt: f64) -> f64 {
        let level = self.level(sensor);
        match self.kind {
            NoiseKind::Binary if tilt > 0.0 => tilt + (level + (1.0 - level) * (-tilt).exp()).ln(),
            NoiseKind::Binary => (level * tilt.exp_m1()).ln_1p(),
            NoiseKind::Gaussian => 0.5 * (tilt * level).powi(2),
            NoiseKind::Poisson => level * tilt.exp_m1(),
        }
    }

    /// The mean of the tilted noise, which [`read_with_mean`](Self::read_with_mean) draws from.
    #[inline]
    pub fn tilted_mean(&self, sensor: usize, tilt: f64) -> f64 {
        let level = self.level(sensor);
        match self.kind {
            NoiseKind::Binary => level / (level + (1.0 - level) * (-tilt).exp()),
            NoiseKind::Gaussian => tilt * level * level,
            NoiseKind::Poisson => level * tilt.exp(),
        }
    }
}
