//! The OpenBLAS back end. The library is held to one thread, since its own threading changes its rounding.
//!
//! Products and eigenvalues call it directly: ndarray's BLAS feature would reach every crate in the
//! build, and ndarray-linalg's `eigh` uses a driver several times slower than `dsyevd`.
#![allow(unsafe_code, reason = "calls into a C library")]

use std::{ffi::c_int, sync::Once};

use cblas_sys::{CblasNoTrans, CblasRowMajor, cblas_dgemm, cblas_sgemm};
use ndarray::{Array2, ArrayView2, ShapeBuilder};
use ndarray_linalg::{JobSvd, SVDDC};
use openblas_src as _;

use crate::operands::{Eigen, ProductBand};

unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
}

fn use_one_thread() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| openblas_set_num_threads(1));
}

macro_rules! multiply {
    ($name:ident, $number:ty, $gemm:ident) => {
        pub(crate) fn $name(
            ProductBand { left, right, out, rows, inner, columns, stride }: ProductBand<'_, $number>,
        ) {
            use_one_thread();
            assert!(columns <= stride);
            assert_eq!([left.len(), right.len(), out.len()], [rows * inner, inner * stride, rows * stride]);
            let [rows, inner, columns, stride] =
                [rows, inner, columns, stride].map(|size| c_int::try_from(size).expect("a 32-bit size"));
            let (left, right, out, plain) = (left.as_ptr(), right.as_ptr(), out.as_mut_ptr(), CblasNoTrans);
            // SAFETY: the assertions show that each slice holds its whole matrix.
            unsafe {
                $gemm(
                    CblasRowMajor,
                    plain,
                    plain,
                    rows,
                    columns,
                    inner,
                    1.0,
                    left,
                    inner,
                    right,
                    stride,
                    0.0,
                    out,
                    stride,
                );
            }
        }
    };
}

multiply!(multiply_f64, f64, cblas_dgemm);
multiply!(multiply_f32, f32, cblas_sgemm);

pub(crate) fn symmetric_eigen(entries: &[f64], size: usize) -> Option<Eigen> {
    use_one_thread();
    assert_eq!(entries.len(), size * size);
    let (mut values, mut vectors) = (vec![0.0; size], entries.to_vec());
    // LAPACK's stated minimum, and room for the blocked reduction of a small matrix.
    let mut work = vec![0.0; 1 + 64 * size + 2 * size * size];
    let mut integer_work = vec![0; 3 + 5 * size];
    let (order, mut status) = (c_int::try_from(size).ok()?, 0);
    // SAFETY: every buffer has at least the length that dsyevd documents for this order.
    unsafe {
        lapack_sys::dsyevd_(
            c"V".as_ptr(),
            c"L".as_ptr(),
            &order,
            vectors.as_mut_ptr(),
            &order,
            values.as_mut_ptr(),
            work.as_mut_ptr(),
            &c_int::try_from(work.len()).ok()?,
            integer_work.as_mut_ptr(),
            &c_int::try_from(integer_work.len()).ok()?,
            &mut status,
        );
    }
    let vectors = Array2::from_shape_vec((size, size).f(), vectors).ok()?;
    (status == 0).then(|| Eigen { values: values.into(), vectors })
}

/// `U` and `V'` of the thin singular value decomposition.
pub(crate) fn singular_vectors(matrix: ArrayView2<'_, f64>) -> Option<(Array2<f64>, Array2<f64>)> {
    use_one_thread();
    let (left, _, right_transposed) = matrix.svddc(JobSvd::Some).ok()?;
    left.zip(right_transposed)
}
