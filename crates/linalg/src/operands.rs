//! What the back ends take and return.

use ndarray::{Array1, Array2};

/// The eigenvalues and eigenvectors of a symmetric matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Eigen {
    /// Ascending.
    pub values: Array1<f64>,
    /// Column `i` is the unit eigenvector of value `i`. Columns are contiguous in memory.
    pub vectors: Array2<f64>,
}

/// One task: `out = left * right`, all row-major, on the first `columns` columns of `right` and `out`.
pub(crate) struct ProductBand<'a, T> {
    pub left: &'a [T],
    pub right: &'a [T],
    pub out: &'a mut [T],
    pub rows: usize,
    pub inner: usize,
    pub columns: usize,
    /// The length of a row of `right` and of `out`.
    pub stride: usize,
}
