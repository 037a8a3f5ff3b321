//! Normal scores for innovations whose tails are heavy, skewed or made of a few discrete values.
//!
//! Each side has knots that send the innovations' quantiles to the normal's, where the two differ by more
//! than chance. Past the last knot that the data reach, the tail is taken to be the power law that touches
//! the normal there: `score² = knot² (1 + 2 ln(innovation / its value at the knot))`. So a huge value
//! counts for much, but never for as much as normal noise would make it.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};
use sparsense_core::robust::{huber_scale, mean, median};

/// The normal score of each knot, and the chance of exceeding it.
const KNOTS: [(f64, f64); 8] = [
    (1.0, 0.158_7),
    (1.5, 0.066_81),
    (2.0, 0.022_75),
    (2.5, 6.21e-3),
    (3.0, 1.35e-3),
    (3.5, 2.326e-4),
    (4.0, 3.167e-5),
    (4.5, 3.398e-6),
];
/// A quantile must exceed the normal's by this many standard errors to be believed.
const SIGNIFICANT: f64 = 2.5;
/// A size that was reached less often than this may be the work of one event's start and end.
const FEWEST_BEYOND: usize = 3;
/// It stretches the tail by no more than Student's t with three degrees of freedom would.
const MOST_STRETCH: f64 = 1.4;
/// A channel that mostly stands still has no core to speak of, and a small error in its level would
/// look like a shift. So the core is at least this share of the innovations' standard deviation.
const NARROWEST_CORE: f64 = 0.5;

/// The distribution of one channel's standardised innovations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tails {
    centre: f64,
    /// The distance from the centre at each knot, above it and below.
    sides: [[f32; KNOTS.len()]; 2],
    /// The last knot that the data reach.
    last: u8,
    /// The mean score, which skewed innovations would otherwise add up to a shift.
    bias: f64,
}

impl Tails {
    /// Normal as far as `count` values could have shown.
    pub fn normal(count: usize) -> Self {
        let last = KNOTS.iter().rposition(|knot| knot.1 * count as f64 >= 0.5).unwrap_or(0).max(2) as u8;
        Self { centre: 0.0, sides: [KNOTS.map(|knot| knot.0 as f32); 2], last, bias: 0.0 }
    }

    /// Fits innovations of about unit variance, which have no holes.
    pub fn fit(mut innovations: Vec<f64>) -> Self {
        let (count, mut tails) = (innovations.len() as f64, Self::normal(innovations.len()));
        let Some(centre) = median(innovations.iter().copied()) else { return tails };
        let core = huber_scale(innovations.iter().map(|value| value - centre)).max(NARROWEST_CORE);
        innovations.sort_unstable_by(f64::total_cmp);
        for (side, knots) in tails.sides.iter_mut().enumerate() {
            let ranked = |rank: usize| {
                let rank = rank.min(innovations.len() - 1);
                (innovations[if side == 0 { innovations.len() - 1 - rank } else { rank }] - centre).abs()
            };
            let mut stretch = core;
            for (knot, (score, chance)) in knots.iter_mut().zip(KNOTS) {
                let observed = ranked((chance * count) as usize) / score;
                let density = (-score * score / 2.0).exp() / TAU.sqrt();
                let standard_error = (chance * (1.0 - chance) / count).sqrt() / (density * score);
                if observed > stretch * (1.0 + SIGNIFICANT * standard_error) {
                    stretch =
                        observed.min(f64::max(ranked(FEWEST_BEYOND - 1) / score, MOST_STRETCH * stretch));
                }
                *knot = (stretch * score) as f32;
            }
        }
        tails.centre = centre;
        let limits = tails.limits();
        tails.bias = mean(innovations.iter().map(|value| tails.score(value.clamp(limits[0], limits[1]))));
        tails
    }

    pub fn is_valid(&self) -> bool {
        let rises = |knots: &[f32; KNOTS.len()]| {
            knots[0] > 0.0 && knots.is_sorted_by(|a, b| a < b) && knots[KNOTS.len() - 1].is_finite()
        };
        usize::from(self.last) < KNOTS.len()
            && (self.centre + self.bias).is_finite()
            && self.sides.iter().all(rises)
    }

    /// Whether either tail is plainly heavier than the normal's.
    pub fn are_heavy(&self) -> bool {
        let last = usize::from(self.last);
        self.sides.iter().any(|knots| f64::from(knots[last] / knots[0]) > 1.25 * KNOTS[last].0)
    }

    /// The lowest and the highest innovation that the data reach.
    #[inline]
    pub fn limits(&self) -> [f64; 2] {
        let [above, below] = [0, 1].map(|side| f64::from(self.sides[side][usize::from(self.last)]));
        [self.centre - below, self.centre + above]
    }

    /// The normal score of an innovation.
    #[inline]
    pub fn score(&self, innovation: f64) -> f64 {
        let offset = innovation - self.centre;
        let (knots, size, last) =
            (&self.sides[usize::from(offset < 0.0)], offset.abs(), usize::from(self.last));
        let passed = knots.iter().filter(|&&knot| f64::from(knot) < size).count();
        let score = if passed > last {
            KNOTS[last].0 * (1.0 + 2.0 * (size / f64::from(knots[last])).ln()).sqrt()
        } else {
            let (from, start) =
                passed.checked_sub(1).map_or((0.0, 0.0), |knot| (knots[knot].into(), KNOTS[knot].0));
            start + (KNOTS[passed].0 - start) * (size - from) / (f64::from(knots[passed]) - from)
        };
        score.copysign(offset) - self.bias
    }

    /// The innovation with this normal score.
    pub fn innovation(&self, score: f64) -> f64 {
        let offset = score + self.bias;
        let (knots, size, last) =
            (&self.sides[usize::from(offset < 0.0)], offset.abs(), usize::from(self.last));
        let passed = KNOTS.iter().filter(|knot| knot.0 < size).count();
        let distance = if passed > last {
            f64::from(knots[last]) * (((size / KNOTS[last].0).powi(2) - 1.0) / 2.0).exp()
        } else {
            let (from, start) =
                passed.checked_sub(1).map_or((0.0, 0.0), |knot| (knots[knot].into(), KNOTS[knot].0));
            from + (f64::from(knots[passed]) - from) * (size - start) / (KNOTS[passed].0 - start)
        };
        self.centre + distance.copysign(offset)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use sparsense_core::Seed;

    use super::*;

    #[test]
    fn skewed_heavy_innovations_get_centred_scores_that_map_back() {
        let mut rng = Seed(1).trial(0);
        let values: Vec<f64> = (0..5000).map(|_| rng.random::<f64>().powf(-0.4) - 1.6).collect();
        let tails = Tails::fit(values.clone());
        assert!(tails.is_valid() && tails.are_heavy());
        assert!(mean(values.iter().map(|&value| tails.score(value))).abs() < 0.01);
        assert!(values.iter().filter(|&&value| tails.score(value) > 3.0).count() < 20);
        for value in [-1e3, -0.3, 0.0, 2.0, 1e6] {
            assert!((tails.innovation(tails.score(value)) - value).abs() <= 1e-9 * value.abs().max(1.0));
        }
    }
}
