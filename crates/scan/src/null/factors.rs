//! The terms of a null's mean. Each is a factor: it groups the cells into levels, and gives each level an effect.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

#[derive(Clone, Debug)]
pub(super) struct Factor {
    /// What it allows for, in words.
    pub name: &'static str,
    /// The level of each row's first cell.
    offsets: Vec<usize>,
    /// Whether each sensor has levels of its own.
    pub by_sensor: bool,
    pub levels: usize,
}

impl Factor {
    pub fn total((periods, _): (usize, usize)) -> Self {
        Self { name: "the total", offsets: vec![0; periods], by_sensor: false, levels: 1 }
    }

    pub fn periods((periods, _): (usize, usize)) -> Self {
        Self {
            name: "a level for each period",
            offsets: (0..periods).collect(),
            by_sensor: false,
            levels: periods,
        }
    }

    pub fn sensors((periods, sensors): (usize, usize)) -> Self {
        Self::phases("a level for each sensor", &vec![0; periods], sensors)
    }

    /// A level for each sensor at each phase of a cycle, given each row's phase.
    pub fn phases(name: &'static str, phases: &[usize], sensors: usize) -> Self {
        let levels = sensors * phases.iter().max().map_or(0, |last| last + 1);
        Self { name, offsets: phases.iter().map(|phase| phase * sensors).collect(), by_sensor: true, levels }
    }

    pub fn is_periods(&self) -> bool {
        !self.by_sensor && self.levels > 1
    }

    /// The same factor on some of the rows.
    pub fn restricted(&self, rows: Range<usize>) -> Self {
        Self { offsets: self.offsets[rows].to_vec(), ..self.clone() }
    }

    pub fn level(&self, (row, sensor): (usize, usize)) -> usize {
        self.offsets[row] + if self.by_sensor { sensor } else { 0 }
    }

    /// Each level's total. Given a `baseline`, a sensor's levels count only those rows.
    pub fn totals(&self, cells: ArrayView2<'_, f64>, baseline: Option<&Range<usize>>) -> Vec<f64> {
        let mut totals = vec![0.0; self.levels];
        for (index, (row, &offset)) in cells.rows().into_iter().zip(&self.offsets).enumerate() {
            if !self.by_sensor {
                totals[offset] += row.sum();
            } else if baseline.is_none_or(|rows| rows.contains(&index)) {
                totals[offset..].iter_mut().zip(row).for_each(|(total, cell)| *total += cell);
            }
        }
        totals
    }

    /// Calls `change` on each cell, with its counterpart in `other` and its level.
    pub fn update(
        &self,
        cells: &mut Array2<f64>,
        other: &Array2<f64>,
        change: impl Fn(&mut f64, f64, usize),
    ) {
        for (index, (row, other)) in cells.rows_mut().into_iter().zip(other.rows()).enumerate() {
            for (sensor, (cell, &other)) in row.into_iter().zip(other).enumerate() {
                change(cell, other, self.level((index, sensor)));
            }
        }
    }
}

/// Takes the factors' effects out of an excess by weighted least squares, in real and null tables alike.
pub(super) struct Centring {
    /// Each factor, with the total weight of each level.
    factors: Vec<(Factor, Vec<f64>)>,
    baseline: Option<Range<usize>>,
    pub weights: Array2<f64>,
}

impl Centring {
    pub fn new(factors: &[Factor], weights: Array2<f64>, baseline: Option<Range<usize>>) -> Self {
        let weigh = |factor: &Factor| (factor.clone(), factor.totals(weights.view(), baseline.as_ref()));
        Self { factors: factors.iter().map(weigh).collect(), baseline, weights }
    }

    pub fn apply(&self, excess: &mut Array2<f64>) {
        // Factors that are not orthogonal disturb one another a little, which a second sweep mends.
        for (factor, weights) in self.factors.iter().cycle().take(2 * self.factors.len() - 1) {
            let mut effects = factor.totals(excess.view(), self.baseline.as_ref());
            for (effect, &weight) in effects.iter_mut().zip(weights) {
                *effect = if weight > 0.0 { *effect / weight } else { 0.0 };
            }
            factor.update(excess, &self.weights, |excess, weight, level| *excess -= weight * effects[level]);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_sensors_level_comes_from_the_baseline_rows_alone() {
        let mut excess = array![[1.0, 4.0], [3.0, 8.0], [9.0, 6.0]];
        Centring::new(&[Factor::sensors((3, 2))], Array2::ones((3, 2)), Some(0..2)).apply(&mut excess);
        assert_eq!(excess, array![[-1.0, -2.0], [1.0, 2.0], [7.0, 0.0]]);
    }
}
