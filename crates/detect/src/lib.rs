//! Detectors of weak, spread-out events, and their thresholds.
//!
//! Each is a [`Detector`](sparsense_core::Detector) and plain data that serde can store.

mod batch;
mod count;
mod error;
pub mod graph;
mod layout;
mod linear;
mod mixture;
mod threshold;
mod weights;

pub use batch::{Reading, score_rows};
pub use count::Count;
pub use error::{Error, Result};
pub use layout::Layout;
pub use linear::Linear;
pub use mixture::{ExampleKind, Form, Learned, Learner, Mixture, Shapes};
pub use threshold::{Calibration, Sampling, Threshold};

/// The most weights that a scan or a mixture may hold: about 6 GB with its working copies.
pub const WEIGHT_LIMIT: u64 = 150_000_000;
