//! The likelihood of a field in a single period, by the method of Vecchia (1988): each sensor is predicted
//! from the nearest few before it.
//!
//! One period of a small network holds only a few swells of a field, and each looks like a cluster. Haar
//! coefficients are too blunt to tell a smooth swell from a plateau, and this is nearly exact.

use ndarray::Array2;
use rayon::prelude::*;
use sparsense_core::Metric;

use super::field::FieldLadder;
use crate::numeric::interpolate;

/// More predictors than this add under a tenth to the evidence for a field.
const PREDICTORS: usize = 12;
/// The likelihood is worked out where the field has `4^k` times the nugget's variance, for `|k|` up to this.
const EXPONENT: i32 = 3;

/// A sensor's place in the order, and those of its predictors.
type Neighbourhood = (usize, Vec<usize>);

/// The inverse of a covariance's Cholesky factor: for each neighbourhood, the weights of the predictors and then of the sensor.
struct Whitening {
    rows: Vec<[f64; PREDICTORS + 1]>,
    log_determinant: f64,
}

pub(super) struct Vecchia {
    neighbourhoods: Vec<Neighbourhood>,
    /// For each field and each ratio.
    whitenings: Vec<Vec<Whitening>>,
}

impl Vecchia {
    /// With more sensors its dense covariances cost too much, and Haar coefficients are evidence enough.
    pub const SENSOR_LIMIT: usize = 2048;

    pub fn new(space: &FieldLadder, metric: &Metric<'_>) -> Self {
        // From coarse to fine, so that the early sensors span the network.
        let mut order: Vec<_> = (0..space.order.len()).collect();
        order.sort_by_key(|&place| space.haar.levels[place]);
        let mut ranks = vec![None; metric.sensors()];
        order.iter().enumerate().for_each(|(rank, &place)| ranks[space.order[place]] = Some((rank, place)));
        let around = |(rank, &place): (usize, &usize)| {
            let earlier = metric
                .others(space.order[place])
                .filter_map(|(other, _)| ranks[other].filter(|other| other.0 < rank));
            (place, earlier.take(PREDICTORS.min(rank)).map(|(_, place)| place).collect())
        };
        let neighbourhoods: Vec<_> = order.iter().enumerate().map(around).collect();
        let whitenings = space.fields.par_iter().map(|field| {
            let correlations = field.correlations(&space.order);
            // The mean takes its share of the field's variance.
            let left = 1.0 - field.spectrum[0] / order.len() as f64;
            let ratios = (-EXPONENT..=EXPONENT).map(|exponent| 4.0_f64.powi(exponent) / left.max(1e-3));
            ratios.map(|ratio| Whitening::new(&neighbourhoods, &correlations, ratio)).collect()
        });
        Self { whitenings: whitenings.collect(), neighbourhoods }
    }

    /// For each field and each ratio, the restricted log likelihood ratio of these values against independence,
    /// with the scale profiled out.
    pub fn log_ratios(&self, values: &[f64]) -> Vec<f64> {
        let count = values.len() as f64;
        let restricted = |[ones, cross, squares]: [f64; 3]| {
            ones.ln() + (count - 1.0) * (squares - cross * cross / ones).ln()
        };
        let plain = restricted([count, values.iter().sum(), values.iter().map(|value| value * value).sum()]);
        let of = |whitening: &Whitening| {
            let mut sums = [0.0; 3];
            for ((place, predictors), row) in self.neighbourhoods.iter().zip(&whitening.rows) {
                let terms = predictors.iter().chain([place]).zip(row);
                let (one, value) = terms
                    .fold((0.0, 0.0), |sums, (&at, weight)| (sums.0 + weight, sums.1 + weight * values[at]));
                sums = [sums[0] + one * one, sums[1] + one * value, sums[2] + value * value];
            }
            Some(-0.5 * (whitening.log_determinant + restricted(sums) - plain))
                .filter(|ratio| ratio.is_finite())
                .unwrap_or(0.0)
        };
        self.whitenings.iter().flatten().map(of).collect()
    }

    /// From those, the ratio for one field with this share of the variance.
    pub fn log_ratio(log_ratios: &[f64], range: usize, share: f64) -> f64 {
        let (last, place) = (2 * EXPONENT as usize, (share / (1.0 - share)).log(4.0) + f64::from(EXPONENT));
        let own = &log_ratios[range * (last + 1)..][..=last];
        // The faintest fields' evidence is in proportion to their variance.
        interpolate(own, place.clamp(0.0, last as f64)) * 4.0_f64.powf(place.min(0.0))
    }
}

impl Whitening {
    /// For the covariance `I + ratio correlations`.
    fn new(neighbourhoods: &[Neighbourhood], correlations: &Array2<f64>, ratio: f64) -> Self {
        let (mut factor, mut log_determinant) = ([[0.0; PREDICTORS + 1]; PREDICTORS + 1], 0.0);
        let mut inverse_pivots = [0.0; PREDICTORS + 1];
        let row = |(place, predictors): &Neighbourhood| {
            let (last, item) = (predictors.len(), |index: usize| *predictors.get(index).unwrap_or(place));
            for a in 0..=last {
                let covariances = correlations.row(item(a));
                for b in 0..=a {
                    let explained: f64 = factor[a][..b].iter().zip(&factor[b][..b]).map(|(a, b)| a * b).sum();
                    let left = ratio * covariances[item(b)] + f64::from(a == b) - explained;
                    inverse_pivots[b] = if a == b { left.sqrt().recip() } else { inverse_pivots[b] };
                    factor[a][b] = left * inverse_pivots[b];
                }
            }
            log_determinant += 2.0 * factor[last][last].ln();
            // The last row of the factor's inverse, by back substitution.
            let mut row = [0.0; PREDICTORS + 1];
            row[last] = 1.0;
            for a in (0..=last).rev() {
                row[a] *= inverse_pivots[a];
                (0..a).for_each(|b| row[b] -= row[a] * factor[a][b]);
            }
            row
        };
        let rows = neighbourhoods.iter().map(row).collect();
        Self { rows, log_determinant }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_every_earlier_sensor_as_a_predictor_the_whitening_is_exact() {
        let correlations =
            Array2::from_shape_fn((6, 6), |(a, b)| (-0.2 * (a.abs_diff(b) as f64).powi(2)).exp());
        let neighbourhoods: Vec<_> = (0..6).map(|place| (place, (0..place).collect())).collect();
        let whitening = Whitening::new(&neighbourhoods, &correlations, 3.0);
        let inverse = Array2::from_shape_fn((6, 6), |(row, column)| whitening.rows[row][column]);
        let whitened = inverse.dot(&(Array2::<f64>::eye(6) + 3.0 * correlations)).dot(&inverse.t());
        assert!((whitened - Array2::<f64>::eye(6)).iter().all(|gap| gap.abs() < 1e-12));
        assert!((whitening.log_determinant + 2.0 * inverse.diag().ln().sum()).abs() < 1e-12);
    }
}
