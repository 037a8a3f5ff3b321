//! Detectors and users' own scoring functions, compared on the same draws.

use std::sync::Mutex;

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rand::RngExt;
use sparsense::{CoreError, Error, Probability, Seed, SparseRows};
use sparsense_eval::{Bootstrap, Contender, Experiment};

use crate::{
    error::{Failure, Result},
    runtime::run,
};

/// The partial AUC, the recall, the interval of the AUC less the first's, and the scores of noise and of events.
type ContenderRow<'py> = (f64, f64, [f64; 2], Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>);

/// Each function takes a matrix of snapshots and returns a `float64` array of scores.
#[pyfunction]
pub fn compare<'py>(
    py: Python<'py>,
    functions: Vec<(String, Py<PyAny>)>,
    events: PyReadonlyArray2<'py, f64>,
    noise: &str,
    false_alarms: f64,
    trials: usize,
    seed: u64,
) -> Result<Vec<ContenderRow<'py>>> {
    let (events, up_to, raised) =
        (events.as_array(), Probability::try_from(false_alarms)?, &Mutex::new(None));
    let contenders = functions.iter().map(|(name, function)| {
        Contender::batch(name, move |snapshots| {
            let scores = Python::attach(|py| {
                let scores = function.bind(py).call1((PyArray2::from_array(py, &snapshots),))?;
                PyResult::Ok(scores.extract::<PyReadonlyArray1<'_, f64>>()?.as_array().to_owned())
            });
            // The user's own exception is kept, to be raised with its traceback.
            scores.map_err(|exception| {
                *raised.lock().expect("nothing panics under this lock") = Some(exception);
                Error::Core(CoreError::Interrupted)
            })
        })
    });
    let rows = run(py, |progress| {
        if events.is_empty() {
            return Err(CoreError::Empty { what: "events" }.into());
        }
        let signals = SparseRows::from_dense(events);
        let draw =
            |rng: &mut sparsense::TrialRng| signals.entries(rng.random_range(0..signals.rows())).collect();
        let experiment = Experiment::with_signals(signals.columns(), draw, Seed(seed));
        let all = experiment.test(&contenders.collect::<Vec<_>>(), &noise.parse()?, trials, progress)?;
        let bootstrap = Bootstrap { seed: Seed(seed), ..Bootstrap::default() };
        let intervals = all.iter().map(|scores| bootstrap.auc_difference(scores, &all[0], up_to));
        Ok(intervals.collect::<sparsense::Result<Vec<_>>>()?.into_iter().zip(all).collect::<Vec<_>>())
    });
    if let Some(exception) = raised.lock().expect("nothing panics under this lock").take() {
        return Err(Failure(exception));
    }
    let row = |(gain, scores): (sparsense_eval::ConfidenceInterval, sparsense_eval::Scores)| {
        let (roc, [quiet, events]) =
            (scores.roc(), [scores.quiet(), scores.events()].map(|scores| PyArray1::from_slice(py, scores)));
        (roc.auc(up_to), roc.recall(up_to), [gain.low, gain.high], quiet, events)
    };
    Ok(rows?.into_iter().map(row).collect())
}
