//! Upper bounds on a window's score, which spare nearly all logarithms in a search for the maximum.

use sparsense_core::simd::Simd;

use crate::{
    likelihood::{FEWEST_CASES, Likelihood, divergence},
    settings::Direction,
};

/// A count that is too few, even after rounding in single precision.
const TOO_FEW_CASES: f64 = FEWEST_CASES - 0.6;
/// Stands for "no limit" where infinity would turn into NaN.
const UNBOUNDED: f64 = 1e18;

impl Likelihood {
    /// A size of excess, in the direction of `sign`, up to which no window scores more than `score`
    /// if its weight is between these two.
    ///
    /// Each cell of the contingency table is taken at the weight where it diverges most. That bound
    /// grows with the excess, about as its square, and a few steps bring it close to `score`.
    pub fn safe_excess(self, sign: f64, [lightest, heaviest]: [f64; 2], score: f64) -> f64 {
        const STEPS: usize = 3;
        const MARGIN: f64 = 0.99;
        let total = self.total();
        let sides = [[lightest, heaviest], [total - heaviest, total - lightest]];
        let too_few = self.unit_cases().filter(|_| sign > 0.0).map(|unit| TOO_FEW_CASES - unit * heaviest);
        let mut safe = too_few.unwrap_or(0.0).max(0.0);
        if sides[1][0] <= 0.0 || lightest <= 0.0 || score <= 0.0 {
            return safe;
        }
        let cell = |excess: f64, share: f64, [least, most]: [f64; 2]| {
            divergence(excess, (-excess).clamp(share * least, share * most))
        };
        let split = |excess: f64, share| cell(excess, share, sides[0]) + cell(-excess, share, sides[1]);
        let reduced_weight = lightest * (sides[1][0] / total);
        let bound = |size: f64| match self {
            Self::Poisson { .. } => split(sign * size, 1.0),
            Self::Bernoulli { rate, .. } => split(sign * size, rate) + split(-sign * size, 1.0 - rate),
            Self::Normal { .. } => size * size / (2.0 * reduced_weight),
        };
        let mut size = MARGIN * (2.0 * score * self.unit_variance() * reduced_weight).sqrt();
        for _ in 0..STEPS {
            let headroom = score / bound(size);
            if headroom >= 1.0 {
                safe = safe.max(size);
            }
            size *= MARGIN * headroom.sqrt();
        }
        safe
    }
}

/// Rules out, without a logarithm, nearly every window that cannot beat a score.
///
/// The score's second derivative in the excess `x` is the sum of `1/cell` over the cells of its
/// contingency table. So with `v` the null variance and `m` the smallest cell that shrinks,
/// `score <= x² / (2 v (1 - x/m))`; and `score <= x²/v` always, since divergence is at most chi-square.
#[derive(Clone, Copy)]
pub(crate) struct ScoreBound {
    total: f32,
    variance: f32,
    /// The shrinking cell per unit of weight inside the window, and outside it.
    shrinking: [f32; 2],
    signs: [f32; 2],
    /// The fewest cases wanted, less those expected per unit of weight, give the least excess.
    fewest: [f32; 2],
}

/// A [`ScoreBound`] for windows of one weight.
#[derive(Clone, Copy)]
pub(crate) struct WindowBound {
    signs: [f32; 2],
    twice_variance: f32,
    shrinkage: f32,
    least: f32,
}

impl ScoreBound {
    pub fn new(likelihood: Likelihood, direction: Direction) -> Self {
        let [cases, controls] = match likelihood {
            Likelihood::Poisson { .. } => [1.0, UNBOUNDED],
            Likelihood::Bernoulli { rate, .. } => [rate, 1.0 - rate],
            Likelihood::Normal { .. } => [UNBOUNDED; 2],
        };
        let (signs, shrinking) = match direction {
            Direction::High => ([1.0, 1.0], [controls, cases]),
            Direction::Low => ([-1.0, -1.0], [cases, controls]),
            Direction::Both => ([1.0, -1.0], [cases.min(controls); 2]),
        };
        let unit_cases = likelihood.unit_cases().filter(|_| direction == Direction::High);
        Self {
            total: likelihood.total() as f32,
            variance: (2.0 * likelihood.unit_variance() / likelihood.total()) as f32,
            shrinking: shrinking.map(|cell| cell as f32),
            signs,
            fewest: unit_cases.map_or([0.0; 2], |unit| [TOO_FEW_CASES as f32, unit as f32]),
        }
    }

    #[inline(always)]
    pub fn at(&self, weight: f64) -> WindowBound {
        let (inside, outside) = (weight as f32, self.total - weight as f32);
        WindowBound {
            signs: self.signs,
            twice_variance: self.variance * outside * inside,
            shrinkage: larger(-self.shrinking[0] * inside, -self.shrinking[1] * outside).recip(),
            least: larger(self.fewest[0] - self.fewest[1] * inside, 0.0),
        }
    }
}

impl WindowBound {
    /// False only if a window with this excess scores no more than `best`, up to rounding.
    #[inline(always)]
    pub fn may_beat(&self, excess: f32, best: f32) -> bool {
        let size = larger(excess * self.signs[0], excess * self.signs[1]);
        let bar = best * self.twice_variance * larger(1.0 + size * self.shrinkage, 0.5);
        (size > self.least) & (size * size > bar)
    }

    /// [`may_beat`](Self::may_beat) in each lane of a vector.
    #[inline(always)]
    pub fn may_beat_in<S: Simd>(&self, simd: S, excess: S::f32s, best: S::f32s) -> S::m32s {
        let size = simd.max_f32s(
            simd.mul_f32s(excess, simd.splat_f32s(self.signs[0])),
            simd.mul_f32s(excess, simd.splat_f32s(self.signs[1])),
        );
        let shrunk =
            simd.add_f32s(simd.splat_f32s(1.0), simd.mul_f32s(size, simd.splat_f32s(self.shrinkage)));
        let bar = simd.mul_f32s(best, simd.splat_f32s(self.twice_variance));
        let bar = simd.mul_f32s(bar, simd.max_f32s(shrunk, simd.splat_f32s(0.5)));
        simd.and_m32s(
            simd.greater_than_f32s(size, simd.splat_f32s(self.least)),
            simd.greater_than_f32s(simd.mul_f32s(size, size), bar),
        )
    }
}

/// One instruction, where `f32::max` spends three on NaN.
#[inline(always)]
fn larger(first: f32, second: f32) -> f32 {
    if first > second { first } else { second }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_bounds_never_hide_a_better_window(cells in [0..40_u32, 0..40, 1..40, 1..400]) {
            let [cases, controls, other_cases, other_controls] = cells.map(f64::from);
            let total = cases + controls + other_cases + other_controls;
            let (trials, rate) = (cases + controls, (cases + other_cases) / total);
            let excess = cases - rate * trials;
            for (likelihood, weight) in [
                (Likelihood::Bernoulli { total, rate }, trials),
                (Likelihood::Poisson { total: rate * total }, rate * trials),
                (Likelihood::Normal { total }, trials),
            ] {
                for direction in [Direction::High, Direction::Low, Direction::Both] {
                    let score = likelihood.score(direction, excess, weight);
                    let bound = ScoreBound::new(likelihood, direction).at(weight);
                    prop_assert!(score < 1e-6 || bound.may_beat(excess as f32, score as f32 * 0.999));
                    for weights in [[weight, 1.1 * weight], [0.9 * weight, weight]] {
                        let safe = likelihood.safe_excess(excess.signum(), weights, 0.999 * score);
                        prop_assert!(score < 1e-6 || excess.abs() > safe);
                    }
                }
            }
        }
    }
}
