//! The three kinds of noise, their levels and their text form.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sparsense_core::{Error, Result, deserialize_checked};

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
        Error::check_range(inside, what, expected, value)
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

/// Independent noise on every sensor, at one shared level or at a level per sensor.
///
/// Reads from text such as `binary:0.1`, `gaussian:2`, `poisson:0.5` or `gaussian:1,1,2.5`.
/// Methods that take a sensor panic if it has no level; [`check_sensors`](Self::check_sensors) rules that out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Noise {
    pub(super) kind: NoiseKind,
    levels: Vec<f64>,
}

deserialize_checked!(Noise, |kind: NoiseKind, levels: Vec<f64>| Self::new(kind, levels));

impl Noise {
    /// Noise with a level per sensor. A single level is shared by any number of sensors.
    pub fn new(kind: NoiseKind, levels: Vec<f64>) -> Result<Self> {
        Error::check_any("noise levels", levels.len())?;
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

    /// The signal whose [mean reading](Self::mean_with) is nearest to `mean`.
    #[inline]
    pub fn signal_behind(&self, sensor: usize, mean: f64) -> f64 {
        let level = self.level(sensor);
        match self.kind {
            NoiseKind::Binary if level >= 0.5 => 0.0,
            NoiseKind::Binary => ((mean - level) / (1.0 - 2.0 * level)).clamp(0.0, 1.0),
            NoiseKind::Gaussian => mean,
            NoiseKind::Poisson => (mean - level).max(0.0),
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
