//! Dense and sparse linear algebra for sparsense, on faer or OpenBLAS.

mod error;
pub mod laplacian;

pub use error::{Error, Result};
