//! The law of timing errors: Student's t with 3 degrees of freedom, since residuals have heavy tails.
//!
//! `variance` is the square of its scale throughout.

/// The density of a timing error.
#[inline]
pub(crate) fn timing_density(error: f64, variance: f64) -> f64 {
    0.367_55 / (variance.sqrt() * (1.0 + error * error / (3.0 * variance)).powi(2))
}

/// The weight of a timing error in a least-squares step towards the mode of that density.
#[inline]
pub(crate) fn timing_weight(error: f64, variance: f64) -> f64 {
    4.0 / (3.0 * variance + error * error)
}

/// The mean of those weights over the Fisher information, `(3 + 3) / (3 + 1)`. It turns the inverse of the
/// weighted normal equations into a covariance.
pub(crate) const WEIGHT_OVER_INFORMATION: f64 = 1.5;

/// The chance that an arrival expected `overdue` seconds ago has come, to within 0.03.
#[inline]
pub(crate) fn due(overdue: f64, variance: f64) -> f64 {
    0.5 + 0.5 * overdue / (1.7 * variance + overdue * overdue).sqrt()
}
