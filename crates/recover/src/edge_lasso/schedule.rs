//! Shares subproblems between threads. A subproblem's result depends on the subproblem alone, so the order
//! does not matter.

use std::sync::{Mutex, OnceLock};

use rayon::Scope;
use sparsense_core::{Error, Progress, Result};

use super::subproblem::{SplitBuffers, Subproblem};

/// Subproblems are handed to other threads in batches of at least this many vertices.
const BATCH: usize = 4096;

struct Scheduler<'a> {
    progress: &'a dyn Progress,
    idle: Mutex<Vec<SplitBuffers>>,
    failure: OnceLock<Error>,
}

/// Settles every vertex of `whole`.
pub(super) fn solve(whole: Subproblem<'_>, progress: &dyn Progress) -> Result<()> {
    let scheduler = Scheduler { progress, idle: Mutex::default(), failure: OnceLock::new() };
    rayon::in_place_scope(|scope| scheduler.run(scope, vec![whole]));
    scheduler.failure.into_inner().map_or(Ok(()), Err)
}

impl Scheduler<'_> {
    fn run<'a>(&'a self, scope: &Scope<'a>, subproblems: Vec<Subproblem<'a>>) {
        let idle = || self.idle.lock().expect("nothing panics while holding the lock");
        let mut scratch = idle().pop().unwrap_or_default();
        if let Err(error) = self.settle(scope, subproblems, &mut scratch) {
            self.failure.get_or_init(|| error);
        }
        idle().push(scratch);
    }

    fn settle<'a>(
        &'a self,
        scope: &Scope<'a>,
        mut subproblems: Vec<Subproblem<'a>>,
        scratch: &mut SplitBuffers,
    ) -> Result<()> {
        let mut settled = 0;
        while let Some(subproblem) = subproblems.pop().filter(|_| self.failure.get().is_none()) {
            let large = subproblem.size() >= BATCH;
            settled += subproblem.step(scratch, &mut subproblems)?;
            if large {
                self.progress.advance(std::mem::take(&mut settled) as u64)?;
                subproblems = self.share(scope, subproblems);
            }
        }
        self.progress.advance(settled as u64)
    }

    /// Hands out full batches, and returns what is left over.
    fn share<'a>(&'a self, scope: &Scope<'a>, subproblems: Vec<Subproblem<'a>>) -> Vec<Subproblem<'a>> {
        let (mut batch, mut size) = (Vec::new(), 0);
        for subproblem in subproblems {
            size += subproblem.size();
            batch.push(subproblem);
            if size >= BATCH {
                let full = std::mem::take(&mut batch);
                scope.spawn(move |scope| self.run(scope, full));
                size = 0;
            }
        }
        batch
    }
}
