//! The simulators.

use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;
use sparsense::{
    CoreError, Digraph, Seed, Span, io,
    models::{
        cascade::Cascade,
        latent_tree::LatentTree,
        noise::Noise,
        quake::{Scenario, Simulator, Waves},
    },
    simulate::{self, Events},
};

use crate::{
    error::Result,
    input::Input,
    network::{Graph, Sensors},
    runtime::run,
};

type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type Integers<'py> = Bound<'py, PyArray1<i64>>;

/// Cascades or picks drawn between chances to stop.
const BATCH: usize = 4096;

fn clean_snapshots<'py>(
    py: Python<'py>,
    events: &Events<'_>,
    count: usize,
    seed: u64,
) -> Result<Matrix<'py>> {
    let drawn = run(py, |progress| Ok(simulate::snapshots(events, count, 1.0, None, Seed(seed), progress)?))?;
    Ok(PyArray2::from_owned_array(py, drawn))
}

#[pyfunction]
pub fn add_noise<'py>(
    py: Python<'py>,
    events: PyReadonlyArray2<'py, f64>,
    noise: &str,
    seed: u64,
) -> Result<Matrix<'py>> {
    let (events, noise) = (events.as_array(), noise.parse::<Noise>()?);
    let readings = run(py, |_| Ok(noise.corrupt_all(events, Seed(seed).derive("noise"))?))?;
    Ok(PyArray2::from_owned_array(py, readings))
}

#[pyfunction]
pub fn latent_tree(
    py: Python<'_>,
    count: usize,
    degree: usize,
    depth: u32,
    alpha: f64,
    beta: f64,
    seed: u64,
) -> Result<Matrix<'_>> {
    clean_snapshots(py, &Events::LatentTree(LatentTree::new(degree, depth, alpha, beta)?), count, seed)
}

/// Where each outbreak ends in the list of all their vertices, and that list.
#[pyfunction]
pub fn cascades<'py>(
    py: Python<'py>,
    graph: &Graph,
    count: usize,
    probability: f64,
    decay: f64,
    seed: u64,
) -> Result<(Integers<'py>, Bound<'py, PyArray1<u32>>)> {
    let (ends, vertices) = run(py, |progress| {
        let (graph, seed): (Digraph, _) = (graph.directed()?, Seed(seed).derive("events"));
        let model = Cascade::new(&graph, probability, decay)?;
        let (mut ends, mut vertices) = (Vec::new(), Vec::new());
        for first in (0..count).step_by(BATCH) {
            let trials = (first..count.min(first + BATCH)).into_par_iter();
            for outbreak in
                trials.map(|trial| model.sample(&mut seed.trial(trial as u64))).collect::<Vec<_>>()
            {
                vertices.extend(outbreak.into_iter().map(|vertex| vertex as u32));
                ends.push(vertices.len() as i64);
            }
            CoreError::check_size(
                "a count of infections",
                vertices.len() as u64,
                io::limits::READINGS as u64,
            )?;
            progress.advance(0)?;
        }
        Ok((ends, vertices))
    })?;
    Ok((PyArray1::from_vec(py, ends), PyArray1::from_vec(py, vertices)))
}

#[pyfunction]
pub fn scatter(count: usize, spacing: f64, seed: u64) -> Result<Sensors> {
    Ok(Sensors(simulate::scatter(count, spacing, Seed(seed))?))
}

/// A quake's time in microseconds, epicentre, depth and magnitude.
type QuakeRow = (i64, Option<[f64; 2]>, Option<f64>, Option<f64>);

#[pyclass(frozen)]
pub struct Quakes(Simulator);

#[pymethods]
impl Quakes {
    #[new]
    fn new(
        py: Python<'_>,
        sensors: &Sensors,
        catalogue: Option<&Input>,
        magnitudes: [f64; 2],
        reach: Option<f64>,
        reliability: Option<f64>,
        timing_error: Option<f64>,
    ) -> Result<Self> {
        let usual = Waves::default();
        let waves = Waves {
            reach: reach.unwrap_or(usual.reach),
            reliability: reliability.unwrap_or(usual.reliability),
            timing_error: timing_error.unwrap_or(usual.timing_error),
            ..usual
        };
        run(py, |progress| {
            let catalogue = catalogue.map(|table| io::read_catalogue(&table.0, progress)).transpose()?;
            Ok(Self(simulate::simulator(&sensors.0, waves, catalogue, magnitudes)?))
        })
    }

    fn patterns<'py>(&self, py: Python<'py>, count: usize, after: &str, seed: u64) -> Result<Matrix<'py>> {
        clean_snapshots(
            py,
            &Events::Quake { simulator: &self.0, seconds: after.parse::<Span>()?.get() },
            count,
            seed,
        )
    }

    /// The picks' times, sensors, phases and tags, and the quakes.
    fn record<'py>(
        &self,
        py: Python<'py>,
        duration: &str,
        quakes_per_day: f64,
        false_picks_per_hour: Vec<f64>,
        daily_cycle: f64,
        seed: u64,
    ) -> Result<([Integers<'py>; 4], Vec<QuakeRow>)> {
        let duration = duration.parse::<Span>()?.get();
        let recording =
            Scenario { duration, quakes_per_day, false_picks_per_hour, daily_cycle, ..Scenario::default() };
        let (columns, quakes) = run(py, |progress| {
            let (mut stream, mut columns) =
                (self.0.stream(&recording, Seed(seed))?, [const { Vec::new() }; 4]);
            for (count, pick) in stream.by_ref().enumerate() {
                if count % BATCH == 0 {
                    CoreError::check_size("a pick count", count as u64, io::limits::PICKS as u64)?;
                    progress.advance(0)?;
                }
                let cells = [pick.time.0, pick.sensor.into(), pick.phase as i64, pick.tag as i64];
                columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
            }
            let quakes = stream
                .quakes()
                .iter()
                .map(|quake| (quake.time.0, quake.epicentre, quake.depth, quake.magnitude));
            Ok((columns, quakes.collect()))
        })?;
        Ok((columns.map(|column| PyArray1::from_vec(py, column)), quakes))
    }
}
