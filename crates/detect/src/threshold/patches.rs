//! Noise tilted towards several patches at once, which is how it fools the product form.
//!
//! Each sensor is given to one site, and each patch is cut down to its own site's sensors. Sites are then
//! independent, so a proposal that tilts towards at most one patch on each has a likelihood ratio of the
//! product form itself. A fixed grid of strengths and of numbers of patches needs no aiming.

use rand::{Rng, RngExt};
use rayon::prelude::*;
use sparsense_core::{Probability, SparseRows};
use sparsense_models::noise::Noise;

use super::proposal::{Aim, Term, redraw, tilt};
use crate::{
    Mixture,
    mixture::sums::{log_site_sums, log_sum_exp, total_log_site_sums},
};

/// The proposal is the noise reweighted by about the likelihood ratio to one of these powers.
const POWERS: [f64; 4] = [1.0, 1.35, 1.9, 2.8];

/// About how many patches a draw holds, and the share of the threshold that none is tilted past.
const SPLITS: [(f64, f64); 4] = [(1.5, 0.6), (2.5, 0.35), (4.0, 0.2), (8.0, 0.1)];

/// One point of the grid.
struct Rung {
    /// The multiple of its own log likelihood ratio by which each patch is tilted.
    strengths: Vec<f64>,
    /// A patch's weighted likelihood ratio is `exp(strength * response + constant)`.
    constants: Vec<f64>,
    /// The probability of each patch, given that its rivals exclude it.
    chances: Vec<f64>,
    log_normaliser: f64,
}

pub(super) struct Patches<'a> {
    /// One row per patch.
    pub weights: SparseRows,
    noise: &'a Noise,
    sites: &'a [u32],
    site_count: usize,
    rungs: Vec<Rung>,
}

impl<'a> Patches<'a> {
    pub fn new(mixture: &'a Mixture, noise: &'a Noise, budget: Probability) -> Self {
        let (shapes, slopes) = (mixture.shapes(), mixture.terms().weights);
        let (sites, site_count) = (shapes.sites(), shapes.site_count());
        // A sensor goes to the site of the patch that most often makes use of it.
        let mut owners = vec![(0.0, 0); shapes.sensors()];
        for (patch, (&site, weight)) in sites.iter().zip(shapes.weights()).enumerate() {
            for (sensor, signal) in shapes.signals().entries(patch) {
                if weight * signal.abs() > owners[sensor].0 {
                    owners[sensor] = (weight * signal.abs(), site);
                }
            }
        }
        let owners = &owners;
        let own = |(patch, &site)| slopes.entries(patch).filter(move |entry| owners[entry.0].1 == site);
        let weights = SparseRows::from_rows(shapes.sensors(), sites.iter().enumerate().map(own));
        let cumulant = |patch: usize, strength: f64| -> f64 {
            weights.entries(patch).map(|(sensor, slope)| noise.cumulant(sensor, strength * slope)).sum()
        };
        let term = |response| Term {
            response,
            scale: 1.0,
            shift: shapes.log_prior(response) - cumulant(response, 1.0),
        };
        let terms: Vec<_> = (0..sites.len()).into_par_iter().map(term).collect();
        let mut rungs = Vec::new();
        for (count, share) in SPLITS {
            // No likelihood ratio's threshold is above minus the log of its budget.
            let aim = Aim::Peak { peak: -share * budget.get().ln(), reach: 1.0 };
            let limits: Vec<_> = terms
                .par_iter()
                .map(|term| tilt(&weights, term, noise, aim).map_or(0.0, |tilt| tilt.slope))
                .collect();
            for power in POWERS {
                let strengths: Vec<_> = limits.iter().map(|limit| limit.min(power)).collect();
                let weigh = |(term, &strength): (&Term, &f64)| {
                    let shifted = |(sensor, slope)| slope * noise.tilted_mean(sensor, strength * slope);
                    let response: f64 = weights.entries(term.response).map(shifted).sum();
                    (power * (response + term.shift) - strength * response, cumulant(term.response, strength))
                };
                let (constants, cumulants): (Vec<_>, Vec<_>) =
                    terms.par_iter().zip(&strengths).map(weigh).unzip();
                let offset = count.ln() - log_sum_exp(&constants, &cumulants);
                let constants: Vec<_> = constants.iter().map(|constant| constant + offset).collect();
                let by_site = log_site_sums(&constants, &cumulants, sites, site_count);
                let chance = |patch: usize| {
                    (constants[patch] + cumulants[patch] - by_site[sites[patch] as usize]).exp()
                };
                let chances = (0..sites.len()).map(chance).collect();
                rungs.push(Rung { strengths, constants, chances, log_normaliser: by_site.iter().sum() });
            }
        }
        Self { weights, noise, sites, site_count, rungs }
    }

    /// Turns a draw of plain noise into a draw of this proposal.
    pub fn tilt(&self, readings: &mut [f64], rng: &mut impl Rng) {
        let rung = &self.rungs[rng.random_range(0..self.rungs.len())];
        let mut places: Vec<f64> = (0..self.site_count).map(|_| rng.random()).collect();
        for (patch, (&site, &chance)) in self.sites.iter().zip(&rung.chances).enumerate() {
            let place = &mut places[site as usize];
            if (0.0..chance).contains(place) {
                redraw(readings, self.weights.entries(patch), rung.strengths[patch], self.noise, rng);
            }
            *place -= chance;
        }
    }

    /// The probability of a draw under this proposal, over that under the noise.
    pub fn ratio(&self, responses: &[f64]) -> f64 {
        let ratio = |rung: &Rung| {
            let exponents: Vec<_> = responses
                .iter()
                .zip(&rung.strengths)
                .map(|(response, strength)| strength * response)
                .collect();
            (total_log_site_sums(&exponents, &rung.constants, self.sites, self.site_count)
                - rung.log_normaliser)
                .exp()
        };
        self.rungs.iter().map(ratio).sum::<f64>() / self.rungs.len() as f64
    }
}
