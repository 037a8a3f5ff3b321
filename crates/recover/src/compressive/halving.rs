//! What the halving searches share.

use sparsense_core::order::first_best;

/// Shares `energy` between the steps of a halving search, step `s` in proportion to `s / 2^s`. Early steps
/// need the most, since they spread it over the most sensors (Malloy and Nowak, 2012).
pub(super) fn halving_energies(energy: f64, steps: u32) -> impl Iterator<Item = f64> {
    let shares = (1..=steps).map(|step| f64::from(step) / f64::from(step).exp2());
    let total: f64 = shares.clone().sum();
    shares.map(move |share| energy * share / total)
}

/// How many halvings reduce `count` things to one.
pub(super) fn halvings(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// The first place of the largest value, or 0 if there is none.
pub(super) fn highest(values: impl IntoIterator<Item = f64>) -> usize {
    first_best(values.into_iter().enumerate()).map_or(0, |best| best.0)
}
