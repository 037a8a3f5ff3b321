//! Sensors that are stuck or dead, and noise that has changed. None of these is an event.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};
use sparsense_core::robust::mean;

use crate::Trouble;

/// The longest of many runs grows as the logarithm of their number, so twice the longest in training takes
/// about the square of its length. This many rounds are added for runs that were never seen at all.
const SPARE_ROUNDS: u32 = 6;
/// When more sensors than this die at once, they are reported together.
const MOST_LISTED: usize = 20;
/// The noise has changed when the network's variance leaves the wider of these ranges of its usual value.
/// It is reported again only after it has been back inside the narrower.
const USUAL_VARIANCE: [std::ops::Range<f64>; 2] = [0.5..1.5, 0.8..1.2];
/// One channel counts for no more than this in that variance, so it takes a quarter of them to change it.
const LARGEST_RATIO: f64 = 3.0;

/// The rounds for which a sensor has repeated its reading, and for which it has been silent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Runs {
    pub repeats: u32,
    pub silence: u32,
}

impl Runs {
    /// Each sensor's longest runs. One that never moved may repeat itself for ever.
    pub fn longest(values: ArrayView2<'_, f64>) -> Vec<Self> {
        let (mut health, mut longest) = (Health::new(values.ncols()), vec![Self::default(); values.ncols()]);
        let mut changes = vec![0_usize; values.ncols()];
        for row in values.rows() {
            for (sensor, (&value, most)) in row.iter().zip(&mut longest).enumerate() {
                let (silence, runs) = (health.sensors[sensor].1.silence, health.count(sensor, value));
                changes[sensor] += usize::from(runs == Self::default());
                // A silence counts once it has ended, or a sensor that died in training could never be missed.
                let ended = if runs.silence == 0 { silence } else { 0 };
                *most = Self { repeats: most.repeats.max(runs.repeats), silence: most.silence.max(ended) };
            }
        }
        longest
            .iter_mut()
            .zip(changes)
            .filter(|pair| pair.1 < 2)
            .for_each(|(most, _)| most.repeats = u32::MAX);
        longest
    }

    /// The runs that are reported, if these were the longest in training.
    fn limits(self) -> Self {
        let limit = |longest: u32| longest.saturating_mul(2).saturating_add(SPARE_ROUNDS);
        Self { repeats: limit(self.repeats), silence: limit(self.silence) }
    }
}

/// How each sensor has behaved lately.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Health {
    /// Each sensor's last reading, and its present runs.
    sensors: Vec<(Option<f64>, Runs)>,
    has_reported_noise: bool,
}

impl Health {
    pub fn new(sensors: usize) -> Self {
        Self { sensors: vec![(None, Runs::default()); sensors], has_reported_noise: false }
    }

    pub fn fits(&self, sensors: usize) -> bool {
        self.sensors.len() == sensors
    }

    pub fn last_reading(&self, sensor: usize) -> Option<f64> {
        self.sensors[sensor].0
    }

    /// Whether a round should wait for a sensor.
    pub fn is_alive(&self, sensor: usize, longest: &[Runs]) -> bool {
        self.sensors[sensor].1.silence < longest[sensor].limits().silence
    }

    #[inline]
    fn count(&mut self, sensor: usize, value: f64) -> Runs {
        let (last, runs) = &mut self.sensors[sensor];
        *runs = match value.is_nan() {
            true => Runs { silence: runs.silence.saturating_add(1), ..*runs },
            false if last.replace(value) == Some(value) => {
                Runs { repeats: runs.repeats.saturating_add(1), silence: 0 }
            }
            false => Runs::default(),
        };
        *runs
    }

    /// Takes a round. A reading that has been repeated for longer than any in training becomes a hole.
    pub fn screen(
        &mut self,
        values: &mut [f64],
        longest: &[Runs],
        period_s: f64,
        troubles: &mut Vec<Trouble>,
    ) {
        let mut dead = Vec::new();
        for (index, (value, longest)) in values.iter_mut().zip(longest).enumerate() {
            let (runs, limits, sensor) = (self.count(index, *value), longest.limits(), index as u32);
            if runs.silence == limits.silence {
                dead.push(Trouble::Dead { sensor, seconds: f64::from(runs.silence) * period_s });
            } else if runs.silence == 0 && runs.repeats == limits.repeats {
                troubles.push(Trouble::Stuck {
                    sensor,
                    value: *value,
                    readings: u64::from(runs.repeats) + 1,
                });
            }
            if runs.repeats > longest.repeats {
                *value = f64::NAN;
            }
        }
        if dead.len() > MOST_LISTED {
            let sensors = (0..values.len()).filter(|&sensor| !self.is_alive(sensor, longest)).count();
            dead = vec![Trouble::Offline { sensors }];
        }
        troubles.extend(dead);
    }

    /// Compares the channels' recent variances with their `usual` mean.
    pub fn check_noise(&mut self, variances: &[f64], usual: f64, troubles: &mut Vec<Trouble>) {
        let ratio = mean(variances.iter().map(|variance| variance.min(LARGEST_RATIO))) / usual;
        let is_unusual = !USUAL_VARIANCE[usize::from(self.has_reported_noise)].contains(&ratio);
        if !std::mem::replace(&mut self.has_reported_noise, is_unusual) && is_unusual {
            troubles.push(Trouble::NoiseChanged { is_louder: ratio > 1.0 });
        }
    }
}
