//! The score of a window, from two sums over its cells: their excess over the baseline and their weight.
//!
//! Sources: Kulldorff (1997), "A spatial scan statistic", for the Poisson and Bernoulli ratios.

use crate::settings::Direction;

/// A high cluster of counts needs this many cases, as in SaTScan.
pub(crate) const FEWEST_CASES: f64 = 2.0;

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
    pub fn with_total(self, total: f64) -> Self {
        match self {
            Self::Poisson { .. } => Self::Poisson { total },
            Self::Bernoulli { rate, .. } => Self::Bernoulli { total, rate },
            Self::Normal { .. } => Self::Normal { total },
        }
    }

    pub fn total(self) -> f64 {
        let (Self::Poisson { total } | Self::Bernoulli { total, .. } | Self::Normal { total }) = self;
        total
    }

    /// The variance of the excess per unit of weight.
    pub fn unit_variance(self) -> f64 {
        if let Self::Bernoulli { rate, .. } = self { rate * (1.0 - rate) } else { 1.0 }
    }

    /// The cases expected per unit of weight, if the values are counts.
    pub fn unit_cases(self) -> Option<f64> {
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

    /// The variance of the excess of a window, given that the cells outside it set the baseline.
    pub fn variance(self, weight: f64) -> f64 {
        if self.total() > 0.0 { self.unit_variance() * weight * (1.0 - weight / self.total()) } else { 0.0 }
    }

    /// The excess per unit of weight that lies so many standard deviations from none, in a window of this
    /// weight. For counts they are measured on the 2/3 power, where counts are nearly normal (Anscombe 1953).
    pub fn effect(self, deviations: f64, weight: f64) -> f64 {
        let standard = deviations / (weight * self.unit_variance()).sqrt();
        let ratio = (1.0 + standard / 1.5).max(0.0).powf(1.5);
        match self {
            Self::Poisson { .. } => ratio - 1.0,
            Self::Bernoulli { rate, .. } => rate * ratio / (1.0 - rate + rate * ratio) - rate,
            Self::Normal { .. } => standard,
        }
    }

    /// `(θ, ψ(θ))` such that `θ excess - ψ(θ) weight` is the log likelihood ratio for this excess per unit of weight.
    pub fn tilt(self, effect: f64) -> (f64, f64) {
        // No case at all is an infinite effect, which would make a single case impossible.
        let log_ratio = |change: f64| change.max(-0.95).ln_1p();
        match self {
            Self::Poisson { .. } => (log_ratio(effect), log_ratio(effect).exp_m1() - log_ratio(effect)),
            Self::Bernoulli { rate, .. } => {
                let slope = log_ratio(effect / rate) - log_ratio(-effect / (1.0 - rate));
                (slope, (rate * slope.exp_m1()).ln_1p() - rate * slope)
            }
            Self::Normal { .. } => (effect, effect * effect / 2.0),
        }
    }
}

#[cfg(test)]
mod tests {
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

    #[test]
    fn a_tilt_has_a_mean_ratio_of_one() {
        let (slope, cost) = Likelihood::Bernoulli { total: 10.0, rate: 0.2 }.tilt(0.3);
        let ratio = |case: f64| (slope * (case - 0.2) - cost).exp();
        assert!((ratio(1.0) - 0.5 / 0.2).abs() < 1e-12 && (ratio(0.0) - 0.5 / 0.8).abs() < 1e-12);
    }
}
