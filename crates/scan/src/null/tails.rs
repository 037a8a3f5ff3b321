//! The margin of readings, whatever its shape, and their normal scores.
//!
//! Within the range of the ordinary readings a score comes from a rank (van der Waerden 1952). Past it, each
//! side has a Student's t tail of unknown weight, so a value counts for as much as the others make it unlikely.

use std::f64::consts::PI;

use sparsense_core::robust::mad_scale;
use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    function::gamma::ln_gamma,
};

use crate::numeric::{log_add, normal_quantile};

/// From Cauchy's tails to nearly normal ones. The prior is in proportion to these, so a few far values
/// side by side are taken for a cluster before they are taken for a tail.
const DEGREES_OF_FREEDOM: [f64; 6] = [1.0, 2.0, 3.0, 5.0, 10.0, 40.0];

/// One side's fit for each of the degrees of freedom: the scale, and the log posterior.
struct Side([(f64, f64); DEGREES_OF_FREEDOM.len()]);

impl Side {
    fn fit(sizes: &[f64]) -> Self {
        let (count, mut scale) = (sizes.len() as f64, mad_scale(sizes.iter().copied()));
        Self(DEGREES_OF_FREEDOM.map(|freedom| {
            // A few steps of EM (Lange, Little and Taylor 1989), from the last fit. One made-up value of
            // size 1 keeps a side with few readings from claiming to know its scale.
            for _ in 0..DEGREES_OF_FREEDOM.len() {
                let weigh = |size: &f64| (freedom + 1.0) / (freedom + (size / scale).powi(2));
                let (squares, weights) = sizes.iter().fold((1.0, 1.0), |sums, size| {
                    (sums.0 + weigh(size) * size * size, sums.1 + weigh(size))
                });
                scale = f64::sqrt(squares / weights);
            }
            let height = ln_gamma((freedom + 1.0) / 2.0)
                - ln_gamma(freedom / 2.0)
                - (freedom * PI).ln() / 2.0
                - scale.ln();
            let fall: f64 = sizes.iter().map(|size| ((size / scale).powi(2) / freedom).ln_1p()).sum();
            (scale, freedom.ln() + count * height - (freedom + 1.0) / 2.0 * fall)
        }))
    }

    fn log_evidence(&self) -> f64 {
        self.0.iter().fold(f64::NEG_INFINITY, |sum, &(_, log_posterior)| log_add(sum, log_posterior))
    }

    /// The predictive chance of a larger size. With `count` readings the scale is no surer than a t of that freedom.
    fn chance_beyond(&self, size: f64, count: f64) -> f64 {
        let evidence = self.log_evidence();
        let each = self.0.iter().zip(DEGREES_OF_FREEDOM).map(|(&(scale, log_posterior), freedom)| {
            let tail = StudentsT::new(0.0, scale, freedom.min(count)).map_or(0.5, |student| student.sf(size));
            (log_posterior - evidence).exp() * tail
        });
        each.sum()
    }
}

/// The distribution of standardised readings with no event in them.
pub(super) struct ReadingMargin {
    /// Each with the number that breaks its ties.
    sorted: Vec<(f64, u32)>,
    /// Below 0, and above.
    sides: [Side; 2],
}

impl ReadingMargin {
    /// NaN is skipped. Each value comes with a random number, which breaks ties.
    pub fn fit(values: impl IntoIterator<Item = (f64, u32)>) -> Self {
        let mut sorted = Vec::from_iter(values.into_iter().filter(|(value, _)| !value.is_nan()));
        sorted.sort_unstable_by(|a, b| a.partial_cmp(b).expect("no value is NaN"));
        let sizes = |sign: f64| {
            Vec::from_iter(sorted.iter().map(|(value, _)| sign * value).filter(|&size| size > 0.0))
        };
        Self { sides: [-1.0, 1.0].map(|sign| Side::fit(&sizes(sign))), sorted }
    }

    /// The log density of the values fitted, up to a constant. Those that are exactly 0 count as the mode of a normal.
    pub fn log_evidence(&self) -> f64 {
        let zeros = self.sorted.iter().filter(|(value, _)| *value == 0.0).count();
        self.sides.iter().map(Side::log_evidence).sum::<f64>() - zeros as f64 * (2.0 * PI).ln() / 2.0
    }

    /// The normal score of a value, or 0 of NaN.
    pub fn score(&self, reading @ (value, _): (f64, u32)) -> f64 {
        let count = self.sorted.len();
        if value.is_nan() || count == 0 {
            return 0.0;
        }
        let below = self.sorted.partition_point(|&other| other < reading);
        let is_new = self.sorted.get(below) != Some(&reading);
        let by_rank = normal_quantile((below as f64 + 0.5) / (count + usize::from(is_new)) as f64);
        if (self.sorted[0].0..=self.sorted[count - 1].0).contains(&value) {
            return by_rank;
        }
        let chance = self.sides[usize::from(below > 0)].chance_beyond(value.abs(), count as f64 / 2.0);
        (-normal_quantile(chance.max(f64::MIN_POSITIVE))).max(by_rank.abs()).copysign(by_rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_value_is_astonishing_among_normal_readings_and_ordinary_among_cauchys() {
        let shares = || (0..200).map(|rank| (f64::from(rank) + 0.5) / 200.0);
        let score = |margin: &ReadingMargin, value| margin.score((value, 0));
        let normal = ReadingMargin::fit(shares().map(normal_quantile).zip(1..));
        assert!((score(&normal, 1.0) - 1.0).abs() < 0.02 && score(&normal, -200.0) < -5.5);
        let cauchy = ReadingMargin::fit(shares().map(|share| (PI * (share - 0.5)).tan()).zip(1..));
        assert!((score(&cauchy, 200.0) - 2.95).abs() < 0.2);
    }
}
