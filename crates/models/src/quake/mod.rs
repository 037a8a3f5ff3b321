//! A simple earthquake simulator, after section 6.4 of Faulkner et al. (2013).
//!
//! A source is drawn from a [`Prior`]. Its P and S waves travel at constant speeds, and a sensor at
//! distance `r` from the hypocentre of a quake of magnitude `M` picks the P wave with probability
//!
//! ```text
//! reliability / (1 + (r / R)^4),    R = reach * 10^(0.4 (M - 3))
//! ```
//!
//! The paper gives no formula for this; the one here is a logistic curve in the logarithm of
//! amplitude. It is cut off at `4 R`, where it is below 0.4%. A quake costs time in proportion to the
//! sensors within that distance, whatever the size of the network.
//!
//! ```
//! use sparsense_core::{Frame, Positions, Seed};
//! use sparsense_models::quake::{Prior, Scenario, Simulator, Waves};
//!
//! let grid = (0..100).map(|at| [5.0 * f64::from(at % 10), 5.0 * f64::from(at / 10)]).collect();
//! let simulator = Simulator::new(&Positions::new(Frame::Planar, grid)?, Waves::default(), Prior::uniform())?;
//! let stream = simulator.stream(&Scenario::default(), Seed(1))?;
//! assert!(!stream.quakes().is_empty());
//! assert!(stream.is_sorted_by_key(|pick| pick.time));
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod prior;
mod seismogram;
mod simulator;
mod stream;
#[cfg(test)]
mod tests;

pub use prior::Prior;
pub use seismogram::Seismogram;
pub use simulator::{Simulator, Waves};
pub use stream::{PickStream, Scenario};
