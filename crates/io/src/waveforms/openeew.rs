//! The accelerometer messages of OpenEEW sensors.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use sparsense_core::{Motion, Progress, Span, Time};

use super::{RATES, chunk::Chunk};
use crate::{
    Error, Result,
    bytes::without_mark,
    cell::since_epoch,
    error::quoted,
    ids::{IdSet, index_of},
};

/// A clock that seems no further off than this may just be on a slow link.
const TRUSTED_OFFSET_SECONDS: f64 = 2.0;
/// Delays are compared between runs of this many messages.
const OFFSET_MESSAGES: u32 = 32;
/// A delay that changes by less than this from one run to the next is the clock's, and not a backlog's.
const STEADY_SECONDS: f64 = 0.5;
/// A message older than the newest by less than this is a repeat; by more, the clock was set back.
const REPEAT_SECONDS: f64 = 60.0;
const MALFORMED_SHOWN: u64 = 5;
/// The firmware's rate, which some versions leave out.
const USUAL_RATE: f64 = 31.25;
/// Samples are in gals.
const UNIT: (f64, Motion) = (0.01, Motion::Acceleration);
/// The devices hang on walls, with x vertical.
const COMPONENTS: &str = "Z12";

/// `A` is an axis's samples and `T` is a message's traces, either of which may be left unread.
#[derive(Deserialize)]
struct OpenEewMessage<A, T> {
    /// IBM's platform wraps each message.
    d: Option<Box<Self>>,
    device_id: Option<Value>,
    x: Option<A>,
    y: Option<A>,
    z: Option<A>,
    traces: Option<T>,
    sr: Option<f64>,
    device_t: Option<f64>,
    cloud_t: Option<f64>,
}

#[derive(Deserialize)]
struct Trace {
    x: Vec<f64>,
    y: Vec<f64>,
    z: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "traces must hold x, y and z")]
enum Traces {
    Several(Vec<Trace>),
    One(Trace),
}

impl<'a, A: Deserialize<'a>, T: Deserialize<'a>> OpenEewMessage<A, T> {
    /// `None` for a blank line.
    fn parse(line: &'a [u8]) -> Result<Option<Self>, String> {
        let line = without_mark(line).trim_ascii();
        if line.is_empty() {
            return Ok(None);
        }
        let mut message: Self = serde_json::from_slice(line)
            .map_err(|cause| cause.to_string().replace(" at line 1 column", " at column"))?;
        Ok(Some(match message.d.take() {
            Some(inner) => Self { cloud_t: inner.cloud_t.or(message.cloud_t), ..*inner },
            None => message,
        }))
    }

    fn id(&mut self) -> Result<String, String> {
        match self.device_id.take() {
            Some(Value::String(id)) if !id.is_empty() => Ok(id),
            Some(Value::Number(id)) => Ok(id.to_string()),
            _ => Err("there is no device_id".to_owned()),
        }
    }

    /// The times of its last sample by the device's clock and by the server's.
    fn times(&self, received: Option<Time>) -> Result<[Time; 2], String> {
        let time = |count: f64| since_epoch(count).map_err(|fault| format!("{count} {fault}"));
        let (own, server) = (self.device_t.map(time).transpose()?, self.cloud_t.map(time).transpose()?);
        let own = own.or(server).or(received).ok_or("there is neither device_t nor cloud_t")?;
        Ok([own, server.unwrap_or(own)])
    }
}

/// Whether some text has a list under the key `x`, as only samples are.
pub(super) fn has_samples(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, b"\"x\"").any(|at| {
        let value = text[at + 3..].trim_ascii_start().strip_prefix(b":");
        value.is_some_and(|value| value.trim_ascii_start().starts_with(b"["))
    })
}

/// The device that sent a message and the time that the server had it, or `None` for a blank line.
pub(super) fn address(line: &[u8]) -> Result<Option<(String, Time)>, String> {
    let message = OpenEewMessage::<IgnoredAny, IgnoredAny>::parse(line)?;
    message.map(|mut message| Ok((message.id()?, message.times(None)?[1]))).transpose()
}

/// Parses messages with `device_id`, `x`, `y`, `z`, and `device_t` or `cloud_t`. The samples may stand under
/// `traces`, as the firmware sends them, and `sr` is 31.25 if it is left out.
///
/// Both times are those of the last sample. The device's is the steadier, so it is used, shifted to
/// the server's if the two are more than 2 s apart. Repeated and malformed messages are skipped.
#[derive(Debug, Default)]
pub struct OpenEewParser {
    devices: IdSet,
    clocks: Vec<DeviceClock>,
    values: Vec<f64>,
    lines: u64,
    malformed: u64,
    first_fault: Option<String>,
}

