//! Expected counts that allow for covariates, by indirect standardisation.
//!
//! With `C[k]` cases among `N[k]` people in stratum `k` over the whole study, a cell with `n[k]` people expects
//! `E = sum over k of n[k] C[k] / N[k]` (Kulldorff 1997, "A spatial scan statistic").

use ndarray::{Array2, Axis};
use sparsense_core::Error as CoreError;
use sparsense_scan::Table;

use crate::{Error, Result};

/// Quasi-independence has no closed form where cells are missing; this many sweeps fit it far within its noise.
const SWEEPS: usize = 30;

/// Gives an amount for each of some cells and strata. A cell is a period and a sensor.
pub(super) type Amounts<'a> = &'a dyn Fn(&mut dyn FnMut((usize, usize), usize, f64));

/// The total of each cell, each stratum's amounts being multiplied by its weight.
pub(super) fn totals(
    shape: (usize, usize),
    amounts: Amounts<'_>,
    weight: impl Fn(usize) -> f64,
) -> Array2<f64> {
    let mut totals = Array2::zeros(shape);
    amounts(&mut |cell, stratum, amount| totals[cell] += weight(stratum) * amount);
    totals
}

/// What each cell expects of the `cases` among the `people`. Cells that are NaN in `values` take no part.
pub(super) fn by_population(
    values: &Array2<f64>,
    cases: Amounts<'_>,
    people: Amounts<'_>,
    strata: &[String],
) -> Result<Array2<f64>> {
    let [cases, total] = [cases, people].map(|amounts| {
        let mut sums = vec![0.0; strata.len()];
        amounts(&mut |cell, stratum, amount| {
            sums[stratum] += if (values[cell] + amount).is_nan() { 0.0 } else { amount }
        });
        sums
    });
    match (0..strata.len()).find(|&stratum| cases[stratum] != 0.0 && total[stratum] == 0.0) {
        Some(stratum) => Err(Error::EmptyStratum { stratum: strata[stratum].clone() }),
        None => {
            Ok(totals(values.dim(), people, |stratum| cases[stratum] / total[stratum].max(f64::MIN_POSITIVE)))
        }
    }
}

/// Without a population, each stratum's cases are shared out by its own totals for each period and each sensor:
/// `E[t, s] = sum over k of C[t, k] C[s, k] / C[k]` (Kulldorff and others 2005, "A space-time permutation scan
/// statistic for disease outbreak detection"), by iterative proportional fitting if some cells are missing.
pub(super) fn by_margins(values: &Array2<f64>, cases: Amounts<'_>, strata: usize) -> Result<Array2<f64>> {
    let (periods, sensors) = values.dim();
    CoreError::check_size(
        "a count of strata by periods and sensors",
        (strata * (periods + sensors)) as u64,
        Table::CELL_LIMIT,
    )?;
    let present = values.mapv(|value| f64::from(!value.is_nan()));
    let (mut of_periods, mut of_sensors) =
        (Array2::zeros((periods, strata)), Array2::zeros((sensors, strata)));
    cases(&mut |cell @ (period, sensor), stratum, count| {
        of_periods[(period, stratum)] += present[cell] * count;
        of_sensors[(sensor, stratum)] += present[cell] * count;
    });
    let scaled =
        |margin: &Array2<f64>, fitted: Array2<f64>| margin / fitted.mapv(|sum| sum.max(f64::MIN_POSITIVE));
    let mut by_period = of_periods.clone();
    let mut by_sensor = &of_sensors / of_sensors.sum_axis(Axis(0)).mapv(|sum: f64| sum.max(1.0));
    for _ in 0..if present.iter().all(|&present| present == 1.0) { 0 } else { SWEEPS } {
        by_period = scaled(&of_periods, present.dot(&by_sensor));
        by_sensor = scaled(&of_sensors, present.t().dot(&by_period));
    }
    Ok(by_period.dot(&by_sensor.t()))
}
