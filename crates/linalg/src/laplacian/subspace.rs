//! The low end of a large spectrum, by filtered subspace iteration (Zhou, Saad, Tiago and Chelikowsky, 2006).
//!
//! Each round damps the high eigenvectors in a block of vectors and takes the Ritz pairs of what is left.
//! The filter is a Chebyshev polynomial in `L`. Where that would need a very high degree, as on long thin
//! graphs or with very uneven weights, it is a solve with `L`.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, Zip, parallel::prelude::*};
use rand::RngExt;
use sparsense_core::{Error, Progress, Result, Seed, simd::vectorised};

use super::{Laplacian, Spectrum, failure};
use crate::{gram, product, symmetric_eigen};

/// The most numbers in a block. Four blocks are held at once, which makes 4 GB.
const ENTRY_LIMIT: u64 = 125_000_000;
/// The largest residual accepted, as a share of the highest eigenvalue wanted.
const TOLERANCE: f64 = 1e-8;
/// The residual that rounding alone leaves, as a share of the Laplacian's norm.
const ROUNDING: f64 = 1e-14;
const ROUND_LIMIT: usize = 300;
/// How much one filter may favour one vector over another, so that the block keeps its rank.
const AMPLIFICATION: f64 = 1e5;
/// A solve costs about as much as a polynomial of this degree with the same effect.
const DEGREE_LIMIT: f64 = 1500.0;
/// Damping starts at least this factor above the wanted eigenvalues, in case the last of them fills the block.
const CLEARANCE: f64 = 1.05;
/// Columns that are filtered together: one cache line per vertex.
const LANES: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

/// The number of vectors iterated to find `count`. The spare ones set the rate of convergence.
pub(super) fn width(count: usize) -> usize {
    (count + count / 2 + LANES).next_multiple_of(LANES)
}

pub(super) fn lowest(laplacian: &Laplacian, count: usize, progress: &dyn Progress) -> Result<Spectrum> {
    let shape = (laplacian.vertices(), width(count).min(laplacian.rank()));
    let what = "for these eigenvectors, a count of stored numbers";
    Error::check_size(what, shape.0 as u64 * shape.1 as u64, ENTRY_LIMIT)?;
    let digits = -TOLERANCE.log10();
    progress.begin(&format!("Finding {count} eigenvectors"), digits as u64);
    // Any start leads to the same subspace, so the caller's seed is not needed.
    let mut rng = Seed::default().trial(0);
    let (mut block, mut reported) = (Array2::from_shape_simple_fn(shape, || rng.random::<f64>() - 0.5), 0);
    for _ in 0..ROUND_LIMIT {
        let (ritz, residual) = ritz_pairs(laplacian, block, count)?;
        let highest = ritz.values[count - 1];
        if residual <= TOLERANCE * highest + ROUNDING * laplacian.norm_bound() {
            progress.advance(digits as u64 - reported)?;
            return Ok(ritz.first(count));
        }
        let reached = reported.max((highest / residual).log10().min(digits - 1.0) as u64);
        progress.advance(reached - std::mem::replace(&mut reported, reached))?;
        block = ritz.vectors;
        filter(laplacian, &mut block, ritz.values[shape.1 - 1].max(CLEARANCE * highest))?;
    }
    Err(failure(format!("the lowest {count} eigenvectors of the graph did not converge")))
}

/// The best eigenpairs within a block's span, and the largest residual of the first `count`.
fn ritz_pairs(laplacian: &Laplacian, mut block: Array2<f64>, count: usize) -> Result<(Spectrum, f64)> {
    remove_means(laplacian, &mut block);
    let overlaps = gram(block.view());
    let scales = overlaps.diag().mapv(|square| square.sqrt().recip());
    let row_scales = scales.view().insert_axis(Axis(1));
    let spread = symmetric_eigen((overlaps * &scales * row_scales).view()).map_err(failure)?;
    let whitening = spread.vectors * row_scales / spread.values.mapv(|value| value.max(f64::EPSILON).sqrt());
    let coupled = product(block.t(), apply(laplacian, block.view()).view());
    let reduced = product(whitening.t(), product(coupled.view(), whitening.view()).view());
    let eigen = symmetric_eigen(reduced.view()).map_err(failure)?;
    let vectors = product(block.view(), product(whitening.view(), eigen.vectors.view()).view());
    let mut squares = Array1::<f64>::zeros(count);
    for (image, row) in apply(laplacian, vectors.view()).rows().into_iter().zip(vectors.rows()) {
        for (column, square) in squares.iter_mut().enumerate() {
            *square += (image[column] - eigen.values[column] * row[column]).powi(2);
        }
    }
    Ok((Spectrum { values: eigen.values, vectors }, squares.into_iter().fold(0.0, f64::max).sqrt()))
}

