//! Compressive search with an instrument written in Python.

use std::num::NonZeroUsize;

use numpy::PyArray1;
use pyo3::prelude::*;
use sparsense::{
    Positive, Seed,
    basis::TreeWavelets,
    recover::compressive::{self, BlockSearch, Instrument, InstrumentError, Meter},
};

use crate::{error::Result, network::Graph};

struct PythonInstrument<'a> {
    object: &'a Py<PyAny>,
    sensors: usize,
}

impl Instrument for PythonInstrument<'_> {
    fn sensors(&self) -> usize {
        self.sensors
    }

    fn measure(&mut self, weights: &[(usize, f64)]) -> std::result::Result<f64, InstrumentError> {
        Ok(Python::attach(|py| {
            let sensors = PyArray1::from_iter(py, weights.iter().map(|&(sensor, _)| sensor as i64));
            let weights = PyArray1::from_iter(py, weights.iter().map(|&(_, weight)| weight));
            self.object.bind(py).call_method1("measure", (sensors, weights))?.extract::<f64>()
        })?)
    }
}

/// A search, told from the others by the attributes of a namespace.
#[derive(FromPyObject)]
pub enum Plan {
    AdaptiveBlock { lattice: [usize; 2], block: [usize; 2], level: f64 },
    PassiveBlock { lattice: [usize; 2], block: [usize; 2], measurements: NonZeroUsize },
    Exact { graph: Py<Graph>, level: f64, cut: usize },
    Approximate { graph: Py<Graph>, deviation: f64 },
    Sequential { active: usize, level: f64 },
    Direct { active: usize },
    Detect { deviation: f64 },
}

#[derive(IntoPyObject)]
pub enum Answer {
    Sensors(Vec<usize>),
    Score(f64),
}

/// The answer, the energy left and the number of measurements.
///
/// It stays on the calling thread, since an instrument's driver may be tied to it.
#[pyfunction]
pub fn search(
    py: Python<'_>,
    instrument: Py<PyAny>,
    sensors: usize,
    energy: f64,
    plan: Plan,
    seed: u64,
) -> Result<(Answer, f64, usize)> {
    py.detach(|| {
        let mut instrument = PythonInstrument { object: &instrument, sensors };
        let (meter, rng) = (
            &mut Meter::new(&mut instrument, Positive::new("the energy", energy)?),
            &mut Seed(seed).trial(0),
        );
        let (to_level, to_deviation) =
            (|value| Positive::new("the level", value), |value| Positive::new("the deviation", value));
        let hierarchy = |graph: Py<Graph>| {
            graph.get().undirected().map(|graph| TreeWavelets::new(&graph, Seed(seed)).dendrogram)
        };
        let found = match plan {
            Plan::AdaptiveBlock { lattice, block, level } => {
                let search = BlockSearch::new(lattice, block)?;
                search.cells(search.adaptive(meter, to_level(level)?)?).collect()
            }
            Plan::PassiveBlock { lattice, block, measurements } => {
                let search = BlockSearch::new(lattice, block)?;
                search.cells(search.passive(meter, measurements, rng)?).collect()
            }
            Plan::Exact { graph, level, cut } => {
                compressive::exact_search(meter, &hierarchy(graph)?, to_level(level)?, cut)?
            }
            Plan::Approximate { graph, deviation } => {
                compressive::approximate_search(meter, &hierarchy(graph)?, to_deviation(deviation)?)?
            }
            Plan::Sequential { active, level } => {
                compressive::sequential_search(meter, active, to_level(level)?, rng)?
            }
            Plan::Direct { active } => compressive::direct_search(meter, active)?,
            Plan::Detect { deviation } => {
                let score = compressive::detect(meter, to_deviation(deviation)?)?;
                return Ok((Answer::Score(score), meter.left(), meter.measurements()));
            }
        };
        Ok((Answer::Sensors(found), meter.left(), meter.measurements()))
    })
}
