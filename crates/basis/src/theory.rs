//! The guarantees of Faulkner, Liu and Krause (2013) for binary sensors, as functions.

use sparsense_core::{Dendrogram, Error as CoreError, Positive, Probability};

use crate::Result;

/// A coefficient below this share of the pattern's length is rounding error.
const NEGLIGIBLE: f64 = 1e-9;

/// How many numbers a pattern takes, before and after a change of basis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sparsity {
    /// The pattern's length, `p`.
    pub sensors: usize,
    /// Its nonzero entries, `|x|₀`.
    pub active: usize,
    /// Its nonzero coefficients, `|B'x|₀`.
    pub coefficients: usize,
}

impl Sparsity {
    /// Counts the nonzero entries of a pattern, and of its coefficients in any orthonormal basis.
    pub fn of(pattern: &[f64], coefficients: &[f64]) -> Self {
        let floor = NEGLIGIBLE * pattern.iter().map(|value| value * value).sum::<f64>().sqrt();
        let count = |values: &[f64]| values.iter().filter(|value| value.abs() > floor).count();
        Self { sensors: pattern.len(), active: count(pattern), coefficients: count(coefficients) }
    }

    /// The sparsity of a pattern in the Haar basis of a hierarchy, the constant vector included.
    pub fn in_haar_basis(hierarchy: &Dendrogram, pattern: &[f64]) -> Result<Self> {
        CoreError::check_count("sensors", hierarchy.sensors(), pattern.len())?;
        let mut coefficients = vec![0.0; pattern.len()];
        hierarchy.transform(pattern, &mut coefficients);
        Ok(Self::of(pattern, &coefficients))
    }

    /// The sparsification ratio `|x|₀ / |B'x|₀`, or 0 for an empty pattern.
    pub fn ratio(self) -> f64 {
        self.active as f64 / self.coefficients.max(1) as f64
    }

    /// Theorem 1: the test on the non-constant Haar coefficients that finds a binary pattern of this
    /// sparsity through a channel that flips each bit with probability `flip`, and bounds on its errors.
    ///
    /// Some such coefficient of the pattern is at least `sqrt(r)`, with `r = (1 - |x|₀/p) * ratio`, and the
    /// channel scales it by `1 - 2 flip`. The threshold `t` is half of that. Hoeffding's inequality bounds a
    /// deviation of `t` by `exp(-2t²)`: once for a miss, and `2p` times for a false alarm. The paper
    /// omits the energy that the constant vector takes, and has the factor `2p` on misses too.
    pub fn haar_test(self, flip: f64) -> Result<HaarTest> {
        CoreError::check_range((0.0..=0.5).contains(&flip), "a flip probability", "from 0 to 0.5", flip)?;
        let sensors = self.sensors.max(1) as f64;
        let ratio = (1.0 - self.active as f64 / sensors) * self.ratio();
        let threshold = (0.5 - flip) * ratio.sqrt();
        let miss_bound = (-2.0 * threshold * threshold).exp();
        Ok(HaarTest { threshold, miss_bound, false_alarm_bound: (2.0 * sensors * miss_bound).min(1.0) })
    }
}

/// The test and the guarantees of Theorem 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HaarTest {
    /// Declare an event when a non-constant coefficient exceeds this in size.
    pub threshold: f64,
    /// The most that the chance of missing the pattern can be.
    pub miss_bound: f64,
    /// The most that the chance of an alarm on noise alone can be.
    pub false_alarm_bound: f64,
}

/// The guarantee of Theorem 2 on the sparsification ratio of a latent tree's events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RatioBound {
    /// The ratio that an event exceeds.
    pub ratio: f64,
    /// The least chance that it does so. 0 where the theorem says nothing.
    pub probability: f64,
}

impl RatioBound {
    /// Theorem 2 for a latent tree of `p = degree^depth` sensors, with `0 < alpha <= beta <= 1`.
    ///
    /// With `c = 4^-(1/alpha - 1/beta + 1/2)` and `e = slack`, the ratio exceeds
    /// `(1 - e) c p^(beta - alpha) / ((1 + e) degree² depth)` with probability at least
    /// `1 - 2 exp(-c e² p^(alpha/beta - alpha) / 2)`.
    pub fn of_latent_tree(
        degree: usize,
        depth: u32,
        alpha: f64,
        beta: f64,
        slack: Probability,
    ) -> Result<Self> {
        Positive::new("a tree's degree less 1", degree as f64 - 1.0)?;
        Positive::new("a tree's depth", depth.into())?;
        let inside = alpha > 0.0 && alpha <= beta && beta <= 1.0;
        CoreError::check_range(inside, "alpha", "above 0 and at most beta, itself at most 1", alpha)?;
        let (degree, depth, slack) = (degree as f64, f64::from(depth), slack.get());
        let sensors = degree.powf(depth);
        let constant = 0.25f64.powf(1.0 / alpha - 1.0 / beta + 0.5);
        let kappa = (1.0 - slack) * constant / ((1.0 + slack) * degree * degree);
        let failure = 2.0 * (-constant * slack * slack / 2.0 * sensors.powf(alpha / beta - alpha)).exp();
        Ok(Self { ratio: kappa / depth * sensors.powf(beta - alpha), probability: (1.0 - failure).max(0.0) })
    }
}

/// A threshold that `max |b'(y - E y)|` over this many unit vectors exceeds with at most the given
/// chance, when the readings are independent and lie from 0 to 1: `sqrt(ln(2 vectors / chance) / 2)`.
///
/// It needs no simulation and no noise level, and pays for that in missed events. The paper's section 5.1
/// bounds one tail only, and adds the noise mean where it should be subtracted from each response.
pub fn hoeffding_threshold(vectors: usize, false_alarms: Probability) -> f64 {
    ((2.0 * vectors.max(1) as f64 / false_alarms.get()).ln() / 2.0).sqrt()
}
