//! Runs long work without the interpreter lock, and stops it on Ctrl-C.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparsense::{CoreError, Progress, Silent};

use crate::error::{Failure, Result};

/// How often the calling thread looks for a signal.
const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// The pool, and the process that made it: a forked child has none of its threads.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// The pool, made anew if `threads` is given. 0 means one thread per core.
fn pool(threads: Option<usize>) -> Result<Arc<ThreadPool>> {
    let mut held = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    match &*held {
        Some((process, pool)) if *process == std::process::id() && threads.is_none() => Ok(pool.clone()),
        before => {
            let threads =
                threads.or(before.as_ref().map(|(_, pool)| pool.current_num_threads())).unwrap_or(0);
            let pool = ThreadPoolBuilder::new().num_threads(threads).build();
            let pool = Arc::new(pool.map_err(|cause| Failure(PyRuntimeError::new_err(cause.to_string())))?);
            if let Some(inherited) =
                held.replace((std::process::id(), pool.clone())).filter(|old| old.0 != std::process::id())
            {
                // Dropping it would wait on locks that the parent's threads may have held.
                std::mem::forget(inherited);
            }
            Ok(pool)
        }
    }
}

#[pyfunction]
pub fn set_threads(threads: u16) -> Result<()> {
    pool(Some(threads.into())).map(drop)
}

/// Carries remarks to the calling thread, and its wish to stop back.
struct Relay<'a> {
    remarks: Sender<String>,
    stop: &'a AtomicBool,
}

impl Progress for Relay<'_> {
    fn begin(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) -> std::result::Result<(), CoreError> {
        if self.stop.load(Ordering::Relaxed) { Err(CoreError::Interrupted) } else { Ok(()) }
    }

    fn remark(&self, message: &str) {
        // The caller stops listening only once it has an exception to raise.
        self.remarks.send(message.to_owned()).ok();
    }
}

/// Runs `work` on the pool. Meanwhile this thread logs its remarks and handles signals, which only it can.
pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce(&dyn Progress) -> Result<T> + Send) -> Result<T> {
    let pool = pool(None)?;
    py.detach(|| {
        if pool.current_thread_index().is_some() {
            // A user's function called us from inside a job, so waiting for a free thread could deadlock.
            return work(&Silent);
        }
        let (stop, mut outcome, (remarks, heard)) = (AtomicBool::new(false), None, mpsc::channel());
        let relay = Relay { remarks, stop: &stop };
        let listened = pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                let relay = relay;
                outcome = Some(work(&relay));
            });
            loop {
                let step = match heard.recv_timeout(SIGNAL_CHECKS) {
                    Ok(remark) => Python::attach(|py| log(py, &remark)),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals()),
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                };
                step.inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
            }
        });
        listened.map_err(Failure)?;
        outcome.expect("the scope waits for the work")
    })
}

fn log(py: Python<'_>, remark: &str) -> PyResult<()> {
    py.import("logging")?
        .call_method1("getLogger", ("sparsense",))?
        .call_method1("warning", (remark,))
        .map(drop)
}
