//! The score of a window, from two sums over its cells: their excess over the baseline and their weight.
//!
//! Sources: Kulldorff (1997), "A spatial scan statistic", for the Poisson and Bernoulli ratios.

use sparsense_core::simd::Simd;

use crate::Direction;

/// A high cluster of counts needs this many cases, as in SaTScan.
const FEWEST_CASES: f64 = 2.0;
/// A count that is too few, even after rounding in single precision.
const TOO_FEW_CASES: f64 = FEWEST_CASES - 0.6;
/// Stands for "no limit" where infinity would turn into NaN.
const UNBOUNDED: f64 = 1e18;

/// A family of likelihood ratios. `total` is the weight of the whole table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Likelihood {
    /// Weights are expected counts: `c ln(c/e) + (C-c) ln((C-c)/(C-e))`.
    Poisson { total: f64 },
    /// Weights are trials: the same sum over cases and controls, inside and outside.
    Bernoulli { total: f64, rate: f64 },
    /// Weights are precisions: half the squared z-score of inside against outside.
    Normal { total: f64 },
}

/// `o ln(o/e) - (o - e)` for an observed `o = e + excess`.
pub(crate) fn divergence(excess: f64, expected: f64) -> f64 {
    let observed = expected + excess;
    if observed > 0.0 && expected > 0.0 { observed * (excess / expected).ln_1p() - excess } else { expected }
}

impl Likelihood {
    /// Readings that are compared with their own past, not with the other sensors.
    pub const UNCENTRED: Self = Self::Normal { total: UNBOUNDED };

    pub fn total(self) -> f64 {
        let (Self::Poisson { total } | Self::Bernoulli { total, .. } | Self::Normal { total }) = self;
        total
    }

    /// The variance of the excess per unit of weight.
    pub fn unit_variance(self) -> f64 {
        if let Self::Bernoulli { rate, .. } = self { rate * (1.0 - rate) } else { 1.0 }
    }

    /// The cases expected per unit of weight, if the values are counts.
    fn unit_cases(self) -> Option<f64> {
        match self {
            Self::Poisson { .. } => Some(1.0),
            Self::Bernoulli { rate, .. } => Some(rate),
            Self::Normal { .. } => None,
        }
    }

    /// The log likelihood ratio of a window; 0 if it differs the wrong way or leaves nothing outside.
    pub fn score(self, direction: Direction, excess: f64, weight: f64) -> f64 {
        let outside = self.total() - weight;
        let wanted = direction.signs().iter().any(|sign| sign * excess > 0.0);
        let too_few = |unit: f64| excess > 0.0 && unit * weight + excess < FEWEST_CASES - 0.5;
        if !wanted
            || weight <= 0.0
            || outside <= 1e-9 * self.total()
            || self.unit_cases().is_some_and(too_few)
        {
            return 0.0;
        }
        let split = |excess, share| divergence(excess, share * weight) + divergence(-excess, share * outside);
        match self {
            Self::Poisson { .. } => split(excess, 1.0),
            Self::Bernoulli { rate, .. } => split(excess, rate) + split(-excess, 1.0 - rate),
            Self::Normal { total } => excess * excess / (2.0 * weight * (outside / total)),
        }
    }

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

    /// `(slope, cost)` such that `slope * excess - cost * weight` is one sensor's log likelihood
    /// ratio for a fixed effect: `deviations` standard deviations at a sensor of `typical` weight.
    pub fn tilt(self, deviations: f64, typical: f64) -> (f64, f64) {
        let standard = deviations / (typical * self.unit_variance()).sqrt();
        let log_ratio = standard.abs().ln_1p().copysign(standard);
        match self {
            Self::Poisson { .. } => (log_ratio, log_ratio.exp_m1() - log_ratio),
            Self::Bernoulli { rate, .. } => {
                (log_ratio, (rate * log_ratio.exp_m1()).ln_1p() - rate * log_ratio)
            }
            Self::Normal { .. } => (standard, standard * standard / 2.0),
        }
    }
}

