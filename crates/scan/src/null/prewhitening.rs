//! AR(1) prewhitening (Prais and Winsten 1954): the filter `A` that leaves each period's innovation.
//!
//! The likelihood ratio for a shift over an interval depends on the sum of `A'A x` over it. So a sudden
//! rise counts for more than a slow drift.

use ndarray::{Array2, s};
use sparsense_core::robust::{HUBER_CLIP, mean};

use crate::residuals::Cylinder;

/// A weaker correlation than the first gains nothing from a filter. At the second, a random walk is as good as differenced.
const COEFFICIENTS: (f64, f64) = (0.2, 0.98);

pub(super) struct Prewhitening {
    pub coefficient: f64,
    /// 1 where there is a reading, and 0 where there is none.
    pub present: Array2<f64>,
    /// The rows of `A`, one for each cell.
    rows: Array2<FilterRow>,
}

/// The entries for a cell itself and for its sensor's last reading, which was in the period `last`. Both are 0 at a hole.
#[derive(Clone, Copy, Default)]
struct FilterRow {
    own: f64,
    before: f64,
    last: usize,
}

impl Prewhitening {
    /// Fits standardised residuals by the lag-one correlation of their clipped values, which an event hardly moves.
    pub fn fit(residuals: &Array2<f64>) -> Self {
        let mut clipped = residuals.mapv(|value| value.clamp(-HUBER_CLIP, HUBER_CLIP));
        clipped -= mean(clipped.iter().copied());
        let pairs = || clipped.iter().zip(clipped.slice(s![1.., ..]));
        let correlation =
            mean(pairs().map(|(a, b)| a * b)) / mean(pairs().map(|(a, b)| (a * a).midpoint(b * b)));
        Self::new(if correlation > COEFFICIENTS.0 { correlation.min(COEFFICIENTS.1) } else { 0.0 }, residuals)
    }

    /// A reading `k` periods after the last has the mean `φᵏ` times that, and the variance `1 - φ²ᵏ`.
    fn new(coefficient: f64, residuals: &Array2<f64>) -> Self {
        let mut lasts = vec![None; residuals.ncols()];
        let rows = Array2::from_shape_fn(residuals.dim(), |cell @ (period, sensor)| {
            if residuals[cell].is_nan() {
                return FilterRow { last: period, ..FilterRow::default() };
            }
            let last = lasts[sensor].replace(period);
            let correlation = last.map_or(0.0, |last| coefficient.powi((period - last) as i32));
            let own = ((1.0 - coefficient * coefficient) / (1.0 - correlation * correlation)).sqrt();
            FilterRow { own, before: -correlation * own, last: last.unwrap_or(period) }
        });
        Self { coefficient, present: residuals.mapv(|value| f64::from(!value.is_nan())), rows }
    }

    /// `A x`, which is NaN where `x` is.
    pub fn innovations(&self, residuals: &Array2<f64>) -> Array2<f64> {
        Array2::from_shape_fn(residuals.dim(), |cell| {
            let FilterRow { own, before, last } = self.rows[cell];
            own * residuals[cell] + before * residuals[(last, cell.1)]
        })
    }

    /// Replaces innovations `e`, which are 0 at holes, by `A'e`.
    pub fn transpose(&self, cells: &mut Array2<f64>) {
        if self.coefficient == 0.0 {
            return;
        }
        for (cell, &FilterRow { own, before, last }) in self.rows.indexed_iter() {
            let innovation = cells[cell];
            cells[cell] = own * innovation;
            cells[(last, cell.1)] += before * innovation;
        }
    }

    /// The entries of `A 1` for a unit shift on a cluster, which reach each sensor's next reading after it.
    pub fn response(&self, cluster: &Cylinder) -> Vec<((usize, usize), f64)> {
        let next = |&sensor: &u32| {
            let later = (cluster.periods.end..self.present.nrows()).map(|period| (period, sensor as usize));
            later.into_iter().find(|&cell| self.present[cell] > 0.0)
        };
        let shift = |period: usize| f64::from(cluster.periods.contains(&period));
        let entry = |cell: (usize, usize)| {
            let FilterRow { own, before, last } = self.rows[cell];
            (cell, own * shift(cell.0) + before * shift(last))
        };
        let cells = cluster.cells().chain(cluster.members.iter().filter_map(next));
        cells.map(entry).filter(|(_, entry)| *entry != 0.0).collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_windows_sum_after_the_transpose_is_its_response_times_the_innovations() {
        let readings = array![[1.0], [2.0], [f64::NAN], [4.0], [3.0], [7.0]];
        let filter = Prewhitening::new(0.6, &readings);
        let innovations =
            filter.innovations(&readings).mapv(|value| if value.is_nan() { 0.0 } else { value });
        let wanted = [0.8, 1.4, 0.0, 0.8 * (4.0 - 0.36 * 2.0) / (1.0_f64 - 0.36 * 0.36).sqrt(), 0.6, 5.2];
        assert!(innovations.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-12));
        let (mut excess, cluster) =
            (innovations.clone(), Cylinder { members: vec![0], periods: 1..5, log_prior: 0.0 });
        filter.transpose(&mut excess);
        let by_response: f64 =
            filter.response(&cluster).into_iter().map(|(cell, entry)| entry * innovations[cell]).sum();
        assert!((cluster.cells().map(|cell| excess[cell]).sum::<f64>() - by_response).abs() < 1e-12);
    }
}
