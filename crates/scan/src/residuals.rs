//! A table reduced to what a search needs: an excess over the baseline and a weight for each cell.

use std::ops::Range;

use ndarray::{Array2, Axis, s};

use crate::likelihood::Likelihood;

/// The cells of a table against its baseline. Both numbers are 0 where a cell is missing.
#[derive(Debug)]
pub(crate) struct Residuals {
    pub excess: Array2<f64>,
    pub weights: Array2<f64>,
    pub likelihood: Likelihood,
    /// Whether each sensor's level comes from the table, so that no cluster can last throughout.
    pub by_sensor: bool,
    /// Whether each period's level does, so that a window is compared with the rest of its periods.
    pub by_period: bool,
    /// The coefficient of the AR(1) filter that has prewhitened the excess; 0 if none has.
    pub autoregression: f64,
}

/// Some sensors over some periods, which the fit of a null may treat as a cluster.
#[derive(Clone, Debug)]
pub(crate) struct Cylinder {
    pub members: Vec<u32>,
    pub periods: Range<usize>,
    /// The logarithm of its share of the search's prior.
    pub log_prior: f64,
}

impl Cylinder {
    /// Those that share no cell with an earlier one, in a table of this shape.
    pub fn disjoint(cylinders: impl Iterator<Item = Self>, shape: (usize, usize)) -> Vec<Self> {
        // Clusters are the exception, so together they hold at most half the cells.
        let (mut room, mut is_taken) = (shape.0 * shape.1 / 2, Array2::from_elem(shape, false));
        let fits = |cylinder: &Self| {
            let size = cylinder.members.len() * cylinder.periods.len();
            let fits = size <= room && !cylinder.cells().any(|cell| is_taken[cell]);
            if fits {
                room -= size;
                cylinder.cells().for_each(|cell| is_taken[cell] = true);
            }
            fits
        };
        cylinders.filter(fits).collect()
    }

    pub fn cells(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.periods.clone().flat_map(|period| self.members.iter().map(move |&at| (period, at as usize)))
    }
}

/// Row `k` is the sum of the first `k` rows of a table, so any interval's sums come by subtraction.
pub(crate) struct RunningTotals(Array2<f64>);

impl RunningTotals {
    pub fn new(cells: &Array2<f64>) -> Self {
        let mut totals = Array2::zeros((cells.nrows() + 1, cells.ncols()));
        totals.slice_mut(s![1.., ..]).assign(cells);
        totals.accumulate_axis_inplace(Axis(0), |before, total| *total += before);
        Self(totals)
    }

    pub fn of(&self, sensor: u32, periods: &Range<usize>) -> f64 {
        self.0[(periods.end, sensor as usize)] - self.0[(periods.start, sensor as usize)]
    }

    pub fn over(&self, periods: &Range<usize>) -> Vec<f64> {
        let (after, before) = (self.0.row(periods.end), self.0.row(periods.start));
        after.iter().zip(before).map(|(after, before)| after - before).collect()
    }
}
