//! What a calibration takes and gives.

use std::fmt;

use serde::{Deserialize, Serialize};
use sparsense_core::{Probability, Progress, Seed};
use sparsense_models::noise::Noise;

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
    pub estimate: f64,
    /// The standard error of the estimate.
    pub standard_error: f64,
    /// How it was estimated.
    pub sampling: Sampling,
}

/// What every calibration is given.
///
/// Each fails with [`NeverAlarms`](crate::Error::NeverAlarms) if no threshold that a score can pass holds the
/// budget.
#[derive(Clone, Copy)]
pub struct Calibration<'a> {
    /// What quiet sensors read.
    pub noise: &'a Noise,
    /// The false-alarm probability per snapshot.
    pub budget: Probability,
    /// The source of the draws.
    pub seed: Seed,
    /// Receives reports of progress.
    pub progress: &'a dyn Progress,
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
