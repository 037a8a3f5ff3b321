use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::{Graph, Progress, Seed};

use super::{EdgeLasso, Segmentation, boundary};
use crate::{NoiseLevel, Observations, Result, unmetered::Unmetered};

/// The factor between the penalties tried.
const STEP: f64 = 1.4;
/// The first penalty moves a lone vertex by this many deviations of the noise.
const FIRST_PULL: f64 = 1.0;
/// The search goes this many penalties past the best, since the estimate of the risk is itself noisy.
const PATIENCE: usize = 2;
/// A penalty that changes the risk by less than this share has not yet reached the lighter edges, if any are
/// left to close. The search then takes a longer stride.
const PLATEAU: f64 = 1e-5;
const STRIDE: f64 = 10.0;
const TRIAL_LIMIT: usize = 60;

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

/// Tries penalties upwards from the first, and downwards if that one was the best.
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
    let degrees = (0..graph.vertices()).map(|vertex| graph.adjacency().row(vertex).1.iter().sum());
    let first = FIRST_PULL * deviation * positive_median(observations.weights.iter().copied()).sqrt()
        / positive_median(degrees);
    let mut best = trial(first)?;
    for step in [STEP, STEP.recip()] {
        let (mut lambda, mut misses, mut last_risk) = (first, 0, best.0);
        for _ in 0..TRIAL_LIMIT {
            lambda *= step;
            let tried = trial(lambda)?;
            let level = (tried.0 / std::mem::replace(&mut last_risk, tried.0) - 1.0).abs() < PLATEAU;
            if level && step > 1.0 && boundary(graph, tried.1.values.view()).next().is_some() {
                lambda *= STRIDE;
                continue;
            }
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
    let mut values: Vec<f64> = values.filter(|&value| value > 0.0).collect();
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
