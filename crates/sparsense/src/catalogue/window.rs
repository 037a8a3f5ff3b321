//! Any snapshot detector on a sliding window of picks.

use ndarray::Array2;
use sparsense_core::{NeighbourIndex, Positions, Positive, Seed};
use sparsense_models::{
    noise::{Noise, NoiseKind},
    quake::{Prior, Simulator, Waves},
};

use super::{FitInput, FittedStream, Spec, StreamInput, WindowModel, fitter::FitSnapshots};
use crate::Result;

/// The window is the time that a P wave takes to reach this many sensors: a little more than `ss-k` groups.
const NEARBY: usize = 24;
/// Without positions it is the time that a wave takes over about 20 km.
const DEFAULT_WINDOW_S: f64 = 3.0;
/// Two examples a sensor take 400 MB at this size.
const MOST_SENSORS: usize = 5000;

/// A snapshot detector on "picked in the last few seconds", with simulated quakes as its examples.
pub(super) fn fit(fit: FitSnapshots, spec: &Spec, input: &StreamInput<'_>) -> Result<FittedStream> {
    let StreamInput { network, recording, window, seed, progress, .. } = *input;
    let (sensors, positions) = (network.sensors.count(), network.sensors.positions());
    let reach = positions.map(|positions| {
        let points = positions.points();
        NeighbourIndex::new(&points).typical_distance(&points, NEARBY).max(1.0)
    });
    let crossing = reach.map_or(DEFAULT_WINDOW_S, |reach| (reach / Waves::default().p_speed).max(1.0));
    let seconds = Positive::new("the window", window.map_or(crossing, |window| window.get()))?;

    let mut picks = vec![0.0; sensors];
    recording.observations().iter().for_each(|pick| picks[pick.sensor as usize] += 1.0);
    // A sensor that all but never picks would otherwise be an alarm by itself.
    let fewest = 0.5 * recording.observations().len() as f64 / sensors as f64;
    let chance =
        |picks: f64| (-(-picks.max(fewest) / recording.live_seconds() * seconds.get()).exp_m1()).min(0.49);
    let noise = Noise::new(NoiseKind::Binary, picks.into_iter().map(chance).collect())?;
    let examples = positions
        .zip(reach)
        .map(|(positions, reach)| simulated_examples(positions, reach, seconds.get(), seed));
    let examples = examples.transpose()?.flatten();
    let examples = examples.as_ref().map(|examples| examples.view());
    let input = FitInput { network, examples, noise: Some(&noise), seed, progress };
    Ok(WindowModel { detector: fit(spec, &input)?, seconds }.into())
}

/// `None` if the network is too large for dense examples.
fn simulated_examples(
    positions: &Positions,
    reach: f64,
    seconds: f64,
    seed: Seed,
) -> Result<Option<Array2<f64>>> {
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
