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
mod request;

use ndarray::{Array1, Array2};
use sparsense_recover::{self as recover, EdgeLasso};

use self::request::sigma;
pub use self::request::{Fit, Request};
use crate::{
    Result,
    catalogue::{Entry, Key, Spec},
};

/// The result for every snapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct Denoised {
    /// The same shape as the snapshots, with nothing missing.
    pub estimates: Array2<f64>,
    /// How each row was fitted.
    pub fits: Vec<Fit>,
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
