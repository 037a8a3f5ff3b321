use ndarray::{Array1, ArrayView1};
use serde::Serialize;
use sparsense_core::{Batch, Detector, Graph, Projection, Result, deserialize_checked, with_rows};
use sparsense_linalg::laplacian::Tridiagonal;

use super::smooth::{Centred, Energies, Smoothness, within};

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
/// They stop sooner if the dual is this flat, relatively, across what is left of the interval.
const FLAT: f64 = 1e-12;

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
#[derive(Clone, Debug, Serialize)]
pub struct SpectralScan(Smoothness);

deserialize_checked!(SpectralScan, |graph: Graph, rho: f64| Self::new(&graph, rho));

/// The minimum of the dual.
#[derive(Clone, Copy)]
struct Minimum {
    place: f64,
    value: f64,
}

impl SpectralScan {
    /// A scan that admits roughness up to `rho`, which may be 0.
    pub fn new(graph: &Graph, rho: f64) -> Result<Self> {
        Smoothness::new(graph, rho, DENSE_LIMIT).map(Self)
    }

    /// A lower and an upper bound on the score after at most `steps` Lanczos steps, for a quick look.
    pub fn bounds(&self, readings: ArrayView1<'_, f64>, steps: usize) -> Result<[f64; 2]> {
        let centred = self.0.centre(&self.responses_to(readings)?);
        let [lower, upper] = match self.0.trivial_score(&centred) {
            Some(score) => [score; 2],
            None => {
                let mut lanczos = self.0.laplacian.lanczos(&centred.within)?;
                let rule = lanczos.run_to(steps)?;
                [self.bound(&centred, rule, 0)?.value, self.bound(&centred, rule, 1)?.value]
            }
        };
        Ok([centred.rescale(lower)?, centred.rescale(upper)?])
    }

    fn solve(&self, snapshots: &[Centred]) -> Result<Vec<f64>> {
        Ok(self.minima(snapshots)?.iter().map(|minimum| minimum.value).collect())
    }

    fn minima(&self, snapshots: &[Centred]) -> Result<Vec<Minimum>> {
        let Smoothness { laplacian, rho, .. } = &self.0;
        let place = f64::from(*rho < laplacian.norm_bound());
        let trivial = |centred| self.0.trivial_score(centred).map(|value| Minimum { place, value });
        if let Some(minima) = snapshots.iter().map(trivial).collect() {
            return Ok(minima);
        }
        if laplacian.norm_bound() > STIFFNESS_LIMIT * rho {
            return snapshots.iter().map(|centred| self.by_solves(centred)).collect();
        }
        if let Some(energies) = self.0.energies(snapshots) {
            let minimum = |(centred, energies): (&Centred, Energies)| {
                self.minimise(centred, |shift, scale| {
                    Ok(energies.iter().map(|(value, energy)| energy / (shift + scale * value)).sum())
                })
            };
            return snapshots.iter().zip(energies).map(minimum).collect();
        }
        let found = self.by_lanczos(snapshots)?.into_iter().zip(snapshots);
        found.map(|(minimum, centred)| minimum.map_or_else(|| self.by_solves(centred), Ok)).collect()
    }

    fn by_solves(&self, centred: &Centred) -> Result<Minimum> {
        let within = ArrayView1::from(&centred.within);
        self.minimise(centred, |shift, scale| {
            let solved = if scale > 0.0 {
                self.0.laplacian.solver(shift / scale)?.solve(within)? / scale
            } else {
                &within / shift
            };
            Ok(solved.dot(&within))
        })
    }

    /// The minimum for each snapshot whose bounds meet within the limit of steps.
    fn by_lanczos(&self, snapshots: &[Centred]) -> Result<Vec<Option<Minimum>>> {
        let mut lanczos = self.0.laplacian.lanczos_all(&within(snapshots))?;
        let (mut found, mut places) = (vec![None; snapshots.len()], vec![None; snapshots.len()]);
        let mut steps = FIRST_STEPS;
        while steps <= STEP_LIMIT && found.iter().any(Option::is_none) {
            for (index, (centred, rule)) in snapshots.iter().zip(lanczos.run_all_to(steps)?).enumerate() {
                let bounds_meet = |place: f64| {
                    let [lower, upper] = rule.resolvent_bounds(1.0 - place, place / self.0.rho);
                    upper - lower <= TOLERANCE * (upper + centred.between / (1.0 - place))
                };
                // A new search is worth making only once the bounds meet where the last one ended.
                if found[index].is_none()
                    && (places[index].is_none_or(bounds_meet) || steps.is_power_of_two())
                {
                    let lower = self.bound(centred, rule, 0)?;
                    (places[index], found[index]) =
                        (Some(lower.place), bounds_meet(lower.place).then_some(lower));
                }
            }
            // Four checks for each doubling.
            steps += (1 << steps.ilog2()) / 4;
        }
        Ok(found)
    }

    /// The minimum of the rule's lower bound, for `side` 0, or of its upper bound, for 1.
    fn bound(&self, centred: &Centred, rule: &Tridiagonal, side: usize) -> Result<Minimum> {
        self.minimise(centred, |shift, scale| Ok(rule.resolvent_bounds(shift, scale)[side]))
    }

    /// Searches the dual by golden sections. `form(shift, scale)` is `y' (shift I + scale L)⁻¹ y` within
    /// components.
    fn minimise(&self, centred: &Centred, form: impl Fn(f64, f64) -> Result<f64>) -> Result<Minimum> {
        let at = |place: f64| -> Result<Minimum> {
            let value = centred.between / (1.0 - place) + form(1.0 - place, place / self.0.rho)?;
            Ok(Minimum { place, value })
        };
        let (section, ball_alone) = ((3.0 - 5_f64.sqrt()) / 2.0, at(0.0)?);
        // The next probe goes between the best point and `far`, the end of the longer side.
        let (mut near, mut far, mut best) =
            (ball_alone, Minimum { place: 1.0, value: f64::INFINITY }, at(section)?);
        for _ in 0..SECTIONS {
            let probe = at(best.place + section * (far.place - best.place))?;
            if probe.value < best.value {
                near = std::mem::replace(&mut best, probe);
            } else {
                (near, far) = (probe, near);
            }
            if [near, far].iter().all(|end| (end.value - best.value).abs() <= FLAT * best.value) {
                break;
            }
        }
        Ok(if ball_alone.value <= best.value { ball_alone } else { best })
    }
}

impl crate::Calibrate for SpectralScan {}

impl Detector for SpectralScan {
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

    /// The smaller side of the most significant level set of the maximiser `z`.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let centred = [self.0.centre(&self.responses_to(readings)?)];
        let place = self.minima(&centred)?[0].place;
        self.0.outliers(&centred[0], (1.0 - place) * self.0.rho / place)
    }
}
