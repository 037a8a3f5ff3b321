//! What a monitor reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sparsense_core::{Phase, Point, Time};

use crate::{Observation, Trouble};

/// Picks this close together on many sensors are more likely a fault they share than a wave.
const GLITCH_S: f64 = 0.005;
/// An event keeps this many of its messages.
const MOST_EVIDENCE: usize = 100_000;

/// Something a monitor has to say.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// An alarm, with what was known at that instant. Each event gets exactly one.
    Raised(Event),
    /// More has become known about an open event.
    Revised(Event),
    /// An event is over, with everything that is known about it.
    Ended(Event),
    /// Trouble with a sensor or the feed.
    Health(Time, Trouble),
}

/// An event, as known at one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When the alarm was raised.
    pub raised: Time,
    /// The sensor whose message raised it. With `raised`, this names the event in any replay.
    pub trigger: u32,
    /// The time of the last message that played a part.
    pub time: Time,
    /// The highest score so far.
    pub score: f64,
    /// The messages behind it.
    pub evidence: Vec<Observation>,
    /// The source that explains it best, if it is a quake.
    pub source: Option<Source>,
    /// The wave that explains it best, if it came from far away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plane_wave: Option<PlaneWave>,
    /// The picks that its source or plane wave accounts for, in order of time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrivals: Vec<Arrival>,
    /// How the readings changed, if it is an event in readings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shift: Option<Shift>,
}

/// A change in real-valued readings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    /// The time of the first readings that show it.
    pub since: Time,
    /// Whether the readings moved, rather than only scattering more about their relations to one another.
    pub is_step: bool,
    /// How far each of its sensors moved, in the readings' own units.
    pub sizes: BTreeMap<u32, f64>,
}

/// Where and when a wave started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// The point on the surface above it.
    pub epicentre: Point,
    /// Kilometres below sea level.
    pub depth: f64,
    /// The origin time.
    pub origin: Time,
    /// The radius in kilometres that holds the epicentre with a probability of 90%.
    pub horizontal_error: f64,
    /// How many kilometres the depth may be off, with a probability of 90%.
    pub depth_error: f64,
    /// The root mean square of the arrivals' residuals, in seconds.
    pub rms: f64,
    /// The widest angle at the epicentre between two of its sensors, in degrees.
    pub azimuthal_gap: f64,
    /// Its magnitude, if the picks' amplitudes allow one.
    pub magnitude: Option<f64>,
}

/// A wave from so far away that only its direction and speed can be told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlaneWave {
    /// The direction that it came from, in degrees clockwise from north or from the y axis.
    pub back_azimuth: f64,
    /// The kilometres a second at which it crossed the network.
    pub apparent_speed: f64,
}

/// A pick that a wave accounts for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// The pick.
    pub pick: Observation,
    /// The wave that it is taken for, whatever its label said.
    pub phase: Phase,
    /// How many seconds later it came than predicted.
    pub residual: f64,
}

impl Finding {
    /// The event, if this is its alarm.
    pub fn alarm(&self) -> Option<&Event> {
        if let Self::Raised(event) = self { Some(event) } else { None }
    }
}

impl Event {
    /// A new event, raised by `trigger` on this evidence.
    pub fn raised_by(trigger: &Observation, score: f64, evidence: Vec<Observation>) -> Self {
        Self {
            raised: trigger.time,
            trigger: trigger.sensor,
            time: trigger.time,
            score,
            evidence,
            source: None,
            plane_wave: None,
            arrivals: Vec::new(),
            shift: None,
        }
    }

    pub(crate) fn add(&mut self, message: &Observation) {
        if self.evidence.len() < MOST_EVIDENCE {
            self.evidence.push(*message);
        }
        self.time = self.time.max(message.time);
    }

    /// Adds the sensors of a later change in readings. Those that it already names keep their sizes.
    pub(crate) fn merge_shift(&mut self, later: &Self) {
        let named = self.sensors();
        let is_new = |reading: &&Observation| named.binary_search(&(reading.sensor as usize)).is_err();
        self.evidence.extend(later.evidence.iter().filter(is_new));
        self.score = self.score.max(later.score);
        if let Some((shift, later)) = self.shift.as_mut().zip(later.shift.as_ref()) {
            for (&sensor, &size) in &later.sizes {
                shift.sizes.entry(sensor).or_insert(size);
            }
        }
    }

    /// Whether every sensor that it names is one of `sensors`.
    pub(crate) fn names_only(&self, sensors: usize) -> bool {
        let arrivals = self.arrivals.iter().map(|arrival| &arrival.pick);
        let named = self.evidence.iter().chain(arrivals).map(|message| &message.sensor);
        let sized = self.shift.iter().flat_map(|shift| shift.sizes.keys());
        named.chain(sized).chain([&self.trigger]).all(|&sensor| (sensor as usize) < sensors)
    }

    /// The sensors behind it, ascending.
    pub fn sensors(&self) -> Vec<usize> {
        let mut sensors: Vec<_> =
            self.evidence.iter().map(|observation| observation.sensor as usize).collect();
        sensors.sort_unstable();
        sensors.dedup();
        sensors
    }

    /// Whether most of its picks came within a few milliseconds, as a shared fault's would.
    pub fn is_likely_glitch(&self) -> bool {
        let at_once =
            |pick: &&Observation| pick.phase().is_some() && pick.time.since(self.raised).abs() <= GLITCH_S;
        let together = self.evidence.iter().filter(at_once).count();
        // On a small enough array, a quake is that quick too.
        let is_close = |source: Source| self.raised.since(source.origin) < 100.0 * GLITCH_S;
        !self.source.is_some_and(is_close) && together >= 3 && together * 5 >= self.evidence.len() * 3
    }
}
