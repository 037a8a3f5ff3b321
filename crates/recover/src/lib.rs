//! Denoising and localisation of patterns on graphs.
//!
//! From a noisy reading at every vertex, the [`EdgeLasso`] recovers patterns with sharp edges and [`LowPass`]
//! recovers smooth ones. Where only weighted sums can be measured, [`compressive`] chooses which.
//!
//! ```
//! use ndarray::array;
//! use sparsense_core::{Edge, Graph, Silent};
//! use sparsense_recover::{EdgeLasso, Observations, boundary};
//!
//! let path = Graph::new(5, (1..5).map(|to| Edge::unit(to - 1, to)))?;
//! let readings = Observations::new(array![0.25, f64::NAN, -0.25, 4.25, 3.75].view())?;
//! let fit = EdgeLasso::new(1.0)?.fit(&path, &readings, &Silent)?;
//! assert_eq!(fit.values, array![0.5, 0.5, 0.5, 3.5, 3.5]);
//! assert_eq!(boundary(&path, fit.values.view()).collect::<Vec<_>>(), [Edge::unit(2, 3)]);
//! # Ok::<(), sparsense_recover::Error>(())
//! ```

pub mod compressive;
mod edge_lasso;
mod error;
mod low_pass;
mod noise_level;
mod observations;
mod unmetered;

pub use edge_lasso::{EdgeLasso, Segmentation, boundary};
pub use error::{Error, Result};
pub use low_pass::{LowPass, SizeChoice};
pub use noise_level::NoiseLevel;
pub use observations::Observations;
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
