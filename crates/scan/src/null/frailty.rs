//! Null tables of counts whose rates have a random factor: a Cox (1955) process.
//!
//! The factor's correlated part is lognormal. Its nugget is gamma, or lognormal for heavy tails, or beta among
//! trials. Values of 0 and 1 say whether the latent process passed a threshold.

use ndarray::{Array2, Zip};
use rand::RngExt;
use rand_distr::{Beta, Binomial, Gamma, StandardNormal};
use sparsense_core::TrialRng;

use super::{
    cases::{CaseTable, CountFamily},
    conditional::Stratum,
    factors::{Centring, Factor},
    field::FieldLadder,
    posterior::NullParameters,
    sampling::Multinomial,
};
use crate::numeric::normal_quantile;

pub(super) struct FrailtyModel {
    family: CountFamily,
    amounts: Array2<f64>,
    /// The means; for values of 0 and 1, the normal quantiles of those.
    locations: Array2<f64>,
    /// Counts keep these totals.
    strata: Vec<Stratum>,
    space: FieldLadder,
    /// Takes out of the latent process what the fit of its covariance could not see.
    centring: Centring,
}

impl FrailtyModel {
    pub fn new(
        table: &CaseTable,
        means: &Array2<f64>,
        kept: &Factor,
        space: FieldLadder,
        fitted_with: &[Factor],
    ) -> Self {
        Self {
            family: table.family,
            amounts: table.amounts.clone(),
            locations: if table.family == CountFamily::Binary {
                means.mapv(normal_quantile)
            } else {
                means.clone()
            },
            strata: Stratum::all(table, means, kept),
            space,
            centring: Centring::new(fitted_with, Array2::ones(means.dim()), None),
        }
    }

    /// Overwrites `cells` with counts.
    pub fn draw(
        &self,
        parameters: &NullParameters,
        dispersion: f64,
        rng: &mut TrialRng,
        cells: &mut Array2<f64>,
    ) {
        let share = parameters.latent.correlogram.share();
        if share > 0.0 {
            parameters.latent.draw(&self.space, rng, cells);
            self.centring.apply(cells);
        } else {
            cells.fill(0.0);
        }
        // The two parts multiply, and `(1 + a share) (1 + nugget) = 1 + a`.
        let (log_variance, nugget) =
            ((dispersion * share).ln_1p(), dispersion * (1.0 - share) / (1.0 + dispersion * share));
        let slope = if share > 0.0 { (log_variance / share).sqrt() } else { 0.0 };
        let normal = |rng: &mut TrialRng| rng.sample::<f64, _>(StandardNormal);
        let each = Zip::from(&mut *cells).and(&self.locations).and(&self.amounts);
        match self.family {
            CountFamily::Binary => each.for_each(|cell, &quantile, _| {
                *cell = f64::from(*cell + (1.0 - share).sqrt() * normal(rng) < quantile);
            }),
            CountFamily::Binomial => each.for_each(|cell, &mean, &trials| {
                let plain = if trials > 0.0 { mean / trials } else { 0.0 };
                // The shift keeps the mean, exactly for rare outcomes and at even odds.
                let raised = plain * (slope * *cell - (0.5 - plain) * log_variance).exp();
                let (chance, step) = (raised / (raised + 1.0 - plain), nugget * plain * (1.0 - plain));
                let beta = Beta::new(chance / step, (1.0 - chance) / step).ok().filter(|_| step > 0.0);
                let chance = beta.map_or(chance, |beta| rng.sample(beta));
                *cell =
                    Binomial::new(trials as u64, chance).map_or(mean, |binomial| rng.sample(binomial) as f64);
            }),
            CountFamily::Poisson => {
                let gamma = Gamma::new(nugget.recip(), nugget).ok().filter(|_| !parameters.is_heavy);
                let deviation = nugget.ln_1p().sqrt();
                each.for_each(|cell, &mean, _| {
                    *cell = mean
                        * match gamma {
                            _ if mean == 0.0 => 0.0,
                            Some(gamma) => (slope * *cell).exp() * rng.sample(gamma),
                            None => (slope * *cell + deviation * normal(rng)).exp(),
                        };
                });
                self.allot(rng, cells);
            }
        }
    }

    /// Replaces rates by counts in proportion to them, with each stratum's total as observed.
    fn allot(&self, rng: &mut TrialRng, cells: &mut Array2<f64>) {
        let cells = cells.as_slice_mut().expect("tables are in standard layout");
        for stratum in &self.strata {
            let rates =
                stratum.cells.iter().map(|&cell| std::mem::take(&mut cells[cell]).max(1e-200)).collect();
            Multinomial::new(rates, stratum.cases).draw(rng, &stratum.cells, cells);
        }
    }
}
