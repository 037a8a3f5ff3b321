//! What the whole of a large network shares, which no few neighbours can predict precisely enough.
//!
//! A factor is a leading principal component of the sensors' changes, found by subspace iteration (Halko,
//! Martinsson and Tropp 2011) without forming their covariance. It then acts as one more sensor.

use ndarray::{Array2, Axis, s};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use sparsense_core::Seed;
use sparsense_linalg::{gram, product, symmetric_eigen};

use crate::{Result, regression::Variable, series::OUTLYING};

/// Further components are local enough for neighbours to predict.
const MOST_FACTORS: usize = 8;
/// A component twice the noise's edge gains a factor of 16 on it.
const ITERATIONS: usize = 4;
/// Differences of white noise have twice their mean power at the highest frequency.
const EDGE_MARGIN: f64 = 2.0;

/// A weighted mean of all the sensors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommonFactor {
    /// Each sensor's multiple of it.
    pub loadings: Vec<f32>,
}

impl CommonFactor {
    /// Its least-squares value from standardised readings with holes, none counting as more than outlying.
    pub fn value(&self, readings: impl Iterator<Item = f64>) -> f64 {
        let present = readings.zip(&self.loadings).filter(|(reading, _)| reading.is_finite());
        let (sum, weight) = present.fold((0.0, 0.0), |(sum, weight), (reading, &loading)| {
            let loading = f64::from(loading);
            (sum + loading * reading.clamp(-OUTLYING, OUTLYING), weight + loading * loading)
        });
        sum / weight
    }

    /// How far it moves when each sensor moves by 1.
    pub fn weights(&self) -> Vec<f64> {
        let total: f64 = self.loadings.iter().map(|&loading| f64::from(loading).powi(2)).sum();
        self.loadings.iter().map(|&loading| f64::from(loading) / total.max(f64::MIN_POSITIVE)).collect()
    }

    /// The components above the largest that noise would give (Marchenko and Pastur 1967).
    pub fn find(sensors: &[Variable]) -> Result<Vec<Self>> {
        let rows = sensors[0].filled.len() - 1;
        let mut changes = Array2::from_shape_fn((sensors.len(), rows), |(sensor, row)| {
            sensors[sensor].filled[row + 1] - sensors[sensor].filled[row]
        });
        for mut series in changes.rows_mut() {
            series /= series.dot(&series).sqrt().max(f64::MIN_POSITIVE);
        }
        // The start only needs to be in general position, so it takes no seed from the caller.
        let mut rng = Seed(0).trial(0);
        let mut basis = Array2::from_shape_fn((sensors.len(), MOST_FACTORS), |_| rng.random::<f64>() - 0.5);
        let mut variances = Vec::new();
        for _ in 0..=ITERATIONS {
            let image = product(changes.view(), product(basis.t(), changes.view()).t());
            let eigen = symmetric_eigen(gram(image.view()).view())?;
            variances = eigen.values.iter().rev().map(|value| value.max(0.0).sqrt()).collect();
            basis = product(image.view(), eigen.vectors.slice(s![.., ..;-1]));
            for (mut column, &variance) in basis.columns_mut().into_iter().zip(&variances) {
                column *= if variance > 1e-6 * variances[0] { variance.recip() } else { 0.0 };
            }
        }
        let edge = EDGE_MARGIN * (1.0 + (sensors.len() as f64 / rows as f64).sqrt()).powi(2);
        let unit = (sensors.len() as f64).sqrt();
        let clear = basis.axis_iter(Axis(1)).zip(variances).filter(|&(_, variance)| variance > edge);
        Ok(clear
            .map(|(column, _)| Self { loadings: column.iter().map(|value| (unit * value) as f32).collect() })
            .collect())
    }
}
