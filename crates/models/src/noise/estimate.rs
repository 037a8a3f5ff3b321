//! Noise from snapshots that are mostly quiet.

use ndarray::ArrayView2;
use sparsense_core::{
    Error, Result,
    robust::{NORMAL_QUARTILE, quantile},
};

use super::{Noise, NoiseKind};

/// With fewer snapshots than this, all sensors share one level. At 200, a Gaussian level errs by about 8%.
const ROWS_FOR_OWN_LEVELS: usize = 200;

/// A sensor's level is shrunk towards the shared one as if by this many readings (set by hand), or by one
/// count.
const PRIOR_READINGS: f64 = 20.0;

impl Noise {
    /// The noise of snapshots in which events are rare. NaN is a missing reading.
    ///
    /// Zeros and ones are binary, other counts are Poisson, and anything else is Gaussian about zero.
    /// With at least 200 snapshots each sensor gets its own level.
    pub fn estimate(snapshots: ArrayView2<'_, f64>) -> Result<Self> {
        let readings = || snapshots.iter().copied().filter(|reading| reading.is_finite());
        let kind = if readings().all(|reading| NoiseKind::Binary.allows(reading)) {
            NoiseKind::Binary
        } else if readings().all(|reading| reading >= 0.0 && reading.fract() == 0.0) {
            NoiseKind::Poisson
        } else {
            NoiseKind::Gaussian
        };
        let (shared, count) = measure(kind, readings().collect());
        if count == 0.0 {
            return Err(Error::Empty { what: "readings" });
        }
        let (shared, prior) = match kind {
            NoiseKind::Gaussian => (shared, PRIOR_READINGS),
            _ => (shared.max(0.5 / count), shared.max(0.5 / count).recip().max(PRIOR_READINGS)),
        };
        let own = |column: ndarray::ArrayView1<'_, f64>| {
            let (level, count) =
                measure(kind, column.iter().copied().filter(|reading| reading.is_finite()).collect());
            match kind {
                // Sensors may be in different units, so a Gaussian level stands alone once it is known.
                NoiseKind::Gaussian if count >= prior && level > 0.0 => level,
                NoiseKind::Gaussian => shared,
                _ => (count * level + prior * shared) / (count + prior),
            }
        };
        let levels: Vec<_> = match snapshots.nrows() {
            ROWS_FOR_OWN_LEVELS.. => snapshots.columns().into_iter().map(own).collect(),
            _ => vec![shared],
        };
        let most = if kind == NoiseKind::Binary { 0.5 } else { f64::INFINITY };
        Self::new(kind, levels.into_iter().map(|level| level.min(most)).collect())
    }
}

/// The level of some readings, and their number.
fn measure(kind: NoiseKind, readings: Vec<f64>) -> (f64, f64) {
    let count = readings.len() as f64;
    if readings.is_empty() {
        return (0.0, 0.0);
    }
    if kind != NoiseKind::Gaussian {
        return (readings.iter().sum::<f64>() / count, count);
    }
    let median = quantile(readings.iter().map(|reading| reading.abs()), 0.5).unwrap_or(0.0);
    let root_mean_square = || (readings.iter().map(|reading| reading * reading).sum::<f64>() / count).sqrt();
    (if median > 0.0 { median / NORMAL_QUARTILE } else { root_mean_square() }, count)
}

#[cfg(test)]
mod tests {
    use sparsense_core::Seed;

    use super::*;

    #[test]
    fn the_kind_and_each_level_are_recovered() {
        for text in ["binary:0.05,0.3", "gaussian:2e-9,5e-9", "poisson:0.7,4"] {
            let noise: Noise = text.parse().unwrap();
            let mut snapshots = noise.sample(20_000, 2, Seed(1)).unwrap();
            snapshots[[0, 0]] = f64::NAN;
            let found = Noise::estimate(snapshots.view()).unwrap();
            assert_eq!(found.kind(), noise.kind());
            assert!(
                (0..2).all(|sensor| (found.level(sensor) / noise.level(sensor) - 1.0).abs() < 0.1),
                "{found}"
            );
        }
    }
}
