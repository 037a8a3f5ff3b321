//! The vocabulary that every sparsense crate shares: sensors, graphs, picks, seeds and detectors.
//!
//! Every snapshot detector is `reduce(project(y))`: a [`Projection`] maps readings to responses,
//! and the [`Detector`] turns those into one score. Rows are snapshots and columns are sensors.
//!
//! ```
//! use ndarray::array;
//! use sparsense_core::{Detector, Projection, Result};
//!
//! #[derive(Debug)]
//! struct Energy(Projection);
//!
//! impl Detector for Energy {
//!     fn projection(&self) -> &Projection {
//!         &self.0
//!     }
//!     fn reduce(&self, responses: &[f64]) -> Result<f64> {
//!         Ok(responses.iter().map(|r| r * r).sum())
//!     }
//! }
//!
//! let detector = Energy(Projection::Identity { sensors: 2 });
//! assert_eq!(detector.score(array![3.0, 4.0].view())?, 25.0);
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod dendrogram;
mod detector;
mod digraph;
mod error;
mod graph;
mod neighbours;
mod numbers;
mod pick;
mod positions;
mod progress;
mod projection;
mod seed;
mod sensors;
pub mod simd;
mod sparse;
mod time;

pub use dendrogram::Dendrogram;
pub use detector::Detector;
pub use digraph::Digraph;
pub use error::{Error, Result};
pub use graph::{Components, Edge, Graph};
pub use neighbours::NeighbourIndex;
pub use numbers::{FalseAlarmRate, Positive, Probability, Span};
pub use pick::{Heartbeat, Phase, Pick, Quake};
pub use positions::{Frame, Point, Positions, distance};
pub use progress::{Progress, Silent};
pub use projection::Projection;
pub use seed::{Seed, TrialRng};
pub use sensors::Sensors;
pub use sparse::SparseRows;
pub use time::Time;
