//! Noise, event and graph models for simulating sensor networks.

pub mod cascade;
pub mod graphs;
pub mod latent_tree;
pub mod noise;
pub mod patterns;
pub mod quake;

/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
