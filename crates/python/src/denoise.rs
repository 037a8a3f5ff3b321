//! Denoising on a graph.

use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use sparsense::{Seed, denoise::Request};

use crate::{
    error::{Result, to_json},
    network::Graph,
    runtime::run,
};

/// The estimates, and how each row was fitted as JSON.
#[pyfunction]
pub fn denoise<'py>(
    py: Python<'py>,
    spec: &str,
    snapshots: PyReadonlyArray2<'py, f64>,
    graph: &Graph,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    seed: u64,
) -> Result<(Bound<'py, PyArray2<f64>>, String)> {
    let (snapshots, weights) = (snapshots.as_array(), weights.as_ref().map(PyReadonlyArray1::as_array));
    let denoised = run(py, |progress| {
        let (graph, weights) = (graph.undirected()?, weights.as_ref().map(|weights| weights.view()));
        let request =
            Request { weights, seed: Seed(seed), progress, ..Request::new(&graph, snapshots.view()) };
        Ok(sparsense::denoise::denoise(&spec.parse()?, &request)?)
    })?;
    Ok((PyArray2::from_owned_array(py, denoised.estimates), to_json(&denoised.fits)))
}