fn remove_means(laplacian: &Laplacian, block: &mut Array2<f64>) {
    let components = laplacian.components();
    let mut means = Array2::zeros((components.sizes.len(), block.ncols()));
    for (row, &label) in block.rows().into_iter().zip(&components.labels) {
        means.row_mut(label as usize).scaled_add((components.sizes[label as usize] as f64).recip(), &row);
    }
    for (mut row, &label) in block.rows_mut().into_iter().zip(&components.labels) {
        row -= &means.row(label as usize);
    }
}

fn apply(laplacian: &Laplacian, block: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut image = Array2::zeros(block.raw_dim());
    image.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(vertex, mut row)| {
        for (other, weight) in laplacian.graph.neighbours(vertex) {
            let entries = Zip::from(&mut row).and(block.row(vertex)).and(block.row(other));
            entries.for_each(|sum, own, other| *sum += weight * (own - other));
        }
    });
    image
}

/// Damps the eigenvectors above `cutoff` in every column.
fn filter(laplacian: &Laplacian, block: &mut Array2<f64>, cutoff: f64) -> Result<()> {
    let cutoff = cutoff.max(ROUNDING * laplacian.norm_bound());
    let top = laplacian.norm_bound().max(2.0 * cutoff);
    let (centre, radius) = ((top + cutoff) / 2.0, (top - cutoff) / 2.0);
    let degree = (AMPLIFICATION.acosh() / (centre / radius).acosh()).ceil();
    if degree <= DEGREE_LIMIT {
        let panels = block.axis_chunks_iter_mut(Axis(1), LANES).into_par_iter();
        panels.for_each(|panel| chebyshev(laplacian, panel, centre, radius, degree as usize));
        return Ok(());
    }
    let solver = laplacian.solver(cutoff / AMPLIFICATION.sqrt())?;
    block.axis_iter_mut(Axis(1)).into_par_iter().try_for_each(|mut column| {
        let solved = solver.solve(column.view())?;
        column.assign(&(solved * cutoff));
        Ok(())
    })
}

/// Applies the Chebyshev polynomial that stays within 1 on the eigenvalues within `radius` of `centre`.
fn chebyshev(
    laplacian: &Laplacian,
    mut panel: ArrayViewMut2<'_, f64>,
    centre: f64,
    radius: f64,
    degree: usize,
) {
    let lanes = |row: ArrayView1<'_, f64>| Lanes(std::array::from_fn(|lane| *row.get(lane).unwrap_or(&0.0)));
    let mut current: Vec<Lanes> = panel.rows().into_iter().map(lanes).collect();
    let mut previous = vec![Lanes([0.0; LANES]); current.len()];
    for step in 0..degree {
        let scale = if step == 0 { 1.0 } else { 2.0 } / radius;
        vectorised(
            #[inline(always)]
            || {
                for (vertex, (Lanes(next), Lanes(own))) in previous.iter_mut().zip(&current).enumerate() {
                    let mut sum = own.map(|entry| -centre * entry);
                    for (other, weight) in laplacian.graph.neighbours(vertex) {
                        let Lanes(other) = &current[other];
                        sum = std::array::from_fn(|lane| sum[lane] + weight * (own[lane] - other[lane]));
                    }
                    *next = std::array::from_fn(|lane| scale * sum[lane] - next[lane]);
                }
            },
        );
        std::mem::swap(&mut previous, &mut current);
    }
    panel.indexed_iter_mut().for_each(|((vertex, lane), entry)| *entry = current[vertex].0[lane]);
}
