use ndarray::{Array2, ArrayView2, Axis, LinalgScalar, s};
use rayon::prelude::*;
use sparsense_core::SparseRows;

use crate::{backend, operands::ProductBand};

/// Rows of the result per task: enough to hide the cost of packing the right-hand factor.
const BAND: usize = 256;

/// The matrix product, row-major, in parallel. The factors may have any layout.
///
/// # Panics
/// If `left` has not as many columns as `right` has rows.
pub fn product(left: ArrayView2<'_, f64>, right: ArrayView2<'_, f64>) -> Array2<f64> {
    in_bands(left, right, |_| right.ncols(), backend::multiply_f64)
}

/// [`product`] in single precision, which is twice as fast.
pub fn product_f32(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>) -> Array2<f32> {
    in_bands(left, right, |_| right.ncols(), backend::multiply_f32)
}

/// The exactly symmetric matrix `M'M`, for a little over half the cost of the product.
pub fn gram(matrix: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut gram = in_bands(matrix.t(), matrix, |band_end| band_end, backend::multiply_f64);
    for row in 0..gram.nrows() {
        for column in 0..row {
            gram[[column, row]] = gram[[row, column]];
        }
    }
    gram
}

/// [`gram`] of a sparse matrix. Costs the sum of the rows' squared lengths, or
/// the dense product if that is quicker.
pub fn sparse_gram(matrix: &SparseRows) -> Array2<f64> {
    /// How many times faster a dense product multiplies, and the rows that it takes at a time.
    const DENSE_SPEED: usize = 30;
    const BATCH: usize = 1024;

    let (rows, size) = (matrix.rows(), matrix.columns());
    let pairs: usize = (0..rows).map(|row| matrix.row(row).0.len().pow(2)).sum();
    let mut sums = Array2::zeros((size, size));
    if pairs * DENSE_SPEED > rows * size * size {
        for first in (0..rows).step_by(BATCH) {
            let batch = (first..rows.min(first + BATCH)).map(|row| matrix.entries(row));
            sums += &gram(SparseRows::from_rows(size, batch).to_dense().view());
        }
        return sums;
    }
    let columns = matrix.transpose();
    sums.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(column, mut sums)| {
        let sums = sums.as_slice_mut().expect("a new array is contiguous");
        for (row, weight) in columns.entries(column) {
            matrix.entries(row).for_each(|(other, value)| sums[other] += weight * value);
        }
    });
    sums
}

/// Multiplies band by band. `columns` says how many leading columns a band ending at a row needs.
fn in_bands<T: LinalgScalar + Send + Sync>(
    left: ArrayView2<'_, T>,
    right: ArrayView2<'_, T>,
    columns: impl Fn(usize) -> usize + Sync,
    multiply: fn(ProductBand<'_, T>),
) -> Array2<T> {
    let (inner, stride) = right.dim();
    assert_eq!(left.ncols(), inner, "the factors' shapes do not match");
    let mut result = Array2::zeros((left.nrows(), stride));
    if result.is_empty() || inner == 0 {
        return result;
    }
    let right = right.as_standard_layout();
    let right = right.as_slice().expect("standard layout is contiguous");
    let bands = result.as_slice_mut().expect("a new array is contiguous").par_chunks_mut(BAND * stride);
    bands.enumerate().for_each(|(band, out)| {
        let (start, rows) = (band * BAND, out.len() / stride);
        let left = left.slice(s![start..start + rows, ..]);
        let left = left.as_standard_layout();
        let left = left.as_slice().expect("standard layout is contiguous");
        multiply(ProductBand { left, right, out, rows, inner, columns: columns(start + rows), stride });
    });
    result
}
