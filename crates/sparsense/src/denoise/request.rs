//! What every method of denoising is given, and what it reports.

use ndarray::{ArrayView1, ArrayView2};
use rayon::prelude::*;
use serde::Serialize;
use sparsense_core::{Graph, Positive, Progress, Seed, Silent};
use sparsense_recover::{self as recover, NoiseLevel, Observations};

use crate::{Error, Result, catalogue::Spec};

/// What to denoise.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Which sensors are expected to agree, and how strongly.
    pub graph: &'a Graph,
    /// One row per snapshot, each denoised alone. NaN means missing.
    pub snapshots: ArrayView2<'a, f64>,
    /// How much each sensor is trusted: the inverse of its noise variance, up to a common factor.
    pub weights: Option<ArrayView1<'a, f64>>,
    /// Used only to choose `lambda` for coarse readings.
    pub seed: Seed,
    /// Hears how the work goes.
    pub progress: &'a dyn Progress,
}

/// How one snapshot was fitted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Fit {
    /// By the [`EdgeLasso`](recover::EdgeLasso).
    EdgeLasso {
        /// The weight of the penalty.
        lambda: f64,
        /// The deviation of the noise, if it chose `lambda`.
        #[serde(skip_serializing_if = "Option::is_none")]
        sigma: Option<f64>,
        /// The number of connected regions of one value.
        regions: usize,
        /// The value minimised.
        objective: f64,
        /// How far that can be from the minimum.
        gap: f64,
    },
    /// By a [`LowPass`](recover::LowPass) projection.
    Laplacian {
        /// The number of eigenvectors used.
        k: usize,
        /// The deviation of the noise, if it chose `k`.
        #[serde(skip_serializing_if = "Option::is_none")]
        sigma: Option<f64>,
    },
}

impl<'a> Request<'a> {
    /// Snapshots from sensors that are trusted equally. Add the rest with struct update syntax.
    pub fn new(graph: &'a Graph, snapshots: ArrayView2<'a, f64>) -> Self {
        Self { graph, snapshots, weights: None, seed: Seed(0), progress: &Silent }
    }

    /// Works on the snapshots in parallel, and names the first that fails.
    pub(super) fn map<T: Send>(
        &self,
        work: impl Fn(&Observations) -> recover::Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let observe = |row| match self.weights {
            Some(weights) => Observations::weighted(self.snapshots.row(row), weights),
            None => Observations::new(self.snapshots.row(row)),
        };
        let results: Vec<_> =
            (0..self.snapshots.nrows()).into_par_iter().map(|row| work(&observe(row)?)).collect();
        let located = |(result, row): (recover::Result<T>, usize)| {
            result.map_err(|cause| match cause {
                recover::Error::Reading { .. } | recover::Error::NothingObserved => {
                    Error::InSnapshot { row, cause }
                }
                cause => unwrapped(cause),
            })
        };
        results.into_iter().zip(1..).map(located).collect()
    }

    pub(super) fn noise(
        &self,
        observations: &Observations,
        sigma: Option<Positive>,
    ) -> recover::Result<NoiseLevel> {
        let estimated = NoiseLevel::estimate(self.graph, observations)?;
        Ok(NoiseLevel { deviation: sigma.map_or(estimated.deviation, Positive::get), ..estimated })
    }

    pub(super) fn remark_on_blind_components(&self) {
        let trusted = |sensor: usize| self.weights.is_none_or(|weights| weights[sensor] > 0.0);
        if !self.snapshots.iter().any(|reading| reading.is_nan()) && (0..self.graph.vertices()).all(trusted) {
            return;
        }
        let components = self.graph.components();
        let has_blind_component = |snapshot: &ArrayView1<'_, f64>| {
            let mut seen = vec![false; components.sizes.len()];
            for (sensor, &label) in components.labels.iter().enumerate() {
                seen[label as usize] |= trusted(sensor) && !snapshot[sensor].is_nan();
            }
            seen.contains(&false)
        };
        let count = self.snapshots.rows().into_iter().filter(has_blind_component).count();
        if count > 0 {
            let total = self.snapshots.nrows();
            self.progress.remark(&format!(
                "in {count} of {total} snapshots some sensors have no path to any reading; they are given the mean"
            ));
        }
    }
}

/// Errors of the core, such as an interruption, look the same whichever crate met them.
pub(super) fn unwrapped(error: recover::Error) -> Error {
    match error {
        recover::Error::Core(cause) => cause.into(),
        other => other.into(),
    }
}

pub(super) fn sigma(spec: &Spec) -> Result<Option<Positive>> {
    Ok(spec.get("sigma")?.map(|sigma| Positive::new("sigma", sigma)).transpose()?)
}
