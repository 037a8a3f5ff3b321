//! Small made-up tables.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};
use sparsense_core::{Frame, Positions, Seed, Sensors, Silent, TrialRng};
use sparsense_scan::{Outcome, Settings, Table, scan};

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

pub fn quick() -> Settings<'static> {
    Settings { replicates: 59, ..Settings::default() }
}

pub fn run(table: &Table, settings: &Settings<'_>) -> Outcome {
    scan(table, settings, &Silent).unwrap()
}
