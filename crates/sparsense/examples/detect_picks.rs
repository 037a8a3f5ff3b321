//! The main job: `cargo run --example detect_picks -- PICKS SENSORS` prints the alarms at 4 a day.

use std::path::PathBuf;

use sparsense::{
    Silent,
    picks::{self, Record, Training},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [picks, sensors] = paths.as_slice() else { return Err("give a pick file and a sensor file".into()) };
    let (network, messages) = picks::read_stream(picks, Some(sensors), None, &Silent)?;
    let model = picks::train(network, messages.observations.clone(), &Training::default(), &Silent)?;
    for event in model.replay(messages, &Silent)?.iter().filter_map(Record::alarm) {
        println!("{}: {} sensors, centre {:?}", event.time, event.sensors.len(), event.centre());
    }
    Ok(())
}
