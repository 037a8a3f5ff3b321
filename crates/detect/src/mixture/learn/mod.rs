//! Learns event shapes from examples.
//!
//! Unless a comment derives it, each constant here was set by hand, and is tested on simulated events.

mod em;
mod examples;
mod fit;
mod patches;
mod pooled;
mod prototypes;
mod settings;
mod shares;
mod shrink;
mod similar;
mod start;
mod validation;

pub use self::{examples::ExampleKind, settings::Learner, validation::Learned};
