//! Finds five days of extra cases along one street of a town.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::Poisson;
use sparsense_core::{Frame, Positions, Seed, Sensors, Silent};
use sparsense_scan::{Settings, Table, scan};

const SIDE: usize = 10;
const DAYS: usize = 30;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let blocks = (0..SIDE * SIDE).map(|block| [(block % SIDE) as f64, (block / SIDE) as f64]);
    let sensors = Sensors::at(Positions::new(Frame::Planar, blocks.collect())?)?;
    let (usual, raised) = (Poisson::new(2.0)?, Poisson::new(4.5)?);
    let mut rng = Seed(1).trial(0);
    let cases = Array2::from_shape_fn((DAYS, SIDE * SIDE), |(day, block)| {
        rng.sample(if (20..25).contains(&day) && (41..49).contains(&block) { raised } else { usual })
    });

    let outcome = scan(&Table::new(sensors, cases)?, &Settings::default(), &Silent)?;
    println!("null: {}", outcome.null);
    for cluster in outcome.clusters.iter().take(3) {
        println!(
            "{} {:?} on days {:?}: {} cases where {:.1} were expected, p = {:?}",
            cluster.shape,
            cluster.sensors,
            cluster.periods,
            cluster.observed,
            cluster.expected,
            cluster.p_value
        );
    }
    Ok(())
}
