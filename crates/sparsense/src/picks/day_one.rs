//! A model for a network that has no recording yet.

use std::str::FromStr;

use rand::RngExt;
use sparsense_core::{Error as CoreError, FalseAlarmRate, Network, Observation, Pick, Progress, Time};

use super::{StreamModel, Training, train};
use crate::Result;

/// The simulated recording has this many picks a sensor, which gives each one's rate to 5%.
const PICKS_PER_SENSOR: usize = 400;
/// On a large network it stops at this many, unless that leaves fewer than the least for each.
const MOST_PICKS: usize = 2_000_000;
const FEWEST_PICKS_PER_SENSOR: usize = 5;

/// How often one sensor picks by chance. Reads from text such as `30/hour`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PickRate {
    interval: f64,
}

impl PickRate {
    /// A rate of `count` picks an hour, from one a month to one a second.
    pub fn per_hour(count: f64) -> Result<Self, CoreError> {
        let inside = (1e-3..=3600.001).contains(&count);
        CoreError::check_range(inside, "a sensor's picks an hour", "from 0.001 to 3600", count)?;
        Ok(Self { interval: 3600.0 / count })
    }
}

impl FromStr for PickRate {
    type Err = CoreError;

    fn from_str(text: &str) -> Result<Self, CoreError> {
        let expected = "a rate such as 30/hour, up to 1/second";
        let rate: FalseAlarmRate =
            text.parse().map_err(|_| CoreError::Unreadable { text: text.into(), expected })?;
        Self::per_hour(3600.0 / rate.interval())
    }
}

/// Trains on simulated noise in which every sensor picks at random at `rate`.
///
/// A [`Watcher`](super::Watcher) trains such a model again on the picks that it sees.
pub fn train_without_recording(
    network: Network,
    rate: PickRate,
    training: &Training,
    progress: &dyn Progress,
) -> Result<StreamModel> {
    let sensors = network.sensors.count();
    let each = (MOST_PICKS / sensors).clamp(FEWEST_PICKS_PER_SENSOR, PICKS_PER_SENSOR);
    let (seconds, mut rng) = (each as f64 * rate.interval, training.seed.derive("noise").trial(0));
    // A Poisson process with its count fixed, so that no sensor is taken to be quieter than was stated.
    let picks = (0..sensors * each)
        .map(|index| Pick::new(Time(0).plus(rng.random_range(0.0..seconds)), (index % sensors) as u32));
    let picks: Vec<Observation> = picks.map(Into::into).collect();
    let mut model = train(network, picks, training, progress)?;
    model.is_provisional = true;
    progress.remark("the noise was simulated; `watch` trains again on the real picks as they come");
    Ok(model)
}
