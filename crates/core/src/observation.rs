use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};

use crate::{Marks, Phase, Pick, Time};

/// What a sensor said.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    /// It felt something.
    Pick(Phase),
    /// It measured this value.
    Reading(f64),
    /// It is alive.
    Heartbeat,
}

/// One message from one sensor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// When, by the sensor's clock.
    pub time: Time,
    /// The sensor's index.
    pub sensor: u32,
    /// What it said.
    pub signal: Signal,
    /// The caller's number for this message. Events hand it back.
    pub tag: u64,
    /// A pick's score, amplitude and soft label.
    #[serde(default, skip_serializing_if = "Marks::is_empty")]
    pub marks: Marks,
}

/// Where an observation stands in a stream. Two with one key are the same message sent twice.
pub type OrderKey = (Time, u32, u8);

impl Observation {
    /// A message with tag 0 and no marks.
    pub fn new(time: Time, sensor: u32, signal: Signal) -> Self {
        Self { time, sensor, signal, tag: 0, marks: Marks::default() }
    }

    /// Orders by time, then sensor, so that no result depends on the order of a file's rows.
    pub fn key(&self) -> OrderKey {
        let kind = match self.signal {
            Signal::Pick(phase) => phase as u8,
            Signal::Reading(_) => 3,
            Signal::Heartbeat => 4,
        };
        (self.time, self.sensor, kind)
    }

    /// The label, if this is a pick.
    pub fn phase(&self) -> Option<Phase> {
        match self.signal {
            Signal::Pick(phase) => Some(phase),
            Signal::Reading(_) | Signal::Heartbeat => None,
        }
    }
}

impl From<Pick> for Observation {
    fn from(Pick { time, sensor, phase, tag }: Pick) -> Self {
        Self { tag, ..Self::new(time, sensor, Signal::Pick(phase)) }
    }
}

/// Puts messages in stream order and drops repeats.
pub fn put_in_order(observations: &mut Vec<Observation>) {
    let key = |observation: &Observation| (observation.key(), observation.tag);
    if observations.is_sorted_by_key(|observation| observation.time) {
        observations
            .chunk_by_mut(|a, b| a.time == b.time)
            .for_each(|instant| instant.sort_unstable_by_key(key));
    } else {
        observations.par_sort_unstable_by_key(key);
    }
    observations.dedup_by_key(|observation| observation.key());
}
