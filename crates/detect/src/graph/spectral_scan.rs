use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Error, Graph, Projection, Result};

use super::{
    checked,
    smooth::{Centred, Smoothness, Stored},
};

/// Up to this many vertices, a product with the eigenvectors is quicker than Lanczos steps.
const DENSE_LIMIT: usize = 600;
/// The relative distance at which the Lanczos bounds count as having met.
const TOLERANCE: f64 = 1e-9;
const FIRST_STEPS: usize = 16;
/// Past this ratio of the Laplacian's norm to `rho`, eigenvalues near `rho` drown in rounding error.
const STIFFNESS_LIMIT: f64 = 1e7;
/// Sparse solves take over after this many Lanczos steps, which cost about as much.
const STEP_LIMIT: usize = 10_000;
/// Enough golden-section steps to shrink the unit interval to 1e-14.
const SECTIONS: usize = 67;

/// The spectral scan statistic (Sharpnack, Rinaldo and Singh, 2013).
///
/// The score is the largest `(z'y)²` over centred `z` with `‖z‖ ≤ 1` and `z'Lz ≤ rho`. It sees raised and
/// lowered sets alike. By duality it is the minimum over `t` in `[0, 1]` of the convex
/// `y' ((1 - t) I + t L / rho)⁻¹ y`, for centred `y`.
///
/// Small graphs evaluate that from the spectrum, in O(vertices²) a snapshot. Large ones bracket it by
/// Lanczos quadrature, in about `10 sqrt(largest degree / rho)` steps of O(edges), until the bounds agree to
/// 1e-9. Where `rho` is too small for either, each value of `t` takes a sparse solve.
///
/// Singh (2013) uses the cut size for `rho`, which admits far too much. See
/// [`PatternClass::laplacian_budget`](super::PatternClass::laplacian_budget).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct SpectralScan(Smoothness);

/// The minimum of the dual.
struct Minimum {
    place: f64,
    value: f64,
}

impl SpectralScan {
    /// A scan that admits roughness up to `rho`, which may be 0.
    pub fn new(graph: &Graph, rho: f64) -> Result<Self> {
        Stored { graph: graph.clone(), rho }.try_into()
    }

    /// A lower and an upper bound on the score after at most `steps` Lanczos steps, for a quick look.
    pub fn bounds(&self, readings: ArrayView1<'_, f64>, steps: usize) -> Result<[f64; 2]> {
        let centred = self.0.centre(&checked(self.0.laplacian.vertices(), readings)?);
        let [lower, upper] = match self.0.trivial_score(&centred) {
            Some(score) => [score; 2],
            None => self.bracket(&centred, steps)?.map(|minimum| minimum.value),
        };
        Ok([centred.rescale(lower)?, centred.rescale(upper)?])
    }

    fn minimum(&self, centred: &Centred) -> Result<Minimum> {
        let Smoothness { laplacian, rho, .. } = &self.0;
        if let Some(value) = self.0.trivial_score(centred) {
            return Ok(Minimum { place: f64::from(*rho < laplacian.norm_bound()), value });
        }
        if laplacian.norm_bound() <= STIFFNESS_LIMIT * rho {
            if let Some(energies) = self.0.energies(centred) {
                return self.minimise(centred, |shift, scale| {
                    Ok(energies.iter().map(|(value, energy)| energy / (shift + scale * value)).sum())
                });
            }
            let [lower, upper] = self.bracket(centred, STEP_LIMIT)?;
            if have_met(&lower, &upper) {
                return Ok(lower);
            }
        }
        let within = ArrayView1::from(&centred.within);
        self.minimise(centred, |shift, scale| {
            let solved = if scale > 0.0 {
                laplacian.solver(shift / scale)?.solve(within)? / scale
            } else {
                &within / shift
            };
            Ok(solved.dot(&within))
        })
    }

    fn bracket(&self, centred: &Centred, step_limit: usize) -> Result<[Minimum; 2]> {
        let mut lanczos = self.0.laplacian.lanczos(&centred.within)?;
        let mut steps = FIRST_STEPS;
        loop {
            let rule = lanczos.run_to(steps.min(step_limit))?;
            let bound = |side: usize| {
                self.minimise(centred, |shift, scale| Ok(rule.resolvent_bounds(shift, scale)[side]))
            };
            let (lower, upper) = (bound(0)?, bound(1)?);
            if steps >= step_limit || have_met(&lower, &upper) {
                return Ok([lower, upper]);
            }
            steps += steps / 4;
        }
    }

    /// Searches the dual by golden sections. `form(shift, scale)` is `y' (shift I + scale L)⁻¹ y` within components.
    fn minimise(&self, centred: &Centred, form: impl Fn(f64, f64) -> Result<f64>) -> Result<Minimum> {
        let at = |place: f64| -> Result<Minimum> {
            let value = centred.between / (1.0 - place) + form(1.0 - place, place / self.0.rho)?;
            Ok(Minimum { place, value })
        };
        let section = (3.0 - 5_f64.sqrt()) / 2.0;
        // The next probe goes between the best point and `far`, the end of the longer side.
        let (mut near, mut far, mut best) = (0.0, 1.0, at(section)?);
        for _ in 0..SECTIONS {
            let probe = at(best.place + section * (far - best.place))?;
            if probe.value < best.value {
                near = std::mem::replace(&mut best, probe).place;
            } else {
                (near, far) = (probe.place, near);
            }
        }
        let ball_alone = at(0.0)?;
        Ok(if ball_alone.value <= best.value { ball_alone } else { best })
    }
}

fn have_met(lower: &Minimum, upper: &Minimum) -> bool {
    upper.value - lower.value <= TOLERANCE * upper.value
}

impl Detector for SpectralScan {
    fn projection(&self) -> &Projection {
        &self.0.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        let centred = self.0.centre(responses);
        centred.rescale(self.minimum(&centred)?.value)
    }

    /// The smaller side of the most significant level set of the maximiser `z`.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let centred = self.0.centre(&checked(self.0.laplacian.vertices(), readings)?);
        let place = self.minimum(&centred)?.place;
        self.0.outliers(&centred, (1.0 - place) * self.0.rho / place)
    }
}

impl TryFrom<Stored> for SpectralScan {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        Smoothness::new(stored, DENSE_LIMIT).map(Self)
    }
}

impl From<SpectralScan> for Stored {
    fn from(scan: SpectralScan) -> Self {
        scan.0.stored()
    }
}
