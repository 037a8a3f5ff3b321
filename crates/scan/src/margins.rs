//! The two margins of a series, as tables of their own.
//!
//! A null that takes each sensor's and each period's level from the table is blind to those levels. So they
//! are scanned apart: the sensors' for a cluster that lasts throughout, and the periods' for a rise everywhere.

use ndarray::{Array2, Axis};
use sparsense_core::{
    Exposure, Network,
    robust::{huber_location, mean},
};

use crate::{error::Result, outcome::Cluster, settings::Model, table::Table};

/// The sums along an axis of the cells that are not NaN, or NaN where all are.
fn sums(cells: &Array2<f64>, along: Axis) -> Array2<f64> {
    let sum = |lane: ndarray::ArrayView1<'_, f64>| {
        lane.iter().copied().filter(|cell| !cell.is_nan()).reduce(|a, b| a + b)
    };
    cells.map_axis(along, |lane| sum(lane).unwrap_or(f64::NAN)).insert_axis(along)
}

/// Each sensor's total of counts or mean of readings, beside what the user supplied; `None` if that is no baseline.
pub(crate) fn over_time(table: &Table, model: Model) -> Option<Table> {
    let kind = table.exposure().filter(|&kind| model != Model::Normal || kind == Exposure::Expected)?;
    let [mut values, mut amounts] =
        [table.values().to_owned(), table.amounts()].map(|cells| sums(&cells, Axis(0)));
    if model == Model::Normal {
        let counts = sums(&table.values().mapv(|value| f64::from(!value.is_nan())), Axis(0))
            .mapv(|count| count.max(1.0));
        (values, amounts) = (values / &counts, amounts / &counts);
    }
    Some(table.derived(table.network().clone(), values, Some((kind, amounts))))
}

/// The whole network as one sensor, without the cells of `clusters`: a local outbreak is no rise everywhere.
pub(crate) fn over_space(table: &Table, model: Model, clusters: &[Cluster]) -> Result<Table> {
    let (mut values, mut amounts, whole) = (table.values().to_owned(), table.amounts(), Network::of_size(1)?);
    for cluster in clusters {
        for cell in cluster
            .periods
            .clone()
            .flat_map(|period| cluster.sensors.iter().map(move |&sensor| (period, sensor)))
        {
            (values[cell], amounts[cell]) = (f64::NAN, 0.0);
        }
    }
    if model == Model::Normal {
        // Each sensor is first brought to the network's level, or a hole would be a change.
        values -= &(amounts * f64::from(table.exposure() == Some(Exposure::Expected)));
        values -= &values.map_axis(Axis(0), |series| huber_location(series.iter().copied()));
        let level = mean(table.values().iter().copied());
        let typical = |row: ndarray::ArrayView1<'_, f64>| {
            if row.iter().all(|value| value.is_nan()) {
                f64::NAN
            } else {
                level + huber_location(row.iter().copied())
            }
        };
        return Ok(table.derived(whole, values.map_axis(Axis(1), typical).insert_axis(Axis(1)), None));
    }
    let kind = if model == Model::Bernoulli { Exposure::Trials } else { Exposure::Expected };
    if kind == Exposure::Expected {
        amounts *= &(sums(&values, Axis(0)) / sums(&amounts, Axis(0)))
            .mapv(|rate| if rate.is_finite() { rate } else { 0.0 });
    }
    Ok(table.derived(whole, sums(&values, Axis(1)), Some((kind, sums(&amounts, Axis(1))))))
}
