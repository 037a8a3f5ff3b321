//! Readings with their levels, scales and persistence taken out.

use std::ops::Range;

use ndarray::{Array2, Axis, s};
use sparsense_baseline::{Levels, Series};
use sparsense_core::{
    Exposure,
    robust::{median, present, quantile},
};

use super::{
    factors::Factor,
    prewhitening::Prewhitening,
    standardise::{centre, equalise},
};
use crate::{error::Result, residuals::Cylinder, table::Table};

/// With fewer sensors, what they share cannot be told from an event on one.
const FEWEST_TO_SHARE: usize = 4;

/// The readings less what the user expects of them.
pub(super) fn departures(table: &Table) -> Array2<f64> {
    &table.values() - table.amounts() * f64::from(table.exposure() == Some(Exposure::Expected))
}

pub(super) fn zero_holes(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value }
}

/// Kelly's skewness of the deciles, which an event does not move, in standard errors of a normal sample's.
fn skewness(cells: &Array2<f64>) -> f64 {
    let values = present(cells.iter().copied());
    let [low, middle, high] =
        [0.1, 0.5, 0.9].map(|share| quantile(values.iter().copied(), share).unwrap_or(0.0));
    (high + low - 2.0 * middle) / (high - low) * (values.len() as f64).sqrt() / 1.2
}

/// The readings less each sensor's cycles, as these `rows` show them, and the names of those.
fn without_cycles(
    table: &Table,
    readings: &Array2<f64>,
    rows: &Range<usize>,
) -> Result<(Array2<f64>, Vec<String>)> {
    let series = Series {
        values: readings.slice(s![rows.clone(), ..]),
        periods: &table.period_numbers()[rows.clone()],
    };
    let levels = table
        .period_seconds()
        .filter(|_| rows.len() > 1)
        .map(|seconds| Levels::fit(series, Some(seconds)))
        .transpose()?;
    Ok(match levels.map(|levels| (levels.expected(table.period_numbers()), levels.traits())) {
        // Levels are left in, since ties must survive them.
        Some((expected, cycles)) => (readings - (&expected - &expected.row(0)), cycles),
        None => (readings.clone(), Vec::new()),
    })
}

/// Each sensor's readings less its level and what all sensors share, and the scales that they were divided by.
fn standardised(
    mut cells: Array2<f64>,
    along: Axis,
    is_shared: bool,
    rows: &Range<usize>,
) -> (Array2<f64>, Array2<f64>) {
    centre(&mut cells, along, rows);
    let scales = equalise(&mut cells, along, rows).insert_axis(along);
    if is_shared {
        centre(&mut cells, Axis(1), rows);
        centre(&mut cells, along, rows);
    }
    (cells, scales)
}

pub(super) struct Innovations {
    /// NaN at holes.
    pub values: Array2<f64>,
    pub filter: Prewhitening,
    pub factors: Vec<Factor>,
    pub expected: Array2<f64>,
    /// The scale of a typical sensor's innovations, in the table's units.
    pub unit: f64,
    /// What was taken out, in words.
    pub traits: Vec<String>,
}

impl Innovations {
    /// Sensors take their levels and scales from these `rows`.
    pub fn new(table: &Table, rows: &Range<usize>) -> Result<Self> {
        let (mut readings, shape @ (periods, sensors)) = (departures(table), table.values().dim());
        let (along, is_shared) = (Axis(usize::from(periods == 1)), periods > 1 && sensors >= FEWEST_TO_SHARE);
        // What never varies says nothing.
        for mut lane in readings.lanes_mut(along) {
            let [least, most] = [f64::min, f64::max].map(|pick| lane.iter().copied().fold(f64::NAN, pick));
            lane.mapv_inplace(|value| if least < most { value } else { f64::NAN });
        }
        let (acyclic, cycles) = without_cycles(table, &readings, rows)?;
        let plain = standardised(acyclic, along, is_shared, rows);
        // In skewed readings such as concentrations, a high spell is also a restless one, which no sum allows for.
        let may_be_lognormal =
            periods > 1 && skewness(&plain.0) > 2.0 && !readings.iter().any(|&value| value <= 0.0);
        let logarithms = may_be_lognormal.then(|| without_cycles(table, &readings.ln(), rows)).transpose()?;
        let logarithms = logarithms.map(|(cells, _)| standardised(cells, along, is_shared, rows));
        let logarithms = logarithms.filter(|(cells, _)| skewness(cells).abs() < skewness(&plain.0));
        let (is_logarithmic, (cells, scales)) = (logarithms.is_some(), logarithms.unwrap_or(plain));
        let mut departures = &cells * &scales;
        if is_logarithmic {
            departures
                .zip_mut_with(&readings, |departure, reading| *departure = -reading * (-*departure).exp_m1());
        }

        let filter = Prewhitening::fit(&cells);
        let mut values = filter.innovations(&cells);
        let scales = scales * equalise(&mut values, along, rows);
        let mut factors = vec![if periods > 1 { Factor::sensors(shape) } else { Factor::total(shape) }];
        if is_shared {
            equalise(&mut values, Axis(1), rows);
            factors.push(Factor::periods(shape));
        }
        let unit = median(scales).unwrap_or(1.0) * median(readings).filter(|_| is_logarithmic).unwrap_or(1.0);
        let scale = if is_logarithmic { "normal scores of logarithms" } else { "normal scores" };
        let names = factors.iter().filter(|_| periods > 1).map(|factor| factor.name);
        let in_time = (filter.coefficient > 0.0).then(|| "correlation in time".to_owned());
        let traits =
            std::iter::once(scale).chain(names).map(String::from).chain(cycles).chain(in_time).collect();
        Ok(Self {
            values,
            filter,
            factors,
            expected: &table.values() - departures.mapv(zero_holes),
            unit,
            traits,
        })
    }

    /// The innovations less each cluster's shift by generalised least squares, and each one's squared z-score.
    pub fn without(&self, clusters: &[Cylinder]) -> (Array2<f64>, Vec<f64>) {
        let mut left = self.values.clone();
        let remove = |cluster: &Cylinder| {
            let response = self.filter.response(cluster);
            let energy = response.iter().map(|(_, entry)| entry * entry).sum::<f64>().max(f64::MIN_POSITIVE);
            let shift = response.iter().map(|&(cell, entry)| entry * left[cell]).sum::<f64>() / energy;
            response.iter().for_each(|&(cell, entry)| left[cell] -= shift * entry);
            shift * shift * energy
        };
        let strengths = clusters.iter().map(remove).collect();
        (left, strengths)
    }
}
