//! The search of null tables, a batch at a time on as many threads as memory allows.

use std::ops::Range;

use rayon::prelude::*;
use sparsense_core::{Progress, Seed, memory};

use super::{
    batch::{DrawTable, LANES, NullBatch},
    plan::SearchPlan,
    statistic::Statistic,
};
use crate::error::Result;

/// Caps the memory of the null tables that all threads hold at once.
const BYTE_LIMIT: usize = 4 << 30;

/// The statistic of each of these replicates, whose numbers pick their random streams.
pub(crate) fn null_scores(
    statistic: &dyn Statistic,
    plan: &SearchPlan,
    draw: &DrawTable<'_>,
    seed: Seed,
    replicates: Range<usize>,
    progress: &dyn Progress,
) -> Result<Vec<f64>> {
    let (bytes, threads) =
        (NullBatch::bytes((plan.horizon.periods, plan.sensors)), rayon::current_num_threads());
    let most = (BYTE_LIMIT / bytes).clamp(1, threads);
    // Twice the need leaves room for the search itself, and for the allocator's waste.
    let at_once = (2..=most).rfind(|at_once| memory::check(2 * at_once * bytes).is_ok()).unwrap_or(1);
    memory::check(bytes)?;
    let search = |&first: &usize| -> Result<_> {
        let scores = statistic.null_scores(&NullBatch::draw(
            plan,
            draw,
            seed,
            first..replicates.end.min(first + LANES),
        ))?;
        progress.advance(scores.len() as u64)?;
        Ok(scores)
    };
    let firsts: Vec<_> = replicates.clone().step_by(LANES).collect();
    let mut scores = Vec::with_capacity(replicates.len());
    for round in firsts.chunks(if at_once < threads { at_once } else { usize::MAX }) {
        scores.extend(round.par_iter().map(search).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    Ok(scores)
}
