//! Exact nulls for independent cases: their distribution given the totals that the factors fix.

use ndarray::{Array2, Axis};
use rand::seq::SliceRandom;
use sparsense_core::TrialRng;

use super::{
    cases::CaseTable,
    factors::Factor,
    sampling::{Multinomial, multivariate_hypergeometric},
};

/// Up to this many cases per cell, shuffling the cases was measured to be quicker than drawing each cell.
const SHUFFLED_PER_CELL: f64 = 32.0;

/// The cells of one level of a factor that can hold a case, and how many they hold.
pub(super) struct Stratum {
    pub cells: Vec<usize>,
    pub cases: u64,
}

impl Stratum {
    /// The levels that have cases.
    pub fn all(table: &CaseTable, means: &Array2<f64>, factor: &Factor) -> Vec<Self> {
        let totals = factor.totals(table.cases.view(), None).into_iter();
        let mut strata: Vec<_> =
            totals.map(|cases| Self { cells: Vec::new(), cases: cases as u64 }).collect();
        for (index, (cell, _)) in means.indexed_iter().enumerate().filter(|(_, (_, mean))| **mean > 0.0) {
            strata[factor.level(cell)].cells.push(index);
        }
        strata.retain(|stratum| stratum.cases > 0);
        strata
    }

    pub fn gather(&self, cells: &Array2<f64>) -> Vec<f64> {
        let cells = cells.as_slice().expect("tables are in standard layout");
        self.cells.iter().map(|&cell| cells[cell]).collect()
    }
}

pub(super) enum ConditionalNull {
    /// Within each stratum, in proportion to the means.
    Multinomial(Vec<(Stratum, Multinomial)>),
    /// Within each stratum, among these trials.
    Hypergeometric(Vec<(Stratum, Vec<f64>)>),
    /// The space-time permutation model (Kulldorff and others 2005), given these totals.
    Permutation { periods: Vec<u64>, sensors: Vec<u64> },
}

impl ConditionalNull {
    /// Given the totals of one factor.
    pub fn stratified(table: &CaseTable, means: &Array2<f64>, factor: &Factor) -> Self {
        let strata = Stratum::all(table, means, factor).into_iter();
        let among_trials = |stratum: Stratum| {
            let trials = stratum.gather(&table.amounts);
            (stratum, trials)
        };
        let in_proportion = |stratum: Stratum| {
            let multinomial = Multinomial::new(stratum.gather(means), stratum.cases);
            (stratum, multinomial)
        };
        match table.has_trials() {
            true => Self::Hypergeometric(strata.map(among_trials).collect()),
            false => Self::Multinomial(strata.map(in_proportion).collect()),
        }
    }

    /// Given the total of each sensor and of each period. The table must have no holes.
    pub fn permutation(cases: &Array2<f64>) -> Self {
        let [periods, sensors] =
            [1, 0].map(|axis| cases.sum_axis(Axis(axis)).iter().map(|&sum| sum as u64).collect());
        Self::Permutation { periods, sensors }
    }

    /// Overwrites `cases` with a null table.
    pub fn draw(&self, rng: &mut TrialRng, cases: &mut Array2<f64>) {
        cases.fill(0.0);
        let cases = cases.as_slice_mut().expect("tables are in standard layout");
        match self {
            Self::Multinomial(strata) => {
                strata.iter().for_each(|(stratum, multinomial)| multinomial.draw(rng, &stratum.cells, cases));
            }
            Self::Hypergeometric(strata) => {
                for (stratum, trials) in strata {
                    let record = |index: usize, drawn| cases[stratum.cells[index]] = drawn as f64;
                    multivariate_hypergeometric(
                        trials.iter().map(|&trials| trials as u64),
                        stratum.cases,
                        rng,
                        record,
                    );
                }
            }
            Self::Permutation { periods, sensors } => permute(periods, sensors, rng, cases),
        }
    }
}

fn permute(periods: &[u64], sensors: &[u64], rng: &mut TrialRng, counts: &mut [f64]) {
    let few = sensors.iter().sum::<u64>() as f64 <= SHUFFLED_PER_CELL * counts.len() as f64;
    let rows = counts.chunks_mut(sensors.len()).zip(periods);
    if few {
        let labelled = |(sensor, &cases): (u32, &u64)| std::iter::repeat_n(sensor, cases as usize);
        let mut cases: Vec<_> = (0..).zip(sensors).flat_map(labelled).collect();
        cases.shuffle(rng);
        let mut cases = cases.into_iter();
        for (row, &total) in rows {
            cases.by_ref().take(total as usize).for_each(|sensor| row[sensor as usize] += 1.0);
        }
    } else {
        let mut left = sensors.to_vec();
        for (row, &total) in rows {
            multivariate_hypergeometric(left.iter().copied(), total, rng, |sensor, drawn| {
                row[sensor] = drawn as f64
            });
            left.iter_mut().zip(row).for_each(|(left, drawn)| *left -= *drawn as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use sparsense_core::Seed;

    use super::{super::cases::CountFamily, *};

    #[test]
    fn every_draw_keeps_its_totals() {
        for (scale, family) in [1.0, 500.0]
            .into_iter()
            .flat_map(|scale| [(scale, CountFamily::Poisson), (scale, CountFamily::Binomial)])
        {
            let cases = array![[3.0, 0.0, 5.0], [1.0, 2.0, 9.0]] * scale;
            let table =
                CaseTable { cases, amounts: array![[10.0, 4.0, 20.0], [10.0, 4.0, 20.0]] * scale, family };
            let given = |factor: Factor| {
                ConditionalNull::stratified(
                    &table,
                    &table.means(std::slice::from_ref(&factor), None),
                    &factor,
                )
            };
            for (null, axes) in [
                (given(Factor::periods((2, 3))), &[1][..]),
                (given(Factor::sensors((2, 3))), &[0]),
                (ConditionalNull::permutation(&table.cases), &[0, 1]),
            ] {
                let mut drawn = table.cases.clone();
                null.draw(&mut Seed(2).trial(0), &mut drawn);
                assert_ne!(drawn, table.cases);
                assert!(
                    axes.iter().all(|&axis| drawn.sum_axis(Axis(axis)) == table.cases.sum_axis(Axis(axis)))
                );
            }
        }
    }
}
