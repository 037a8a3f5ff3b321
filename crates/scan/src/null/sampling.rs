//! Draws of many cases among many cells, with and without replacement.

use rand::RngExt;
use rand_distr::{Binomial, Distribution, Poisson, weighted::WeightedAliasIndex};
use sparsense_core::TrialRng;
use statrs::function::factorial::ln_binomial;

/// Up to this many cases per cell, placing each case is quicker than drawing each cell.
const FEW_PER_CELL: f64 = 2.0;
/// Up to this mean, inversion is the quickest way to a Poisson count.
const INVERTED_MEAN: f64 = 40.0;

/// A Poisson distribution. For small means, that of `rand_distr` spends a random number on every case.
#[derive(Debug)]
pub(super) enum PoissonSampler {
    Few { mean: f64, chance_of_none: f64 },
    Many(Box<Poisson<f64>>),
}

impl PoissonSampler {
    fn new(mean: f64) -> Option<Self> {
        if mean <= INVERTED_MEAN {
            return Some(Self::Few { mean, chance_of_none: (-mean).exp() });
        }
        Poisson::new(mean).ok().map(|poisson| Self::Many(Box::new(poisson)))
    }

    fn sample(&self, rng: &mut TrialRng) -> f64 {
        match *self {
            Self::Few { mean, chance_of_none } => {
                let (mut count, mut chance) = (0.0, chance_of_none);
                let mut left = rng.random::<f64>() - chance;
                while left > 0.0 && chance > 0.0 {
                    count += 1.0;
                    chance *= mean / count;
                    left -= chance;
                }
                count
            }
            Self::Many(ref poisson) => poisson.sample(rng),
        }
    }
}

/// A fixed number of cases, each falling in a cell in proportion to its amount.
#[derive(Debug)]
pub(super) enum Multinomial {
    /// Independent Poisson counts are multinomial given their sum. They can be set up once, and
    /// the few cases still owed are then placed singly.
    ToppedUp { cases: u64, bulk: Vec<PoissonSampler>, single: WeightedAliasIndex<f64> },
    /// A binomial per cell, for when even the cases owed would outnumber the cells.
    Chained { cases: u64, amounts: Vec<f64> },
}

impl Multinomial {
    /// The amounts must be positive.
    pub fn new(amounts: Vec<f64>, cases: u64) -> Self {
        // The Poisson draws aim two standard deviations under the total, so that they seldom pass it.
        let (few, owed) = (FEW_PER_CELL * amounts.len() as f64, 2.0 * (cases as f64).sqrt());
        let rate = (cases as f64 - owed) / amounts.iter().sum::<f64>();
        let bulk =
            amounts.iter().filter(|_| cases as f64 > few).map(|amount| PoissonSampler::new(rate * amount));
        match (bulk.collect(), WeightedAliasIndex::new(amounts.clone())) {
            (Some(bulk), Ok(single)) if owed <= few => Self::ToppedUp { cases, bulk, single },
            _ => Self::Chained { cases, amounts },
        }
    }

    /// Fills the `cells` of `counts`, which must hold zeros.
    pub fn draw(&self, rng: &mut TrialRng, cells: &[usize], counts: &mut [f64]) {
        match self {
            Self::ToppedUp { cases, bulk, single } => {
                let owed = loop {
                    let mut placed = 0.0;
                    for (&cell, poisson) in cells.iter().zip(bulk) {
                        counts[cell] = poisson.sample(rng);
                        placed += counts[cell];
                    }
                    if let Some(owed) = cases.checked_sub(placed as u64) {
                        break owed;
                    }
                };
                (0..owed).for_each(|_| counts[cells[single.sample(rng)]] += 1.0);
            }
            Self::Chained { cases, amounts } => {
                let (mut cases, mut remaining) = (*cases, amounts.iter().sum::<f64>());
                for (&cell, &amount) in cells.iter().zip(amounts) {
                    // Rounding can put the last cell's share just past 1.
                    let drawn = Binomial::new(cases, amount / remaining)
                        .map_or(cases, |binomial| binomial.sample(rng));
                    counts[cell] = drawn as f64;
                    (cases, remaining) = (cases - drawn, remaining - amount);
                }
            }
        }
    }
}

