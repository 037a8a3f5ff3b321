//! Sensors and graphs.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use sparsense::{Digraph, Edge, io};

use crate::{error::Result, input::Input, runtime::run};

#[pyclass(frozen)]
pub struct Sensors(pub sparsense::Sensors);

#[pymethods]
impl Sensors {
    #[new]
    fn new(py: Python<'_>, table: &Input) -> Result<Self> {
        run(py, |progress| Ok(Self(io::read_sensors(&table.0, progress)?)))
    }

    #[staticmethod]
    fn named(ids: Vec<String>) -> Result<Self> {
        Ok(Self(sparsense::Sensors::new(ids, None)?))
    }

    #[getter]
    fn ids(&self) -> &[String] {
        self.0.ids()
    }

    /// The name and values of each coordinate.
    fn coordinates<'py>(&self, py: Python<'py>) -> Vec<(&'static str, Bound<'py, PyArray1<f64>>)> {
        let Some(positions) = self.0.positions() else { return Vec::new() };
        let axis =
            |axis: usize| PyArray1::from_iter(py, positions.coordinates().iter().map(|pair| pair[axis]));
        let elevations =
            positions.elevations().map(|heights| ("elevation_km", PyArray1::from_slice(py, heights)));
        positions.frame().names().into_iter().zip([axis(0), axis(1)]).chain(elevations).collect()
    }
}

/// The arcs as given, with vertex `i` being column or sensor `i`.
#[pyclass(frozen)]
pub struct Graph {
    arcs: Vec<Edge>,
    #[pyo3(get)]
    vertices: usize,
}

#[pymethods]
impl Graph {
    #[new]
    fn new(
        vertices: usize,
        tails: PyReadonlyArray1<'_, i64>,
        heads: PyReadonlyArray1<'_, i64>,
        weights: PyReadonlyArray1<'_, f64>,
    ) -> Self {
        let arcs = tails.as_array().into_iter().zip(heads.as_array()).zip(weights.as_array());
        let arc = |((&from, &to), &weight): ((&i64, &i64), &f64)| Edge {
            from: from as usize,
            to: to as usize,
            weight,
        };
        Self { arcs: arcs.map(arc).collect(), vertices }
    }
}

impl Graph {
    pub fn undirected(&self) -> Result<sparsense::Graph> {
        Ok(sparsense::Graph::new(self.vertices, self.arcs.iter().copied())?)
    }

    pub fn directed(&self) -> Result<Digraph> {
        Ok(Digraph::new(self.vertices, self.arcs.iter().copied())?)
    }
}

#[pyclass(frozen)]
pub struct GraphFile(io::GraphFile);

#[pymethods]
impl GraphFile {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> Result<Self> {
        run(py, |_| Ok(Self(io::read_graph(path)?)))
    }

    #[getter]
    fn ids(&self) -> Vec<String> {
        self.0.ids()
    }

    fn aligned(&self, py: Python<'_>, columns: Option<usize>, ids: Option<Vec<String>>) -> Result<Graph> {
        run(py, |_| {
            let aligned =
                columns.map(|columns| self.0.clone().aligned(columns, ids.as_deref())).transpose()?;
            let file = aligned.as_ref().unwrap_or(&self.0);
            Ok(Graph { arcs: file.directed()?.arcs().collect(), vertices: file.vertices() })
        })
    }
}
