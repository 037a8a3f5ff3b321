//! The figures of Singh's report on weak distributed patterns.

pub mod blocks;
pub mod denoising;
pub mod detection;
pub mod hierarchy;
pub mod localisation;
pub mod scalings;
mod trials;
