use ndarray::ArrayView2;
use sparsense_core::{Error as CoreError, robust::quantile};

use crate::Result;

/// The 90th percentile of `|z|` for a standard normal `z`.
const NORMAL_DECILE: f64 = 1.645;
/// Normal noise never strays this many deviations, so a value that does is left out of a fit.
pub(crate) const OUTLYING: f64 = 6.0;

/// Readings at regular times.
#[derive(Clone, Copy, Debug)]
pub struct Series<'a> {
    /// A row for each period and a column for each sensor. Anything that is not finite is a hole.
    pub values: ArrayView2<'a, f64>,
    /// The rising number of each row's period. Periods without any reading need no row.
    pub periods: &'a [i64],
}

impl Series<'_> {
    pub(crate) fn check(&self) -> Result<()> {
        CoreError::check_count("periods", self.values.nrows(), self.periods.len())?;
        Ok(CoreError::check_consistent("order of periods", self.periods.is_sorted_by(|a, b| a < b))?)
    }

    /// One sensor's readings, with NaN for every hole.
    pub(crate) fn column(&self, sensor: usize) -> Vec<f64> {
        let hole_if_infinite = |&value: &f64| if value.is_finite() { value } else { f64::NAN };
        self.values.column(sensor).iter().map(hole_if_infinite).collect()
    }
}

/// The standard deviation that the 90th percentile of the deviations implies, or 0 if all are zero.
///
/// A median would take one state of an on/off channel for the whole of it. Zeros are left out for
/// the sake of channels that seldom move.
pub(crate) fn decile_scale(deviations: impl IntoIterator<Item = f64>) -> f64 {
    let sizes = deviations.into_iter().map(f64::abs).filter(|&size| size > 0.0);
    quantile(sizes, 0.9).map_or(0.0, |size| size / NORMAL_DECILE)
}

/// Makes a hole of each deviation that is outlying among them.
pub(crate) fn drop_outliers(deviations: &mut [f64]) {
    let limit = OUTLYING * decile_scale(deviations.iter().copied());
    deviations.iter_mut().filter(|value| value.abs() > limit).for_each(|value| *value = f64::NAN);
}

/// Fills holes along straight lines, with the nearest value at the ends, or with 0 if there is none.
pub(crate) fn interpolated(values: &[f64]) -> Vec<f64> {
    let (mut filled, mut last) = (values.to_vec(), None);
    for (row, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
        let (start, from) = last.map_or((0, value), |(row, value)| (row + 1, value));
        let slope = (value - from) / (row + 1 - start) as f64;
        (start..row).for_each(|hole| filled[hole] = value - slope * (row - hole) as f64);
        last = Some((row, value));
    }
    let (start, value) = last.map_or((0, 0.0), |(row, value)| (row + 1, value));
    filled[start..].fill(value);
    filled
}
