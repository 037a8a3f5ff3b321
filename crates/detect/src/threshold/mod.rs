//! Thresholds that hold a stated false-alarm probability.

mod patches;
mod plain;
pub(crate) mod proposal;
mod splitting;
mod tail;
mod tilting;

use std::fmt;

use ndarray::Array1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Probability, Progress, Seed};
use sparsense_models::noise::{Noise, NoiseKind};

use self::{patches::Patches, proposal::Terms};
use crate::{Error, Form, Linear, Mixture, Result};

/// The smallest false-alarm probability that can be asked for.
const DEEPEST: f64 = 1e-30;

/// How the tail of the score under noise was estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Plain draws of noise.
    MonteCarlo,
    /// Importance sampling from noise tilted towards each of the detector's responses.
    Tilting,
    /// Sequential importance sampling: draws that score high are copied and moved, level by level.
    Splitting,
}

/// A score above which noise alone rises with at most a stated probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// A score strictly above this is an alarm.
    pub level: f64,
    /// The false-alarm probability per snapshot that was asked for.
    pub budget: Probability,
    /// The estimated probability at `level`. Where scores tie it may be far below the budget.
    ///
    /// A calibration fails if even the highest possible score is too common. Older model files hold 0 here.
    pub estimate: f64,
    /// The standard error of the estimate.
    pub standard_error: f64,
    /// How it was estimated.
    pub sampling: Sampling,
}

/// What every calibration is given.
///
/// Each fails with [`Error::NeverAlarms`] if no threshold that a score can pass holds the budget.
#[derive(Clone, Copy)]
pub struct Calibration<'a> {
    /// What quiet sensors read.
    pub noise: &'a Noise,
    /// The false-alarm probability per snapshot.
    pub budget: Probability,
    /// The source of the draws.
    pub seed: Seed,
    /// Hears how the work goes.
    pub progress: &'a dyn Progress,
}

/// A detector that can be given a threshold. An empty `impl` does so from plain draws of noise.
pub trait Calibrate: Detector {
    /// The threshold for a false-alarm probability, by the deepest method that suits this detector.
    fn threshold(&self, calibration: &Calibration<'_>) -> Result<Threshold> {
        calibration.monte_carlo(self)
    }
}

impl Calibrate for Linear {
    fn threshold(&self, calibration: &Calibration<'_>) -> Result<Threshold> {
        calibration.linear(self)
    }
}

impl Calibrate for Mixture {
    fn threshold(&self, calibration: &Calibration<'_>) -> Result<Threshold> {
        calibration.mixture(self)
    }
}

impl Threshold {
    /// Whether a score is an alarm.
    pub fn alarms(&self, score: f64) -> bool {
        score > self.level
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { level, estimate, standard_error, .. } = self;
        let budget = self.budget.get();
        if *estimate == 0.0 {
            return write!(
                f,
                "this detector can never alarm: noise alone reaches its highest score more often than {budget:e}; \
                 allow more false alarms, or use more sensors or another detector"
            );
        }
        let method = match self.sampling {
            Sampling::MonteCarlo => "Monte Carlo",
            Sampling::Tilting => "importance sampling",
            Sampling::Splitting => "sequential importance sampling",
        };
        write!(
            f,
            "threshold {level:.4e}: false-alarm probability {estimate:.2e} ± {standard_error:.1e} by {method}, \
             for a budget of {budget:e}"
        )
    }
}

impl Calibration<'_> {
    /// The threshold of any detector, from plain draws of noise.
    ///
    /// Takes 400 / budget draws, and refuses a budget that needs too many.
    pub fn monte_carlo(&self, detector: &(impl Detector + ?Sized)) -> Result<Threshold> {
        self.check(detector)?;
        plain::threshold(detector, self)
    }

    /// The threshold of a linear detector at any depth, by importance sampling.
    pub fn linear(&self, detector: &Linear) -> Result<Threshold> {
        self.check(detector)?;
        let terms = detector.terms();
        let ceiling =
            if self.noise.kind() == NoiseKind::Binary { terms.binary_ceiling() } else { f64::INFINITY };
        self.deep(detector, &terms, None, ceiling)
    }

    /// The threshold of a mixture at any depth, by importance sampling.
    pub fn mixture(&self, detector: &Mixture) -> Result<Threshold> {
        self.check(detector)?;
        let ceiling = match self.noise.kind() {
            NoiseKind::Binary => detector.score(Array1::ones(detector.shapes().sensors()).view())?,
            _ => f64::INFINITY,
        };
        let patches = (detector.shapes().form() == Form::Several)
            .then(|| Patches::new(detector, self.noise, self.budget));
        self.deep(detector, &detector.terms(), patches.as_ref(), ceiling)
    }

    /// The threshold of any detector by splitting: slower than tilting, and independent of it.
    ///
    /// The detector's responses must be its projection of the readings.
    pub fn splitting(&self, detector: &dyn Detector) -> Result<Threshold> {
        self.check(detector)?;
        self.split(detector, f64::INFINITY)
    }

    fn deep(
        &self,
        detector: &dyn Detector,
        terms: &Terms<'_>,
        patches: Option<&Patches<'_>>,
        ceiling: f64,
    ) -> Result<Threshold> {
        tilting::threshold(detector, terms, patches, ceiling, self)?
            .map_or_else(|| self.split(detector, ceiling), Ok)
    }

    fn split(&self, detector: &dyn Detector, ceiling: f64) -> Result<Threshold> {
        splitting::threshold(detector, ceiling, self)?
            .ok_or(Error::Uncalibrated { budget: self.budget.get() })
    }

    fn check(&self, detector: &(impl Detector + ?Sized)) -> Result<()> {
        let value = self.budget.get();
        if value < DEEPEST {
            let (what, expected) = ("a false-alarm probability", "at least 1e-30");
            return Err(sparsense_core::Error::OutOfRange { what, expected, value }.into());
        }
        Ok(self.noise.check_sensors(detector.projection().sensors())?)
    }
}
