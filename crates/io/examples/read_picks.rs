//! Reads a pick file against a sensor file, and says what it holds.
//!
//!     cargo run -p sparsense-io --example read_picks -- PICKS SENSORS

use sparsense_core::Silent;
use sparsense_io::{read_picks, read_sensors};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [picks, sensors] = paths.as_slice() else { return Err("give a pick file and a sensor file".into()) };
    let sensors = read_sensors(sensors, &Silent)?;
    let file = read_picks(picks, &sensors, &Silent)?;
    println!("{} picks on {} sensors, from {}", file.picks.len(), sensors.count(), file.picks[0].time);
    println!("{} unmatched stations", file.unmatched.len());
    Ok(())
}
