use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Error, Graph, Projection, Result};
use sparsense_linalg::laplacian::Laplacian;

use super::{
    checked,
    smooth::{Centred, Smoothness, Stored},
};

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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct FourierScan(Smoothness);

impl FourierScan {
    /// A scan that passes eigenvalues up to `rho` in full. `rho` may be 0.
    pub fn new(graph: &Graph, rho: f64) -> Result<Self> {
        Stored { graph: graph.clone(), rho }.try_into()
    }

    /// Whether scores come from the whole spectrum.
    pub fn is_exact(&self) -> bool {
        self.0.laplacian.vertices() <= Laplacian::QUICK_SPECTRUM
    }

    fn filtered(&self, centred: &Centred, energies: &[(f64, f64)]) -> f64 {
        let passed = energies.iter().map(|(value, energy)| energy * (self.0.rho / value).min(1.0));
        centred.between + passed.sum::<f64>()
    }

    fn estimate(&self, centred: &Centred) -> Result<f64> {
        let Smoothness { laplacian, rho, .. } = &self.0;
        let solver =
            (laplacian.norm_bound() > STIFFNESS_LIMIT * rho).then(|| laplacian.solver(*rho)).transpose()?;
        let mut lanczos = match &solver {
            Some(solver) => solver.lanczos(&centred.within)?,
            None => laplacian.lanczos(&centred.within)?,
        };
        let (mut steps, mut earlier) = (FIRST_STEPS, [f64::INFINITY; 2]);
        while steps <= STEP_LIMIT {
            let mut energies = lanczos.run_to(steps)?.quadrature()?;
            if solver.is_some() {
                energies.iter_mut().for_each(|(value, _)| *value = (value.recip() - rho).max(0.0));
            }
            let estimate = self.filtered(centred, &energies);
            if earlier.iter().all(|earlier| (estimate - earlier).abs() <= SETTLED * estimate) {
                return Ok(estimate);
            }
            (steps, earlier) = (steps + steps / 3, [estimate, earlier[0]]);
        }
        let cause = format!("gfss did not settle at rho={rho} on this graph; try another rho, or sss");
        Err(Error::Solver { cause })
    }
}

impl Detector for FourierScan {
    fn projection(&self) -> &Projection {
        &self.0.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        let centred = self.0.centre(responses);
        let exact = || Some(self.filtered(&centred, &self.0.energies(&centred)?));
        centred.rescale(
            self.0.trivial_score(&centred).or_else(exact).map_or_else(|| self.estimate(&centred), Ok)?,
        )
    }

    /// The smaller side of the most significant level set of the readings filtered by `rho / (rho + λ)`,
    /// which is within a factor of 2 of the score's filter and takes one sparse solve.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        self.0.outliers(&self.0.centre(&checked(self.0.laplacian.vertices(), readings)?), self.0.rho)
    }
}

impl TryFrom<Stored> for FourierScan {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        Smoothness::new(stored, Laplacian::QUICK_SPECTRUM).map(Self)
    }
}

impl From<FourierScan> for Stored {
    fn from(scan: FourierScan) -> Self {
        scan.0.stored()
    }
}
