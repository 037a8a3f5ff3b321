//! Writes a page of made-up alarms: `cargo run --example alarms -- alarms.html`.

use sparsense_core::{Frame, Positions, Sensors, Time};
use sparsense_report::{Destination, Feature, Layer, Report, Result, Tone};

fn main() -> Result<()> {
    let destination = Destination::create(std::env::args().nth(1).unwrap_or("alarms.html".into()))?;
    let place = |index: usize| [42.0 + 0.1 * (index / 12) as f64, 13.0 + 0.1 * (index % 12) as f64];
    let sensors = Sensors::at(Positions::new(Frame::Geographic, (0..96).map(place).collect())?)?;
    let midnight = Time::from_seconds(1_699_920_000.0)?;
    let alarm = |number: usize| {
        let members = [0, 1, 12, 13].map(|offset| number * 37 % 82 + offset);
        Feature {
            centre: sensors.positions().and_then(|positions| positions.centre(members)),
            sensors: members.into(),
            start: Some(midnight.plus(2800.0 * number as f64).into()),
            score: Some((12 + number * number % 31) as f64),
            details: vec![("false_alarm_interval_s", (40_000.0 * number as f64).into())],
            ..Feature::new(format!("event {number}"))
        }
    };
    destination.write(&Report {
        figures: vec![("Alarms".into(), "30".into()), ("Budget".into(), "4/day".into())],
        layers: vec![Layer::new("Alarms", Tone::Alert, (1..=30).map(alarm).collect())],
        sensors: Some(&sensors),
        ..Report::new("A day of alarms")
    })
}
