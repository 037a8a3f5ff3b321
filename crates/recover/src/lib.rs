//! Denoising and localisation of patterns on graphs.

mod error;

pub use error::{Error, Result};
