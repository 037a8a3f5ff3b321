//! Networks, noise and events to put together.

use std::sync::LazyLock;

use rand::RngExt;
use sparsense::{
    Frame, Pick, Positions, Quake, Seed, Sensors, Silent, Time,
    models::quake::{Prior, Scenario, Simulator, Waves},
    picks::{self, EventRecord, Network, Record, StreamModel, Training},
    stream::Observation,
};

pub const HOUR: f64 = 3600.0;
pub const DAY: f64 = 24.0 * HOUR;
const START: Time = Time(1_700_000_000 * Time::PER_SECOND);

pub fn at(seconds: f64) -> Time {
    START.plus(seconds)
}

pub fn pick(seconds: f64, sensor: usize) -> Observation {
    Pick::new(at(seconds), sensor as u32).into()
}

pub fn quake(seconds: f64, epicentre: [f64; 2], magnitude: f64) -> Quake {
    Quake { time: at(seconds), epicentre: Some(epicentre), depth: Some(6.0), magnitude: Some(magnitude) }
}

pub struct Scene {
    pub network: Network,
    pub simulator: Simulator,
    pub recording: Scenario,
}

impl Scene {
    /// Sensors scattered over a square, each with this many false picks an hour.
    pub fn scattered(sensors: usize, side: f64, false_picks_per_hour: f64, waves: Waves) -> Self {
        let mut rng = Seed(7).trial(0);
        let places = (0..sensors).map(|_| [(); 2].map(|()| rng.random_range(0.0..side))).collect();
        let positions = Positions::new(Frame::Planar, places).unwrap();
        Self {
            simulator: Simulator::new(&positions, waves, Prior::uniform_between([3.0, 3.6])).unwrap(),
            network: Sensors::at(positions).unwrap().into(),
            recording: Scenario {
                start: START,
                false_picks_per_hour: vec![false_picks_per_hour],
                labelled: false,
                ..Scenario::default()
            },
        }
    }

    pub fn sensors(&self) -> usize {
        self.network.sensors.count()
    }

    /// Noise for this long, with these quakes in it.
    pub fn picks(&self, duration: f64, quakes: &[Quake], seed: u64) -> Vec<Observation> {
        let recording = Scenario { duration, ..self.recording.clone() };
        self.simulator.stream_of(quakes.to_vec(), &recording, Seed(seed)).unwrap().map(Into::into).collect()
    }

    /// Quakes from the prior at these times.
    pub fn quakes(&self, times: impl IntoIterator<Item = f64>) -> Vec<Quake> {
        let mut rng = Seed(8).trial(0);
        times
            .into_iter()
            .map(|seconds| Quake { time: at(seconds), ..self.simulator.source(&mut rng) })
            .collect()
    }

    pub fn train(&self, picks: &[Observation], budget: &str, slides: u64) -> sparsense::Result<StreamModel> {
        let training =
            Training { budget: budget.parse().unwrap(), slides: Some(slides), ..Training::default() };
        picks::train(self.network.clone(), picks.to_vec(), &training, &Silent)
    }
}

/// 150 sensors over 200 km, and a model trained on their noise alone.
pub static USUAL: LazyLock<(Scene, StreamModel)> = LazyLock::new(|| {
    let scene = Scene::scattered(150, 200.0, 10.0, Waves::default());
    let model = scene.train(&scene.picks(4.0 * HOUR, &[], 0), "1/day", 120).unwrap();
    (scene, model)
});

pub fn records(model: &StreamModel, messages: &[Observation]) -> Vec<Record> {
    model.detect(messages.to_vec(), &|_| None, &Silent).unwrap()
}

pub fn alarms(model: &StreamModel, messages: &[Observation]) -> Vec<EventRecord> {
    records(model, messages).iter().filter_map(Record::alarm).cloned().collect()
}

pub fn health(records: &[Record], kind: &str) -> usize {
    records.iter().filter(|record| matches!(record, Record::Health(health) if health.kind == kind)).count()
}
