//! The detectors made for streams.

use std::ops::RangeInclusive;

use sparsense_core::Positive;
use sparsense_stream::{CountRule, WavefrontSettings};

use super::{Entry, FittedStream, Fitter, Key, Spec, StreamInput, baselines, window};
use crate::{Error, Result};

/// Learning settles within a few rounds, so more than this would only cost time.
const MOST_ROUNDS: usize = 50;
/// In km/s: from far slower than sound in air, to seismic speeds given in metres.
const SPEEDS: RangeInclusive<f64> = 0.01..=100_000.0;

pub(super) const WAVEFRONT: Entry<Fitter> = Entry {
    name: "wavefront",
    summary: "the likelihood ratio of waves and bursts; trains itself (the default for picks)",
    keys: &[
        Key { name: "speed", help: "P speed to start from, in km/s (default: several are tried)" },
        Key { name: "rounds", help: "the most rounds of learning from its own events (default 8)" },
    ],
    fit: Fitter::Picks(wavefront),
};

pub(super) const COUNT: Entry<Fitter> = Entry {
    name: "count",
    summary: "N sensors within W seconds, with W as long as the budget allows",
    keys: &[Key { name: "sensors", help: "N (default: the one that raises most alarms)" }],
    fit: Fitter::Picks(count),
};

fn wavefront(spec: &Spec, input: &StreamInput<'_>) -> Result<FittedStream> {
    let StreamInput { network, recording, budget, seed, progress, .. } = *input;
    let settings = WavefrontSettings {
        speed: spec.get("speed")?.map(|speed| Positive::new("the speed", speed)).transpose()?,
        rounds: spec.get("rounds")?.unwrap_or(WavefrontSettings::default().rounds).min(MOST_ROUNDS),
        velocity: input.velocity.cloned(),
        past_quakes: input.past_quakes.to_vec(),
    };
    if settings.speed.is_some_and(|speed| !SPEEDS.contains(&speed.get())) {
        return Err(spec.refusal("speed", format!("it must be within {SPEEDS:?}")));
    }
    if network.sensors.count() < 2 {
        let needs = "two sensors: one sensor cannot meet any false-alarm budget";
        return Err(Error::Needs { what: "an event", needs });
    }
    if settings.velocity.is_some() && network.sensors.positions().is_none() {
        return Err(Error::Needs { what: "a velocity model", needs: "the sensors' positions" });
    }
    let model = settings.train(recording, network, budget, seed, progress)?;
    if let (Some([p, s]), events @ 1..) = (model.speeds(), model.events_learned_from()) {
        progress.remark(&format!(
            "learned from {events} events in the picks: P at {p:.2} km/s, S at {s:.2} km/s"
        ));
    }
    for group in model.shared_noise() {
        let names: Vec<_> =
            group.iter().take(12).map(|&sensor| network.sensors.ids()[sensor as usize].as_str()).collect();
        let more = if group.len() > names.len() {
            format!(" and {} more", group.len() - names.len())
        } else {
            String::new()
        };
        progress.remark(&format!(
            "{}{more} keep picking together, and count as one source of noise",
            names.join(", ")
        ));
    }
    let has_amplitudes = recording.observations().iter().any(|pick| pick.marks.amplitude().is_some());
    let has_magnitudes = input.past_quakes.iter().any(|quake| quake.magnitude.is_some());
    if has_amplitudes && has_magnitudes && !model.has_calibrated_magnitudes() {
        progress.remark(
            "no quake of the catalogue was found in the recording, so it does not calibrate magnitudes",
        );
    }
    Ok(model.into())
}

fn count(spec: &Spec, input: &StreamInput<'_>) -> Result<FittedStream> {
    let StreamInput { recording, budget, seed, progress, .. } = *input;
    let sensors = recording.sensors();
    match spec.get::<usize>("sensors")? {
        Some(needed) if (1..=sensors).contains(&needed) => Ok(CountRule { needed, skips_s: false }.into()),
        Some(_) => Err(spec.refusal("sensors", format!("it must be from 1 to the network's {sensors}"))),
        None if input.window.is_some() => window::fit(baselines::count, spec, input),
        None => {
            let trials = CountRule::trials(recording, budget, seed.derive("count"), progress)?;
            // With S picks counted, one quake can alarm twice, so more alarms would not mean more events.
            let skips_s = trials.iter().any(|trial| trial.rule.skips_s);
            let fair = trials.iter().filter(|trial| trial.rule.skips_s == skips_s);
            let best = fair.max_by_key(|trial| trial.alarms.len());
            Ok(best.map_or(CountRule { needed: sensors, skips_s }, |trial| trial.rule).into())
        }
    }
}
