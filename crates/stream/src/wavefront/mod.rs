//! Event shapes in space and time.
//!
//! For a source with origin time `t0`, travel times `T`, pick probabilities `q`, timing density `g`
//! (distribution `G`) and chance rates `r`, the log likelihood ratio at time `now` is
//!
//! ```text
//! sum over sensors of ln(1 - q G(now - t0 - T) + q g(t - t0 - T) / r)
//! ```
//!
//! with one pick `t` per sensor and wave. Only arrivals that are due count, so it is causal. The model is
//! of the kind in NET-VISA (Arora, Russell and Sudderth, 2013).
//! The [`screen`] keeps a rough version up to date for a lattice of [`sources`]; the few picks that
//! pass it get the full [`fit`], which integrates over place, depth, time, speed and size. It is also fitted
//! as a plane wave, and from other [`starts`].

mod arrival_table;
pub(crate) mod depths;
pub(crate) mod epicentres;
pub(crate) mod fit;
pub(crate) mod front;
pub(crate) mod gather;
pub(crate) mod geometry;
pub(crate) mod labels;
pub(crate) mod layers;
pub(crate) mod learn;
pub(crate) mod magnitudes;
mod pairs;
pub(crate) mod propagation;
pub(crate) mod screen;
pub(crate) mod sizes;
mod sources;
pub(crate) mod starts;
pub(crate) mod timing;
pub(crate) mod waves;

pub(crate) use waves::Waves;
