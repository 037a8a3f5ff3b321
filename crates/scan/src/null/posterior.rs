//! The joint posterior of a null's parameters and the number of clusters.
//!
//! Clusters and noise compete for the same cells. A few compact, high regions are cheaper to explain as
//! clusters, so they leave the dispersion alone; scatter that is everywhere, low as well as high, is cheaper as
//! noise. Each null table takes one draw, which makes the p-value a posterior predictive one (Meng 1994).
//! The prior has a point mass on no dispersion and on no correlation, so a null that is right is hardly widened.

use rand::RngExt;
use rayon::prelude::*;
use sparsense_core::TrialRng;

use super::{
    chain::{Chain, ChainDraw, Hypothesis},
    covariance::{CovarianceModel, LatentProcess},
    fitted::FitInputs,
    prior::NullPrior,
};
use crate::{numeric::ladder, residuals::Cylinder, search::DETECTABLE};

/// More null tables than this share draws.
const DRAW_LIMIT: usize = 1024;

/// The share of a cluster's effect that is more than a search finds by chance, given its squared z-score.
///
/// That part has no say in the levels and the scale, so a strong event neither hides a second one nor makes
/// the rest of the table stand out. The other part keeps its say, as it would in a null table.
pub(super) fn share_beyond_chance(cluster: &Cylinder, strength: f64) -> f64 {
    (1.0 - ((-2.0 * cluster.log_prior).max(DETECTABLE.powi(2)) / strength).sqrt()).max(0.0)
}

/// One draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct NullParameters {
    pub clusters: usize,
    /// An index into the hypotheses' dispersions.
    pub dispersion: usize,
    pub is_heavy: bool,
    pub latent: LatentProcess,
}

impl NullParameters {
    pub fn is_independent(&self) -> bool {
        self.dispersion == 0 && self.latent.correlogram.share() == 0.0
    }
}

pub(super) struct Posterior(Vec<NullParameters>);

impl Posterior {
    /// `hypothesis` describes the table with so many of the first `clusters` in the model. One period has a
    /// prior of its own.
    pub fn fit(
        model: &CovarianceModel<'_>,
        clusters: &[Cylinder],
        hypothesis: impl Fn(&[Cylinder]) -> Hypothesis + Sync,
        of_series: NullPrior,
        inputs: &FitInputs<'_>,
    ) -> Self {
        let fewer = std::iter::once(0).chain(ladder(4)).take_while(|&count| count < clusters.len());
        let counts: Vec<_> = fewer.chain([clusters.len()]).collect();
        let hypotheses: Vec<_> = counts.par_iter().map(|&count| hypothesis(&clusters[..count])).collect();
        let chain = Chain::new(model, clusters, &hypotheses, of_series);
        let parameters = |(hypothesis, dispersion, is_heavy, correlogram): ChainDraw| NullParameters {
            clusters: counts[hypothesis],
            dispersion,
            is_heavy,
            latent: LatentProcess { correlogram, variances: model.variances(&correlogram) },
        };
        Self(
            chain
                .sample(inputs.replicates.min(DRAW_LIMIT), &mut inputs.seed.trial(0))
                .into_iter()
                .map(parameters)
                .collect(),
        )
    }

    pub fn draw(&self, rng: &mut TrialRng) -> &NullParameters {
        &self.0[rng.random_range(0..self.0.len())]
    }

    pub fn median(&self, of: impl Fn(&NullParameters) -> usize) -> usize {
        let mut values: Vec<_> = self.0.iter().map(of).collect();
        *values.select_nth_unstable(self.0.len() / 2).1
    }

    /// Whether something holds in most draws.
    pub fn favours(&self, holds: impl Fn(&NullParameters) -> bool) -> bool {
        self.median(|parameters| usize::from(holds(parameters))) == 1
    }

    /// The correlations that it favours, in words.
    pub fn traits(&self) -> impl Iterator<Item = String> {
        let in_time =
            self.favours(|each| each.latent.correlogram.persists()).then_some("correlation in time");
        let in_space = self.has_field().then_some("correlation between neighbours");
        in_time.into_iter().chain(in_space).map(String::from)
    }

    pub fn has_field(&self) -> bool {
        self.favours(|each| each.latent.correlogram.has_field())
    }
}
