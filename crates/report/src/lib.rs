//! Self-contained HTML reports of clusters and events.

mod error;

pub use error::{Error, Result};
