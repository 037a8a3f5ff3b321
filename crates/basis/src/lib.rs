//! Sparsifying bases for sensor networks: Haar, tree wavelets, Laplacian, ICA and SLSA.

mod error;
pub mod laplacian;

pub use error::{Error, Result};
