use ndarray::{Array1, Array2, ArrayView2};
use sparsense_core::Error as CoreError;

use crate::{Eigen, Error, Result, backend};

/// Decomposes a symmetric matrix by divide and conquer, in O(n³) on one thread.
///
/// Only the upper triangle is used. Fails unless the matrix is square and finite.
pub fn symmetric_eigen(matrix: ArrayView2<'_, f64>) -> Result<Eigen> {
    CoreError::check_count("columns", matrix.nrows(), matrix.ncols())?;
    Error::check_finite(matrix)?;
    if matrix.is_empty() {
        return Ok(Eigen { values: Array1::zeros(0), vectors: Array2::zeros((0, 0)) });
    }
    let entries = matrix.as_standard_layout();
    backend::symmetric_eigen(entries.as_slice().expect("standard layout is contiguous"), matrix.nrows())
        .ok_or(Error::NoConvergence { decomposition: "eigenvalue" })
}
