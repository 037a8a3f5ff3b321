//! Writes the state now and then, on another thread so that alarms do not wait for the disk.

use std::{
    path::PathBuf,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use sparsense::picks::Watcher;

pub struct Checkpoints {
    path: PathBuf,
    period: Duration,
    last: Instant,
    writing: Option<JoinHandle<sparsense::Result<()>>>,
}

impl Checkpoints {
    /// Writes a new file at once, so that a path that cannot be written fails at the start.
    pub fn start(path: PathBuf, period: Duration, watcher: &Watcher) -> sparsense::Result<Self> {
        if !path.exists() {
            watcher.state().save(&path)?;
        }
        Ok(Self { path, period, last: Instant::now(), writing: None })
    }

    pub fn is_due(&self) -> bool {
        self.last.elapsed() >= self.period && self.writing.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Starts a write, and returns how the one before went.
    pub fn begin(&mut self, watcher: &Watcher) -> sparsense::Result<()> {
        let before = self.wait();
        let (state, path) = (watcher.state(), self.path.clone());
        (self.last, self.writing) = (Instant::now(), Some(thread::spawn(move || state.save(path))));
        before
    }

    /// Waits for the last write.
    pub fn wait(&mut self) -> sparsense::Result<()> {
        self.writing.take().map_or(Ok(()), |writing| writing.join().expect("writing does not panic"))
    }
}
