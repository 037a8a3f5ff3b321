//! Trains on an hour of false picks, sets a threshold on its time slides, and finds a quake.

use rand::RngExt;
use sparsense_core::{
    FalseAlarmRate, Frame, Network, Pick, Positions, Seed, Sensors, Silent, Time, distance,
};
use sparsense_stream::{
    Background, Finding, Observation, Recording, StreamDetector, WavefrontSettings, put_in_order, replay,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let grid = (0..25).map(|sensor| [8.0 * f64::from(sensor % 5), 8.0 * f64::from(sensor / 5)]);
    let (positions, mut rng) = (Positions::new(Frame::Planar, grid.collect())?, Seed(1).trial(0));
    let mut false_pick =
        || Observation::from(Pick::new(Time(0).plus(rng.random_range(0.0..3600.0)), rng.random_range(0..25)));
    let mut picks: Vec<_> = (0..1500).map(|_| false_pick()).collect();

    let (recording, budget) = (Recording::new(picks.clone(), 25)?, FalseAlarmRate::per_day(4.0)?);
    let network = Network::from(Sensors::at(positions.clone())?);
    let model = WavefrontSettings::default().train(&recording, &network, budget, Seed(2), &Silent)?;
    let mut scorer = model.scorer(&network)?;
    let threshold = Background::measure(&*scorer, &recording, Seed(3), 0..200, &Silent)?.threshold(budget)?;

    for (point, sensor) in positions.points().into_iter().zip(0..) {
        picks
            .push(Pick::new(Time(0).plus(1800.0 + distance(point, [12.0, 20.0, -6.0]) / 5.9), sensor).into());
    }
    put_in_order(&mut picks);
    for event in replay(&mut *scorer, picks, threshold)?.iter().filter_map(Finding::alarm) {
        println!(
            "alarm at {:.1} s on {} sensors: {:.1?}",
            event.time.seconds(),
            event.sensors().len(),
            event.source
        );
    }
    Ok(())
}