/// Draws without replacement from groups of these sizes.
pub(super) fn multivariate_hypergeometric(
    sizes: impl Iterator<Item = u64> + Clone,
    mut draws: u64,
    rng: &mut TrialRng,
    mut record: impl FnMut(usize, u64),
) {
    let mut total: u64 = sizes.clone().sum();
    for (group, size) in sizes.enumerate() {
        let drawn = hypergeometric(total, size, draws, rng);
        record(group, drawn);
        (total, draws) = (total - size, draws - drawn);
    }
}

/// Inversion outward from the mode, in time proportional to the standard deviation. The sampler of
/// `rand_distr` takes time proportional to the total to set up, and each is used once here.
fn hypergeometric(total: u64, marked: u64, draws: u64, rng: &mut TrialRng) -> u64 {
    let (least, most) = ((marked + draws).saturating_sub(total), marked.min(draws));
    if least == most {
        return least;
    }
    if marked == 1 {
        return u64::from(rng.random_range(0..total) < draws);
    }
    let (n, m, d) = (total as f64, marked as f64, draws as f64);
    let mode = (((m + 1.0) * (d + 1.0) / (n + 2.0)) as u64).clamp(least, most);
    let peak = (ln_binomial(marked, mode) + ln_binomial(total - marked, draws - mode)
        - ln_binomial(total, draws))
    .exp();
    let rise = |k: u64| (m - k as f64) * (d - k as f64) / ((k as f64 + 1.0) * (n - m - d + k as f64 + 1.0));
    let (mut low, mut high, mut below, mut above) = (mode, mode, peak, peak);
    let mut left = rng.random::<f64>() - peak;
    let mut last = mode;
    while left > 0.0 && below.max(above) > 1e-18 {
        if high < most && (above >= below || low == least) {
            above *= rise(high);
            high += 1;
            (left, last) = (left - above, high);
        } else if low > least {
            low -= 1;
            below /= rise(low);
            (left, last) = (left - below, low);
        }
        (below, above) = (if low == least { 0.0 } else { below }, if high == most { 0.0 } else { above });
    }
    if left > 0.0 { mode } else { last }
}

#[cfg(test)]
mod tests {
    use sparsense_core::Seed;

    use super::*;

    #[test]
    fn hypergeometric_draws_have_the_right_mean_and_variance() {
        for (total, marked, draws) in [(10_u64, 7, 6), (1000, 30, 200), (5_000_000, 40_000, 3000)] {
            let mut rng = Seed(1).trial(0);
            let sample = ndarray::Array1::from_shape_fn(20_000, |_| {
                hypergeometric(total, marked, draws, &mut rng) as f64
            });
            let (n, share, d) = (total as f64, marked as f64 / total as f64, draws as f64);
            let variance = d * share * (1.0 - share) * (n - d) / (n - 1.0);
            assert!((sample.mean().unwrap() - d * share).abs() < 0.03 * variance.sqrt());
            assert!((sample.var(1.0) / variance - 1.0).abs() < 0.04);
        }
    }

    #[test]
    fn multinomial_draws_have_the_right_total_mean_and_variance() {
        let cells: Vec<_> = (0..20).collect();
        for cases in [30, 300, 30_000] {
            let multinomial = Multinomial::new((1..=20).map(f64::from).collect(), cases);
            let mut rng = Seed(2).trial(0);
            let sample = ndarray::Array1::from_shape_fn(20_000, |_| {
                let mut counts = [0.0; 20];
                multinomial.draw(&mut rng, &cells, &mut counts);
                assert_eq!(counts.iter().sum::<f64>(), cases as f64);
                counts[..14].iter().sum::<f64>()
            });
            let variance = cases as f64 / 4.0;
            assert!((sample.mean().unwrap() - cases as f64 / 2.0).abs() < 0.03 * variance.sqrt());
            assert!((sample.var(1.0) / variance - 1.0).abs() < 0.04);
        }
    }
}
