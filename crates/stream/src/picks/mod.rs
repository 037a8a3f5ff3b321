//! The default detector for picks: wavefronts and bursts against noise that is followed as it changes.
//!
//! Each pick is weighed by its sensor's chance rate, offered to the open events, and, if none
//! explains it, added to the evidence for new ones.
//!
//! Unless a comment derives it, each constant here and in [`wavefront`](crate::wavefront) was chosen by
//! trial, on simulations and on picks from central Italy and the central and eastern US.

pub(crate) mod baseline;
pub(crate) mod bursts;
mod events;
pub(crate) mod history;
mod model;
mod novelty;
mod observe;
mod raise;
pub(crate) mod rates;
mod state;
mod train;
mod unassociated;

pub use self::{model::WavefrontModel, train::WavefrontSettings};
pub(crate) use state::PickState;
use state::{FixedTables, PickScorer};
