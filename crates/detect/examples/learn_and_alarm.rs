//! Learns event shapes, sets a threshold for one false alarm in a hundred million, and compares two detectors.

use ndarray::Array2;
use sparsense_core::{Detector, Seed, Silent};
use sparsense_detect::{Calibrate, Calibration, Learner, Linear, Mixture, Result, Shapes};
use sparsense_models::noise::Noise;

const SENSORS: usize = 1000;

fn main() -> Result<()> {
    // Each event reaches one of 40 districts of 25 sensors.
    let events =
        Array2::from_shape_fn((400, SENSORS), |(event, sensor)| f64::from(sensor / 25 == event % 40));
    let noise = Noise::binary(0.15)?;

    let learned = Learner::default().fit(events.view(), &noise, Seed(1), &Silent)?;
    let mixture = Mixture::new(learned.backed_by(Shapes::without_layout(SENSORS, &noise)?)?, noise.clone())?;
    let average = Linear::average(SENSORS)?;

    let calibration =
        Calibration { noise: &noise, budget: "1e-8".parse()?, seed: Seed(2), progress: &Silent };
    let readings = noise.corrupt_all(events.view(), Seed(3))?;
    let contenders: [(_, &dyn Detector, _); 2] = [
        ("mixture", &mixture, mixture.threshold(&calibration)?),
        ("average", &average, average.threshold(&calibration)?),
    ];
    for (name, detector, threshold) in contenders {
        let found =
            detector.score_all(readings.view())?.iter().filter(|&&score| threshold.alarms(score)).count();
        println!("{name} finds {found} of {} events; {threshold}", events.nrows());
    }
    Ok(())
}
