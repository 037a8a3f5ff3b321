//! Compares detectors on shared draws.
//!
//! An [`Experiment`] pairs a model of events with noise. It gives training examples, thresholds and
//! test [`Scores`] from three separate sets of draws, and every [`Contender`] sees the same ones.
//!
//! ```
//! use sparsense::{Probability, Seed, Silent, detect::Linear};
//! use sparsense::models::{latent_tree::LatentTree, noise::Noise};
//! use sparsense_eval::{Contender, Experiment};
//!
//! let tree = LatentTree::new(6, 3, 0.5, 0.95)?;
//! let experiment = Experiment::new(tree.sensors(), |rng| tree.sample(rng), Seed(1));
//! let contenders = [
//!     Contender::detector("avg", Linear::average(tree.sensors())?),
//!     Contender::function("energy", |readings| Ok(readings.dot(&readings))),
//! ];
//! let scores = experiment.test(&contenders, &Noise::gaussian(0.5)?, 1000, &Silent)?;
//! assert!(scores[0].roc().auc(Probability::try_from(0.05)?) > 0.1);
//! # Ok::<(), sparsense::Error>(())
//! ```

mod bootstrap;
mod degrade;
mod delay;
mod experiment;
mod roc;

pub use bootstrap::{Bootstrap, ConfidenceInterval};
pub use degrade::{LabelledPicks, degrade};
pub use delay::DetectionTimes;
pub use experiment::{Contender, Experiment};
pub use roc::{Roc, Scores};
pub use sparsense::{Error, Result};
