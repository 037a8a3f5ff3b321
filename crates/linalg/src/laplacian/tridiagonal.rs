//! What the Lanczos recurrence leaves: a rule for quadratic forms `q' f(L) q` (Golub and Meurant, 2010).

use sparsense_core::Result;

use super::operator::failure;

/// A coupling below this share of the first diagonal entry means that the Krylov space is complete.
const BREAKDOWN: f64 = 1e-14;
/// Two or three rotations per eigenvalue are usual.
const ROTATION_LIMIT: usize = 60;
/// The points of a contour integral, and their spacing. These leave a relative error of about 1e-6.
const POINTS: usize = 48;
const SPACING: f64 = 0.6;

/// The operator as seen from the start vector: a Gauss quadrature rule for `q' f(L) q`.
#[derive(Clone, Debug, PartialEq)]
pub struct Tridiagonal {
    /// The squared length of the start vector.
    mass: f64,
    diagonal: Vec<f64>,
    /// The entry after each diagonal one. The last leads out of the matrix.
    couplings: Vec<f64>,
}

impl Tridiagonal {
    pub(super) fn new(mass: f64) -> Self {
        Self { mass, diagonal: Vec::new(), couplings: Vec::new() }
    }

    /// Whether further steps would add nothing.
    pub(super) fn is_complete(&self) -> bool {
        self.couplings.last().map_or(self.mass == 0.0, |&last| last <= BREAKDOWN * self.diagonal[0].abs())
    }

    pub(super) fn push(&mut self, diagonal: f64, coupling: f64) {
        if !self.is_complete() {
            self.diagonal.push(diagonal);
            self.couplings.push(coupling);
        }
    }

    /// Lower and upper bounds on `q' (shift I + scale L)⁻¹ q`, for a positive shift, in O(steps).
    ///
    /// These are the Gauss rule and the Gauss-Radau rule with a node pinned at 0. Both come from the pivots
    /// of the shifted matrix, kept as the unshifted pivot plus a `lift` so that nothing cancels.
    pub fn resolvent_bounds(&self, shift: f64, scale: f64) -> [f64; 2] {
        let (mut lower, mut weight, mut lift, mut carried) = (0.0, self.mass, shift, 0.0);
        for (diagonal, coupling) in self.diagonal.iter().zip(&self.couplings) {
            let unshifted = f64::max(diagonal - carried, f64::EPSILON * diagonal);
            let pivot = scale * unshifted + lift;
            lower += weight / pivot;
            weight *= (scale * coupling / pivot).powi(2);
            carried = coupling * coupling / unshifted;
            lift = shift + scale * carried * lift / pivot;
        }
        [lower, lower + weight / lift]
    }

    /// The rule's value of `q' min(I, corner L⁻¹) q`, for a positive corner, in O(steps).
    ///
    /// That function of `λ` is the mean of `(corner - z) / (λ - z)` round the circle `|z| = corner`. The
    /// points are even in the logarithm of the tangent of half the angle, so they crowd where the circle
    /// meets the spectrum.
    pub fn low_pass(&self, corner: f64) -> f64 {
        let places: [f64; POINTS] =
            std::array::from_fn(|point| SPACING * (point as f64 - (POINTS - 1) as f64 / 2.0));
        let (cos, sin) = (places.map(f64::tanh), places.map(|place| place.cosh().recip()));
        // The first entry of the resolvent, as a continued fraction, in units of the corner.
        let (mut real, mut imaginary) = ([0.0; POINTS], [0.0; POINTS]);
        for (diagonal, coupling) in self.diagonal.iter().zip(&self.couplings).rev() {
            let (diagonal, square) = (diagonal / corner, (coupling / corner).powi(2));
            for point in 0..POINTS {
                let pivot =
                    [diagonal - cos[point] - square * real[point], sin[point] + square * imaginary[point]];
                let inverse = (pivot[0] * pivot[0] + pivot[1] * pivot[1]).recip();
                (real[point], imaginary[point]) = (pivot[0] * inverse, pivot[1] * inverse);
            }
        }
        let term =
            |point: usize| sin[point] * ((1.0 - cos[point]) * real[point] + sin[point] * imaginary[point]);
        self.mass * (0..POINTS).map(term).sum::<f64>() / sin.iter().sum::<f64>()
    }

    /// The rule as `(eigenvalue, weight)` pairs, by implicit QL rotations in O(steps²).
    pub fn quadrature(&self) -> Result<Vec<(f64, f64)>> {
        let (mut values, mut couplings) = (self.diagonal.clone(), self.couplings.clone());
        let size = values.len();
        let negligible = f64::EPSILON * values.iter().copied().fold(0.0, f64::max);
        let mut first_row: Vec<f64> = (0..size).map(|column| f64::from(column == 0)).collect();
        for top in 0..size {
            for rotations in 0.. {
                let splits = |&row: &usize| couplings[row].abs() <= negligible;
                let bottom = (top..size - 1).find(splits).unwrap_or(size - 1);
                if bottom == top {
                    break;
                }
                if rotations == ROTATION_LIMIT {
                    return Err(failure("the eigenvalues of a Lanczos matrix did not converge"));
                }
                let block = top..bottom + 1;
                rotate(&mut values[block.clone()], &mut couplings[block.clone()], &mut first_row[block]);
            }
        }
        Ok(values
            .iter()
            .zip(first_row)
            .map(|(value, entry)| (value.max(0.0), self.mass * entry * entry))
            .collect())
    }
}

/// One QL sweep with Wilkinson's shift, from the bottom of an unreduced block to its top.
fn rotate(values: &mut [f64], couplings: &mut [f64], first_row: &mut [f64]) {
    let last = values.len() - 1;
    let slope = (values[1] - values[0]) / (2.0 * couplings[0]);
    let mut carried = values[last] - values[0] + couplings[0] / (slope + slope.hypot(1.0).copysign(slope));
    let (mut sin, mut cos, mut moved) = (1.0, 1.0, 0.0);
    for row in (0..last).rev() {
        let (bulge, kept) = (sin * couplings[row], cos * couplings[row]);
        let radius = (bulge * bulge + carried * carried).sqrt();
        couplings[row + 1] = radius;
        if radius == 0.0 {
            values[row + 1] -= moved;
            couplings[last] = 0.0;
            return;
        }
        (sin, cos) = (bulge / radius, carried / radius);
        let below = values[row + 1] - moved;
        let spread = (values[row] - below) * sin + 2.0 * cos * kept;
        moved = sin * spread;
        values[row + 1] = below + moved;
        carried = cos * spread - kept;
        let (upper, lower) = (first_row[row], first_row[row + 1]);
        (first_row[row], first_row[row + 1]) = (cos * upper - sin * lower, sin * upper + cos * lower);
    }
    values[0] -= moved;
    (couplings[0], couplings[last]) = (carried, 0.0);
}
