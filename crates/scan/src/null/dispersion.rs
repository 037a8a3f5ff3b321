//! The likelihood of counts that vary more than independent cases do.
//!
//! Each cell's rate has a random factor of mean 1 and variance `a`, the dispersion, so a count has the variance
//! `μ (1 + aμ)`. Light tails are negative binomial; heavy ones are generalised Poisson (Consul and Jain 1973),
//! which is close to a lognormal factor. Cases among trials are beta-binomial. The adjustment of Cox and
//! Reid (1987), `-½ ln(information)` for each fitted level, allows for the scatter that the means absorb.

use std::f64::consts::TAU;

use ndarray::{Array2, Zip};
use rustc_hash::FxHashMap;
use statrs::function::gamma::ln_gamma;

use super::{
    cases::{CaseTable, CountFamily},
    chain::STEPS_PER_OCTAVE,
    covariance::attenuation,
    factors::Factor,
};
use crate::numeric::{interpolate, normal_quantile};

/// The largest dispersion, which leaves nearly all cells empty.
const DISPERSION_LIMIT: f64 = 16.0;

/// The dispersions that one table may have. Index 0 is none, which is as likely as all others together. They
/// are log-uniform from two standard errors above none: less could not be told from a cluster, and does little harm.
#[derive(Clone, Copy)]
pub(super) struct DispersionGrid {
    least: f64,
    octaves: usize,
}

/// `Σ ln(start + j step)` for `j` below `count`.
fn log_rising(start: f64, step: f64, count: f64) -> f64 {
    match count {
        0.0 => 0.0,
        1.0 => start.ln(),
        _ if step == 0.0 => count * start.ln(),
        _ => count * step.ln() + ln_gamma(start / step + count) - ln_gamma(start / step),
    }
}

/// The factor by which a dispersion raises the variance of a cell, given that of independent cases.
pub(super) fn variance_factor(family: CountFamily, dispersion: f64, variance: f64, amount: f64) -> f64 {
    match family {
        CountFamily::Poisson => 1.0 + dispersion * variance,
        _ if amount <= 1.0 => 1.0,
        _ => 1.0 + (amount - 1.0) * dispersion * variance / (amount + dispersion * variance),
    }
}

impl DispersionGrid {
    pub fn new(table: &CaseTable, means: &Array2<f64>) -> Self {
        let least = 2.0 * (2.0 / table.variances(means).pow2().sum()).sqrt();
        match table.family != CountFamily::Binary && least.is_normal() {
            true => Self { least, octaves: (DISPERSION_LIMIT / least.min(1.0)).log2().ceil() as usize },
            false => Self { least: 1.0, octaves: 0 },
        }
    }

    pub fn at(&self, index: usize) -> f64 {
        if index == 0 { 0.0 } else { self.least * ((index - 1) as f64 / STEPS_PER_OCTAVE as f64).exp2() }
    }

    /// The dispersion with the highest of these log densities, and whether its tails are heavy.
    pub fn likeliest(&self, log_densities: &[[f64; 2]]) -> (f64, bool) {
        let best = log_densities.as_flattened().iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
        best.map_or((0.0, false), |(index, _)| (self.at(index / 2), index % 2 == 1))
    }

    /// The log densities and the attenuations of a [`Hypothesis`](super::chain::Hypothesis) with these means.
    pub fn evaluate(
        &self,
        table: &CaseTable,
        means: &Array2<f64>,
        factors: &[Factor],
    ) -> (Vec<[f64; 2]>, Vec<f64>) {
        let margins = Margins::new(table, means, factors);
        let (none, mut octaves) = (margins.at(0.0), Vec::<[f64; 3]>::new());
        let mut best = none[0];
        while self.octaves > 0 && octaves.len() <= self.octaves {
            let next = margins.at(self.at(1 + STEPS_PER_OCTAVE * octaves.len()));
            octaves.push(next);
            // From here on the likelihood only falls, and no correlation makes up for so much.
            if octaves.len() > 2 && next[0].max(next[1]) < best + f64::EPSILON.ln() {
                break;
            }
            best = best.max(next[0]).max(next[1]);
        }
        let log_prior = -((STEPS_PER_OCTAVE * self.octaves) as f64).ln();
        let parts = [0, 1, 2].map(|part| Vec::from_iter(octaves.iter().map(|octave| octave[part])));
        let steps = (0..STEPS_PER_OCTAVE * octaves.len().saturating_sub(1)).map(|step| {
            let [light, heavy, attenuation] =
                parts.each_ref().map(|part| interpolate(part, step as f64 / STEPS_PER_OCTAVE as f64));
            ([light + log_prior, heavy + log_prior], attenuation.clamp(0.0, 1.0))
        });
        std::iter::once(([none[0]; 2], none[2])).chain(steps).unzip()
    }
}

/// The cells of a table, with their means.
struct Margins<'a> {
    table: &'a CaseTable,
    means: &'a Array2<f64>,
    variances: Array2<f64>,
    /// Each factor, with the information on each level if cases are independent.
    factors: Vec<(&'a Factor, Vec<f64>)>,
    /// How many cells hold each number of cases, by its bits.
    histogram: FxHashMap<u64, f64>,
    /// `Σ y ln μ`.
    log_means: f64,
}

