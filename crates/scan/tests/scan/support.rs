//! Small made-up tables.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::{Gamma, Poisson, StandardNormal};
use sparsense_core::{Frame, Positions, Positive, Seed, Sensors, Silent, TrialRng};
use sparsense_scan::{Cluster, Outcome, Settings, Table, scan};

pub const DAY: f64 = 86_400.0;

/// A square grid of sensors, numbered row by row, whose values come from `(rng, period, sensor)`.
pub fn grid(
    side: usize,
    periods: usize,
    seed: u64,
    mut value: impl FnMut(&mut TrialRng, usize, usize) -> f64,
) -> Table {
    let places = (0..side * side).map(|sensor| [(sensor % side) as f64, (sensor / side) as f64]);
    let sensors = Sensors::at(Positions::new(Frame::Planar, places.collect()).unwrap()).unwrap();
    let mut rng = Seed(seed).derive("table").trial(0);
    Table::new(
        sensors,
        Array2::from_shape_fn((periods, side * side), |(period, sensor)| value(&mut rng, period, sensor)),
    )
    .unwrap()
}

pub fn normal(rng: &mut TrialRng) -> f64 {
    rng.sample(StandardNormal)
}

pub fn poisson(rng: &mut TrialRng, mean: f64) -> f64 {
    rng.sample(Poisson::new(mean).unwrap())
}

/// Negative binomial, with variance `mean + mean² / size`.
pub fn clumped(rng: &mut TrialRng, mean: f64, size: f64) -> f64 {
    let rate: f64 = rng.sample(Gamma::new(size, mean / size).unwrap());
    poisson(rng, rate.max(1e-12))
}

pub fn inside(members: &[usize], sensor: usize) -> f64 {
    f64::from(members.contains(&sensor))
}

pub fn every(seconds: f64, table: Table) -> Table {
    table.with_period(Positive::try_from(seconds).unwrap())
}

pub fn significant(outcome: &Outcome) -> impl Iterator<Item = &Cluster> {
    outcome.clusters.iter().filter(|cluster| cluster.is_significant(quick().level))
}

/// That of the best cluster, or 1 if there is none. A null must have fitted.
pub fn p_value(outcome: &Outcome) -> f64 {
    outcome.clusters.first().map_or(1.0, |best| best.p_value.expect("a null fits"))
}

pub fn quick() -> Settings<'static> {
    Settings { replicates: 59, ..Settings::default() }
}

pub fn run(table: &Table, settings: &Settings<'_>) -> Outcome {
    scan(table, settings, &Silent).unwrap()
}
