//! Scoring many snapshots at once.
//!
//! Every kernel adds a response's terms in sensor order, so a score does not depend on the kernel,
//! the neighbouring rows or the number of threads.

mod lanes;
mod panels;

use ndarray::{Array1, ArrayView2, Axis};
use rayon::prelude::*;
use sparsense_core::{Detector, Error, Result};

pub(crate) use lanes::{Block, LANES, in_lanes, map_sparse_rows};
pub(crate) use panels::Panels;

/// A type that readings are stored in, such as `bool`, `u8`, `f32` or `f64`. Its default is zero.
pub trait Reading: Copy + Default + PartialEq + Into<f64> + Send + Sync {}

impl<T: Copy + Default + PartialEq + Into<f64> + Send + Sync> Reading for T {}

/// The score of each row under any detector, converting one row at a time.
pub fn score_rows<T: Reading>(detector: &dyn Detector, snapshots: ArrayView2<'_, T>) -> Result<Array1<f64>> {
    let rows = (snapshots.nrows() / (8 * rayon::current_num_threads())).clamp(1, 64);
    in_blocks(detector, snapshots, rows, |(): &mut (), _| None)
}

/// Scores blocks of `rows` rows in parallel. A block that `kernel` declines is scored row by row.
///
/// The kernel's `Room` is kept from one block to the next.
pub(crate) fn in_blocks<T: Reading, Room: Default>(
    detector: &dyn Detector,
    snapshots: ArrayView2<'_, T>,
    rows: usize,
    kernel: impl Fn(&mut Room, ArrayView2<'_, T>) -> Option<Vec<f64>> + Sync,
) -> Result<Array1<f64>> {
    Error::check_count("sensors", detector.projection().sensors(), snapshots.ncols())?;
    let score_block = |room: &mut Room, (index, block): (usize, ArrayView2<'_, T>)| {
        let block = block.as_standard_layout();
        kernel(room, block.view()).map_or_else(|| row_by_row(detector, block.view(), index * rows), Ok)
    };
    let blocks = snapshots.axis_chunks_iter(Axis(0), rows).into_par_iter();
    let scores: Vec<_> = blocks.enumerate().map_init(Room::default, score_block).collect();
    Ok(scores.into_iter().collect::<Result<Vec<_>>>()?.concat().into())
}

fn row_by_row<T: Reading>(
    detector: &dyn Detector,
    block: ArrayView2<'_, T>,
    first_row: usize,
) -> Result<Vec<f64>> {
    let mut readings = vec![0.0; block.ncols()];
    let mut responses = vec![0.0; detector.projection().responses()];
    let score = |(stored, row): (&[T], usize)| {
        readings.iter_mut().zip(stored).for_each(|(reading, &stored)| *reading = stored.into());
        let score = detector.respond(&readings, &mut responses).and_then(|()| detector.reduce(&responses));
        score.map_err(|cause| Error::InSnapshot { row, cause: Box::new(cause) })
    };
    rows_of(block).zip(first_row..).map(score).collect()
}

/// The rows of a block from [`in_blocks`].
fn rows_of<'a, T>(block: ArrayView2<'a, T>) -> std::slice::ChunksExact<'a, T> {
    block.to_slice().expect("blocks are in standard layout").chunks_exact(block.ncols().max(1))
}
