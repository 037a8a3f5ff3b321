//! A table of cases, and their means under some factors.

use std::ops::Range;

use ndarray::{Array2, Axis, Zip, s};

use super::factors::Factor;
use crate::residuals::Cylinder;

/// With no holes one sweep is exact. With them, a few dozen leave an error far below any count's noise.
const SWEEP_LIMIT: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CountFamily {
    Poisson,
    Binomial,
    /// One trial in each cell.
    Binary,
}

#[derive(Clone)]
pub(super) struct CaseTable {
    /// 0 where a cell is missing.
    pub cases: Array2<f64>,
    /// The exposure or the trials; 0 where a cell is missing.
    pub amounts: Array2<f64>,
    pub family: CountFamily,
}

impl CaseTable {
    pub fn has_trials(&self) -> bool {
        self.family != CountFamily::Poisson
    }

    pub fn rows(&self, rows: Range<usize>) -> Self {
        let [cases, amounts] =
            [&self.cases, &self.amounts].map(|cells| cells.slice(s![rows.clone(), ..]).to_owned());
        Self { cases, amounts, family: self.family }
    }

    /// Each sensor's totals, as a table of one period.
    pub fn pooled(&self) -> Self {
        let pool = |cells: &Array2<f64>| cells.sum_axis(Axis(0)).insert_axis(Axis(0));
        match self.has_trials() {
            true => {
                Self { cases: pool(&self.cases), amounts: pool(&self.amounts), family: CountFamily::Binomial }
            }
            // A sensor that was missing in a busy period expects that much less.
            false => {
                let means = self.means(&[Factor::periods(self.cases.dim())], None);
                Self { cases: pool(&self.cases), amounts: pool(&means), family: self.family }
            }
        }
    }

    /// The variance of a cell with this mean and amount, if cases are independent.
    pub fn variance(&self, mean: f64, amount: f64) -> f64 {
        if self.has_trials() && amount > 0.0 { (mean * (1.0 - mean / amount)).max(0.0) } else { mean }
    }

    /// The maximum likelihood means, by iterative proportional fitting (Deming and Stephan 1940) of rates, or of
    /// the odds of trials. Given a `baseline`, sensors take their levels from those rows.
    pub fn means(&self, factors: &[Factor], baseline: Option<&Range<usize>>) -> Array2<f64> {
        let mut means = &self.amounts * (self.cases.sum() / self.amounts.sum().max(f64::MIN_POSITIVE));
        let totals =
            |factor: &Factor| [&self.cases, &self.amounts].map(|cells| factor.totals(cells.view(), baseline));
        let observed: Vec<_> = factors.iter().map(totals).collect();
        for _ in 0..SWEEP_LIMIT {
            let mut has_moved = false;
            for (factor, [cases, amounts]) in factors.iter().zip(&observed) {
                let fitted = factor.totals(means.view(), baseline);
                has_moved |=
                    cases.iter().zip(&fitted).any(|(cases, fitted)| (cases - fitted).powi(2) > 1e-8 * fitted);
                factor.update(&mut means, &self.amounts, |mean, amount, level| {
                    *mean = self.rescaled(*mean, amount, [cases[level], fitted[level], amounts[level]]);
                });
            }
            if !has_moved {
                break;
            }
        }
        means
    }

    /// A cell's mean, moved as its group's must be to go from `fitted` cases to `cases`.
    fn rescaled(&self, mean: f64, amount: f64, [cases, fitted, trials]: [f64; 3]) -> f64 {
        if fitted <= 0.0 || mean <= 0.0 || self.has_trials() && (fitted >= trials || mean >= amount) {
            return mean;
        }
        let positive = mean * cases / fitted;
        match self.has_trials() {
            true => amount * positive / (positive + (amount - mean) * (trials - cases) / (trials - fitted)),
            false => positive,
        }
    }

    /// The means when each cluster has a relative risk of its own, and so no say in the factors. Within a
    /// cluster they are in proportion to `plain`.
    pub fn means_with(&self, clusters: &[Cylinder], factors: &[Factor], plain: &Array2<f64>) -> Array2<f64> {
        let mut outside = self.clone();
        for cell in clusters.iter().flat_map(Cylinder::cells) {
            (outside.cases[cell], outside.amounts[cell]) = (0.0, 0.0);
        }
        let mut means = outside.means(factors, None);
        for cluster in clusters {
            let totals = [&self.cases, plain, &self.amounts]
                .map(|cells| cluster.cells().map(|cell| cells[cell]).sum());
            cluster
                .cells()
                .for_each(|cell| means[cell] = self.rescaled(plain[cell], self.amounts[cell], totals));
        }
        means
    }

    pub fn variances(&self, means: &Array2<f64>) -> Array2<f64> {
        Zip::from(means).and(&self.amounts).map_collect(|&mean, &amount| self.variance(mean, amount))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn fitted_means_keep_every_total_and_stay_within_the_trials() {
        let (cases, amounts) =
            (array![[9.0, 0.0, 5.0], [1.0, 2.0, 9.0]], array![[10.0, 0.0, 20.0], [3.0, 4.0, 10.0]]);
        let factors = [Factor::sensors((2, 3)), Factor::periods((2, 3))];
        for family in [CountFamily::Poisson, CountFamily::Binomial] {
            let table = CaseTable { cases: cases.clone(), amounts: amounts.clone(), family };
            let means = table.means(&factors, None);
            for axis in [Axis(0), Axis(1)] {
                assert!((means.sum_axis(axis) - cases.sum_axis(axis)).iter().all(|gap| gap.abs() < 1e-3));
            }
            assert!(!table.has_trials() || means.iter().zip(&amounts).all(|(mean, trials)| mean <= trials));
        }
    }
}
