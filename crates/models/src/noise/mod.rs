//! What a sensor reads, with and without an event.
//!
//! An event gives each sensor a *signal*: 0 where it is quiet and usually 1 where it is active.
//! All three kinds of noise are exponential families in the reading, so a log likelihood ratio is
//! affine in it, and tilting the noise gives noise of the same kind.
//!
//! ```
//! use sparsense_core::Seed;
//! use sparsense_models::noise::Noise;
//!
//! let noise: Noise = "binary:0.1".parse()?;
//! let quiet = noise.sample(1000, 50, Seed(1))?;
//! assert!((quiet.mean().unwrap() - 0.1).abs() < 0.01);
//! assert!((noise.log_ratio(0, 1.0).at(1.0) - 9f64.ln()).abs() < 1e-12);
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod estimate;

use std::{fmt, str::FromStr};

use ndarray::{Array2, ArrayView2, Axis, parallel::prelude::*};
use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Poisson, StandardNormal};
use serde::{Deserialize, Serialize};
use sparsense_core::{Error, Result, Seed};

/// The largest Poisson mean drawn from. Past it a count no longer fits a float exactly.
const LARGEST_RATE: f64 = 1e15;

/// How a signal `x` becomes a reading, given the sensor's noise level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoiseKind {
    /// A bit that is 1 with probability `x`, then flipped with probability `level`.
    Binary,
    /// `x` plus normal noise of standard deviation `level`.
    Gaussian,
    /// A count of mean `level + x`.
    Poisson,
}

impl NoiseKind {
    /// The name used in text such as `binary:0.1`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Binary => "binary",
            Self::Gaussian => "gaussian",
            Self::Poisson => "poisson",
        }
    }

    /// Whether a sensor with this kind of noise can read `reading`.
    #[inline]
    pub fn allows(self, reading: f64) -> bool {
        match self {
            Self::Binary => reading == 0.0 || reading == 1.0,
            Self::Gaussian => reading.is_finite(),
            Self::Poisson => (0.0..f64::INFINITY).contains(&reading),
        }
    }

    fn check(self, value: f64) -> Result<()> {
        let (inside, what, expected) = match self {
            Self::Binary => (value > 0.0 && value <= 0.5, "a flip probability", "above 0 and at most 0.5"),
            Self::Gaussian => {
                ((1e-100..=1e100).contains(&value), "a noise deviation", "from 1e-100 to 1e100")
            }
            Self::Poisson => (value > 0.0 && value <= 1e12, "a noise rate", "above 0 and at most 1e12"),
        };
        inside.then_some(()).ok_or(Error::OutOfRange { what, expected, value })
    }
}

impl FromStr for NoiseKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        [Self::Binary, Self::Gaussian, Self::Poisson]
            .into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| Error::Unreadable { text: text.into(), expected: "binary, gaussian or poisson" })
    }
}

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

/// Independent noise on every sensor, at one shared level or at a level per sensor.
///
/// Reads from text such as `binary:0.1`, `gaussian:2`, `poisson:0.5` or `gaussian:1,1,2.5`.
/// Methods that take a sensor panic if it has no level; [`check_sensors`](Self::check_sensors) rules that out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Noise {
    kind: NoiseKind,
    levels: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    kind: NoiseKind,
    levels: Vec<f64>,
}

impl TryFrom<Unchecked> for Noise {
    type Error = Error;

    fn try_from(stored: Unchecked) -> Result<Self> {
        Self::new(stored.kind, stored.levels)
    }
}

impl Noise {
    /// Noise with a level per sensor. A single level is shared by any number of sensors.
    pub fn new(kind: NoiseKind, levels: Vec<f64>) -> Result<Self> {
        if levels.is_empty() {
            return Err(Error::Empty { what: "noise levels" });
        }
        levels.iter().try_for_each(|&level| kind.check(level))?;
        Ok(Self { kind, levels })
    }

    /// A channel that flips every sensor's bit with this probability.
    pub fn binary(flip_probability: f64) -> Result<Self> {
        Self::new(NoiseKind::Binary, vec![flip_probability])
    }

    /// Normal noise of this standard deviation on every sensor.
    pub fn gaussian(deviation: f64) -> Result<Self> {
        Self::new(NoiseKind::Gaussian, vec![deviation])
    }

    /// Background counts of this mean on every sensor.
    pub fn poisson(rate: f64) -> Result<Self> {
        Self::new(NoiseKind::Poisson, vec![rate])
    }

    /// Which of the three kinds it is.
    pub fn kind(&self) -> NoiseKind {
        self.kind
    }

    /// The one shared level, or one per sensor.
    pub fn levels(&self) -> &[f64] {
        &self.levels
    }

    /// Fails unless each of `sensors` sensors has a level.
    pub fn check_sensors(&self, sensors: usize) -> Result<()> {
        match self.levels.len() {
            1 => Ok(()),
            found => Error::check_count("noise levels", sensors, found),
        }
    }

