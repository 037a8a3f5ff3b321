//! Checks and orderings that the graph detectors share.

use ndarray::ArrayView1;
use sparsense_core::{Error, Result};

/// The readings, if there is a finite one for each sensor.
pub(super) fn checked(sensors: usize, readings: ArrayView1<'_, f64>) -> Result<Vec<f64>> {
    Error::check_count("sensors", sensors, readings.len())?;
    match readings.iter().position(|reading| !reading.is_finite()) {
        Some(sensor) => Err(Error::Reading { sensor, value: readings[sensor] }),
        None => Ok(readings.to_vec()),
    }
}

pub(super) fn check_budget(what: &'static str, value: f64) -> Result<()> {
    Error::check_range((0.0..f64::INFINITY).contains(&value), what, "finite and not negative", value)
}

/// Indices in order of falling value; ties stay in their own order.
pub(super) fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// The first of the items with the highest value, and that value.
pub(super) fn first_best<T>(items: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    items.into_iter().reduce(|best, item| if item.1 > best.1 { item } else { best })
}

pub(super) fn sorted(sensors: &[usize]) -> Vec<usize> {
    let mut sensors = sensors.to_vec();
    sensors.sort_unstable();
    sensors
}
