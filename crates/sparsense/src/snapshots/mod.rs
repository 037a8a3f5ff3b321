//! Detection in snapshots: train a model, set its threshold, store it, and score with it.
//!
//! ```
//! use ndarray::Array2;
//! use sparsense::{Network, Seed, catalogue::{self, FitInput}, models::{graphs, noise::Noise}, snapshots::SnapshotModel};
//!
//! let (network, noise) = (Network::from(graphs::lattice(10, 10)?), Noise::binary(0.05)?);
//! let input = FitInput { noise: Some(&noise), ..FitInput::new(&network) };
//! let model = SnapshotModel::train(&catalogue::default_detector(), &input, Some("1e-6".parse()?))?;
//!
//! // A quiet snapshot, and one with an event on the first two rows of the lattice.
//! let events = Array2::from_shape_fn((2, 100), |(row, sensor)| f64::from(row == 1 && sensor < 20));
//! let scores = model.detector().score_rows(noise.corrupt_all(events.view(), Seed(1))?.view())?;
//! let threshold = model.threshold().expect("a budget was given");
//! assert!(!threshold.alarms(scores[0]) && threshold.alarms(scores[1]));
//! # Ok::<(), sparsense::Error>(())
//! ```

mod model;
mod scoring;

pub use model::SnapshotModel;
pub use scoring::{BlockScorer, Scored};
