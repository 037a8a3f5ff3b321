use ndarray::{Array1, Array2};
use sparsense_core::vectorised;

/// Coefficients are summed over this many vertices and this many vectors at a time, which fit the first cache.
const TILE: [usize; 2] = [8, 256];

/// Eigenpairs of a Laplacian, without those that are constant on each component.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrum {
    /// The eigenvalues, ascending.
    pub values: Array1<f64>,
    /// Orthonormal eigenvectors: one row per vertex, one column per value.
    pub vectors: Array2<f64>,
}

impl Spectrum {
    /// One row for each signal: its coefficients on the first `count` vectors.
    ///
    /// Several signals cost little more than one, and none affects the result of another.
    ///
    /// # Panics
    /// Unless there are so many vectors, and each signal has one entry per vertex.
    pub fn coefficients(&self, signals: &[&[f64]], count: usize) -> Array2<f64> {
        const ROWS: usize = TILE[0];
        let (vectors, vertices) = (self.vectors.as_standard_layout(), self.vectors.nrows());
        assert!(count <= vectors.ncols() && signals.iter().all(|signal| signal.len() == vertices));
        let (entries, stride) = (vectors.as_slice().expect("standard layout is contiguous"), vectors.ncols());
        let mut sums = vec![0.0; signals.len() * count];
        for first in (0..vertices).step_by(ROWS) {
            for start in (0..count).step_by(TILE[1]) {
                let width = TILE[1].min(count - start);
                let row = |row: usize| &entries[(first + row).min(vertices - 1) * stride + start..][..width];
                for (signal, sums) in signals.iter().zip(sums.chunks_mut(count)) {
                    let factors = std::array::from_fn(|row| *signal.get(first + row).unwrap_or(&0.0));
                    vectorised!(|| add_rows::<ROWS>(
                        &mut sums[start..][..width],
                        factors,
                        std::array::from_fn(row)
                    ),);
                }
            }
        }
        Array2::from_shape_vec((signals.len(), count), sums).expect("there is a row for each signal")
    }
}

#[inline(always)]
fn add_rows<const ROWS: usize>(sums: &mut [f64], factors: [f64; ROWS], rows: [&[f64]; ROWS]) {
    assert!(rows.iter().all(|row| row.len() == sums.len()));
    for (column, sum) in sums.iter_mut().enumerate() {
        *sum += (0..ROWS).map(|row| factors[row] * rows[row][column]).sum::<f64>();
    }
}