/// Rules out, without a logarithm, nearly every window that cannot beat a score.
///
/// The score's second derivative in the excess `x` is the sum of `1/cell` over the cells of its
/// contingency table. So with `v` the null variance and `m` the smallest cell that shrinks,
/// `score <= x² / (2 v (1 - x/m))`; and `score <= x²/v` always, since divergence is at most chi-square.
#[derive(Clone, Copy)]
pub(crate) struct Screen {
    total: f32,
    variance: f32,
    /// The shrinking cell per unit of weight inside the window, and outside it.
    shrinking: [f32; 2],
    signs: [f32; 2],
    /// The fewest cases wanted, less those expected per unit of weight, give the least excess.
    fewest: [f32; 2],
}

/// A [`Screen`] for windows of one weight.
#[derive(Clone, Copy)]
pub(crate) struct Hurdle {
    signs: [f32; 2],
    twice_variance: f32,
    shrinkage: f32,
    least: f32,
}

impl Screen {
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
    pub fn at(&self, weight: f64) -> Hurdle {
        let (inside, outside) = (weight as f32, self.total - weight as f32);
        Hurdle {
            signs: self.signs,
            twice_variance: self.variance * outside * inside,
            shrinkage: larger(-self.shrinking[0] * inside, -self.shrinking[1] * outside).recip(),
            least: larger(self.fewest[0] - self.fewest[1] * inside, 0.0),
        }
    }
}

impl Hurdle {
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

    #[test]
    fn scores_match_the_textbook_formulas() {
        let poisson = Likelihood::Poisson { total: 600.0 }.score(Direction::High, 5.5, 2.5);
        assert!((poisson - (8.0 * (8.0_f64 / 2.5).ln() + 592.0 * (592.0_f64 / 597.5).ln())).abs() < 1e-10);

        // 6 cases in 10 trials inside, 14 in 90 outside.
        let fit = |cases: f64, trials: f64| {
            cases * (cases / trials).ln() + (trials - cases) * (1.0 - cases / trials).ln()
        };
        let bernoulli = Likelihood::Bernoulli { total: 100.0, rate: 0.2 }.score(Direction::Both, 4.0, 10.0);
        assert!((bernoulli - (fit(6.0, 10.0) + fit(14.0, 90.0) - fit(20.0, 100.0))).abs() < 1e-10);
    }

    #[test]
    fn one_case_and_the_wrong_direction_score_nothing() {
        let poisson = Likelihood::Poisson { total: 50.0 };
        assert_eq!(poisson.score(Direction::High, 0.99, 0.01), 0.0);
        assert_eq!(poisson.score(Direction::Low, 5.0, 3.0), 0.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_screen_never_hides_a_better_window(cells in [0..40_u32, 0..40, 1..40, 1..400]) {
            let [cases, controls, other_cases, other_controls] = cells.map(f64::from);
            let total = cases + controls + other_cases + other_controls;
            let (trials, rate) = (cases + controls, (cases + other_cases) / total);
            let excess = cases - rate * trials;
            for (likelihood, weight) in [
                (Likelihood::Bernoulli { total, rate }, trials),
                (Likelihood::Poisson { total: rate * total }, rate * trials),
                (Likelihood::Normal { total }, trials),
                (Likelihood::UNCENTRED, trials),
            ] {
                for direction in [Direction::High, Direction::Low, Direction::Both] {
                    let score = likelihood.score(direction, excess, weight);
                    let hurdle = Screen::new(likelihood, direction).at(weight);
                    prop_assert!(score < 1e-6 || hurdle.may_beat(excess as f32, score as f32 * 0.999));
                    for weights in [[weight, 1.1 * weight], [0.9 * weight, weight]] {
                        let safe = likelihood.safe_excess(excess.signum(), weights, 0.999 * score);
                        prop_assert!(score < 1e-6 || excess.abs() > safe);
                    }
                }
            }
        }
    }
}
