//! Picks a live feed's waveforms.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use serde_json::Value;
use sparsense_core::{Error as CoreError, Observation, Progress, Time};
use sparsense_io::{Chunk, Matcher, MiniSeedParser, OpenEewParser, Sensitivities};

use super::backlog::Backlog;
use crate::waveforms::{PickOptions, Picking};

/// A station's channels wait this many seconds of data for each other.
const PATIENCE_S: f64 = 30.0;
/// This is some minutes of one device's samples.
const LONGEST_MESSAGE_BYTES: usize = 512 << 10;

/// Why some samples could not be used.
pub(super) enum Unusable {
    Malformed(String),
    Unmatched(String),
}

/// What the parser of OpenEEW messages has to say.
#[derive(Default)]
struct Remarks(Mutex<Vec<String>>);

impl Progress for Remarks {
    fn begin(&self, _: &str, _: u64) {}

    fn advance(&self, _: u64) -> Result<(), CoreError> {
        Ok(())
    }

    fn remark(&self, message: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(message.into());
    }
}

struct Stations {
    picking: Picking,
    backlog: Backlog,
}

pub(super) struct LivePicking {
    records: MiniSeedParser,
    devices: OpenEewParser,
    remarks: Remarks,
    stations: Stations,
}

/// Whether a line of JSON has a list under the key `x`, as only an OpenEEW message does.
pub(super) fn has_samples(line: &[u8]) -> bool {
    let is_list = |(at, _): (usize, _)| {
        let value = line[at + 3..].trim_ascii_start().strip_prefix(b":");
        value.is_some_and(|value| value.trim_ascii_start().starts_with(b"["))
    };
    line.len() <= LONGEST_MESSAGE_BYTES
        && line.trim_ascii_start().starts_with(b"{")
        && line.windows(3).enumerate().filter(|(_, key)| key == b"\"x\"").any(is_list)
}

#[derive(serde::Deserialize)]
struct Sender {
    device_id: Option<Value>,
    d: Option<Box<Sender>>,
}

impl LivePicking {
    pub fn new(sensitivities: Sensitivities) -> Self {
        let picking =
            Picking::new(PickOptions { patience: PATIENCE_S, ..PickOptions::default() }, sensitivities);
        let stations = Stations { picking, backlog: Backlog::default() };
        Self {
            records: Default::default(),
            devices: Default::default(),
            remarks: Remarks::default(),
            stations,
        }
    }

    /// Takes a miniSEED record. `now` is the stream's time.
    pub fn push_record(
        &mut self,
        record: &[u8],
        matcher: &mut Matcher,
        now: Option<Time>,
        wall: Duration,
    ) -> Result<(), Unusable> {
        let chunk = self.records.parse(record).map_err(|cause| Unusable::Malformed(cause.to_string()))?;
        let Some(chunk) = chunk else { return Ok(()) };
        let sensor = matcher.resolve(chunk.id).ok_or_else(|| Unusable::Unmatched(chunk.id.into()))?;
        self.stations.feed(sensor, &chunk, now, wall)
    }

    /// Takes an OpenEEW message.
    pub fn push_message(
        &mut self,
        line: &[u8],
        matcher: &mut Matcher,
        now: Option<Time>,
        wall: Duration,
    ) -> Result<(), Unusable> {
        // The parser remembers every device, so strangers are turned away before it.
        let sender: Sender = serde_json::from_slice(line)
            .map_err(|cause| Unusable::Malformed(format!("bad JSON: {cause}")))?;
        let id = match sender.d.map_or(sender.device_id, |inner| inner.device_id) {
            Some(Value::String(id)) => id,
            Some(Value::Number(id)) => id.to_string(),
            _ => return Err(Unusable::Malformed("samples came with no device_id".into())),
        };
        let sensor = matcher.resolve(&id).ok_or(Unusable::Unmatched(id))?;
        let chunk = self.devices.parse_received(line, Time(wall.as_micros() as i64), &self.remarks);
        chunk.map_or(Ok(()), |chunk| self.stations.feed(sensor, &chunk, now, wall))
    }

    pub fn first_sample(&self) -> Option<Time> {
        self.stations.backlog.first
    }

    pub fn take_remarks(&mut self) -> Vec<String> {
        std::mem::take(self.remarks.0.get_mut().unwrap_or_else(PoisonError::into_inner))
    }

    /// The picks and heartbeats that are due at `wall`, in order; with `None`, all of them.
    pub fn take_messages(&mut self, sensors: usize, wall: Option<Duration>) -> Vec<Observation> {
        self.stations.backlog.take(sensors, wall)
    }

    /// Picks the last samples, because no more will come.
    pub fn finish(&mut self) {
        self.stations.picking.finish(&mut self.stations.backlog.messages);
    }
}

impl Stations {
    fn feed(
        &mut self,
        sensor: u32,
        chunk: &Chunk<'_>,
        now: Option<Time>,
        wall: Duration,
    ) -> Result<(), Unusable> {
        self.backlog.note(sensor, [chunk.start, chunk.end()], now, wall);
        self.picking
            .feed(sensor, chunk, &mut self.backlog.messages)
            .map_err(|cause| Unusable::Malformed(cause.to_string()))
    }
}