impl<'a> Margins<'a> {
    fn new(table: &'a CaseTable, means: &'a Array2<f64>, factors: &'a [Factor]) -> Self {
        let (variances, mut histogram, mut log_means) = (table.variances(means), FxHashMap::default(), 0.0);
        for (cases, mean) in table.cases.iter().zip(means).filter(|(cases, _)| **cases > 0.0) {
            *histogram.entry(*cases as u64).or_default() += 1.0;
            log_means += cases * mean.ln();
        }
        let factors = factors.iter().map(|factor| (factor, factor.totals(variances.view(), None))).collect();
        Self { table, means, variances, factors, histogram, log_means }
    }

    /// The log likelihood with light tails and with heavy ones, and the attenuation.
    fn at(&self, dispersion: f64) -> [f64; 3] {
        let (family, cells) = (self.table.family, || Zip::from(&self.variances).and(&self.table.amounts));
        let weights = cells().map_collect(|&variance, &amount| {
            variance / variance_factor(family, dispersion, variance, amount)
        });
        let of_factor = |(factor, plain): &(&Factor, Vec<f64>)| -> f64 {
            let levels = factor.totals(weights.view(), None).into_iter().zip(plain);
            levels.filter(|(left, _)| *left > 0.0).map(|(left, plain)| -0.5 * (left / plain).ln()).sum()
        };
        let adjustment: f64 = self.factors.iter().map(of_factor).sum();
        let loadings =
            cells().and(&weights).and(self.means).map_collect(|&variance, _, weight, &mean| match family {
                _ if variance <= 0.0 => f64::NAN,
                // The correlation of a normal value with its passing a threshold.
                CountFamily::Binary => (-normal_quantile(mean).powi(2) / 2.0).exp() / (TAU * variance).sqrt(),
                _ => (1.0 - weight / variance).max(0.0).sqrt(),
            });
        let [light, heavy] = if self.table.has_trials() {
            [self.beta_binomial(dispersion); 2]
        } else {
            self.mixed_poisson(dispersion)
        };
        [light + adjustment, heavy + adjustment, attenuation(&loadings)]
    }

    fn mixed_poisson(&self, dispersion: f64) -> [f64; 2] {
        if dispersion == 0.0 {
            return [self.log_means - self.means.sum(); 2];
        }
        let rising =
            self.histogram.iter().map(|(&cases, cells)| cells * log_rising(1.0, dispersion, cases as f64));
        let (mut light, mut heavy) = (self.log_means + rising.sum::<f64>(), self.log_means);
        for (&cases, &mean) in self.table.cases.iter().zip(self.means).filter(|(_, mean)| **mean > 0.0) {
            let (log_factor, root) = ((dispersion * mean).ln_1p(), (1.0 + dispersion * mean).sqrt());
            light -= (cases + dispersion.recip()) * log_factor;
            // `λ (λ + ξy)^(y - 1) exp(-λ - ξy)`, with `λ = μ / root` and `ξ = 1 - 1 / root`.
            let growth = (root - 1.0) * cases;
            heavy -= (mean + growth) / root + cases * log_factor / 2.0;
            heavy += if cases > 1.0 { (cases - 1.0) * (growth / mean).ln_1p() } else { 0.0 };
        }
        [light, heavy]
    }

    fn beta_binomial(&self, dispersion: f64) -> f64 {
        let cells =
            Zip::from(&self.table.cases).and(&self.table.amounts).and(self.means).and(&self.variances);
        cells.fold(0.0, |sum, &cases, &trials, mean, &variance| {
            let (chance, step) = (mean / trials, dispersion * variance / trials);
            match variance > 0.0 {
                true => {
                    sum + log_rising(chance, step, cases) + log_rising(1.0 - chance, step, trials - cases)
                        - log_rising(1.0, step, trials)
                }
                false => sum,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use statrs::function::factorial::{ln_binomial, ln_factorial};

    use super::*;

    /// The total, mean and variance of a margin with a mean of 4 and a dispersion of 0.5.
    fn moments(family: CountFamily, trials: u64, tails: usize) -> [f64; 3] {
        let chance = |cases: u64| {
            let table = CaseTable { cases: array![[cases as f64]], amounts: array![[trials as f64]], family };
            let ways = if table.has_trials() { ln_binomial(trials, cases) } else { -ln_factorial(cases) };
            (Margins::new(&table, &array![[4.0]], &[]).at(0.5)[tails] + ways).exp()
        };
        let moment = |of: fn(f64) -> f64| (0..=trials).map(|cases| chance(cases) * of(cases as f64)).sum();
        [moment(|_| 1.0), moment(|cases| cases), moment(|cases| (cases - 4.0).powi(2))]
    }

    #[test]
    fn each_margin_is_a_distribution_with_the_stated_variance() {
        let binomial = 3.2 * variance_factor(CountFamily::Binomial, 0.5, 3.2, 20.0);
        for (family, trials, tails, variance) in [
            (CountFamily::Poisson, 300, 0, 12.0),
            (CountFamily::Poisson, 300, 1, 12.0),
            (CountFamily::Binomial, 20, 0, binomial),
        ] {
            let found = moments(family, trials, tails);
            assert!(
                found.iter().zip([1.0, 4.0, variance]).all(|(found, wanted)| (found - wanted).abs() < 1e-6),
                "{found:?}"
            );
        }
    }
}
