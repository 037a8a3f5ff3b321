//! What a sensor reads, with and without an event.
//!
//! An event gives each sensor a *signal*: 0 where it is quiet and usually 1 where it is active.
//! All three kinds of noise are exponential families in the reading, so a log likelihood ratio is
//! affine in it, and tilting the noise gives noise of the same kind.
//!
//! ```
//! use sparsense_core::Seed;
//! use sparsense_models::noise::Noise;
//!
//! let noise: Noise = "binary:0.1".parse()?;
//! let quiet = noise.sample(1000, 50, Seed(1))?;
//! assert!((quiet.mean().unwrap() - 0.1).abs() < 0.01);
//! assert!((noise.log_ratio(0, 1.0).at(1.0) - 9f64.ln()).abs() < 1e-12);
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod draw;
mod estimate;
mod likelihood;
mod model;
#[cfg(test)]
mod tests;

pub use self::likelihood::LogRatio;
pub use self::model::{Noise, NoiseKind};
