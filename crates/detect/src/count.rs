//! The count rule.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Error, Projection, Result};

/// The number of sensors that read above a level of their own. Costs O(p).
///
/// On binary readings this is [`Linear::sum`](crate::Linear::sum), whose thresholds reach deeper.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct Count {
    levels: Vec<f64>,
    identity: Projection,
}

impl Count {
    /// Counts sensor `i` when it reads above `levels[i]`.
    pub fn above(levels: Vec<f64>) -> Result<Self> {
        if let Some(&value) = levels.iter().find(|level| !level.is_finite()) {
            return Err(Error::OutOfRange { what: "the level to count above", expected: "finite", value });
        }
        Ok(Self { identity: Projection::Identity { sensors: levels.len() }, levels })
    }
}

impl TryFrom<Vec<f64>> for Count {
    type Error = Error;

    fn try_from(levels: Vec<f64>) -> Result<Self> {
        Self::above(levels)
    }
}

impl From<Count> for Vec<f64> {
    fn from(count: Count) -> Self {
        count.levels
    }
}

impl crate::Calibrate for Count {}

impl Detector for Count {
    fn projection(&self) -> &Projection {
        &self.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        Ok(responses.iter().zip(&self.levels).filter(|(reading, level)| reading > level).count() as f64)
    }

    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        self.score(readings)?;
        Ok((0..readings.len()).filter(|&sensor| readings[sensor] > self.levels[sensor]).collect())
    }
}
