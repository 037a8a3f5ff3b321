//! The low end of a large spectrum, by block Lanczos with thick restarts (Wu and Simon, 2000).
//!
//! The recurrence runs on a filter of the Laplacian: its inverse where that has sparse factors, and otherwise
//! a polynomial. About three vectors are filtered for each one wanted, and keeping them orthogonal costs
//! O(vertices count²). A block sees no more copies of an eigenvalue than it has vectors, so the search starts
//! again with a wider one whenever it sees that many.

mod filter;
mod krylov;

use ndarray::{Array1, Array2, Axis, s};
use sparsense_core::{Progress, Result, Seed};

use self::{
    filter::SpectralFilter,
    krylov::{KrylovBasis, noise},
};
use super::{LANES, Laplacian, Spectrum, lanes::BlockRow, operator::failure};
use crate::{product, symmetric_eigen};

// These constants were set by hand; the tests hold the result to the dense decomposition.
/// The largest residual accepted, as a share of the filtered eigenvalue.
const TOLERANCE: f64 = 1e-8;
/// Filtered eigenvalues this close, relatively, may be copies of one.
const COPY: f64 = 1e-6;
/// The basis grows by one part in this many between checks of the residuals.
const CHECK_SHARE: usize = 8;
const CHECK_LIMIT: usize = 2000;
const ATTEMPT_LIMIT: usize = 30;
/// The most numbers in a basis, which makes 4 GB.
const ENTRY_LIMIT: usize = 500_000_000;

/// The vectors that are filtered before a restart, which are usually enough.
fn ample(count: usize) -> usize {
    7 * count / 2 + 16 * LANES
}

/// The cost of finding `count` pairs, where a dense decomposition costs the cube of its size.
pub(super) fn cost(vertices: usize, count: usize) -> f64 {
    3.0 * vertices as f64 * (ample(count) as f64).powi(2)
}

enum Termination {
    Found(Spectrum),
    /// Some eigenvalue may have more copies than were seen.
    TooNarrow,
    /// The filter scales the last wanted vector by this, which does not set it apart.
    Unseparated(f64),
}

pub(super) fn lowest(laplacian: &Laplacian, count: usize, progress: &dyn Progress) -> Result<Spectrum> {
    let (mut search, mut filter) =
        (BlockLanczos::new(laplacian, count, 1)?, SpectralFilter::new(laplacian, count, ample(count))?);
    for _ in 0..ATTEMPT_LIMIT {
        progress.begin(&format!("Finding {count} eigenvectors"), count as u64);
        let mut width = search.width;
        match search.run(&filter, progress)? {
            Termination::Found(spectrum) => return Ok(spectrum),
            Termination::TooNarrow => width = (2 * width).min(count.div_ceil(LANES)),
            Termination::Unseparated(last) => filter = filter.refitted(laplacian, last)?,
        }
        search = BlockLanczos::new(laplacian, count, width)?;
    }
    Err(unconverged(count))
}

fn unconverged(count: usize) -> sparsense_core::Error {
    failure(format!("the lowest {count} eigenvectors of the graph did not converge"))
}

struct BlockLanczos<'a> {
    laplacian: &'a Laplacian,
    count: usize,
    /// The panels in a block. So many at the end of the basis are still to be filtered.
    width: usize,
    /// The most panels that are filtered before a restart.
    capacity: usize,
    basis: KrylovBasis<'a>,
    /// Column `j` holds the coefficients of vector `j` once filtered.
    projected: Array2<f64>,
}

impl<'a> BlockLanczos<'a> {
    fn new(laplacian: &'a Laplacian, count: usize, width: usize) -> Result<Self> {
        let room =
            laplacian.rank().min(Laplacian::SPECTRUM_LIMIT).min(ENTRY_LIMIT / laplacian.vertices()) / LANES;
        let capacity = (ample(count) / LANES + 4 * (width - 1)).min(room.saturating_sub(width));
        if capacity <= count.div_ceil(LANES) + width {
            return Err(failure(format!(
                "{count} eigenvectors of a graph this large would take too much memory"
            )));
        }
        let basis = KrylovBasis::with_capacity(laplacian.reordered(), capacity + width)?;
        let projected = Array2::zeros(((capacity + width) * LANES, capacity * LANES));
        Ok(Self { laplacian, count, width, capacity, basis, projected })
    }

