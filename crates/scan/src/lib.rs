//! Scan statistics with honest p-values for tables of readings or counts.

mod error;

pub use error::{Error, Result};
