use ndarray::{Array1, Array2, s};
use sparsense_core::{Components, Error, Progress, Result};

use super::{Laplacian, failure, subspace};
use crate::symmetric_eigen;

/// The dense route is the quicker one once the iteration would hold one vector in this many.
const DENSE_SHARE: usize = 8;

/// Eigenpairs of a Laplacian, without those that are constant on each component.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrum {
    /// The eigenvalues, ascending.
    pub values: Array1<f64>,
    /// Orthonormal eigenvectors: one row per vertex, one column per value.
    pub vectors: Array2<f64>,
}

impl Spectrum {
    /// The first `count` pairs.
    pub(super) fn first(&self, count: usize) -> Self {
        Self {
            values: self.values.slice(s![..count]).mapv(|value| value.max(0.0)),
            vectors: self.vectors.slice(s![.., ..count]).as_standard_layout().into_owned(),
        }
    }
}

impl Laplacian {
    /// The most vertices for which a whole spectrum takes only seconds.
    pub const QUICK_SPECTRUM: usize = 3000;
    /// The most vertices for which a whole spectrum is computed at all.
    pub const SPECTRUM_LIMIT: usize = 12_000;

    /// All [`rank`](Self::rank) eigenpairs, in O(vertices³) time and O(vertices²) memory.
    pub fn spectrum(&self) -> Result<Spectrum> {
        self.check_scale()?;
        let what = "for a dense eigendecomposition, a vertex count";
        Error::check_size(what, self.vertices() as u64, Self::SPECTRUM_LIMIT as u64)?;
        let Components { labels, sizes } = &self.components;
        // Lifting the constant vectors above all others keeps them apart from the nearly constant ones.
        let lift = 2.0 * self.norm_bound();
        let mut matrix = Array2::from_shape_fn((self.vertices(), self.vertices()), |(row, column)| {
            if labels[row] == labels[column] { lift / sizes[labels[row] as usize] as f64 } else { 0.0 }
        });
        for vertex in 0..self.vertices() {
            for (other, weight) in self.graph.neighbours(vertex) {
                matrix[[vertex, vertex]] += weight;
                matrix[[vertex, other]] -= weight;
            }
        }
        let eigen = symmetric_eigen(matrix.view()).map_err(failure)?;
        Ok(Spectrum { values: eigen.values, vectors: eigen.vectors }.first(self.rank()))
    }

    /// The `count` lowest eigenpairs, or all if there are fewer.
    ///
    /// A few of many come from filtered subspace iteration, in O(vertices count) memory, with residuals below
    /// 1e-8 of the highest of them. Repeated eigenvalues are found as often as they occur.
    pub fn lowest(&self, count: usize, progress: &dyn Progress) -> Result<Spectrum> {
        self.check_scale()?;
        let count = count.min(self.rank());
        let crowded = subspace::width(count) * DENSE_SHARE > self.rank();
        if count == 0 {
            Ok(Spectrum { values: Array1::zeros(0), vectors: Array2::zeros((self.vertices(), 0)) })
        } else if crowded && self.vertices() <= Self::SPECTRUM_LIMIT {
            Ok(self.spectrum()?.first(count))
        } else {
            subspace::lowest(self, count, progress)
        }
    }
}
