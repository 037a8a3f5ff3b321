//! Each sensor by itself: its level, its cycles and its spread.

use ndarray::Array2;
use rayon::prelude::*;
use sparsense_core::robust::{huber_location, median};

use crate::{
    Result, Series,
    cycles::{self, CYCLES, Harmonics},
    series::decile_scale,
};

/// One sensor's readings, as `centre + scale * (cycles + deviations)`.
#[derive(Clone, Debug)]
pub(crate) struct SeasonalFit {
    pub centre: f64,
    /// 0 if it never moved.
    pub scale: f64,
    pub cycles: Vec<Harmonics>,
    pub deviations: Vec<f64>,
}

impl SeasonalFit {
    pub fn of(mut values: Vec<f64>, periods: &[i64], period_seconds: Option<f64>) -> Self {
        let centre = median(values.iter().copied()).unwrap_or(0.0);
        let scale = decile_scale(values.iter().map(|value| value - centre));
        values
            .iter_mut()
            .for_each(|value| *value = (*value - centre) / if scale > 0.0 { scale } else { 1.0 });
        let cycles = cycles::remove(&mut values, periods, period_seconds);
        Self { centre, scale, cycles, deviations: values }
    }
}

/// The cycles that at least a quarter of the series have, in words. Chance gives one to a few.
pub(crate) fn common_cycles<'a>(
    series: impl ExactSizeIterator<Item = &'a [Harmonics]> + Clone,
) -> Vec<String> {
    let having =
        |kind: u8| series.clone().filter(|cycles| cycles.iter().any(|cycle| cycle.kind == kind)).count();
    let common = CYCLES.iter().zip(0..).filter(|&(_, kind)| 4 * having(kind) >= series.len());
    common.map(|((name, ..), _)| format!("a {name} cycle")).collect()
}

/// Each sensor's level, cycles and spread, for a series too short or a caller too hurried for a whole
/// [`Baseline`](crate::Baseline).
#[derive(Clone, Debug)]
pub struct Levels {
    sensors: Vec<SeasonalFit>,
    scales: Vec<f64>,
}

impl Levels {
    /// Fits them robustly. Without the seconds in a period there are no cycles.
    pub fn fit(series: Series<'_>, period_seconds: Option<f64>) -> Result<Self> {
        series.check()?;
        let one = |sensor| {
            let mut parts = SeasonalFit::of(series.column(sensor), series.periods, period_seconds);
            let deviations = std::mem::take(&mut parts.deviations);
            let level = huber_location(deviations.iter().copied());
            parts.centre += parts.scale * level;
            let spread = parts.scale * decile_scale(deviations.iter().map(|value| value - level));
            (parts, spread)
        };
        let (sensors, scales) = (0..series.values.ncols()).into_par_iter().map(one).unzip();
        Ok(Self { sensors, scales })
    }

    /// What each sensor should read in each of these periods.
    pub fn expected(&self, periods: &[i64]) -> Array2<f64> {
        Array2::from_shape_fn((periods.len(), self.sensors.len()), |(row, sensor)| {
            let SeasonalFit { centre, scale, cycles, .. } = &self.sensors[sensor];
            centre + scale * cycles::total(cycles, periods[row])
        })
    }

    /// Each sensor's standard deviation about that, or 0 if it never moved.
    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// The cycles found, in words.
    pub fn traits(&self) -> Vec<String> {
        common_cycles(self.sensors.iter().map(|sensor| &sensor.cycles[..]))
    }
}
