use ndarray::{Array1, ArrayView1};
use serde::Serialize;
use sparsense_core::{Batch, Detector, Error, Graph, Projection, Result, deserialize_checked, with_rows};
use sparsense_linalg::laplacian::{Laplacian, Tridiagonal};

use super::smooth::{Centred, Smoothness, within};

/// Quadrature stops when the estimate has twice in a row moved by less than this share.
const SETTLED: f64 = 1e-4;
const FIRST_STEPS: usize = 32;
const STEP_LIMIT: usize = 12_000;
/// Past this ratio of the Laplacian's norm to `rho`, a few sparse solves are quicker than many products.
const STIFFNESS_LIMIT: f64 = 1e5;

/// The graph Fourier scan statistic, also called the ellipsoid scan (Sharpnack, Rinaldo and Singh, 2013).
///
/// The score is the energy of the centred readings after a low-pass filter: the sum over eigenpairs of
/// `min(1, rho / λ) (u'y)²`. The [`SpectralScan`](super::SpectralScan) at the same `rho` lies between one and
/// two times this. The mean under noise is not subtracted.
///
/// Up to [`Laplacian::QUICK_SPECTRUM`] vertices it is exact, in O(vertices²) a snapshot. Past that it is
/// approximate: Lanczos quadrature, good to about 1e-4, since the filter's corner allows no bounds.
#[derive(Clone, Debug, Serialize)]
pub struct FourierScan(Smoothness);

deserialize_checked!(FourierScan, |graph: Graph, rho: f64| Self::new(&graph, rho));

impl FourierScan {
    /// A scan that passes eigenvalues up to `rho` in full. `rho` may be 0.
    pub fn new(graph: &Graph, rho: f64) -> Result<Self> {
        Smoothness::new(graph, rho, Laplacian::QUICK_SPECTRUM).map(Self)
    }

    /// Whether scores come from the whole spectrum.
    pub fn is_exact(&self) -> bool {
        self.0.laplacian.vertices() <= Laplacian::QUICK_SPECTRUM
    }

    fn solve(&self, snapshots: &[Centred]) -> Result<Vec<f64>> {
        if let Some(scores) = snapshots.iter().map(|centred| self.0.trivial_score(centred)).collect() {
            return Ok(scores);
        }
        let Some(energies) = self.0.energies(snapshots) else { return self.estimate(snapshots) };
        Ok(snapshots
            .iter()
            .zip(energies)
            .map(|(centred, energies)| centred.between + self.passed(energies))
            .collect())
    }

    fn passed(&self, energies: impl IntoIterator<Item = (f64, f64)>) -> f64 {
        energies.into_iter().map(|(value, energy)| energy * (self.0.rho / value).min(1.0)).sum()
    }

    fn estimate(&self, snapshots: &[Centred]) -> Result<Vec<f64>> {
        let Smoothness { laplacian, rho, .. } = &self.0;
        let solver =
            (laplacian.norm_bound() > STIFFNESS_LIMIT * rho).then(|| laplacian.solver(*rho)).transpose()?;
        let mut lanczos = match &solver {
            Some(solver) => solver.lanczos_all(&within(snapshots))?,
            None => laplacian.lanczos_all(&within(snapshots))?,
        };
        let passed = |rule: &Tridiagonal| -> Result<f64> {
            if solver.is_none() {
                return Ok(rule.low_pass(*rho));
            }
            let inverted = |(value, energy): (f64, f64)| ((value.recip() - rho).max(0.0), energy);
            Ok(self.passed(rule.quadrature()?.into_iter().map(inverted)))
        };
        // The last three estimates for each snapshot, newest first.
        let (mut steps, mut histories) = (FIRST_STEPS, vec![[f64::NAN; 3]; snapshots.len()]);
        let settled = |history: &[f64; 3]| {
            history.iter().all(|earlier| (history[0] - earlier).abs() <= SETTLED * history[0])
        };
        while steps <= STEP_LIMIT {
            for ((history, centred), rule) in
                histories.iter_mut().zip(snapshots).zip(lanczos.run_all_to(steps)?)
            {
                if !settled(history) {
                    *history = [centred.between + passed(rule)?, history[0], history[1]];
                }
            }
            if histories.iter().all(settled) {
                return Ok(histories.iter().map(|history| history[0]).collect());
            }
            steps += steps / 3;
        }
        let cause = format!("gfss did not settle at rho={rho} on this graph; try another rho, or sss");
        Err(Error::Solver { cause })
    }
}

impl crate::Calibrate for FourierScan {}

impl Detector for FourierScan {
    fn projection(&self) -> &Projection {
        &self.0.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        self.0.score(responses, |centred| self.solve(centred))
    }

    /// Rows share their passes over the graph.
    fn score_batch(&self, snapshots: Batch<'_>) -> Result<Array1<f64>> {
        with_rows!(snapshots, |rows| self.0.score_rows(self, rows, |centred| self.solve(centred)))
    }

    /// The smaller side of the most significant level set of the readings filtered by `rho / (rho + λ)`,
    /// which is within a factor of 2 of the score's filter and takes one sparse solve.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        self.0.outliers(&self.0.centre(&self.responses_to(readings)?), self.0.rho)
    }
}
