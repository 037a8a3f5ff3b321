//! How differences grow with separation, in time or in space.
//!
//! A variogram is blind to a shared level, so removing levels does not bias it, and an event
//! disturbs it only along the event's edge.

/// Keeps smooth data from being taken as exactly predictable: the share of the smallest measured
/// semivariance that is always independent noise.
const LEAST_NUGGET: f64 = 0.05;
const RANGE_STEP: f64 = 1.2;

/// Half the mean squared difference at a separation, and how much to trust it.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub separation: f64,
    pub semivariance: f64,
    pub weight: f64,
}

/// `nugget + sill (1 - exp(-(separation / range)^power))`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variogram {
    nugget: f64,
    sill: f64,
    range: f64,
    power: f64,
}

impl Variogram {
    pub fn at(&self, separation: f64) -> f64 {
        self.nugget - self.sill * (-(separation / self.range).powf(self.power)).exp_m1()
    }

    pub fn variance(&self) -> f64 {
        self.nugget + self.sill
    }

    /// The least relative squared error over a grid of ranges and `powers`, if there is anything to fit.
    pub fn fit(measured: &[Measured], powers: &[f64]) -> Option<Self> {
        let measured: Vec<_> = measured.iter().filter(|point| point.semivariance > 0.0).collect();
        let separations = || measured.iter().map(|point| point.separation).filter(|&apart| apart > 0.0);
        let (nearest, furthest) = (separations().reduce(f64::min)?, separations().reduce(f64::max)?);
        let floor = LEAST_NUGGET * measured.iter().map(|point| point.semivariance).reduce(f64::min)?;
        let sum = |term: &dyn Fn(&Measured) -> f64| -> f64 {
            measured.iter().map(|point| point.weight / point.semivariance.powi(2) * term(point)).sum()
        };
        let fit_one = |range: f64, power: f64| {
            let shape = Self { nugget: 0.0, sill: 1.0, range, power };
            let x = |point: &Measured| shape.at(point.separation);
            let (n, sx, sxx) = (sum(&|_| 1.0), sum(&x), sum(&|point| x(point).powi(2)));
            let (sy, sxy) = (sum(&|point| point.semivariance), sum(&|point| x(point) * point.semivariance));
            let nugget = ((sy * sxx - sx * sxy) / (n * sxx - sx * sx)).max(floor).min(sy / n);
            let fitted = Self { nugget, sill: ((sxy - nugget * sx) / sxx).max(0.0), ..shape };
            (sum(&|point| (fitted.at(point.separation) - point.semivariance).powi(2)), fitted)
        };
        let ranges = std::iter::successors(Some(nearest / 3.0), |range| Some(range * RANGE_STEP));
        let grid = ranges.take_while(|&range| range <= 3.0 * furthest);
        let fits = grid.flat_map(|range| powers.iter().map(move |&power| (range, power)));
        fits.map(|(range, power)| fit_one(range, power)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }
}

/// The best linear prediction of one value from some others.
#[derive(Clone, Debug)]
pub(super) struct Prediction {
    pub coefficients: Vec<f64>,
    /// The standard deviation of what is left.
    pub error: f64,
}

impl Prediction {
    /// Predicts item 0 from items `1..=others` by Cholesky's method. A measured covariance need
    /// not be positive definite, so an item that would leave a variance under `floor` is not used.
    pub fn new(others: usize, floor: f64, covariance: impl Fn(usize, usize) -> f64) -> Self {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut used, mut factor, mut target) = (Vec::new(), Vec::<Vec<f64>>::new(), Vec::new());
        let mut left = covariance(0, 0);
        for item in 1..=others {
            let mut row = Vec::new();
            for (&earlier, above) in used.iter().zip(&factor) {
                row.push((covariance(item, earlier) - dot(&row, above)) / above[row.len()]);
            }
            let pivot = covariance(item, item) - dot(&row, &row);
            let share = (covariance(item, 0) - dot(&row, &target)) / pivot.sqrt();
            if pivot >= floor && left - share * share >= floor {
                left -= share * share;
                row.push(pivot.sqrt());
                used.push(item);
                factor.push(row);
                target.push(share);
            }
        }
        let mut coefficients = vec![0.0; others];
        for (rank, row) in factor.iter().enumerate().rev() {
            let coefficient = target[rank] / row[rank];
            coefficients[used[rank] - 1] = coefficient;
            target.iter_mut().zip(row).for_each(|(share, entry)| *share -= coefficient * entry);
        }
        Self { coefficients, error: left.sqrt() }
    }
}

/// 1, 2, 3, 4, 6, 9, 13 and so on, up to `largest`.
pub(super) fn ladder(largest: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), |&rung| Some((rung * 3 / 2).max(rung + 1)))
        .take_while(move |&rung| rung <= largest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_order_process_is_recovered_and_needs_one_predictor() {
        let point = |lag: usize| Measured {
            separation: lag as f64,
            semivariance: 1.0 - 0.8_f64.powi(lag as i32),
            weight: 1.0,
        };
        let fitted = Variogram::fit(&ladder(30).map(point).collect::<Vec<_>>(), &[1.0, 1.5]).unwrap();
        assert!((fitted.at(5.0) - point(5).semivariance).abs() < 0.02);

        let prediction = Prediction::new(3, 1e-9, |a, b| 0.8_f64.powi(a.abs_diff(b) as i32));
        assert!(
            prediction
                .coefficients
                .iter()
                .zip([0.8, 0.0, 0.0])
                .all(|(found, wanted)| (found - wanted).abs() < 1e-12)
        );
        assert!((prediction.error - 0.6).abs() < 1e-12);
    }
}
