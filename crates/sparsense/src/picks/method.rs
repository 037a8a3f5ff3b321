//! The detectors that run on streams, by name.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use sparsense_core::{NeighbourIndex, Pick, Positions, Positive, Progress, Seed, Time};
use sparsense_models::{
    noise::{Noise, NoiseKind},
    quake::{Prior, Simulator, Waves},
};
use sparsense_stream::{
    CountRule, Observation, ReadingsModel, Recording, Scorer, WavefrontModel, WavefrontSettings, WindowScorer,
};

use super::{Network, Training};
use crate::{
    Error, Result,
    catalogue::{self, DETECTORS, Entry, FitInput, Fitted, Key, Spec},
};

/// A fitted way of scoring a stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Method {
    Wavefront(Box<WavefrontModel>),
    Count(CountRule),
    Window { detector: Fitted, seconds: Positive },
    Readings(ReadingsModel),
}

/// What a stream detector is fitted from.
pub struct StreamInput<'a> {
    pub(super) network: &'a Network,
    pub(super) recording: &'a Recording,
    pub(super) training: &'a Training,
    pub(super) progress: &'a dyn Progress,
}

/// Fits a stream detector.
#[derive(Clone, Copy, Debug)]
pub struct StreamFit(fn(&Spec, &StreamInput<'_>) -> Result<Method>);

/// The detectors made for streams. Every snapshot detector also runs on a sliding window of picks.
pub const STREAM_DETECTORS: &[Entry<StreamFit>] = &[
    Entry {
        name: "wavefront",
        summary: "the likelihood ratio of waves and bursts; trains itself (the default for picks)",
        keys: &[
            Key { name: "speed", help: "P speed to start from, in km/s (default: several are tried)" },
            Key { name: "rounds", help: "rounds of learning from its own alarms (default 4)" },
        ],
        fit: StreamFit(fit_wavefront),
    },
    Entry {
        name: "count",
        summary: "N sensors within W seconds, with W as long as the budget allows",
        keys: &[Key { name: "sensors", help: "N (default: the one that raises most alarms)" }],
        fit: StreamFit(fit_count),
    },
    Entry {
        name: "shift",
        summary: "lasting shifts in neighbourhoods of every size (the default for readings)",
        keys: &[],
        fit: StreamFit(|_, input| {
            Ok(Method::Readings(
                input.network.with_layout(|layout| ReadingsModel::train(input.recording, layout)),
            ))
        }),
    },
];

fn fit_wavefront(spec: &Spec, input: &StreamInput<'_>) -> Result<Method> {
    const MOST_ROUNDS: usize = 50;
    const SPEEDS: std::ops::RangeInclusive<f64> = 0.01..=100_000.0;
    let StreamInput { network, recording, training, progress } = *input;
    let settings = WavefrontSettings {
        speed: spec.get("speed")?.map(|speed| Positive::new("the speed", speed)).transpose()?,
        rounds: spec.get("rounds")?.unwrap_or(WavefrontSettings::default().rounds).min(MOST_ROUNDS),
    };
    if let Some(speed) = settings.speed.map(Positive::get).filter(|speed| !SPEEDS.contains(speed)) {
        return Err(Error::Request(format!("wavefront: speed={speed} must be within {SPEEDS:?}")));
    }
    if network.sensors.count() < 2 {
        return Err(Error::Request(
            "one sensor cannot meet any false-alarm budget: an event needs two".into(),
        ));
    }
    let (positions, graph) = (network.sensors.positions(), network.graph.as_ref());
    let model = settings.train(recording, positions, graph, training.budget, training.seed, progress)?;
    if let (Some([p, s]), events @ 1..) = (model.speeds(), model.events_learned_from()) {
        progress.remark(&format!(
            "learned from {events} events in the picks: P at {p:.2} km/s, S at {s:.2} km/s"
        ));
    }
    Ok(Method::Wavefront(Box::new(model)))
}

fn fit_count(spec: &Spec, input: &StreamInput<'_>) -> Result<Method> {
    let StreamInput { recording, training, progress, .. } = *input;
    let sensors = recording.sensors();
    let needed = spec.get::<usize>("sensors")?;
    if training.window.is_some() && needed.is_none() {
        return fit_window(spec, input);
    }
    if let Some(needed) = needed {
        let out_of_range =
            || Error::Request(format!("count: sensors={needed} must be from 1 to the network's {sensors}"));
        return (1..=sensors)
            .contains(&needed)
            .then_some(Method::Count(CountRule { needed, skips_s: false }))
            .ok_or_else(out_of_range);
    }
    let trials = CountRule::trials(recording, training.budget, training.seed.derive("count"), progress)?;
    // With S picks counted, one quake can alarm twice, so more alarms would not mean more events.
    let skips_s = trials.iter().any(|trial| trial.rule.skips_s);
    let best =
        trials.iter().filter(|trial| trial.rule.skips_s == skips_s).max_by_key(|trial| trial.alarms.len());
    Ok(Method::Count(best.map_or(CountRule { needed: sensors, skips_s }, |trial| trial.rule)))
}

/// A snapshot detector on "picked in the last few seconds", with simulated quakes as its examples.
fn fit_window(spec: &Spec, input: &StreamInput<'_>) -> Result<Method> {
    const NEARBY: usize = 24;
    const DEFAULT_WINDOW_S: f64 = 3.0;
    let StreamInput { network, recording, training, progress } = *input;
    let (sensors, positions) = (network.sensors.count(), network.sensors.positions());
    let reach = positions.map(|positions| {
        let points = positions.points();
        NeighbourIndex::new(&points).typical_distance(&points, NEARBY).max(1.0)
    });
    let crossing = reach.map_or(DEFAULT_WINDOW_S, |reach| (reach / Waves::default().p_speed).max(1.0));
    let seconds = Positive::new("the window", training.window.map_or(crossing, |window| window.get()))?;

    let mut picks = vec![0.0; sensors];
    recording.observations().iter().for_each(|pick| picks[pick.sensor as usize] += 1.0);
    // A sensor that all but never picks would otherwise be an alarm by itself.
    let fewest = 0.5 * recording.observations().len() as f64 / sensors as f64;
    let chance =
        |picks: f64| (-(-picks.max(fewest) / recording.live_seconds() * seconds.get()).exp_m1()).min(0.49);
    let noise = Noise::new(NoiseKind::Binary, picks.into_iter().map(chance).collect())?;
    let examples = positions
        .zip(reach)
        .map(|(positions, reach)| simulated_examples(positions, reach, seconds.get(), training.seed));
    let examples = examples.transpose()?.flatten();
    let (graph, examples) = (network.graph.as_ref(), examples.as_ref().map(|examples| examples.view()));
    let input =
        FitInput { sensors, positions, graph, examples, noise: Some(&noise), seed: training.seed, progress };
    Ok(Method::Window { detector: catalogue::fit(spec, &input)?, seconds })
}

/// `None` if the network is too large for dense examples.
fn simulated_examples(
    positions: &Positions,
    reach: f64,
    seconds: f64,
    seed: Seed,
) -> Result<Option<Array2<f64>>> {
    const MOST_SENSORS: usize = 5000;
    let sensors = positions.coordinates().len();
    if sensors > MOST_SENSORS {
        return Ok(None);
    }
    let simulator =
        Simulator::new(positions, Waves { reach, ..Waves::default() }, Prior::uniform_between([2.5, 3.5]))?;
    let (mut examples, seed) = (Array2::zeros(((2 * sensors).max(2000), sensors)), seed.derive("examples"));
    for (mut example, trial) in examples.outer_iter_mut().zip(0..) {
        simulator
            .pattern(seconds, &mut seed.trial(trial))
            .into_iter()
            .for_each(|sensor| example[sensor] = 1.0);
    }
    Ok(Some(examples))
}

impl Method {
    pub fn fit(spec: &Spec, input: &StreamInput<'_>) -> Result<Self> {
        if STREAM_DETECTORS.iter().any(|entry| entry.name == spec.name()) {
            return (spec.find("detector", STREAM_DETECTORS)?.fit.0)(spec, input);
        }
        if DETECTORS.iter().any(|entry| entry.name == spec.name()) {
            return fit_window(spec, input);
        }
        let snapshot_names = DETECTORS.iter().map(|entry| entry.name).filter(|&name| name != "count");
        let names: Vec<_> = STREAM_DETECTORS.iter().map(|entry| entry.name).chain(snapshot_names).collect();
        Err(Error::Request(format!(
            "no detector is called {:?}; choose from {}",
            spec.name(),
            names.join(", ")
        )))
    }

    pub fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>> {
        let (sensors, positions) = (network.sensors.count(), network.sensors.positions());
        Ok(match self {
            Self::Wavefront(model) => model.scorer(sensors, positions, network.graph.as_ref())?,
            Self::Count(rule) => Box::new(rule.scorer(sensors)),
            Self::Window { detector, seconds } => {
                sparsense_core::Error::check_count("sensors", detector.projection().sensors(), sensors)?;
                Box::new(WindowScorer::of_detector(detector.clone(), *seconds))
            }
            Self::Readings(model) => network.with_layout(|layout| model.scorer(sensors, layout))?,
        })
    }

    /// Events so plain that a detector which misses them all can find nothing.
    pub fn plainest_events(&self, network: &Network) -> Vec<Vec<Observation>> {
        const MOST_SENSORS: usize = 1000;
        let sensors = network.sensors.count().min(MOST_SENSORS) as u32;
        let mut events = vec![(0..sensors).map(|sensor| Pick::new(Time(0), sensor).into()).collect()];
        match (self, network.sensors.positions()) {
            (Self::Wavefront(model), Some(positions)) => {
                events.push(model.perfect_wave(&positions.points()[..sensors as usize]))
            }
            (Self::Readings(_), _) => events.clear(),
            _ => {}
        }
        events
    }
}