impl OpenEewParser {
    /// The samples in one line, if it has new ones. The first few faults are remarked on.
    pub fn parse(&mut self, line: &[u8], progress: &dyn Progress) -> Option<Chunk<'_>> {
        self.parse_line(line, None, progress)
    }

    /// As [`parse`](Self::parse), for a live feed. A message with no time of its own ends when it was `received`.
    pub fn parse_received(
        &mut self,
        line: &[u8],
        received: Time,
        progress: &dyn Progress,
    ) -> Option<Chunk<'_>> {
        self.parse_line(line, Some(received), progress)
    }

    fn parse_line(
        &mut self,
        line: &[u8],
        received: Option<Time>,
        progress: &dyn Progress,
    ) -> Option<Chunk<'_>> {
        self.lines += 1;
        let read = self.read(line, received, progress).unwrap_or_else(|cause| {
            let fault = format!("line {}: {cause}", self.lines);
            self.malformed += 1;
            if self.malformed <= MALFORMED_SHOWN {
                progress.remark(&format!("skipped {fault}"));
            }
            self.first_fault.get_or_insert(fault);
            None
        })?;
        Some(self.chunk(read))
    }

    /// As [`parse`](Self::parse), but the caller is left to speak of a fault.
    pub(super) fn decode(
        &mut self,
        line: &[u8],
        progress: &dyn Progress,
    ) -> Result<Option<Chunk<'_>>, String> {
        let read =
            self.read(line, None, progress).map_err(|cause| format!("a message is malformed: {cause}"))?;
        Ok(read.map(|read| self.chunk(read)))
    }

    fn chunk(&self, Timing { sensor, start, jitter, rate }: Timing) -> Chunk<'_> {
        let (id, values) = (&self.devices[sensor], &self.values);
        Chunk {
            sensor,
            id,
            instrument: "",
            components: COMPONENTS,
            start,
            jitter,
            rate,
            channels: 3,
            values,
            unit: Some(UNIT),
        }
    }

    /// Call at the end: remarks on malformed lines, and fails if there was no other kind.
    pub fn finish(&self, progress: &dyn Progress) -> Result<()> {
        match &self.first_fault {
            Some(fault) if self.clocks.is_empty() => {
                return Err(Error::Mismatch(format!("no line is an OpenEEW message; {fault}")));
            }
            Some(_) => {
                progress.remark(&format!("skipped {} of {} lines as malformed", self.malformed, self.lines))
            }
            None => {}
        }
        Ok(())
    }

    fn read(
        &mut self,
        line: &[u8],
        received: Option<Time>,
        progress: &dyn Progress,
    ) -> Result<Option<Timing>, String> {
        let Some(mut message) = OpenEewMessage::<Vec<f64>, Traces>::parse(line)? else { return Ok(None) };
        let traces = match (message.traces.take(), message.x.take(), message.y.take(), message.z.take()) {
            (Some(Traces::Several(traces)), ..) if !traces.is_empty() => traces,
            (Some(Traces::One(trace)), ..) => vec![trace],
            (_, Some(x), Some(y), Some(z)) => vec![Trace { x, y, z }],
            _ => return Err("there are no samples under x, y and z".to_owned()),
        };
        self.values.clear();
        for Trace { x, y, z } in traces {
            if x.is_empty() || x.len() != y.len() || x.len() != z.len() {
                return Err(format!("x, y and z hold {}, {} and {} samples", x.len(), y.len(), z.len()));
            }
            self.values.extend(x.iter().zip(y).zip(z).flat_map(|((&x, y), z)| [x, y, z]));
        }
        let rate = message.sr.unwrap_or(USUAL_RATE);
        if !RATES.contains(&rate) {
            return Err(format!("{rate} is not a sample rate"));
        }
        let [own, received] = message.times(received)?;
        let sensor = index_of(&mut self.devices, &message.id()?);
        self.clocks.resize_with(self.devices.len(), DeviceClock::default);
        let clock = &mut self.clocks[sensor];
        let Some(offset) = clock.offset(own, received) else { return Ok(None) };
        if offset != 0.0 && !std::mem::replace(&mut clock.was_remarked, true) {
            let (id, size) = (quoted(&self.devices[sensor]), Span::describe(offset.abs()));
            let side = if offset < 0.0 { "ahead of" } else { "behind" };
            progress
                .remark(&format!("the clock of {id} is {size} {side} the server's; its picks are corrected"));
        }
        let duration = (self.values.len() / 3) as f64 / rate;
        // Some firmware counts whole seconds, and without its own clock a message is as late as its link.
        let is_coarse = own.0 % Time::PER_SECOND == 0 || message.device_t.is_none();
        let jitter = if is_coarse { 1.0 } else { duration / 2.0 };
        Ok(Some(Timing { sensor, start: own.plus(offset - duration + rate.recip()), jitter, rate }))
    }
}

struct Timing {
    sensor: usize,
    start: Time,
    jitter: f64,
    rate: f64,
}

/// One device's clock against the server's.
#[derive(Debug, Default)]
struct DeviceClock {
    newest: Option<Time>,
    /// The least delay in the run of messages before this one, and in this one.
    least_delays: [f64; 2],
    /// The least delay since the delay was last steady.
    least: f64,
    messages: u32,
    was_remarked: bool,
}

impl DeviceClock {
    /// The seconds to add to the device's time, or `None` for a repeat.
    fn offset(&mut self, own: Time, received: Time) -> Option<f64> {
        let delay = received.since(own);
        match self.newest.map(|newest| newest.since(own)) {
            Some(0.0..REPEAT_SECONDS) => return None,
            Some(..0.0) => {}
            _ => (self.least_delays, self.least) = ([delay; 2], delay),
        }
        self.newest = Some(own);
        self.messages = (self.messages + 1) % OFFSET_MESSAGES;
        let [earlier, current] = self.least_delays;
        self.least_delays = if self.messages == 0 { [current, delay] } else { [earlier, current.min(delay)] };
        let is_steady = self.messages == 0 && (earlier - current).abs() < STEADY_SECONDS;
        self.least = delay.min(if is_steady { earlier.min(current) } else { self.least });
        Some(if self.least.abs() > TRUSTED_OFFSET_SECONDS { self.least } else { 0.0 })
    }
}
