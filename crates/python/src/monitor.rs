//! The incremental monitor.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use pyo3::prelude::*;
use sparsense::{
    io::model,
    picks::{Record, Watcher},
};

use crate::{
    error::{Result, damaged},
    input::Input,
    runtime::run,
    streams::StreamModel,
};

#[pyclass(frozen, module = "sparsense._native")]
pub struct Monitor {
    watcher: Mutex<Watcher>,
    start: Instant,
}

#[pymethods]
impl Monitor {
    #[new]
    fn new(
        model: &StreamModel,
        lateness: &str,
        state: Option<&[u8]>,
        allow_joins: bool,
        learn: Option<bool>,
    ) -> Result<Self> {
        let hold = lateness.parse()?;
        let state = state.map(|bytes| model::from_bytes(bytes, "state")).transpose().map_err(damaged)?;
        let watcher = Watcher::new(model.0.clone(), hold, state)?.allowing_joins(allow_joins);
        let watcher = learn.into_iter().try_fold(watcher, Watcher::learning)?;
        Ok(Self { watcher: Mutex::new(watcher), start: Instant::now() })
    }

    /// Each of these returns the new records as JSON.
    fn push_line(&self, py: Python<'_>, line: &str) -> Result<Vec<String>> {
        py.detach(|| self.step(|watcher, wall| Ok(watcher.push_line(line.as_bytes(), wall)?)))
    }

    fn push_table(&self, py: Python<'_>, table: &Input) -> Result<Vec<String>> {
        run(py, |progress| self.step(|watcher, wall| Ok(watcher.push_table(&table.0, wall, progress)?)))
    }

    fn poll(&self, py: Python<'_>) -> Result<Vec<String>> {
        py.detach(|| self.step(|watcher, wall| Ok(watcher.wake(wall)?)))
    }

    fn finish(&self, py: Python<'_>) -> Result<Vec<String>> {
        run(py, |progress| {
            self.step(|watcher, _| Ok(watcher.finish().and_then(|()| watcher.sum_up(progress))?))
        })
    }

    fn state(&self, py: Python<'_>) -> Result<Vec<u8>> {
        py.detach(|| {
            Ok(model::to_bytes(
                "state",
                &self.watcher.lock().unwrap_or_else(PoisonError::into_inner).state(),
            )?)
        })
    }
}

impl Monitor {
    fn step(&self, work: impl FnOnce(&mut Watcher, Duration) -> Result<()>) -> Result<Vec<String>> {
        let mut watcher = self.watcher.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut watcher, self.start.elapsed())?;
        Ok(watcher.take_records().iter().map(Record::to_json).collect())
    }
}
