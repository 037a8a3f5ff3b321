//! One channel's persistence: the structural model of Harvey (1989) and its Kalman filter.
//!
//! `value = level + swing + noise`, where the level is a random walk and the swing an autoregression of
//! order one. Parameters maximise the Gaussian likelihood less Schwarz's (1978) penalty, so that white
//! noise is fitted as exactly that.

use serde::{Deserialize, Serialize};

/// The grid that is searched. Its steps are about one standard error for a few hundred readings.
const CORRELATIONS: [f64; 14] =
    [-0.6, -0.3, 0.0, 0.2, 0.35, 0.5, 0.62, 0.72, 0.8, 0.87, 0.92, 0.95, 0.975, 0.99];
const SWING_SHARES: [f64; 10] = [0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 1.0];
const WANDERS: [f64; 7] = [0.0, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0];
/// Indices into those three.
type DynamicsIndex = [usize; 3];
const WHITE: DynamicsIndex = [2, 9, 0];
/// Filters that run side by side hide one another's divisions.
const BATCH: usize = 8;
const STARTS: [DynamicsIndex; BATCH] =
    [WHITE, [3, 9, 0], [5, 9, 0], [8, 9, 0], [11, 9, 0], [10, 2, 0], [11, 6, 0], [2, 9, 3]];
/// The last two follow the ridge along which the correlation at lag one stays the same.
const MOVES: [[isize; 3]; BATCH] =
    [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1], [1, -1, 0], [-1, 1, 0]];
/// A level about which nothing is known has this many times the variance of the rest.
const DIFFUSE: f64 = 1e6;

/// The variances of a channel's parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dynamics {
    /// Of the swing with itself one period later.
    pub correlation: f64,
    pub swing: f64,
    pub noise: f64,
    /// Of the level's step in one period.
    pub wander: f64,
}

/// What is known of a channel's level and swing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Estimate {
    pub level: f64,
    pub swing: f64,
    pub level_variance: f64,
    pub swing_variance: f64,
    pub covariance: f64,
}

impl Estimate {
    /// Moves on by `periods`, and returns the share of the swing that is left.
    #[inline]
    pub fn predict(&mut self, dynamics: &Dynamics, periods: i32) -> f64 {
        let decay = if periods == 1 { dynamics.correlation } else { dynamics.correlation.powi(periods) };
        self.swing *= decay;
        self.covariance *= decay;
        self.swing_variance = dynamics.swing + decay * decay * (self.swing_variance - dynamics.swing);
        self.level_variance += dynamics.wander * f64::from(periods);
        decay
    }

    #[inline]
    pub fn mean(&self) -> f64 {
        self.level + self.swing
    }

    #[inline]
    pub fn variance(&self) -> f64 {
        (self.level_variance + 2.0 * self.covariance + self.swing_variance).max(0.0)
    }

    /// Takes in a forecast's error, whose variance is `1 / precision`, as far as the level and the swing each
    /// believe it. `noise` is the part of that variance which is not theirs. Returns the Kalman gains.
    #[inline]
    pub fn update(&mut self, errors: [f64; 2], precision: f64, noise: f64) -> [f64; 2] {
        let (of_level, of_swing) =
            (self.level_variance + self.covariance, self.swing_variance + self.covariance);
        let gains = [of_level * precision, of_swing * precision];
        self.level += gains[0] * errors[0];
        self.swing += gains[1] * errors[1];
        // Subtracting the gain's share would cancel every digit of a level that was all but unknown.
        self.level_variance =
            (self.level_variance * (self.swing_variance + noise) - self.covariance.powi(2)) * precision;
        self.covariance -= gains[0] * of_swing;
        self.swing_variance -= gains[1] * of_swing;
        gains
    }
}

/// One point of the grid, run over a series.
#[derive(Clone, Copy)]
struct Trial {
    point: DynamicsIndex,
    cost: f64,
    /// The variance of the errors in units of the point's.
    scale: f64,
    last: Estimate,
}

impl Dynamics {
    fn at([correlation, share, wander]: DynamicsIndex) -> Self {
        let (correlation, share) = (CORRELATIONS[correlation], SWING_SHARES[share]);
        Self { correlation, swing: share, noise: 1.0 - share, wander: WANDERS[wander] }
    }

