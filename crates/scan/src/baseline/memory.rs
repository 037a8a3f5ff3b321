//! Correlation in time, shared by all sensors, as a filter that leaves only each period's news.
//!
//! With `A` the filter, the likelihood ratio for a shift over an interval depends on the sum of
//! `A'A x` over it, whose variance is `|A 1|²`. So a sudden rise counts for more than a slow drift.

use std::ops::Range;

use ndarray::{Array1, Array2, s};

use super::{
    robust::{LOG_SPREAD_VARIANCE, spread},
    variogram::{Measured, Prediction, Variogram, ladder},
};

const LONGEST_FILTER: usize = 32;
const NEGLIGIBLE_COEFFICIENT: f64 = 1e-3;
/// Differences must grow with the lag by this many standard errors to count as memory.
const EVIDENCE: f64 = 1.5;

#[derive(Clone, Debug)]
pub(super) struct Memory {
    /// Entry `k` predicts a period from the `k` before it; the last serves all later periods.
    predictions: Vec<Prediction>,
    variogram: Option<Variogram>,
}

impl Memory {
    pub fn none() -> Self {
        Self { predictions: vec![Prediction { coefficients: Vec::new(), error: 1.0 }], variogram: None }
    }

    pub fn fit(residuals: &Array2<f64>) -> Self {
        let measure = |lag: usize| {
            let (later, earlier) =
                (residuals.slice(s![lag.., ..]), residuals.slice(s![..-(lag as isize), ..]));
            let semivariance = spread(later.iter().zip(earlier).map(|(a, b)| a - b)).powi(2) / 2.0;
            Measured { separation: lag as f64, semivariance, weight: (lag as f64).recip() }
        };
        let measured: Vec<_> =
            ladder((residuals.nrows() / 2).max(2).min(residuals.nrows() - 1)).map(measure).collect();
        let cells = residuals.iter().filter(|value| !value.is_nan()).count() as f64;
        let chance = EVIDENCE * (4.0 * LOG_SPREAD_VARIANCE / cells).sqrt();
        let grows = |variogram: &Variogram| {
            measured
                .last()
                .is_some_and(|last| variogram.at(last.separation) > (1.0 + chance) * variogram.at(1.0))
        };
        let Some(variogram) = Variogram::fit(&measured, &[1.0, 1.4, 1.8]).filter(grows) else {
            return Self::none();
        };
        let covariance = |a: usize, b: usize| {
            variogram.variance() - if a == b { 0.0 } else { variogram.at(a.abs_diff(b) as f64) }
        };
        let predict = |order| Prediction::new(order, 1e-6 * variogram.at(1.0), covariance);
        let longest = predict(LONGEST_FILTER.min(residuals.nrows() - 1)).coefficients;
        let order =
            longest.iter().rposition(|value| value.abs() > NEGLIGIBLE_COEFFICIENT).map_or(0, |last| last + 1);
        Self { predictions: (0..=order).map(predict).collect(), variogram: Some(variogram) }
    }

    pub fn exists(&self) -> bool {
        self.predictions.len() > 1
    }

    fn at(&self, period: usize) -> &Prediction {
        &self.predictions[period.min(self.predictions.len() - 1)]
    }

    /// `A x` for each sensor. A missing cell is filled by its prediction and stays NaN; the cell
    /// after a gap has had longer to drift.
    pub fn news(&self, residuals: &Array2<f64>) -> Array2<f64> {
        let mut news = residuals.clone();
        let Some(variogram) = self.variogram else { return news };
        for mut series in news.columns_mut() {
            let (mut filled, mut gap) = (Vec::with_capacity(series.len()), 0.0);
            for (period, value) in series.iter_mut().enumerate() {
                let Prediction { coefficients, error } = self.at(period);
                let predicted: f64 = coefficients.iter().zip(filled.iter().rev()).map(|(a, b)| a * b).sum();
                filled.push(if value.is_nan() { predicted } else { *value });
                let drift =
                    if gap > 0.0 { (variogram.at(gap + 1.0) / variogram.at(1.0)).sqrt() } else { 1.0 };
                gap = if value.is_nan() { gap + 1.0 } else { 0.0 };
                *value = (*value - predicted) / (error * drift).min(self.at(0).error);
            }
        }
        news
    }

    /// Replaces news `z` by `A' z`.
    pub fn weigh(&self, news: &mut Array2<f64>) {
        if self.variogram.is_none() {
            return;
        }
        let sensors = news.ncols();
        let cells = news.as_slice_mut().expect("tables are in standard layout");
        for period in 0..cells.len() / sensors {
            let (earlier, rest) = cells.split_at_mut(period * sensors);
            let (row, prediction) = (&mut rest[..sensors], self.at(period));
            row.iter_mut().for_each(|value| *value /= prediction.error);
            for (before, coefficient) in earlier.rchunks_mut(sensors).zip(&prediction.coefficients) {
                before.iter_mut().zip(&*row).for_each(|(total, value)| *total -= coefficient * value);
            }
        }
    }

    /// `A 1` for a unit shift over `shifted`, from its first period to the last that it affects.
    pub fn response(&self, shifted: Range<usize>, periods: usize) -> Array1<f64> {
        let respond = |period: usize| {
            let Prediction { coefficients, error } = self.at(period);
            let earlier = coefficients.iter().zip((0..period).rev());
            let predicted: f64 =
                earlier.filter(|(_, before)| shifted.contains(before)).map(|pair| pair.0).sum();
            (f64::from(shifted.contains(&period)) - predicted) / error
        };
        (shifted.start..periods.min(shifted.end + self.predictions.len() - 1)).map(respond).collect()
    }
}
