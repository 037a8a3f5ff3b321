//! Sparsifying bases for sensor networks: Haar, tree wavelets, Laplacian, ICA and SLSA.
//!
//! An orthonormal basis in which events have few coefficients gathers a weak, spread-out signal into
//! one strong number and leaves the noise as it was (Faulkner, Liu and Krause 2013).
//!
//! | You have | Use | Cost for p sensors |
//! |---|---|---|
//! | coordinates | [`haar::from_points`] | O(p log p) |
//! | a graph | [`TreeWavelets`], [`laplacian`] | O(p log p) for wavelets |
//! | similarities | [`haar::from_similarity`] | O(p²) |
//! | example events | [`haar::from_examples`], [`Slsa`], [`Ica`] | O(p²); O(p³) an iteration |
//!
//! ```
//! use sparsense_basis::{haar, theory::Sparsity};
//!
//! let points: Vec<_> = (0..64).map(|x| [f64::from(x), 0.0, 0.0]).collect();
//! let event: Vec<_> = (0..64).map(|x| f64::from(x < 16)).collect();
//! let sparsity = Sparsity::in_haar_basis(&haar::from_points(&points)?, &event)?;
//! assert_eq!((sparsity.active, sparsity.coefficients), (16, 3));
//! # Ok::<(), sparsense_basis::Error>(())
//! ```

pub mod aggregation;
mod error;
mod examples;
pub mod haar;
pub mod laplacian;
mod learned;
mod merges;
mod spanning;
pub mod theory;
mod wavelets;

pub use error::{Error, Result};
pub use learned::{Contrast, Convergence, Ica, LearnedBasis, Slsa, Stop};
pub use spanning::spanning_forest;
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
pub use wavelets::{Piece, TreeWavelets};
