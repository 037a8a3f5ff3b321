//! Finds weak, spread-out events in large networks of noisy sensors.

pub mod catalogue;
pub mod denoise;
mod error;
pub mod picks;
pub mod simulate;
pub mod snapshots;
pub mod tables;
pub mod waveforms;

pub use error::{Error, Result};
pub use sparsense_basis as basis;
pub use sparsense_core::Error as CoreError;
pub use sparsense_core::*;
pub use sparsense_detect as detect;
pub use sparsense_io as io;
pub use sparsense_linalg as linalg;
pub use sparsense_models as models;
pub use sparsense_picker as picker;
pub use sparsense_recover as recover;
pub use sparsense_report as report;
pub use sparsense_scan as scan;
pub use sparsense_stream as stream;