    pub fn is_valid(&self) -> bool {
        let variances = [self.swing, self.noise, self.wander];
        self.correlation.abs() < 1.0
            && self.noise > 0.0
            && variances.iter().all(|variance| (0.0..f64::INFINITY).contains(variance))
    }

    /// An estimate that knows the level to this variance, and nothing of the swing.
    pub fn estimate(&self, level: f64, level_variance: f64) -> Estimate {
        Estimate { level, level_variance, swing_variance: self.swing, ..Estimate::default() }
    }

    /// An estimate that the next value will set.
    pub fn diffuse(&self, level: f64) -> Estimate {
        self.estimate(level, DIFFUSE * (self.swing + self.noise))
    }

    /// Fits a series with holes, and returns its level and that level's variance at some other time.
    /// The noise has a variance of at least `floor`.
    pub fn fit(values: &[f64], periods: &[i64], may_wander: bool, floor: f64) -> (Self, [f64; 2]) {
        let allowed = |point: DynamicsIndex| if may_wander { point } else { [point[0], point[1], 0] };
        let mut best = best_of(STARTS.map(allowed), values, periods);
        while best.point != WHITE {
            let ends = [CORRELATIONS.len(), SWING_SHARES.len(), WANDERS.len()];
            let moved = |step: [isize; 3]| {
                [0, 1, 2].map(|axis| best.point[axis].saturating_add_signed(step[axis]).min(ends[axis] - 1))
            };
            match best_of(MOVES.map(moved).map(allowed), values, periods) {
                next if next.cost < best.cost => best = next,
                _ => break,
            }
        }
        let Trial { point, scale, last, .. } = best;
        let Self { correlation, swing, noise, wander } = Self::at(point);
        // A share of the floor keeps the filter finite even where the swing is all there is.
        let noise =
            (scale * noise).max(floor - scale * swing * (1.0 - correlation * correlation)).max(floor / 4.0);
        let dynamics = Self { correlation, swing: scale * swing, noise, wander: scale * wander };
        // The filter may start anywhere in the series, or as long after it.
        let wandered = dynamics.wander * values.len() as f64;
        (dynamics, [last.level, scale * last.level_variance + wandered])
    }
}

fn best_of(points: [DynamicsIndex; BATCH], values: &[f64], periods: &[i64]) -> Trial {
    /// A product of this many variances cannot overflow, and saves as many logarithms.
    const FACTORS: usize = 16;
    let models = points.map(Dynamics::at);
    let mut estimates = models.map(|model| model.diffuse(0.0));
    let (mut squares, mut logs, mut products) = ([0.0; BATCH], [0.0; BATCH], [1.0; BATCH]);
    let (mut count, mut last) = (0_usize, None);
    for (&value, &period) in values.iter().zip(periods).filter(|(value, _)| !value.is_nan()) {
        let elapsed = elapsed(last.replace(period), period);
        for lane in 0..BATCH {
            let estimate = &mut estimates[lane];
            estimate.predict(&models[lane], elapsed);
            let (error, variance) = (value - estimate.mean(), estimate.variance() + models[lane].noise);
            let precision = variance.recip();
            estimate.update([error; 2], precision, models[lane].noise);
            squares[lane] += error * error * precision;
            products[lane] *= variance;
        }
        count += 1;
        if count % FACTORS == 0 {
            (0..BATCH).for_each(|lane| logs[lane] += std::mem::replace(&mut products[lane], 1.0).ln());
        }
    }
    // The first value only sets the level.
    let freedom = count.max(2) as f64 - 1.0;
    let trial = |lane: usize| {
        let Dynamics { correlation, noise, wander, .. } = models[lane];
        let parameters = [correlation, noise, wander].iter().filter(|&&value| value != 0.0).count() as f64;
        let scale = (squares[lane] / freedom).max(f64::MIN_POSITIVE);
        let cost = freedom * scale.ln() + logs[lane] + products[lane].ln() + parameters * freedom.ln();
        Trial { point: points[lane], cost, scale, last: estimates[lane] }
    };
    (1..BATCH).map(trial).fold(trial(0), |best, next| if next.cost < best.cost { next } else { best })
}

/// The periods from `last` to `period`, which is 1 at the start.
pub(crate) fn elapsed(last: Option<i64>, period: i64) -> i32 {
    last.map_or(1, |last| period.saturating_sub(last).clamp(1, i32::MAX.into()) as i32)
}
