//! The default back end. Every call runs on one thread, since faer's own threading changes its rounding.

use faer::{
    Accum, ColMut, MatMut, MatRef, Par,
    dyn_stack::{MemBuffer, MemStack},
    linalg::{evd, matmul::matmul, svd},
    traits::ComplexField,
};
use ndarray::{Array2, ArrayView2, ShapeBuilder};

use crate::operands::{Eigen, ProductBand};

pub(crate) fn multiply_f64(band: ProductBand<'_, f64>) {
    multiply(band, 1.0);
}

pub(crate) fn multiply_f32(band: ProductBand<'_, f32>) {
    multiply(band, 1.0);
}

fn multiply<T: ComplexField>(
    ProductBand { left, right, out, rows, inner, columns, stride }: ProductBand<'_, T>,
    one: T,
) {
    let left = MatRef::from_row_major_slice(left, rows, inner);
    let right = MatRef::from_row_major_slice(right, inner, stride).subcols(0, columns);
    let out = MatMut::from_row_major_slice_mut(out, rows, stride).subcols_mut(0, columns);
    matmul(out, Accum::Replace, left, right, one, Par::Seq);
}

pub(crate) fn symmetric_eigen(entries: &[f64], size: usize) -> Option<Eigen> {
    let (mut values, mut vectors) = (vec![0.0; size], vec![0.0; size * size]);
    let wanted = evd::ComputeEigenvectors::Yes;
    let scratch = evd::self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default());
    evd::self_adjoint_evd(
        MatRef::from_column_major_slice(entries, size, size),
        ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
        Some(MatMut::from_column_major_slice_mut(&mut vectors, size, size)),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .ok()?;
    Some(Eigen { values: values.into(), vectors: Array2::from_shape_vec((size, size).f(), vectors).ok()? })
}

/// `U` and `V'` of the thin singular value decomposition.
pub(crate) fn singular_vectors(matrix: ArrayView2<'_, f64>) -> Option<(Array2<f64>, Array2<f64>)> {
    let (rows, columns) = matrix.dim();
    let rank = rows.min(columns);
    let (mut left, mut right) = (vec![0.0; rows * rank], vec![0.0; columns * rank]);
    let thin = svd::ComputeSvdVectors::Thin;
    let scratch = svd::svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, Default::default());
    svd::svd(
        MatRef::from_row_major_slice(matrix.as_standard_layout().as_slice()?, rows, columns),
        ColMut::from_slice_mut(&mut vec![0.0; rank]).as_diagonal_mut(),
        Some(MatMut::from_column_major_slice_mut(&mut left, rows, rank)),
        Some(MatMut::from_column_major_slice_mut(&mut right, columns, rank)),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .ok()?;
    let left = Array2::from_shape_vec((rows, rank).f(), left).ok()?;
    Some((left, Array2::from_shape_vec((rank, columns), right).ok()?))
}
