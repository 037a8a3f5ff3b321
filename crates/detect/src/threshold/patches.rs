//! Noise tilted towards several patches at once, which is how it raises false alarms in the product form.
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
    mixture::{
        sites::SPANNING,
        sums::{log_site_sums, log_sum_exp, total_log_site_sums},
    },
};

// These constants were set by hand. The weights are exact, so they affect only cost and standard error.
/// The proposal is the noise reweighted by about the likelihood ratio to one of these powers.
const POWERS: [f64; 4] = [1.0, 1.35, 1.9, 2.8];

/// About how many patches a draw holds, and the share of the threshold that none is tilted past.
const SPLITS: [(f64, f64); 4] = [(1.5, 0.6), (2.5, 0.35), (4.0, 0.2), (8.0, 0.1)];

/// The least likely patches of a grid point are left out of it, up to this share of its total chance.
const NEGLECTED_SHARE: f64 = 0.01;

/// One point of the grid.
struct GridPoint {
    /// The patches that it tilts towards, site by site. The other fields follow their order.
    patches: Vec<usize>,
    /// Their sites, numbered afresh.
    sites: Vec<u32>,
    /// The multiple of its own log likelihood ratio by which each patch is tilted.
    strengths: Vec<f64>,
    /// A patch's weighted likelihood ratio is `exp(strength * response + constant)`.
    constants: Vec<f64>,
    /// The probability of each patch, given that those on one site exclude each other.
    chances: Vec<f64>,
    log_normaliser: f64,
}

/// A patch tilted by `strength`, with the log odds `constant + cumulant` up to a common term.
#[derive(Clone, Copy)]
struct Tilted {
    patch: usize,
    strength: f64,
    constant: f64,
    cumulant: f64,
}

impl GridPoint {
    /// Scales the odds to add up to `count`.
    fn new(mut tilted: Vec<Tilted>, sites: &[u32], count: f64) -> Self {
        let parts = |tilted: &[Tilted]| tilted.iter().map(|one| (one.constant, one.cumulant)).unzip();
        let (constants, cumulants): (Vec<_>, Vec<_>) = parts(&tilted);
        let log_total = log_sum_exp(&constants, &cumulants);
        let share = |one: &Tilted| (one.constant + one.cumulant - log_total).exp();
        tilted.sort_by(|a, b| (a.constant + a.cumulant).total_cmp(&(b.constant + b.cumulant)));
        let mut neglected = 0.0;
        tilted.retain(|one| {
            neglected += share(one);
            neglected > NEGLECTED_SHARE
        });
        tilted.sort_by_key(|one| sites[one.patch]);
        tilted.iter_mut().for_each(|one| one.constant += count.ln() - log_total);
        let by_site = tilted.chunk_by(|a, b| sites[a.patch] == sites[b.patch]);
        let site_count = by_site.clone().count();
        let sites: Vec<_> =
            by_site.zip(0..).flat_map(|(members, site)| members.iter().map(move |_| site)).collect();
        let (constants, cumulants): (Vec<_>, Vec<_>) = parts(&tilted);
        let totals = log_site_sums(&constants, &cumulants, &sites, site_count);
        let chance =
            |(one, &site): (&Tilted, &u32)| (one.constant + one.cumulant - totals[site as usize]).exp();
        let chances = tilted.iter().zip(&sites).map(chance).collect();
        let (patches, strengths) = tilted.iter().map(|one| (one.patch, one.strength)).unzip();
        Self {
            patches,
            sites,
            strengths,
            constants,
            chances,
            log_normaliser: totals[..site_count].iter().sum(),
        }
    }

    fn site_count(&self) -> usize {
        self.sites.last().map_or(0, |&last| last as usize + 1)
    }

    /// The probability of a draw under this grid point, over that under the noise.
    fn ratio(&self, responses: &[f64]) -> f64 {
        let exponents: Vec<_> = self
            .patches
            .iter()
            .zip(&self.strengths)
            .map(|(&patch, strength)| strength * responses[patch])
            .collect();
        (total_log_site_sums(&exponents, &self.constants, &self.sites, self.site_count())
            - self.log_normaliser)
            .exp()
    }
}

