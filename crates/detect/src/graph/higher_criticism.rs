use std::f64::consts::SQRT_2;

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Error, Projection, Result, Sensors};
use sparsense_models::noise::Noise;
use statrs::function::erf::erfc;

use super::{checked, descending, first_best, sorted};

/// The smallest tail probability used, which keeps the score finite. It is reached at 37 deviations.
const TAIL_FLOOR: f64 = 1e-300;

/// Higher criticism (Donoho and Jin, 2004): are there more high readings, at any level, than noise gives?
///
/// With one-sided normal p-values sorted ascending, the score is the largest
/// `sqrt(n) (i/n - p_i) / sqrt(p_i (1 - p_i))` over `i ≤ n/2`. It uses no graph, and costs O(n log n).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct HigherCriticism {
    identity: Projection,
    noise: Noise,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    sensors: usize,
    noise: Noise,
}

impl HigherCriticism {
    /// A detector that standardises readings by the mean and deviation of `noise`.
    pub fn new(sensors: usize, noise: &Noise) -> Result<Self> {
        if sensors == 0 {
            return Err(Error::Empty { what: "sensors" });
        }
        Error::check_size("a sensor count", sensors as u64, Sensors::LIMIT as u64)?;
        noise.check_sensors(sensors)?;
        Ok(Self { identity: Projection::Identity { sensors }, noise: noise.clone() })
    }
}

/// Readings in deviations from the mean of the noise.
pub(super) fn standardised(noise: &Noise, readings: &[f64]) -> Vec<f64> {
    readings
        .iter()
        .enumerate()
        .map(|(sensor, reading)| (reading - noise.mean(sensor)) / noise.deviation(sensor))
        .collect()
}

/// The number of highest readings that gives the score, and the score.
fn criticise(mut deviations: Vec<f64>) -> (usize, f64) {
    let total = deviations.len() as f64;
    let half = (deviations.len() / 2).max(1);
    deviations.select_nth_unstable_by(half - 1, |a, b| b.total_cmp(a));
    deviations[..half].sort_unstable_by(|a, b| b.total_cmp(a));
    let scores = deviations[..half].iter().zip(1..).map(|(deviation, rank)| {
        let tail = (erfc(deviation.abs() / SQRT_2) / 2.0).max(TAIL_FLOOR);
        let above = if *deviation >= 0.0 { tail } else { 1.0 - tail };
        (rank, total.sqrt() * (rank as f64 / total - above) / (tail * (1.0 - tail)).sqrt())
    });
    first_best(scores).expect("there is at least one reading")
}

impl Detector for HigherCriticism {
    fn projection(&self) -> &Projection {
        &self.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        Ok(criticise(standardised(&self.noise, responses)).1)
    }

    /// The `i` highest readings.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let deviations = standardised(&self.noise, &checked(self.identity.sensors(), readings)?);
        Ok(sorted(&descending(&deviations)[..criticise(deviations).0]))
    }
}

impl TryFrom<Stored> for HigherCriticism {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        Self::new(stored.sensors, &stored.noise)
    }
}

impl From<HigherCriticism> for Stored {
    fn from(detector: HigherCriticism) -> Self {
        Self { sensors: detector.identity.sensors(), noise: detector.noise }
    }
}
