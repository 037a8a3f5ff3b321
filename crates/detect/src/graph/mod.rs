//! Detectors that need only the graph: they look for a raised set of vertices with a small cut.
//!
//! The likelihood-ratio test for such sets, [`ExhaustiveScan`], is intractable. [`Less`], [`SpectralScan`]
//! and [`FourierScan`] relax it, and [`BlockScan`] restricts it to the pieces of a tree (Singh, 2013).
//! [`HigherCriticism`] ignores the graph, and is what they have to beat.
//!
//! ```
//! use ndarray::array;
//! use sparsense_core::Detector;
//! use sparsense_detect::graph::Less;
//! use sparsense_models::graphs;
//!
//! let detector = Less::new(&graphs::path(6)?, Some(2), 2.0)?;
//! let readings = array![0.0, 0.5, 2.0, 2.0, -1.0, 1.0];
//! assert!((detector.score(readings.view())? - 4.0 / 2_f64.sqrt()).abs() < 1e-9);
//! assert_eq!(detector.sensors_behind(readings.view())?, [2, 3]);
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod block_scan;
mod class;
mod exhaustive;
mod fourier_scan;
mod higher_criticism;
mod less;
mod rates;
mod smooth;
mod spectral_scan;

use ndarray::ArrayView1;
use sparsense_core::{Error, Result};

pub use self::{
    block_scan::BlockScan,
    class::PatternClass,
    exhaustive::ExhaustiveScan,
    fourier_scan::FourierScan,
    higher_criticism::HigherCriticism,
    less::{Less, Relaxation},
    rates::SnrRates,
    spectral_scan::SpectralScan,
};

/// The readings, if there is a finite one for each sensor.
fn checked(sensors: usize, readings: ArrayView1<'_, f64>) -> Result<Vec<f64>> {
    Error::check_count("sensors", sensors, readings.len())?;
    match readings.iter().position(|reading| !reading.is_finite()) {
        Some(sensor) => Err(Error::Reading { sensor, value: readings[sensor] }),
        None => Ok(readings.to_vec()),
    }
}

fn check_budget(what: &'static str, value: f64) -> Result<()> {
    let inside = (0.0..f64::INFINITY).contains(&value);
    inside.then_some(()).ok_or(Error::OutOfRange { what, expected: "finite and not negative", value })
}

/// Indices in order of falling value; ties stay in their own order.
fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// The first of the items with the highest value, and that value.
fn first_best<T>(items: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    items.into_iter().reduce(|best, item| if item.1 > best.1 { item } else { best })
}

fn sorted(sensors: &[usize]) -> Vec<usize> {
    let mut sensors = sensors.to_vec();
    sensors.sort_unstable();
    sensors
}
