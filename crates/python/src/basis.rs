//! Orthonormal bases and their transforms.

use ndarray::{Array2, ArrayView2, Zip};
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use sparsense::{CoreError, Projection, basis::haar, catalogue, io::model, linalg::product};

use crate::{
    error::{Result, damaged},
    runtime::run,
    snapshots::Inputs,
};

const KIND: &str = "basis";

#[pyclass(frozen, module = "sparsense._native")]
pub struct Basis(Projection);

#[pymethods]
impl Basis {
    #[new]
    fn new(bytes: &[u8]) -> Result<Self> {
        model::from_bytes(bytes, KIND).map(Self).map_err(damaged)
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((model::to_bytes(KIND, &self.0)?,))
    }

    #[staticmethod]
    fn fit(py: Python<'_>, spec: &str, inputs: &Inputs) -> Result<Self> {
        let spec = spec.parse()?;
        inputs.fit(py, |input| catalogue::basis(&spec, input)).map(Self)
    }

    #[staticmethod]
    fn of_similarity(py: Python<'_>, similarity: PyReadonlyArray2<'_, f64>) -> Result<Self> {
        let similarity = similarity.as_array();
        run(py, |_| Ok(Self(Projection::Tree(haar::from_similarity(similarity)?))))
    }

    #[getter]
    fn sensors(&self) -> usize {
        self.0.sensors()
    }

    /// Readings to coefficients, or with `inverse` the other way.
    fn transform<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray2<'py, f64>,
        inverse: bool,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        let rows = rows.as_array();
        let transformed = run(py, |_| {
            CoreError::check_count(
                "columns",
                if inverse { self.0.responses() } else { self.0.sensors() },
                rows.ncols(),
            )?;
            Ok(match &self.0 {
                Projection::Dense(vectors) => {
                    product(rows, if inverse { vectors.t() } else { vectors.view() })
                }
                Projection::Tree(tree) if inverse => {
                    by_row(rows, |row, result| result.copy_from_slice(&tree.inverse(row)))
                }
                other => by_row(rows, |row, result| other.project(row, result)),
            })
        })?;
        Ok(PyArray2::from_owned_array(py, transformed))
    }
}

fn by_row(rows: ArrayView2<'_, f64>, transform: impl Fn(&[f64], &mut [f64]) + Sync) -> Array2<f64> {
    let mut results = Array2::zeros(rows.dim());
    Zip::from(rows.rows()).and(results.rows_mut()).par_for_each(|row, mut result| {
        let row = row.as_standard_layout();
        transform(row.as_slice().expect("standard layout"), result.as_slice_mut().expect("a new array"));
    });
    results
}
