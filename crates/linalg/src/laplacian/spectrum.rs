use ndarray::{Array1, Array2, s};
use sparsense_core::{Error, Progress, Result, vectorised};

use super::{Compact, Laplacian, failure, partial};
use crate::{Eigen, symmetric_eigen};

/// The most numbers in some of the eigenvectors. Finding them takes about 4 GB.
const ENTRY_LIMIT: u64 = 85_000_000;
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
        by_component(self.compact(), self.rank())
    }

    /// The `count` lowest eigenpairs, or all if there are fewer.
    ///
    /// A few of many come from block Lanczos, in O(vertices count) memory, with relative residuals below 1e-8.
    /// Repeated eigenvalues are found as often as they occur.
    pub fn lowest(&self, count: usize, progress: &dyn Progress) -> Result<Spectrum> {
        self.check_scale()?;
        let (vertices, count, sizes) = (self.vertices(), count.min(self.rank()), &self.components.sizes);
        if count == 0 {
            return Ok(Spectrum { values: Array1::zeros(0), vectors: Array2::zeros((vertices, 0)) });
        }
        if vertices > Self::SPECTRUM_LIMIT {
            let what = "for these eigenvectors, a count of stored numbers";
            Error::check_size(what, vertices as u64 * count as u64, ENTRY_LIMIT)?;
        }
        let dense_cost: f64 = sizes.iter().map(|&size| (size as f64).powi(3)).sum();
        if dense_cost <= partial::cost(vertices, count)
            && sizes.iter().all(|&size| size <= Self::SPECTRUM_LIMIT)
        {
            by_component(self.compact(), count)
        } else {
            partial::lowest(self, count, progress)
        }
    }
}

/// The `count` lowest eigenpairs, from a dense decomposition of each component.
fn by_component(compact: &Compact, count: usize) -> Result<Spectrum> {
    let runs: Vec<_> = compact.bounds.array_windows().filter(|[start, end]| end - start > 1).collect();
    let parts = runs
        .iter()
        .map(|&&[start, end]| decompose(compact, start, end, count))
        .collect::<Result<Vec<_>>>()?;
    let mut pairs: Vec<(f64, usize)> = Vec::new();
    for (part, eigen) in parts.iter().enumerate() {
        pairs.extend(eigen.values.iter().map(|value| (value.max(0.0), part)));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.truncate(count);
    let mut columns = vec![Vec::new(); parts.len()];
    pairs.iter().enumerate().for_each(|(column, &(_, part))| columns[part].push(column));
    let mut vectors = Array2::zeros((compact.order.len(), count));
    for ((eigen, &[start, end]), columns) in parts.iter().zip(runs).zip(columns) {
        for (&vertex, row) in compact.order[start..end].iter().zip(eigen.vectors.rows()) {
            columns.iter().zip(row).for_each(|(&column, &entry)| vectors[[vertex as usize, column]] = entry);
        }
    }
    Ok(Spectrum { values: pairs.iter().map(|pair| pair.0).collect(), vectors })
}

/// Up to `count` of the lowest eigenpairs of the component between two places, without the constant one.
fn decompose(compact: &Compact, start: usize, end: usize, count: usize) -> Result<Eigen> {
    let size = end - start;
    let degree = |place: usize| compact.rows.row(place).1.iter().sum::<f64>();
    // Lifting the constant vector above all others keeps it apart from the nearly constant ones.
    let lift = 4.0 * (start..end).map(degree).fold(0.0, f64::max);
    let mut matrix = Array2::from_elem((size, size), lift / size as f64);
    for (row, place) in (start..end).enumerate() {
        matrix[[row, row]] += degree(place);
        compact.rows.entries(place).for_each(|(other, weight)| matrix[[row, other - start]] -= weight);
    }
    let (Eigen { values, vectors }, kept) =
        (symmetric_eigen(matrix.view()).map_err(failure)?, count.min(size - 1));
    Ok(Eigen { values: values.slice_move(s![..kept]), vectors: vectors.slice(s![.., ..kept]).to_owned() })
}