    fn run(mut self, filter: &SpectralFilter<'_>, progress: &dyn Progress) -> Result<Termination> {
        // Any start leads to the same subspace, so the caller's seed is not needed.
        let (rng, count) = (&mut Seed::default().trial(0), self.count);
        for _ in 0..self.width {
            self.basis.extend((0..self.laplacian.vertices()).map(|_| noise(rng)).collect(), 0, rng)?;
        }
        let (mut target, mut reported) = (2 * count / LANES + 4 * self.width, 0);
        for _ in 0..CHECK_LIMIT {
            target = target.min(self.capacity);
            for panel in self.basis.len() - self.width..target {
                progress.advance(0)?;
                let fresh = filter.apply(self.laplacian.reordered(), self.basis.panel(panel))?;
                let coefficients = self.basis.extend(fresh, panel.saturating_sub(self.width), rng)?;
                let columns = panel * LANES..(panel + 1) * LANES;
                self.projected.slice_mut(s![..coefficients.nrows(), columns]).assign(&coefficients);
            }
            let ritz = self.ritz_pairs()?;
            let last = ritz.values[count - 1];
            let converged = (0..count).filter(|&pair| ritz.has_converged(pair)).count();
            progress.advance(converged.saturating_sub(reported) as u64)?;
            reported = reported.max(converged);
            if !filter.separates(self.laplacian, last, target == self.capacity) {
                return Ok(Termination::Unseparated(last));
            }
            if ritz.may_miss_copies(count, self.width * LANES) {
                return Ok(Termination::TooNarrow);
            }
            if converged == count {
                return Ok(Termination::Found(self.finish(&ritz)));
            }
            if target == self.capacity {
                target = self.restart(&ritz);
            }
            target += (target / CHECK_SHARE).max(self.width);
        }
        Err(unconverged(count))
    }

    fn ritz_pairs(&self) -> Result<Ritz> {
        let (filtered, all) = ((self.basis.len() - self.width) * LANES, self.basis.len() * LANES);
        let mut eigen = symmetric_eigen(self.projected.slice(s![..filtered, ..filtered])).map_err(failure)?;
        eigen.values.invert_axis(Axis(0));
        eigen.vectors.invert_axis(Axis(1));
        let residuals = product(self.projected.slice(s![filtered..all, ..filtered]), eigen.vectors.view());
        Ok(Ritz { values: eigen.values, vectors: eigen.vectors, residuals })
    }

    /// Keeps only the best vectors and the last block, and returns how many panels the best fill.
    fn restart(&mut self, ritz: &Ritz) -> usize {
        let wanted = self.count.div_ceil(LANES);
        let panels = wanted + (self.capacity - wanted) / 3;
        let kept = panels * LANES;
        self.basis.rotate(ritz.vectors.slice(s![.., ..kept]));
        self.basis.remove(panels..self.capacity);
        self.projected.fill(0.0);
        self.projected.diag_mut().slice_mut(s![..kept]).assign(&ritz.values.slice(s![..kept]));
        let block = kept..kept + self.width * LANES;
        self.projected.slice_mut(s![block, ..kept]).assign(&ritz.residuals.slice(s![.., ..kept]));
        panels
    }

    /// The wanted vectors by vertex, with their Rayleigh quotients.
    fn finish(mut self, ritz: &Ritz) -> Spectrum {
        let (reordered, panels) = (self.laplacian.reordered(), self.count.div_ceil(LANES));
        self.basis.rotate(ritz.vectors.slice(s![.., ..panels * LANES]));
        let (mut values, mut vectors) = (Vec::new(), vec![0.0; reordered.order.len() * self.count]);
        for panel in (0..panels).map(|panel| self.basis.panel(panel)) {
            let (first, lanes, mut energy) =
                (values.len(), LANES.min(self.count - values.len()), BlockRow::default());
            for (place, (&vertex, &entry)) in reordered.order.iter().zip(panel).enumerate() {
                energy = energy + entry * reordered.product_at(panel, place);
                vectors[vertex as usize * self.count + first..][..lanes].copy_from_slice(&entry.0[..lanes]);
            }
            // Rounding may put copies of one eigenvalue out of order.
            energy.0[..lanes].iter().for_each(|value| values.push(value.max(*values.last().unwrap_or(&0.0))));
        }
        let vectors = Array2::from_shape_vec((reordered.order.len(), self.count), vectors);
        Spectrum { values: values.into(), vectors: vectors.expect("there is a row for each vertex") }
    }
}

/// The best eigenpairs of the filter within the basis, largest first.
struct Ritz {
    values: Array1<f64>,
    vectors: Array2<f64>,
    /// What the filter makes of each vector outside the span of them all.
    residuals: Array2<f64>,
}

impl Ritz {
    fn has_converged(&self, pair: usize) -> bool {
        let residual = self.residuals.column(pair);
        residual.dot(&residual).sqrt() <= TOLERANCE * self.values[pair]
    }

    /// Whether a whole `block` of the first `count` are one eigenvalue, and some later one is another.
    fn may_miss_copies(&self, count: usize, block: usize) -> bool {
        let same =
            |first: usize, last: usize| self.values[first] - self.values[last] <= COPY * self.values[first];
        (block..count).any(|end| same(end - block, end - 1) && !same(end - block, count - 1))
    }
}
