//! Learns that two sensors move together, and sees it when they stop.

use ndarray::Array2;
use rand::RngExt;
use sparsense_baseline::{Baseline, BaselineSettings, Series, sparsense_core::Seed};

fn main() -> sparsense_baseline::Result<()> {
    let mut rng = Seed(1).trial(0);
    let shared: Vec<f64> = (0..500).map(|_| rng.random()).collect();
    let mut values = Array2::from_shape_fn((500, 2), |(row, _)| shared[row] + 0.01 * rng.random::<f64>());
    let periods: Vec<i64> = (0..500).collect();
    let baseline =
        Baseline::fit(Series { values: values.view(), periods: &periods }, &BaselineSettings::default())?;
    println!("found {}", baseline.traits().join(", "));

    values[[400, 1]] += 0.05;
    let scores = baseline.innovations(Series { values: values.view(), periods: &periods })?;
    println!("normal scores as they part: {:.1}", scores.row(400));
    Ok(())
}
