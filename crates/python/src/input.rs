//! Paths and DataFrames, as the readers take them.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use sparsense::{
    Time,
    io::{self, ColumnData, DataFrame},
};

use crate::error::Result;

/// One column, as `_tables.py` hands it over.
#[derive(FromPyObject)]
pub enum NumpyColumn<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    /// Microseconds since 1970, alone in a tuple.
    Times((PyReadonlyArray1<'py, i64>,)),
    Text(PyReadonlyArray1<'py, i64>, Vec<String>),
}

impl From<NumpyColumn<'_>> for ColumnData {
    fn from(column: NumpyColumn<'_>) -> Self {
        match column {
            NumpyColumn::Numbers(numbers) => Self::Numbers(numbers.as_array().to_vec()),
            NumpyColumn::Integers(integers) => Self::Integers(integers.as_array().to_vec()),
            NumpyColumn::Times((times,)) => Self::Times(times.as_array().iter().copied().map(Time).collect()),
            NumpyColumn::Text(codes, labels) => Self::Text(codes.as_array().to_vec(), labels),
        }
    }
}

#[pyclass(frozen)]
pub struct Input(pub io::Input);

#[pymethods]
impl Input {
    #[staticmethod]
    fn at(path: PathBuf) -> Self {
        Self(path.into())
    }

    #[staticmethod]
    fn of_bytes(name: &str, bytes: &[u8]) -> Self {
        Self(io::Input::of_bytes(name, bytes))
    }

    /// `name` is what errors call the table.
    #[new]
    fn new(name: &str, columns: Vec<(String, NumpyColumn<'_>)>) -> Result<Self> {
        let columns = columns.into_iter().map(|(name, cells)| (name, cells.into()));
        Ok(Self(DataFrame::new(name, columns.collect())?.into()))
    }
}
