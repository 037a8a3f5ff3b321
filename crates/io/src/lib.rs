//! Reads users' tables, graphs and arrays, and writes results and model files.

mod error;

pub use error::{Error, Result};
