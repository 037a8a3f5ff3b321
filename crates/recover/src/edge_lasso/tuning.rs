use std::iter::successors;

use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::{Graph, Progress, Seed, robust::quantile};

use super::{EdgeLasso, Segmentation, boundary};
use crate::{NoiseLevel, Observations, Result, unmetered::Unmetered};

// These constants of the search were set by hand, to trade solves against the fineness of `lambda`.
/// The factor between the penalties tried.
const STEP: f64 = 1.4;
/// The first penalty moves a lone vertex by this many deviations of the noise.
const FIRST_SHIFT: f64 = 1.0;
/// The search goes this many penalties past the best, since the estimate of the risk is itself noisy.
const PATIENCE: usize = 2;
/// Edges this much lighter than a typical vertex's total answer only to much higher penalties, so the risk can
/// have several minima. Penalties a `STRIDE` apart then find the best one to search round.
const UNEVEN: f64 = 1e3;
const STRIDE: f64 = 10.0;
const TRIAL_LIMIT: usize = 40;

impl EdgeLasso {
    /// Fits with the `lambda` that minimises Stein's unbiased estimate of the squared error,
    /// `misfit + 2 deviation² regions` (Tibshirani and Taylor, 2012). That takes about seven solves.
    ///
    /// Ties between neighbours would pass for regions that the penalty had joined. So for coarse readings
    /// `lambda` is chosen on a copy with Gaussian noise added, drawn from `seed`, and scaled back.
    /// `progress` advances by the number of vertices when the fit is done.
    pub fn fit_tuned(
        graph: &Graph,
        observations: &Observations,
        noise: NoiseLevel,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Segmentation> {
        let quiet = &Unmetered(progress);
        let fit = if noise.deviation == 0.0 || graph.edge_count() == 0 {
            Self::new(0.0)?.fit(graph, observations, quiet)?
        } else if noise.coarse {
            let (mut dithered, mut rng) = (observations.clone(), seed.trial(0));
            for (reading, weight) in
                dithered.readings.iter_mut().zip(&dithered.weights).filter(|pair| *pair.1 > 0.0)
            {
                *reading += noise.deviation / weight.sqrt() * rng.sample::<f64, _>(StandardNormal);
            }
            let widening = 2_f64.sqrt();
            let lambda = least_risk(graph, &dithered, widening * noise.deviation, quiet)?.lambda;
            Self::new(lambda / widening)?.fit(graph, observations, quiet)?
        } else {
            least_risk(graph, observations, noise.deviation, quiet)?
        };
        progress.advance(graph.vertices() as u64)?;
        Ok(fit)
    }
}

/// Tries penalties upwards from a first guess, and downwards if none of those was better.
fn least_risk(
    graph: &Graph,
    observations: &Observations,
    deviation: f64,
    progress: &dyn Progress,
) -> Result<Segmentation> {
    let trial = |lambda: f64| -> Result<(f64, Segmentation)> {
        let fit = EdgeLasso::new(lambda)?.fit(graph, observations, progress)?;
        let misfit = observations.misfit(fit.values.as_slice().expect("the values are one vector"));
        Ok((misfit + 2.0 * deviation * deviation * fit.regions(graph) as f64, fit))
    };
    let degrees = (0..graph.vertices()).map(|vertex| graph.degree(vertex));
    let (degree, lightest) =
        (positive_median(degrees), graph.edges().map(|edge| edge.weight).fold(f64::MAX, f64::min));
    let shift = FIRST_SHIFT * deviation * positive_median(observations.weights.iter().copied()).sqrt();
    let mut best = trial(shift / degree)?;
    if degree > UNEVEN * lightest {
        let strides =
            successors(Some(STRIDE * shift / degree), |lambda| Some(STRIDE * lambda)).take(TRIAL_LIMIT);
        for lambda in strides.take_while(|lambda| lambda * lightest < STRIDE * shift) {
            let tried = trial(lambda)?;
            let flat = boundary(graph, tried.1.values.view()).next().is_none();
            if tried.0 < best.0 {
                best = tried;
            }
            if flat {
                break;
            }
        }
    }
    let first = best.1.lambda;
    for step in [STEP, STEP.recip()] {
        let (mut lambda, mut misses) = (first, 0);
        for _ in 0..TRIAL_LIMIT {
            lambda *= step;
            let tried = trial(lambda)?;
            (best, misses) = if tried.0 < best.0 { (tried, 0) } else { (best, misses + 1) };
            if misses == PATIENCE {
                break;
            }
        }
        if best.1.lambda != first {
            break;
        }
    }
    Ok(best.1)
}

/// The median of the positive values, of which there must be one.
fn positive_median(values: impl Iterator<Item = f64>) -> f64 {
    quantile(values.filter(|&value| value > 0.0), 0.5).expect("one is positive")
}
