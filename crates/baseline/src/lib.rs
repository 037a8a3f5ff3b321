//! What a network's real-valued readings do when nothing is happening.
//!
//! A [`Baseline`] is learned from a [`Series`] that may have holes and a few events. Each sensor is
//! regressed on a few others, which makes the inverse of their covariance sparse (Vecchia 1988).
//! What is left of each is a *channel*: cycles, a wandering level, an autoregression and white noise
//! (Harvey 1989). A Kalman [`Filter`] turns channels into innovations, and each channel's own tails
//! turn those into normal scores. Time and memory are linear in the number of readings.
//!
//! `examples/whiten.rs` fits a baseline and whitens a table with it.

mod cycles;
mod dynamics;
mod error;
mod factors;
mod filter;
mod fit;
mod levels;
mod model;
mod regression;
mod series;
mod smoother;
mod tails;

pub use error::{Error, Result};
pub use filter::{Filter, Innovation, Level};
pub use fit::{BaselineSettings, FEWEST_PERIODS};
pub use levels::Levels;
pub use model::Baseline;
pub use regression::neighbours;
pub use series::Series;
pub use smoother::NullScores;
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
