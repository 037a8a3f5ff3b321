//! Clusters in a table, with p-values.

use std::path::PathBuf;

use pyo3::prelude::*;
use sparsense::{
    Seed,
    io::ScanInputs,
    report::Destination,
    scan::Settings,
    tables::{self, Dataset, ScanResult},
};

use crate::{
    error::{Result, to_json},
    input::Input,
    network::Graph,
    runtime::run,
};

/// The arguments of `scan`, from a dict.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ScanArguments {
    table: Py<Input>,
    sensors: Option<Py<Input>>,
    population: Option<Py<Input>>,
    /// A graph that names its vertices.
    edges: Option<Py<Input>>,
    /// A graph whose vertices are the table's sensors in order.
    matrix: Option<Py<Graph>>,
    value: Option<String>,
    period: Option<String>,
    ignore_time: bool,
    detector: Option<String>,
    model: Option<String>,
    direction: String,
    latest: bool,
    max_periods: Option<usize>,
    replicates: usize,
    level: f64,
    power: bool,
    seed: u64,
}

#[pyclass(frozen)]
pub struct Scan {
    dataset: Dataset,
    findings: ScanResult,
}

#[pymethods]
impl Scan {
    #[new]
    fn new(py: Python<'_>, options: ScanArguments) -> Result<Self> {
        let input = |table: &Py<Input>| table.get().0.clone();
        let inputs = ScanInputs {
            table: input(&options.table),
            sensors: options.sensors.as_ref().map(input),
            graph: options.edges.as_ref().map(input),
            population: options.population.as_ref().map(input),
            value: options.value.clone(),
            ignore_time: options.ignore_time,
            frame: None,
        };
        let period = options.period.as_deref().map(str::parse).transpose()?;
        run(py, |progress| {
            let settings = Settings {
                model: options.model.as_deref().map(str::parse).transpose()?,
                direction: options.direction.parse()?,
                latest: options.latest,
                max_periods: options.max_periods,
                replicates: options.replicates,
                level: options.level.try_into()?,
                power: options.power,
                seed: Seed(options.seed),
                ..Settings::default()
            };
            let detector = options.detector.as_deref().map(str::parse).transpose()?;
            let mut dataset = tables::read(&inputs, period, progress)?;
            if let Some(matrix) = &options.matrix {
                dataset = dataset.with_graph(matrix.get().undirected()?)?;
            }
            Ok(Self { findings: tables::scan(&dataset, detector.as_ref(), settings, progress)?, dataset })
        })
    }

    /// The clusters and the power as JSON, and the summary in words.
    fn results(&self) -> (String, String, String) {
        (to_json(&self.findings.clusters), to_json(&self.findings.power), self.findings.summary())
    }

    fn report(&self, py: Python<'_>, path: PathBuf, title: &str) -> Result<()> {
        run(py, |_| Ok(Destination::create(&path)?.write(&self.findings.report(title, &self.dataset))?))
    }
}
