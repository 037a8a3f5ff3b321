//! Tables of hourly readings, and the way from them to records.

use std::{f64::consts::TAU, sync::Mutex};

use ndarray::{Array2, ArrayView2, Axis, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense::{
    Frame, Network, Positions, Progress, Seed, Sensors, Silent, Time,
    picks::{self, EventRecord, Record, StreamModel, Training},
    stream::{Observation, Signal, sparsense_core},
};

pub const HOUR: f64 = 3600.0;

#[derive(Default)]
pub struct Remarks(pub Mutex<String>);

impl Progress for Remarks {
    fn begin(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) -> sparsense_core::Result<()> {
        Ok(())
    }

    fn remark(&self, text: &str) {
        *self.0.lock().unwrap() += text;
    }
}

pub fn white(rounds: usize, sensors: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed(seed).trial(0);
    Array2::from_shape_fn((rounds, sensors), |_| rng.sample(StandardNormal))
}

pub fn persistent(mut noise: Array2<f64>, correlation: f64) -> Array2<f64> {
    noise.accumulate_axis_inplace(Axis(0), |before, value| *value += correlation * before);
    noise
}

/// A square of sensors a kilometre apart, numbered along its rows.
pub fn square(side: usize) -> Network {
    let places = (0..side * side).map(|sensor| [sensor / side, sensor % side].map(|at| at as f64));
    Sensors::at(Positions::new(Frame::Planar, places.collect()).unwrap()).unwrap().into()
}

/// Temperatures on a square: a daily cycle, fronts that move all or tilt it, and each station's own swings.
pub fn weather(rounds: usize, side: usize, seed: u64) -> Array2<f64> {
    let (fronts, own) =
        (persistent(white(rounds, 3, seed), 0.95), persistent(white(rounds, side * side, seed + 1000), 0.7));
    Array2::from_shape_fn(own.dim(), |(round, sensor)| {
        let [x, y] = [sensor / side, sensor % side].map(|at| at as f64 / side as f64);
        let front = fronts[[round, 0]] + x * fronts[[round, 1]] + y * fronts[[round, 2]];
        280.0 + 3.0 * (TAU * round as f64 / 24.0).sin() + 0.7 * front + 0.5 * own[[round, sensor]]
    })
}

pub fn add(values: &mut Array2<f64>, rounds: std::ops::Range<usize>, sensors: &[usize], shift: f64) {
    sensors
        .iter()
        .for_each(|&sensor| values.slice_mut(s![rounds.clone(), sensor]).mapv_inplace(|value| value + shift));
}

/// Hourly messages, with none for a hole.
pub fn messages(values: ArrayView2<'_, f64>) -> Vec<Observation> {
    let reading = |((round, sensor), &value): ((usize, usize), &f64)| {
        Observation::new(Time(0).plus(HOUR * round as f64), sensor as u32, Signal::Reading(value))
    };
    values.indexed_iter().filter(|cell| !cell.1.is_nan()).map(reading).collect()
}

pub fn budget(false_alarms: &str) -> Training {
    Training { budget: false_alarms.parse().unwrap(), ..Training::default() }
}

pub fn train(network: Network, values: &Array2<f64>, false_alarms: &str) -> StreamModel {
    picks::train(network, messages(values.view()), &budget(false_alarms), &Silent).unwrap()
}

pub fn detect(model: &StreamModel, values: &Array2<f64>) -> Vec<Record> {
    model.detect(messages(values.view()), &|_| None, &Silent).unwrap()
}

pub fn alarms(records: &[Record]) -> Vec<&EventRecord> {
    records.iter().filter_map(Record::alarm).collect()
}

pub fn round_of(event: &EventRecord) -> usize {
    (event.time.seconds() / HOUR) as usize
}

pub fn named(event: &EventRecord) -> Vec<usize> {
    event.sensors.iter().map(|id| id.trim_start_matches('s').parse().unwrap()).collect()
}

/// The kind and the sensor of each health record.
pub fn troubles(records: &[Record]) -> Vec<(&str, Option<&str>)> {
    let health = records
        .iter()
        .filter_map(|record| if let Record::Health(health) = record { Some(health) } else { None });
    health.map(|health| (health.kind, health.sensor.as_deref())).collect()
}
