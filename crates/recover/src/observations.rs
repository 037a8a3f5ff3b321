use ndarray::ArrayView1;
use sparsense_core::{Error as CoreError, Graph, order::range};

use crate::{Error, Result};

/// Readings and weights past this size would overflow once squared and summed.
const LARGEST: f64 = 1e100;

/// One snapshot on a graph, checked: a reading per vertex, and how much each is trusted.
#[derive(Clone, Debug, PartialEq)]
pub struct Observations {
    /// Zero where missing.
    pub(crate) readings: Vec<f64>,
    /// Zero where missing.
    pub(crate) weights: Vec<f64>,
}

impl Observations {
    /// Readings of equal weight. NaN means missing; at least one must be present.
    pub fn new(readings: ArrayView1<'_, f64>) -> Result<Self> {
        Self::checked(readings.to_vec(), vec![1.0; readings.len()])
    }

    /// Readings with a weight each, in proportion to the inverse of its noise variance. Weight 0 means missing.
    pub fn weighted(readings: ArrayView1<'_, f64>, weights: ArrayView1<'_, f64>) -> Result<Self> {
        CoreError::check_count("sensor weights", readings.len(), weights.len())?;
        Self::checked(readings.to_vec(), weights.to_vec())
    }

    fn checked(mut readings: Vec<f64>, mut weights: Vec<f64>) -> Result<Self> {
        for (sensor, (reading, weight)) in readings.iter_mut().zip(&mut weights).enumerate() {
            if !(0.0..=LARGEST).contains(weight) {
                return Err(Error::SensorWeight { sensor, weight: *weight });
            }
            if reading.is_nan() || *weight == 0.0 {
                (*reading, *weight) = (0.0, 0.0);
            } else if reading.abs() > LARGEST {
                return Err(Error::Reading { sensor, value: *reading });
            }
        }
        weights.iter().any(|&weight| weight > 0.0).then_some(()).ok_or(Error::NothingObserved)?;
        Ok(Self { readings, weights })
    }

    /// The number of vertices, observed or not.
    pub fn vertices(&self) -> usize {
        self.readings.len()
    }

    /// The number of readings present.
    pub fn observed(&self) -> usize {
        self.weights.iter().filter(|&&weight| weight > 0.0).count()
    }

    pub(crate) fn check_fits(&self, graph: &Graph) -> Result<()> {
        let (readings, vertices) = (self.vertices(), graph.vertices());
        if readings == vertices { Ok(()) } else { Err(Error::Mismatch { readings, vertices }) }
    }

    /// The lowest and the highest reading present.
    pub(crate) fn range(&self) -> (f64, f64) {
        let present = self.readings.iter().zip(&self.weights).filter(|&(_, &weight)| weight > 0.0);
        range(present.map(|(&reading, _)| reading))
    }

    /// The weighted sum of squared differences between the readings and an estimate.
    pub(crate) fn misfit(&self, estimate: &[f64]) -> f64 {
        let terms = self.readings.iter().zip(&self.weights).zip(estimate);
        terms.map(|((reading, weight), value)| weight * (reading - value).powi(2)).sum()
    }
}
