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
