//! The state file: its lock, its journal, and writing it on another thread so that alarms do not wait for the disk.

use std::{
    fs::{self, File, TryLockError},
    path::{self, Path, PathBuf},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{anyhow, bail};
use sparsense::{
    Span,
    picks::{Watcher, WatcherState},
};
use sparsense_live::Journal;

/// The name of the journal's position among a state's bookmarks.
pub const JOURNAL: &str = "journal";
/// A process that has just been killed may hold its lock for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

pub struct Checkpoints {
    path: PathBuf,
    _lock: File,
    pub journal: Option<Journal>,
    period: Option<Span>,
    last: Instant,
    writing: Option<JoinHandle<anyhow::Result<()>>>,
}

fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_added_extension(extension)
}

/// The state file itself cannot carry the lock, since each write replaces it.
fn lock(state: &Path) -> anyhow::Result<File> {
    let (path, start) = (beside(state, "lock"), Instant::now());
    let cannot = |cause| anyhow!("cannot write {}: {cause}", path.display());
    let file = File::options().create(true).append(true).open(&path).map_err(cannot)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(cannot(cause)),
            Err(_) if start.elapsed() < LOCK_PATIENCE => thread::sleep(Duration::from_millis(5)),
            Err(_) => bail!("{} is locked: it is in use by another sparsense", state.display()),
        }
    }
}

impl Checkpoints {
    pub fn open(path: &Path, period: Option<Span>, has_journal: bool) -> anyhow::Result<Self> {
        // Two names for one file must lead to one lock.
        let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        let _lock = lock(&path)?;
        let journal = has_journal.then(|| Journal::open(beside(&path, "journal"))).transpose()?;
        Ok(Self { path, _lock, journal, period, last: Instant::now(), writing: None })
    }

    pub fn load(&self) -> sparsense::Result<Option<WatcherState>> {
        self.path.exists().then(|| WatcherState::load(&self.path)).transpose()
    }

    /// By default the period grows with the state, so that writing it stays a small part of the work.
    /// After an alarm it is shorter, so that a crash seldom prints one twice, and likewise after the first waveform.
    pub fn is_due(&self, watcher: &Watcher, is_urgent: bool) -> bool {
        let size = watcher.model().network().sensors.count().max(2 * watcher.recorded_picks());
        let period = self.period.map_or((size as f64 / 10_000.0).max(5.0), Span::get);
        self.last.elapsed().as_secs_f64() >= if is_urgent { period / 10.0 } else { period }
            && self.writing.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Starts a write, and returns how the one before went.
    pub fn begin(&mut self, state: WatcherState) -> anyhow::Result<()> {
        let (before, path, journal) = (self.wait(), self.path.clone(), self.journal.clone());
        let write = move || {
            state.save(&path)?;
            if let Some((journal, &position)) = journal.zip(state.bookmarks.positions.get(JOURNAL)) {
                // The state's new name must be on the disk before what it replaces is gone.
                path.parent().and_then(|folder| File::open(folder).ok()).map(|folder| folder.sync_all());
                journal.forget_until(position)?;
            }
            Ok(())
        };
        (self.last, self.writing) = (Instant::now(), Some(thread::spawn(write)));
        before
    }

    /// Waits for the last write.
    pub fn wait(&mut self) -> anyhow::Result<()> {
        self.writing.take().map_or(Ok(()), |writing| writing.join().expect("writing does not panic"))
    }
}
