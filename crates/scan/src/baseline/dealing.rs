//! Exact nulls for counts: the observed cases are dealt out afresh, keeping some of their totals.

use ndarray::{Array2, Axis};
use rand::seq::SliceRandom;
use sparsense_core::TrialRng;

use super::urns::{Multinomial, draw_from_urn};

/// Up to this many cases per cell, placing each case is quicker than drawing each cell.
const FEW_PER_CELL: f64 = 32.0;

/// The totals that every null table shares with the real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Totals {
    Overall,
    OfPeriods,
    OfSensors,
    /// The space-time permutation model (Kulldorff and others, 2005). The table must have no holes.
    OfBoth,
}

/// Cells that share a total.
#[derive(Debug)]
struct Group {
    cells: Vec<usize>,
    amounts: Vec<f64>,
    cases: u64,
}

#[derive(Debug)]
enum Method {
    /// Multinomial within each group.
    InProportion(Vec<(Vec<usize>, Multinomial)>),
    /// Hypergeometric within each group.
    AmongTrials(Vec<Group>),
    Permuted {
        periods: Vec<u64>,
        sensors: Vec<u64>,
    },
}

#[derive(Debug)]
pub(super) struct Dealer {
    method: Method,
    /// The mean of the null tables.
    pub expected: Array2<f64>,
}

impl Dealer {
    /// `counts` and `amounts` are 0 where a cell is missing. With `trials`, no cell gets more than its amount.
    pub fn new(counts: &Array2<f64>, amounts: &Array2<f64>, totals: Totals, trials: bool) -> Self {
        let (periods, sensors) = counts.dim();
        let members: Vec<Vec<usize>> = match totals {
            Totals::Overall => vec![(0..counts.len()).collect()],
            Totals::OfPeriods => {
                (0..periods).map(|row| (row * sensors..(row + 1) * sensors).collect()).collect()
            }
            Totals::OfSensors => {
                (0..sensors).map(|first| (first..counts.len()).step_by(sensors).collect()).collect()
            }
            Totals::OfBoth => return Self::permuted(counts),
        };
        let place = |cell: usize| (cell / sensors, cell % sensors);
        let mut expected = Array2::zeros(counts.dim());
        let group = |mut cells: Vec<usize>| {
            cells.retain(|&cell| amounts[place(cell)] > 0.0);
            let amounts: Vec<_> = cells.iter().map(|&cell| amounts[place(cell)]).collect();
            let cases: f64 = cells.iter().map(|&cell| counts[place(cell)]).sum();
            let rate = cases / amounts.iter().sum::<f64>();
            cells.iter().zip(&amounts).for_each(|(&cell, amount)| expected[place(cell)] = rate * amount);

            Group { cells, amounts, cases: cases as u64 }
        };
        let groups = members.into_iter().map(group);
        let multinomial = |group: Group| (group.cells, Multinomial::new(group.amounts, group.cases));
        let method = if trials {
            Method::AmongTrials(groups.collect())
        } else {
            Method::InProportion(groups.map(multinomial).collect())
        };
        Self { method, expected }
    }

    fn permuted(counts: &Array2<f64>) -> Self {
        let (periods, sensors) = (counts.sum_axis(Axis(1)), counts.sum_axis(Axis(0)));
        let total = periods.sum().max(1.0);
        let expected =
            Array2::from_shape_fn(counts.dim(), |(row, column)| periods[row] * sensors[column] / total);
        let [periods, sensors] = [periods, sensors].map(|sums| sums.iter().map(|&sum| sum as u64).collect());
        Self { method: Method::Permuted { periods, sensors }, expected }
    }

    /// Overwrites `counts` with a null table.
    pub fn deal(&self, rng: &mut TrialRng, counts: &mut Array2<f64>) {
        counts.fill(0.0);
        let counts = counts.as_slice_mut().expect("tables are in standard layout");
        match &self.method {
            Method::InProportion(groups) => {
                groups.iter().for_each(|(cells, multinomial)| multinomial.draw(rng, cells, counts))
            }
            Method::AmongTrials(groups) => {
                for Group { cells, amounts, cases, .. } in groups {
                    let urn = amounts.iter().map(|&trials| trials as u64);
                    draw_from_urn(urn, *cases, rng, |index, drawn| counts[cells[index]] = drawn as f64);
                }
            }
            Method::Permuted { periods, sensors } => permute(periods, sensors, rng, counts),
        }
    }
}

fn permute(periods: &[u64], sensors: &[u64], rng: &mut TrialRng, counts: &mut [f64]) {
    let few = sensors.iter().sum::<u64>() as f64 <= FEW_PER_CELL * counts.len() as f64;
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
            draw_from_urn(left.iter().copied(), total, rng, |sensor, drawn| row[sensor] = drawn as f64);
            left.iter_mut().zip(row).for_each(|(left, drawn)| *left -= *drawn as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use sparsense_core::Seed;

    use super::*;

    #[test]
    fn every_deal_keeps_its_totals() {
        for scale in [1.0, 500.0] {
            let counts = array![[3.0, 0.0, 5.0], [1.0, 2.0, 9.0]] * scale;
            let amounts = array![[10.0, 4.0, 20.0], [10.0, 4.0, 20.0]] * scale;
            for (totals, axes) in
                [(Totals::OfPeriods, &[1][..]), (Totals::OfSensors, &[0]), (Totals::OfBoth, &[0, 1])]
            {
                for trials in [false, true] {
                    let mut dealt = counts.clone();
                    Dealer::new(&counts, &amounts, totals, trials).deal(&mut Seed(2).trial(0), &mut dealt);
                    assert_ne!(dealt, counts);
                    assert!(
                        axes.iter().all(|&axis| dealt.sum_axis(Axis(axis)) == counts.sum_axis(Axis(axis)))
                    );
                }
            }
        }
    }
}
