//! Scoring many snapshots at once.
//!
//! Every kernel adds a response's terms in sensor order, so a score does not depend on the kernel,
//! the neighbouring rows or the number of threads.

mod lanes;
mod panels;
mod rows;

pub(crate) use lanes::{LANES, LaneBlock, in_lanes, map_sparse_rows};
pub(crate) use panels::Panels;