pub(super) struct PatchProposal<'a> {
    /// One row per patch.
    pub weights: SparseRows,
    noise: &'a Noise,
    grid: Vec<GridPoint>,
}

impl<'a> PatchProposal<'a> {
    pub fn new(mixture: &'a Mixture, noise: &'a Noise, budget: Probability) -> Self {
        let (shapes, slopes) = (mixture.shapes(), mixture.terms().weights);
        let sites = shapes.sites();
        // A sensor goes to the site of the patch that most often makes use of it.
        let mut owners = vec![(0.0, 0); shapes.sensors()];
        for (patch, (&site, weight)) in sites.iter().zip(shapes.weights()).enumerate() {
            for (sensor, signal) in shapes.signals().entries(patch) {
                if site != SPANNING && weight * signal.abs() > owners[sensor].0 {
                    owners[sensor] = (weight * signal.abs(), site);
                }
            }
        }
        let owners = &owners;
        let own = |(patch, &site)| slopes.entries(patch).filter(move |entry| owners[entry.0].1 == site);
        let sites = &sites[..sites.iter().rposition(|&site| site != SPANNING).map_or(1, |last| last + 1)];
        let weights = SparseRows::from_rows(shapes.sensors(), sites.iter().enumerate().map(own));
        let cumulant = |patch: usize, strength: f64| -> f64 {
            weights.entries(patch).map(|(sensor, slope)| noise.cumulant(sensor, strength * slope)).sum()
        };
        let term = |response| Term {
            response,
            scale: 1.0,
            shift: shapes.log_prior(response) - cumulant(response, 1.0),
        };
        let terms: Vec<_> =
            (0..sites.len()).into_par_iter().filter(|&patch| sites[patch] != SPANNING).map(term).collect();
        let mut grid = Vec::new();
        for (count, share) in SPLITS {
            // No likelihood ratio's threshold is above minus the log of its budget.
            let aim = Aim::Peak { peak: -share * budget.get().ln(), reach: 1.0 };
            let limits: Vec<_> = terms
                .par_iter()
                .map(|term| tilt(&weights, term, noise, aim).map_or(0.0, |tilt| tilt.slope))
                .collect();
            for power in POWERS {
                let tilted = |(term, limit): (&Term, &f64)| {
                    let (patch, strength) = (term.response, limit.min(power));
                    let shifted = |(sensor, slope)| slope * noise.tilted_mean(sensor, strength * slope);
                    let response: f64 = weights.entries(patch).map(shifted).sum();
                    let constant = power * (response + term.shift) - strength * response;
                    Tilted { patch, strength, constant, cumulant: cumulant(patch, strength) }
                };
                grid.push(GridPoint::new(terms.par_iter().zip(&limits).map(tilted).collect(), sites, count));
            }
        }
        Self { weights, noise, grid }
    }

    /// Turns a draw of plain noise into a draw of this proposal.
    pub fn tilt(&self, readings: &mut [f64], rng: &mut impl Rng) {
        let point = &self.grid[rng.random_range(0..self.grid.len())];
        let mut places: Vec<f64> = (0..point.site_count()).map(|_| rng.random()).collect();
        for (index, (&site, &chance)) in point.sites.iter().zip(&point.chances).enumerate() {
            let place = &mut places[site as usize];
            if (0.0..chance).contains(place) {
                let weights = self.weights.entries(point.patches[index]);
                redraw(readings, weights, point.strengths[index], self.noise, rng);
            }
            *place -= chance;
        }
    }

    /// The probability of a draw under this proposal, over that under the noise.
    pub fn ratio(&self, responses: &[f64]) -> f64 {
        self.grid.iter().map(|point| point.ratio(responses)).sum::<f64>() / self.grid.len() as f64
    }
}
