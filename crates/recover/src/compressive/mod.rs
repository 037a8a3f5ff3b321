//! Finding a pattern from a few weighted sums of the sensors, within a budget of energy (Singh, 2013).
//!
//! A measurement with weights `a` reads `a'x` plus noise, and costs `‖a‖²`. Implement [`Instrument`] for
//! whatever takes such measurements and wrap it in a [`Meter`], which refuses to overspend. Each search spends
//! at most what is left on its meter. Patterns are raised: `x` is some positive level on a set, and 0 elsewhere.
//!
//! ```
//! use sparsense_core::Seed;
//! use sparsense_recover::compressive::{BlockSearch, Meter, Simulated};
//!
//! let search = BlockSearch::new([64, 64], [4, 4])?;
//! let mut signal = vec![0.0; 64 * 64];
//! search.cells([21, 40]).for_each(|cell| signal[cell] = 2.0);
//!
//! let mut instrument = Simulated::new(signal, 1.0, Seed(1).trial(0));
//! let mut meter = Meter::new(&mut instrument, 500.0.try_into()?);
//! assert_eq!(search.adaptive(&mut meter, 2.0.try_into()?)?, [21, 40]);
//! assert!(meter.measurements() < 60);
//! # Ok::<(), sparsense_recover::Error>(())
//! ```

mod block;
mod halving;
mod hierarchy;
mod instrument;
mod unstructured;

pub use self::{
    block::BlockSearch,
    hierarchy::{approximate_search, exact_search},
    instrument::{Instrument, Meter, Simulated},
    unstructured::{detect, direct_search, sequential_search},
};
pub use crate::error::InstrumentError;
