//! Dense and sparse linear algebra for sparsense, on faer or OpenBLAS.
//!
//! The dense routines run on faer, which needs no system package. The `openblas` feature switches
//! them to the system's OpenBLAS. Work is split into blocks that depend only on the shapes, so a
//! result is the same to the last bit on any number of threads. The two back ends round differently.
//!
//! ```
//! use ndarray::array;
//!
//! let eigen = sparsense_linalg::symmetric_eigen(array![[2.0, 1.0], [1.0, 2.0]].view())?;
//! assert!((eigen.values[1] - 3.0).abs() < 1e-12);
//! # Ok::<(), sparsense_linalg::Error>(())
//! ```

#[cfg_attr(not(feature = "openblas"), path = "backend/faer.rs")]
#[cfg_attr(feature = "openblas", path = "backend/openblas.rs")]
mod backend;
mod eigen;
mod error;
pub mod laplacian;
mod operands;
mod polar;
mod product;

pub use eigen::symmetric_eigen;
pub use error::{Error, Result};
pub use operands::Eigen;
pub use polar::{polar, polar_within};
pub use product::{gram, product, product_f32, sparse_gram};
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
