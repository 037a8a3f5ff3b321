//! Eigenpairs of a Laplacian, by a dense decomposition or by block Lanczos, whichever is cheaper.

use ndarray::{Array1, Array2, s};
use sparsense_core::{Error, Progress, Result};

use super::{Laplacian, Spectrum, operator::failure, partial, reordered::Reordered};
use crate::{Eigen, symmetric_eigen};

/// The most numbers in some of the eigenvectors. Finding them takes about 4 GB.
const ENTRY_LIMIT: u64 = 85_000_000;

impl Laplacian {
    /// All [`rank`](Self::rank) eigenpairs, in O(vertices³) time and O(vertices²) memory.
    pub fn spectrum(&self) -> Result<Spectrum> {
        self.check_scale()?;
        let what = "for a dense eigendecomposition, a vertex count";
        Error::check_size(what, self.vertices() as u64, Self::SPECTRUM_LIMIT as u64)?;
        by_component(self.reordered(), self.rank())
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
            by_component(self.reordered(), count)
        } else {
            partial::lowest(self, count, progress)
        }
    }
}

/// The `count` lowest eigenpairs, from a dense decomposition of each component.
fn by_component(reordered: &Reordered, count: usize) -> Result<Spectrum> {
    let runs: Vec<_> = reordered.bounds.array_windows().filter(|[start, end]| end - start > 1).collect();
    let parts = runs
        .iter()
        .map(|&&[start, end]| decompose(reordered, start, end, count))
        .collect::<Result<Vec<_>>>()?;
    let mut pairs: Vec<(f64, usize)> = Vec::new();
    for (part, eigen) in parts.iter().enumerate() {
        pairs.extend(eigen.values.iter().map(|value| (value.max(0.0), part)));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.truncate(count);
    let mut columns = vec![Vec::new(); parts.len()];
    pairs.iter().enumerate().for_each(|(column, &(_, part))| columns[part].push(column));
    let mut vectors = Array2::zeros((reordered.order.len(), count));
    for ((eigen, &[start, end]), columns) in parts.iter().zip(runs).zip(columns) {
        for (&vertex, row) in reordered.order[start..end].iter().zip(eigen.vectors.rows()) {
            columns.iter().zip(row).for_each(|(&column, &entry)| vectors[[vertex as usize, column]] = entry);
        }
    }
    Ok(Spectrum { values: pairs.iter().map(|pair| pair.0).collect(), vectors })
}

/// Up to `count` of the lowest eigenpairs of the component between two places, without the constant one.
fn decompose(reordered: &Reordered, start: usize, end: usize, count: usize) -> Result<Eigen> {
    let size = end - start;
    let degree = |place: usize| reordered.rows.row(place).1.iter().sum::<f64>();
    // Lifting the constant vector above all others keeps it apart from the nearly constant ones.
    let lift = 4.0 * (start..end).map(degree).fold(0.0, f64::max);
    let mut matrix = Array2::from_elem((size, size), lift / size as f64);
    for (row, place) in (start..end).enumerate() {
        matrix[[row, row]] += degree(place);
        reordered.rows.entries(place).for_each(|(other, weight)| matrix[[row, other - start]] -= weight);
    }
    let (Eigen { values, vectors }, kept) =
        (symmetric_eigen(matrix.view()).map_err(failure)?, count.min(size - 1));
    Ok(Eigen { values: values.slice_move(s![..kept]), vectors: vectors.slice(s![.., ..kept]).to_owned() })
}
