use ndarray::{Array1, ArrayView1};
use rayon::prelude::*;
use sparsense_core::{Error, Result, simd::add_scaled};

use super::{
    elimination::ApproximateFactor,
    lanes::Element,
    operator::{Laplacian, dot, failure},
};

/// The relative error, in the norm of the matrix, at which a solve stops.
const TOLERANCE: f64 = 1e-10;
/// Tens of steps are usual, whatever the graph and its weights.
const STEP_LIMIT: usize = 2000;

/// Solves `(L + shift I) x = b` by conjugate gradients (Hestenes and Stiefel, 1952), preconditioned by
/// approximate elimination.
///
/// Preparing it and each solve take time nearly linear in the edges, on long thin graphs and with very
/// uneven weights too.
#[derive(Clone, Debug)]
pub struct Solver<'a> {
    pub(super) laplacian: &'a Laplacian,
    shift: f64,
    factor: ApproximateFactor,
}

impl Laplacian {
    /// Prepares to solve with `L + shift I`, for a shift of 0 or more.
    pub fn solver(&self, shift: f64) -> Result<Solver<'_>> {
        self.check_scale()?;
        Error::check_not_negative("a shift", shift)?;
        Ok(Solver { laplacian: self, shift, factor: ApproximateFactor::new(&self.graph, shift) })
    }
}

impl Solver<'_> {
    /// The solution for `right` less its component means. With a shift of 0 that is `L⁺ right`.
    pub fn solve(&self, right: ArrayView1<'_, f64>) -> Result<Array1<f64>> {
        let Self { laplacian, shift, factor } = self;
        Error::check_count("entries", laplacian.vertices(), right.len())?;
        let mut residual = right.to_vec();
        let [mut solution, mut direction, mut scratch] = [(); 3].map(|()| vec![0.0; right.len()]);
        let (mut first_error, mut last_error) = (None, f64::INFINITY);
        for _ in 0..STEP_LIMIT {
            laplacian.remove_means(&mut residual);
            scratch.copy_from_slice(&residual);
            factor.solve(&mut scratch);
            laplacian.remove_means(&mut scratch);
            let error = dot(&residual, &scratch);
            if !error.is_finite() {
                break;
            }
            if error <= TOLERANCE * TOLERANCE * *first_error.get_or_insert(error.abs()) {
                return Ok(solution.into());
            }
            let kept = error / std::mem::replace(&mut last_error, error);
            direction.iter_mut().zip(&scratch).for_each(|(entry, fresh)| *entry = fresh + kept * *entry);
            laplacian.apply(&direction, &mut scratch);
            add_scaled(&mut scratch, *shift, &direction);
            let step = error / dot(&direction, &scratch);
            add_scaled(&mut solution, step, &direction);
            add_scaled(&mut residual, -step, &scratch);
        }
        Err(failure(
            "a solve with the graph's Laplacian did not converge; are its weights or the values extreme?",
        ))
    }

    /// The solution for each lane, in the reordered numbering.
    pub(super) fn solve_lanes<E: Element>(&self, right: &[E]) -> Result<Vec<E>> {
        let reordered = self.laplacian.reordered();
        let solve = |lane: usize| {
            let mut single = Array1::zeros(right.len());
            reordered
                .order
                .iter()
                .zip(right)
                .for_each(|(&vertex, entry)| single[vertex as usize] = entry.lane(lane));
            Ok(self.solve(single.view())?.to_vec())
        };
        let solutions = (0..E::COUNT).into_par_iter().map(solve).collect::<Result<Vec<_>>>()?;
        Ok(reordered.gather(&solutions.iter().map(Vec::as_slice).collect::<Vec<_>>()))
    }
}
