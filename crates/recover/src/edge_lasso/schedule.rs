//! Shares pieces between threads. A piece's result depends on the piece alone, so the order does not matter.

use std::sync::{Mutex, OnceLock};

use rayon::Scope;
use sparsense_core::{Error, Progress, Result};

use super::piece::{Piece, Scratch};

/// Pieces are handed to other threads in batches of at least this many vertices.
const BATCH: usize = 4096;

struct Shared<'a> {
    progress: &'a dyn Progress,
    idle: Mutex<Vec<Scratch>>,
    failure: OnceLock<Error>,
}

/// Settles every vertex of `whole`.
pub(super) fn solve(whole: Piece<'_>, progress: &dyn Progress) -> Result<()> {
    let shared = Shared { progress, idle: Mutex::default(), failure: OnceLock::new() };
    rayon::in_place_scope(|scope| shared.run(scope, vec![whole]));
    shared.failure.into_inner().map_or(Ok(()), Err)
}

impl Shared<'_> {
    fn run<'a>(&'a self, scope: &Scope<'a>, pieces: Vec<Piece<'a>>) {
        let idle = || self.idle.lock().expect("nothing panics while holding the lock");
        let mut scratch = idle().pop().unwrap_or_default();
        if let Err(error) = self.settle(scope, pieces, &mut scratch) {
            self.failure.get_or_init(|| error);
        }
        idle().push(scratch);
    }

    fn settle<'a>(
        &'a self,
        scope: &Scope<'a>,
        mut pieces: Vec<Piece<'a>>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let mut settled = 0;
        while let Some(piece) = pieces.pop().filter(|_| self.failure.get().is_none()) {
            let large = piece.size() >= BATCH;
            settled += piece.step(scratch, &mut pieces)?;
            if large {
                self.progress.advance(std::mem::take(&mut settled) as u64)?;
                pieces = self.share(scope, pieces);
            }
        }
        self.progress.advance(settled as u64)
    }

    /// Hands out full batches, and returns what is left over.
    fn share<'a>(&'a self, scope: &Scope<'a>, pieces: Vec<Piece<'a>>) -> Vec<Piece<'a>> {
        let (mut batch, mut size) = (Vec::new(), 0);
        for piece in pieces {
            size += piece.size();
            batch.push(piece);
            if size >= BATCH {
                let full = std::mem::take(&mut batch);
                scope.spawn(move |scope| self.run(scope, full));
                size = 0;
            }
        }
        batch
    }
}
