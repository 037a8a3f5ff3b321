//! Detectors of weak, spread-out events, and their thresholds.
//!
//! Each is a [`Detector`](sparsense_core::Detector) and plain data that serde can store.
//!
//! | Type | Detectors |
//! |---|---|
//! | [`Mixture`] | the likelihood ratio over [`Shapes`], from a [`Learner`] or a network's layout |
//! | [`Linear`] | the mean, the maximum, scans over groups, and the largest coefficient in a basis |
//! | [`Count`] | the number of sensors above a level |
//! | [`graph`] | spectral and cut-based scans, and higher criticism |
//!
//! [`Calibrate`] turns the false-alarm probability of a [`Calibration`] into a [`Threshold`].
//!
//! ```
//! use sparsense_core::{Seed, Silent};
//! use sparsense_detect::{Calibrate, Calibration, Linear};
//!
//! let noise = "gaussian:1".parse()?;
//! let calibration = Calibration { noise: &noise, budget: "1e-8".parse()?, seed: Seed(1), progress: &Silent };
//! let threshold = Linear::maximum(100)?.threshold(&calibration)?;
//! assert!(threshold.alarms(6.5) && !threshold.alarms(6.2));
//! # Ok::<(), sparsense_detect::Error>(())
//! ```

mod batch;
mod count;
mod error;
pub mod graph;
mod linear;
mod mixture;
mod threshold;
mod weights;

pub use count::Count;
pub use error::{Error, Result};
pub use linear::Linear;
pub use mixture::{ExampleKind, Form, Learned, Learner, Mixture, Shapes};
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
pub use threshold::{Calibrate, Calibration, Sampling, Threshold};
pub use weights::WEIGHT_LIMIT;
