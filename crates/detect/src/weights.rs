//! The weights of any projection: how many there may be, and their transpose.

use sparsense_core::{Error, Projection, Result, SparseRows, memory};

/// The most weights that a scan or a mixture may hold: about 6 GB with its working copies.
pub const WEIGHT_LIMIT: u64 = 150_000_000;

/// Fails if this many weights are past the limit, or if the process cannot have `bytes_each` for them.
pub(crate) fn check_affordable(what: &'static str, weights: u64, bytes_each: u64) -> Result<()> {
    Error::check_size(what, weights, WEIGHT_LIMIT)?;
    memory::check((weights * bytes_each) as usize)
}

/// The weights that are not zero, with one row per response.
pub(crate) fn by_response(projection: &Projection) -> SparseRows {
    if let Projection::Sparse(matrix) = projection {
        return matrix.transpose();
    }
    let row = |sensor| {
        let mut entries = Vec::new();
        projection.for_each_weight(sensor, |response, weight| entries.push((response, weight)));
        entries.into_iter().filter(|entry| entry.1 != 0.0)
    };
    SparseRows::from_rows(projection.responses(), (0..projection.sensors()).map(row)).transpose()
}
