//! Estimates the signal under noisy snapshots on a graph.
//!
//! ```
//! use ndarray::array;
//! use sparsense::{denoise::{self, Request}, models::graphs};
//!
//! let (path, snapshots) = (graphs::path(4)?, array![[0.25, -0.25, 4.25, 3.75]]);
//! let denoised = denoise::denoise(&"edge-lasso:lambda=1".parse()?, &Request::new(&path, snapshots.view()))?;
//! assert_eq!(denoised.estimates, array![[0.5, 0.5, 3.5, 3.5]]);
//! # Ok::<(), sparsense::Error>(())
//! ```

mod laplacian;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use rayon::prelude::*;
use serde::Serialize;
use sparsense_core::{Graph, Positive, Progress, Seed, Silent};
use sparsense_recover::{self as recover, EdgeLasso, NoiseLevel, Observations};

use crate::{
    Error, Result,
    catalogue::{Entry, Key, Spec},
};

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

/// The result for every snapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct Denoised {
    /// The same shape as the snapshots, with nothing missing.
    pub estimates: Array2<f64>,
    /// How each row was fitted.
    pub fits: Vec<Fit>,
}

/// How one snapshot was fitted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "method", rename_all = "kebab-case")]
pub enum Fit {
    /// By the [`EdgeLasso`].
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

/// Runs one method on every snapshot.
pub type Method = fn(&Spec, &Request<'_>) -> Result<Vec<(Array1<f64>, Fit)>>;

const SIGMA: Key =
    Key { name: "sigma", help: "the deviation of the noise, for that choice [default: estimated]" };

/// The ways to denoise. The first is the default.
pub const METHODS: &[Entry<Method>] = &[
    Entry {
        name: "edge-lasso",
        summary: "total variation: flat regions with sharp boundaries",
        keys: &[
            Key { name: "lambda", help: "the weight of the penalty [default: chosen from each snapshot]" },
            SIGMA,
        ],
        fit: edge_lasso,
    },
    Entry {
        name: "laplacian",
        summary: "projection on the graph's smoothest eigenvectors",
        keys: &[
            Key {
                name: "k",
                help: "how many, and any tied with the last [default: chosen from each snapshot]",
            },
            SIGMA,
        ],
        fit: laplacian::denoise,
    },
];

/// Denoises with the method that `spec` names.
pub fn denoise(spec: &Spec, request: &Request<'_>) -> Result<Denoised> {
    let method = spec.find("method", METHODS)?;
    let (readings, vertices) = (request.snapshots.ncols(), request.graph.vertices());
    if readings != vertices {
        return Err(recover::Error::Mismatch { readings, vertices }.into());
    }
    let rows = (method.fit)(spec, request)?;
    request.remark_on_blind_components();
    let (mut estimates, mut fits) = (Array2::zeros(request.snapshots.raw_dim()), Vec::new());
    for (mut estimate, (values, fit)) in estimates.rows_mut().into_iter().zip(rows) {
        estimate.assign(&values);
        fits.push(fit);
    }
    Ok(Denoised { estimates, fits })
}

impl<'a> Request<'a> {
    /// Snapshots from sensors that are trusted equally. Add the rest with struct update syntax.
    pub fn new(graph: &'a Graph, snapshots: ArrayView2<'a, f64>) -> Self {
        Self { graph, snapshots, weights: None, seed: Seed(0), progress: &Silent }
    }

    /// Works on the snapshots in parallel, and names the first that fails.
    fn map<T: Send>(&self, work: impl Fn(&Observations) -> recover::Result<T> + Sync) -> Result<Vec<T>> {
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

    fn noise(&self, observations: &Observations, sigma: Option<Positive>) -> recover::Result<NoiseLevel> {
        let estimated = NoiseLevel::estimate(self.graph, observations)?;
        Ok(NoiseLevel { deviation: sigma.map_or(estimated.deviation, Positive::get), ..estimated })
    }

    fn remark_on_blind_components(&self) {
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
fn unwrapped(error: recover::Error) -> Error {
    match error {
        recover::Error::Core(cause) => cause.into(),
        other => other.into(),
    }
}

fn sigma(spec: &Spec) -> Result<Option<Positive>> {
    Ok(spec.get("sigma")?.map(|sigma| Positive::new("sigma", sigma)).transpose()?)
}

fn edge_lasso(spec: &Spec, request: &Request<'_>) -> Result<Vec<(Array1<f64>, Fit)>> {
    let (fixed, sigma) = (spec.get("lambda")?.map(EdgeLasso::new).transpose()?, sigma(spec)?);
    let Request { graph, seed, progress, .. } = *request;
    progress.begin("Denoising", request.snapshots.len() as u64);
    request.map(|observations| {
        let (fit, sigma) = if let Some(lasso) = fixed {
            (lasso.fit(graph, observations, progress)?, None)
        } else {
            let noise = request.noise(observations, sigma)?;
            (EdgeLasso::fit_tuned(graph, observations, noise, seed, progress)?, Some(noise.deviation))
        };
        let regions = fit.regions(graph);
        Ok((
            fit.values,
            Fit::EdgeLasso { lambda: fit.lambda, sigma, regions, objective: fit.objective, gap: fit.gap },
        ))
    })
}
