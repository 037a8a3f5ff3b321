//! Snapshot detectors: every entry of the catalogue through one class.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use ndarray::{ArrayView2, Axis};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;
use sparsense::{
    Network, Probability, Progress, Reading, Seed,
    catalogue::{Entry, FitInput, InputKind, made_for},
    io::model,
    models::noise::Noise,
    snapshots::{self, BlockScorer},
};

use crate::{
    error::{Result, damaged, to_json},
    network::{Graph, Sensors},
    runtime::run,
};

/// Blocks of rows grow until one takes this long, so that Ctrl-C is felt whatever the detector.
const BLOCK_TIME: Duration = Duration::from_millis(200);

/// What a detector or basis is fitted from.
#[pyclass(frozen)]
pub struct Inputs {
    sensors: sparsense::Sensors,
    examples: Option<Py<PyArray2<f64>>>,
    graph: Option<Py<Graph>>,
    noise: Option<Noise>,
    seed: Seed,
}

#[pymethods]
impl Inputs {
    #[new]
    fn new(
        columns: usize,
        ids: Option<Vec<String>>,
        examples: Option<Py<PyArray2<f64>>>,
        sensors: Option<&Sensors>,
        graph: Option<Py<Graph>>,
        noise: Option<&str>,
        seed: u64,
    ) -> Result<Self> {
        let sensors =
            sparsense::Sensors::of_columns(columns, ids.as_deref(), sensors.map(|listed| &listed.0))?;
        let noise = noise.map(str::parse).transpose()?;
        Ok(Self { sensors, examples, graph, noise, seed: Seed(seed) })
    }
}

impl Inputs {
    pub fn fit<T: Send>(
        &self,
        py: Python<'_>,
        fit: impl FnOnce(&FitInput<'_>) -> sparsense::Result<T> + Send,
    ) -> Result<T> {
        let examples = self.examples.as_ref().map(|examples| examples.bind(py).readonly());
        let examples = examples.as_ref().map(PyReadonlyArray2::as_array);
        run(py, |progress| {
            let graph = self.graph.as_ref().map(|graph| graph.get().undirected()).transpose()?;
            Ok(fit(&FitInput {
                network: &Network { sensors: self.sensors.clone(), graph },
                examples: examples.as_ref().map(|examples| examples.view()),
                noise: self.noise.as_ref(),
                seed: self.seed,
                progress,
            })?)
        })
    }
}

/// The number types that are scored where they lie, in any layout.
#[derive(FromPyObject)]
enum Rows<'py> {
    Bytes(PyReadonlyArray2<'py, u8>),
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

type SensorLists = Vec<Vec<usize>>;
type Scores = (Vec<f64>, SensorLists);

fn score_blocks<T: Reading>(
    py: Python<'_>,
    mut scorer: BlockScorer<'_>,
    mut rows: ArrayView2<'_, T>,
) -> Result<Scores> {
    run(py, move |progress: &dyn Progress| {
        let (mut all, mut size) = (Scores::default(), 64);
        loop {
            let (started, (block, rest)) = (Instant::now(), rows.split_at(Axis(0), size.min(rows.nrows())));
            let scored = scorer.score_rows(block)?;
            all.0.extend(scored.scores);
            all.1.extend(scored.sensors);
            if rest.nrows() == 0 {
                return Ok(all);
            }
            progress.advance(0)?;
            rows = rest;
            size *= if 8 * started.elapsed() < BLOCK_TIME { 8 } else { 1 };
        }
    })
}

#[pyclass(frozen, module = "sparsense._native")]
pub struct SnapshotModel(pub snapshots::SnapshotModel);

#[pymethods]
impl SnapshotModel {
    /// From the bytes of a model file.
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        run(py, |_| model::from_bytes(bytes, snapshots::SnapshotModel::KIND).map(Self).map_err(damaged))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((model::to_bytes(snapshots::SnapshotModel::KIND, &self.0)?,))
    }

    #[staticmethod]
    fn train(
        py: Python<'_>,
        spec: &str,
        inputs: &Inputs,
        false_alarms: Option<f64>,
        ids: Option<Vec<String>>,
    ) -> Result<Self> {
        let (spec, budget) = (spec.parse()?, false_alarms.map(Probability::try_from).transpose()?);
        inputs.fit(py, |input| snapshots::SnapshotModel::train(&spec, input, budget)?.with_ids(ids)).map(Self)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        run(py, |_| Ok(self.0.save(path)?))
    }

    /// Its settings and threshold, as JSON.
    fn describe(&self) -> String {
        let model = &self.0;
        to_json(&serde_json::json!({
            "spec": model.spec(),
            "noise": model.noise().map(Noise::to_string),
            "threshold": model.threshold(),
            "sensors": model.sensors(),
            "ids": model.ids(),
        }))
    }

    fn score<'py>(
        &self,
        py: Python<'py>,
        rows: Rows<'py>,
        first_row: usize,
        explain: bool,
    ) -> Result<(Bound<'py, PyArray1<f64>>, SensorLists)> {
        let scorer = BlockScorer::new(&self.0, explain).after_rows(first_row);
        let (scores, sensors) = match rows {
            Rows::Bytes(rows) => score_blocks(py, scorer, rows.as_array()),
            Rows::Single(rows) => score_blocks(py, scorer, rows.as_array()),
            Rows::Double(rows) => score_blocks(py, scorer, rows.as_array()),
        }?;
        Ok((PyArray1::from_vec(py, scores), sensors))
    }
}

#[pyfunction]
pub fn estimate_noise(py: Python<'_>, snapshots: PyReadonlyArray2<'_, f64>) -> Result<String> {
    let snapshots = snapshots.as_array();
    run(py, |_| Ok(Noise::estimate(snapshots)?.to_string()))
}

#[pyfunction]
pub fn model_kind(bytes: &[u8]) -> Result<&str> {
    model::kind_of(bytes).map_err(damaged)
}

type Method = (&'static str, &'static str, &'static str, Vec<(&'static str, &'static str)>);

/// Every method as its job, name, summary and keys.
#[pyfunction]
pub fn methods() -> Vec<Method> {
    fn of<F: 'static>(job: &'static str, table: impl Iterator<Item = &'static Entry<F>>) -> Vec<Method> {
        let keys = |entry: &Entry<F>| entry.keys.iter().map(|key| (key.name, key.help)).collect();
        table.map(|entry| (job, entry.name, entry.summary, keys(entry))).collect()
    }
    [
        of("snapshots", made_for(&[InputKind::Snapshots])),
        of("streams", made_for(&[InputKind::Picks, InputKind::Readings])),
        of("denoise", sparsense::denoise::METHODS.iter()),
        of("scan", made_for(&[InputKind::Table])),
    ]
    .concat()
}
