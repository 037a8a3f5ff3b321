//! Cycles that differ between sensors, such as sites that are busy every weekend.
//!
//! A cycle is kept if residuals at one phase are alike from one repeat to the next. An event makes them
//! large in one repeat only, and so is no evidence.

use ndarray::{Array2, Array3, Axis};

use super::factors::Factor;
use crate::{search::DETECTABLE, table::Table};

pub(crate) const DAY: f64 = 86_400.0;

/// A cycle's name, its length in periods, and the number of phases that it is cut into.
type Cycle = (&'static str, f64, usize);

/// The calendar's cycles; if periods have no length, those of days, months, hours and weeks.
fn candidates(period_seconds: Option<f64>) -> Vec<Cycle> {
    let Some(seconds) = period_seconds else {
        let named =
            [("a cycle of 7 periods", 7), ("a cycle of 12 periods", 12), ("a cycle of 24 periods", 24)];
        return named
            .map(|(name, length)| (name, length as f64, length))
            .into_iter()
            .chain([("a cycle of 52 periods", 52.0, 13)])
            .collect();
    };
    let [day, week, year] = [1.0, 7.0, 365.25].map(|days| days * DAY / seconds);
    // Months and quarters are uneven, but there is a whole number in a year.
    let year = if year < 13.0 { year.round() } else { year };
    let cycles = [
        ("a daily cycle", day, 24),
        ("a weekly cycle", week, 7),
        ("a weekly cycle", week, 168),
        ("a yearly cycle", year, 13),
    ];
    cycles.map(|(name, length, phases)| (name, length, phases.min(length as usize))).into()
}

/// The repeat and the phase of a period.
fn place(&(_, length, phases): &Cycle, number: i64) -> (usize, usize) {
    let count = ((number as f64 + 0.5) * phases as f64 / length) as usize;
    (count / phases, count % phases)
}

/// The sum of the products of residuals at the same sensor and phase, over its standard error.
fn evidence(cycle: &Cycle, numbers: &[i64], excess: &Array2<f64>, variances: &Array2<f64>) -> f64 {
    let rows: Vec<_> = (0..numbers.len()).collect();
    let repeats: Vec<_> =
        rows.chunk_by(|&a, &b| place(cycle, numbers[a]).0 == place(cycle, numbers[b]).0).collect();
    // The sums of the first, second and fourth powers.
    let mut powers = Array3::<f64>::zeros((cycle.2, excess.ncols(), 3));
    for rows in repeats {
        let [mut sums, mut weights] = [(); 2].map(|()| Array2::<f64>::zeros((cycle.2, excess.ncols())));
        for &row in rows {
            sums.row_mut(place(cycle, numbers[row]).1).scaled_add(1.0, &excess.row(row));
            weights.row_mut(place(cycle, numbers[row]).1).scaled_add(1.0, &variances.row(row));
        }
        // A sensor that is high all through some repeats is alike in them too, but has no cycle.
        let levels = sums.sum_axis(Axis(0)) / weights.sum_axis(Axis(0));
        for ((phase, sensor), &weight) in weights.indexed_iter().filter(|(_, weight)| **weight > 0.0) {
            let residual = (sums[(phase, sensor)] - levels[sensor] * weight) / (weight + 1.0).sqrt();
            [1, 2, 4]
                .into_iter()
                .enumerate()
                .for_each(|(each, power)| powers[(phase, sensor, each)] += residual.powi(power));
        }
    }
    let sum =
        |of: usize| powers.rows().into_iter().map(|powers| powers[of].powi(2) - powers[of + 1]).sum::<f64>();
    sum(0) / (2.0 * sum(1)).sqrt()
}

/// The cycle that the excesses show most clearly, if any does, as a factor.
pub(super) fn strongest_cycle(
    table: &Table,
    excess: &Array2<f64>,
    variances: &Array2<f64>,
) -> Option<Factor> {
    let numbers = table.period_numbers();
    let cycles = candidates(table.period_seconds()).into_iter();
    let seen_twice = cycles.filter(|&(_, length, phases)| phases > 1 && 2.0 * length <= numbers.len() as f64);
    let scored = seen_twice.map(|cycle| (evidence(&cycle, numbers, excess, variances), cycle));
    let (_, cycle) =
        scored.filter(|(evidence, _)| *evidence > DETECTABLE).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let phases: Vec<_> = numbers.iter().map(|&number| place(&cycle, number).1).collect();
    Some(Factor::phases(cycle.0, &phases, excess.ncols()))
}