    /// One sensor's flip probability, standard deviation or rate.
    #[inline]
    pub fn level(&self, sensor: usize) -> f64 {
        if let [shared] = self.levels[..] { shared } else { self.levels[sensor] }
    }

    /// A quiet sensor's mean reading.
    #[inline]
    pub fn mean(&self, sensor: usize) -> f64 {
        self.mean_with(sensor, 0.0)
    }

    /// The standard deviation of a quiet sensor's reading.
    pub fn deviation(&self, sensor: usize) -> f64 {
        let level = self.level(sensor);
        match self.kind {
            NoiseKind::Binary => (level * (1.0 - level)).sqrt(),
            NoiseKind::Gaussian => level,
            NoiseKind::Poisson => level.sqrt(),
        }
    }

    /// The mean reading under a signal. A binary signal is held within 0 to 1, and a Poisson one above 0.
    #[inline]
    pub fn mean_with(&self, sensor: usize, signal: f64) -> f64 {
        let level = self.level(sensor);
        match self.kind {
            NoiseKind::Binary => level + signal.clamp(0.0, 1.0) * (1.0 - 2.0 * level),
            NoiseKind::Gaussian => signal,
            NoiseKind::Poisson => level + signal.max(0.0),
        }
    }

    /// Draws a reading from the member of this sensor's family that has the given mean.
    #[inline]
    pub fn read_with_mean(&self, sensor: usize, mean: f64, rng: &mut impl Rng) -> f64 {
        match self.kind {
            NoiseKind::Binary => f64::from(rng.random::<f64>() < mean),
            NoiseKind::Gaussian => mean + self.level(sensor) * rng.sample::<f64, _>(StandardNormal),
            NoiseKind::Poisson => {
                Poisson::new(mean.min(LARGEST_RATE)).map_or(0.0, |counts| counts.sample(rng))
            }
        }
    }

    /// Draws one sensor's reading of a signal.
    #[inline]
    pub fn read(&self, sensor: usize, signal: f64, rng: &mut impl Rng) -> f64 {
        self.read_with_mean(sensor, self.mean_with(sensor, signal), rng)
    }

    /// Draws a quiet reading like `reading`, with a share `renewed` (0 to 1) of its randomness drawn afresh.
    ///
    /// The step is reversible, and takes a draw of the noise to a draw of the noise.
    #[inline]
    pub fn nudge(&self, sensor: usize, reading: f64, renewed: f64, rng: &mut impl Rng) -> f64 {
        match self.kind {
            NoiseKind::Binary if rng.random::<f64>() < renewed => self.read(sensor, 0.0, rng),
            NoiseKind::Binary => reading,
            NoiseKind::Gaussian => {
                (1.0 - renewed).sqrt() * reading + renewed.sqrt() * self.read(sensor, 0.0, rng)
            }
            NoiseKind::Poisson => {
                let kept = Binomial::new(reading as u64, 1.0 - renewed).map_or(0, |kept| kept.sample(rng));
                kept as f64 + self.read_with_mean(sensor, renewed * self.level(sensor), rng)
            }
        }
    }

    /// Replaces each sensor's signal by a reading of it.
    pub fn corrupt(&self, signals: &mut [f64], rng: &mut impl Rng) {
        for (sensor, value) in signals.iter_mut().enumerate() {
            *value = self.read(sensor, *value, rng);
        }
    }

    /// Readings of one event per row. Row `i` uses trial `i` of the seed.
    pub fn corrupt_all(&self, events: ArrayView2<'_, f64>, seed: Seed) -> Result<Array2<f64>> {
        self.corrupt_rows(events.as_standard_layout().into_owned(), seed)
    }

    /// Snapshots of noise alone. Row `i` uses trial `i` of the seed.
    pub fn sample(&self, snapshots: usize, sensors: usize, seed: Seed) -> Result<Array2<f64>> {
        self.corrupt_rows(Array2::zeros((snapshots, sensors)), seed)
    }

    fn corrupt_rows(&self, mut rows: Array2<f64>, seed: Seed) -> Result<Array2<f64>> {
        self.check_sensors(rows.ncols())?;
        rows.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(trial, mut row)| {
            let signals = row.as_slice_mut().expect("standard layout is contiguous");
            self.corrupt(signals, &mut seed.trial(trial as u64));
        });
        Ok(rows)
    }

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

impl FromStr for Noise {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once(':').and_then(|(kind, levels)| {
            let levels: Option<_> = levels.split(',').map(|level| level.trim().parse().ok()).collect();
            Some((kind.parse().ok()?, levels?))
        });
        let expected = "noise such as binary:0.1, gaussian:1 or poisson:2";
        let (kind, levels) = parts.ok_or_else(|| Error::Unreadable { text: text.into(), expected })?;
        Self::new(kind, levels)
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let levels: Vec<_> = self.levels.iter().map(f64::to_string).collect();
        write!(f, "{}:{}", self.kind.name(), levels.join(","))
    }
}

#[cfg(test)]
mod tests;
