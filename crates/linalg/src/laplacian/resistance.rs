//! Effective resistance: `r = (1_i - 1_j)' L⁺ (1_i - 1_j)` for the edge from `i` to `j`.

use std::num::NonZeroUsize;

use ndarray::{Array1, ArrayView1};
use rand::RngExt;
use rayon::prelude::*;
use sparsense_core::{Progress, Result, Seed};

use super::Laplacian;

/// Solves run in batches of this size and are added in order, so threads do not change the sum.
const BATCH: usize = 16;

impl Laplacian {
    /// The effective resistance of each of [`Graph::edges`](sparsense_core::Graph::edges), from the whole
    /// [`spectrum`](Self::spectrum). Times the weight, it is the chance that a random spanning tree uses the
    /// edge.
    pub fn resistances(&self) -> Result<Array1<f64>> {
        let spectrum = self.spectrum()?;
        let places = spectrum.vectors / spectrum.values.mapv(f64::sqrt);
        let across = |from, to| (&places.row(from) - &places.row(to)).pow2().sum();
        // No edge resists more than it does alone, however rounding treats a nearly cut graph.
        Ok(self.graph.edges().map(|edge| edge.weight.recip().min(across(edge.from, edge.to))).collect())
    }

    /// Unbiased estimates of [`resistances`](Self::resistances) from one sparse solve per draw
    /// (Spielman and Srivastava, 2008). The relative error of each is about `sqrt(2 / draws)`.
    pub fn sketched_resistances(
        &self,
        draws: NonZeroUsize,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Array1<f64>> {
        let (solver, draws) = (self.solver(0.0)?, draws.get());
        let voltages = |draw: usize| {
            let mut rng = seed.trial(draw as u64);
            solver.solve(self.edge_noise(|| if rng.random() { 1.0 } else { -1.0 }).view())
        };
        let mut sums = Array1::zeros(self.graph.edge_count());
        let mut add = |voltages: ArrayView1<'_, f64>| {
            for (sum, edge) in sums.iter_mut().zip(self.graph.edges()) {
                *sum += (voltages[edge.from] - voltages[edge.to]).powi(2);
            }
        };
        progress.begin("Sketching resistances", draws as u64);
        for start in (0..draws).step_by(BATCH) {
            let batch: Vec<_> =
                (start..draws.min(start + BATCH)).into_par_iter().map(voltages).collect::<Result<_>>()?;
            batch.iter().for_each(|voltages| add(voltages.view()));
            progress.advance(batch.len() as u64)?;
        }
        Ok(sums / draws as f64)
    }
}
