use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use crate::{Dendrogram, SparseRows, simd::add_scaled};

/// A linear map from one reading per sensor to a detector's responses.
///
/// Matrices have one row per sensor, so a silent sensor costs nothing and a pick touches one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Projection {
    /// The responses are the readings.
    Identity {
        /// The number of sensors.
        sensors: usize,
    },
    /// A dense sensors-by-responses matrix.
    Dense(Array2<f64>),
    /// A sparse sensors-by-responses matrix.
    Sparse(SparseRows),
    /// The Haar basis of a hierarchy.
    Tree(Dendrogram),
}

impl Projection {
    /// The number of readings it takes.
    pub fn sensors(&self) -> usize {
        match self {
            Self::Identity { sensors } => *sensors,
            Self::Dense(matrix) => matrix.nrows(),
            Self::Sparse(matrix) => matrix.rows(),
            Self::Tree(tree) => tree.sensors(),
        }
    }

    /// The number of responses it gives.
    pub fn responses(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.ncols(),
            Self::Sparse(matrix) => matrix.columns(),
            Self::Identity { .. } | Self::Tree(_) => self.sensors(),
        }
    }

    /// Overwrites `responses` with those of `readings`.
    pub fn project(&self, readings: &[f64], responses: &mut [f64]) {
        match self {
            Self::Identity { .. } => responses.copy_from_slice(readings),
            Self::Tree(tree) => tree.transform(readings, responses),
            Self::Dense(_) | Self::Sparse(_) => {
                responses.fill(0.0);
                for (sensor, &reading) in readings.iter().enumerate().filter(|(_, reading)| **reading != 0.0)
                {
                    self.add_sensor(sensor, reading, responses);
                }
            }
        }
    }

    /// Updates `responses` for a change in one sensor's reading, touching only those it feeds.
    pub fn add_sensor(&self, sensor: usize, change: f64, responses: &mut [f64]) {
        if let Self::Dense(matrix) = self
            && let Some(row) = matrix.row(sensor).to_slice()
        {
            return add_scaled(responses, change, row);
        }
        self.for_each_weight(sensor, |response, weight| responses[response] += change * weight);
    }

    /// Calls `visit(response, weight)` for each response that `sensor` feeds.
    #[inline]
    pub fn for_each_weight(&self, sensor: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Identity { .. } => visit(sensor, 1.0),
            Self::Dense(matrix) => (0..).zip(matrix.row(sensor)).for_each(|(at, &weight)| visit(at, weight)),
            Self::Sparse(matrix) => matrix.entries(sensor).for_each(|(at, weight)| visit(at, weight)),
            Self::Tree(tree) => tree.for_each_weight(sensor, visit),
        }
    }

    /// The weight of every sensor in one response.
    pub fn weights(&self, response: usize) -> Array1<f64> {
        let unit = || Array1::from_shape_fn(self.responses(), |index| f64::from(index == response));
        match self {
            Self::Identity { .. } => unit(),
            Self::Dense(matrix) => matrix.column(response).to_owned(),
            Self::Sparse(matrix) => {
                let weight = |sensor| {
                    matrix.entries(sensor).filter(|entry| entry.0 == response).map(|entry| entry.1).sum()
                };
                Array1::from_shape_fn(matrix.rows(), weight)
            }
            Self::Tree(tree) => tree.inverse(&unit().to_vec()).into(),
        }
    }
}
