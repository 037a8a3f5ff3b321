//! A simulated network, to see what the detectors can do without any files.

use rand::RngExt;
use sparsense_core::{Frame, Positions, Progress, Seed, Sensors};
use sparsense_io::Catalogue;
use sparsense_models::quake::{Prior, Scenario, Simulator, Waves};
use sparsense_stream::Observation;

use super::{Comparison, Network, Record, Training, evaluate, train};
use crate::{Result, catalogue::Spec};

const SENSORS: usize = 100;
const SIDE_KM: f64 = 100.0;
const FALSE_PICKS_PER_HOUR: f64 = 100.0;
const HOURS: f64 = 12.0;
const WINDOW_S: f64 = 12.0;
const DETECTORS: [&str; 5] = ["wavefront", "mixture", "slsa", "haar", "ss-k"];

/// Passes on progress, but not each training's remarks.
struct WithoutRemarks<'a>(&'a dyn Progress);

impl Progress for WithoutRemarks<'_> {
    fn begin(&self, stage: &str, steps: u64) {
        self.0.begin(stage, steps);
    }

    fn advance(&self, steps: u64) -> sparsense_core::Result<()> {
        self.0.advance(steps)
    }

    fn remark(&self, _: &str) {}
}

/// Trains several detectors on one unlabelled recording of a noisy network and runs them on another.
/// Returns a description of the setting, and the results.
pub fn demo(seed: Seed, progress: &dyn Progress) -> Result<(String, Comparison)> {
    let mut rng = seed.derive("layout").trial(0);
    let places = (0..SENSORS).map(|_| [(); 2].map(|()| rng.random_range(0.0..SIDE_KM))).collect();
    let positions = Positions::new(Frame::Planar, places)?;
    let simulator = Simulator::new(
        &positions,
        Waves { reliability: 0.6, ..Waves::default() },
        Prior::uniform_between([2.7, 3.7]),
    )?;
    let network = Network::from(Sensors::at(positions)?);
    let recording = Scenario {
        duration: HOURS * 3600.0,
        quakes_per_day: 200.0,
        false_picks_per_hour: vec![FALSE_PICKS_PER_HOUR],
        labelled: false,
        ..Scenario::default()
    };
    let earlier: Vec<Observation> =
        simulator.stream(&recording, seed.derive("earlier"))?.map(Into::into).collect();
    let stream = simulator.stream(&recording, seed.derive("later"))?;
    let catalogue = Catalogue { quakes: stream.quakes().to_vec(), ends: None, frame: Some(Frame::Planar) };
    let later: Vec<Observation> = stream.map(Into::into).collect();

    let (training, progress) =
        (Training { seed, slides: Some(24), ..Training::default() }, &WithoutRemarks(progress));
    let mut comparison = Comparison::default();
    for name in DETECTORS {
        let training = Training { detector: Some(Spec::named(name)), ..training.clone() };
        let records = train(network.clone(), earlier.clone(), &training, progress)?.detect(
            later.clone(),
            &|_| None,
            progress,
        )?;
        comparison.add(name, evaluate(records.iter().filter_map(Record::alarm), &catalogue, WINDOW_S));
    }
    comparison.add_count_rule(
        &network,
        later,
        training.budget,
        (&catalogue.quakes, WINDOW_S),
        seed,
        progress,
    )?;
    let setting = format!(
        "Simulated: {SENSORS} cheap sensors in a {SIDE_KM} km square, each with {FALSE_PICKS_PER_HOUR} false picks an hour.\n\
         Each detector trains on {HOURS} unlabelled hours and runs on {HOURS} more, with false alarms held to {}.",
        training.budget
    );
    Ok((setting, comparison))
}
