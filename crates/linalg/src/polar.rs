use ndarray::{Array2, ArrayView2};

use crate::{Error, Result, backend, gram, product, symmetric_eigen};

/// Below this ratio of extreme eigenvalues of `M'M`, its inverse root is too inexact to polish.
const RANK_DEFICIENT: f64 = 1e-11;
/// How far from orthonormal [`polar`] may be.
const FULL_ACCURACY: f64 = 1e-12;

/// The orthonormal matrix nearest to `matrix`: `UV'`, where `USV'` is its singular value decomposition.
///
/// It is computed as `M (M'M)^(-1/2)` and polished by a Newton-Schulz step (Higham, 2008), which is cheaper
/// than the decomposition. A matrix too near rank deficiency for that is decomposed, and the result is then
/// one of several equally near. A tall matrix gets orthonormal columns, and a wide one orthonormal rows.
/// Costs O(mn²). Fails unless the matrix is finite.
pub fn polar(matrix: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    polar_within(matrix, FULL_ACCURACY)
}

/// [`polar`], which skips the polish if the result is already orthonormal to about `error`.
pub fn polar_within(matrix: ArrayView2<'_, f64>, error: f64) -> Result<Array2<f64>> {
    Error::check_finite(matrix)?;
    if matrix.is_empty() {
        return Ok(matrix.to_owned());
    }
    // Scaling keeps the squares from overflowing or vanishing.
    let scaled = &matrix / matrix.fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let eigen = symmetric_eigen(gram(scaled.view()).view())?;
    let (smallest, largest) = (eigen.values[0], eigen.values[eigen.values.len() - 1]);
    if smallest <= RANK_DEFICIENT * largest {
        let (left, right_transposed) = backend::singular_vectors(scaled.view())
            .ok_or(Error::NoConvergence { decomposition: "singular value" })?;
        return Ok(product(left.view(), right_transposed.view()));
    }
    let half = eigen.vectors * &eigen.values.mapv(|value| value.powf(-0.25));
    let factor = product(scaled.view(), gram(half.t()).view());
    Ok(if f64::EPSILON * largest < error * smallest { factor } else { newton_schulz_step(factor.view()) })
}

/// `Q (3I - Q'Q) / 2`, which squares the distance of `Q` from orthonormal.
fn newton_schulz_step(factor: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut correction = gram(factor) * -0.5;
    correction.diag_mut().mapv_inplace(|value| value + 1.5);
    product(factor, correction.view())
}
