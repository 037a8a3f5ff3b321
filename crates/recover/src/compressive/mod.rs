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
mod hierarchy;
mod instrument;
mod unstructured;

pub use self::{
    block::BlockSearch,
    hierarchy::{approximate_search, exact_search},
    instrument::{Instrument, InstrumentError, Meter, Simulated},
    unstructured::{detect, direct_search, sequential_search},
};

/// Shares `energy` between the steps of a halving search, step `s` in proportion to `s / 2^s`. Early steps
/// need the most, since they spread it over the most sensors (Malloy and Nowak, 2012).
fn halving_energies(energy: f64, steps: u32) -> impl Iterator<Item = f64> {
    let shares = (1..=steps).map(|step| f64::from(step) / f64::from(step).exp2());
    let total: f64 = shares.clone().sum();
    shares.map(move |share| energy * share / total)
}

/// How many halvings reduce `count` things to one.
fn halvings(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// The first place of the largest value, or 0 if there is none.
fn highest(values: impl IntoIterator<Item = f64>) -> usize {
    values
        .into_iter()
        .enumerate()
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map_or(0, |best| best.0)
}
