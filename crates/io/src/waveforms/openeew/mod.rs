//! The accelerometer messages of OpenEEW sensors.

mod clock;
mod message;

use clock::DeviceClock;
use message::{OpenEewMessage, Trace, Traces};
pub(super) use message::{address, has_samples};
use sparsense_core::{Motion, Progress, Span, Time};

use super::{RATES, chunk::Chunk};
use crate::{
    Error, Result,
    bytes::RawLines,
    error::quoted,
    ids::{IdSet, index_of},
};

const MALFORMED_SHOWN: u64 = 5;
/// The firmware's rate, which some versions leave out.
const USUAL_RATE: f64 = 31.25;
/// Samples are in gals.
const UNIT: (f64, Motion) = (0.01, Motion::Acceleration);
/// The devices hang on walls, with x vertical.
const COMPONENTS: &str = "Z12";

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

/// Hands over the messages of a file or a pipe in its order, until `take` returns false.
pub(super) fn read(
    mut lines: RawLines,
    progress: &dyn Progress,
    take: &mut dyn FnMut(Chunk<'_>) -> bool,
) -> Result<()> {
    let mut parser = OpenEewParser::default();
    while let Some(line) = lines.next()? {
        if !parser.parse(line, progress).is_none_or(&mut *take) {
            return Ok(());
        }
    }
    parser.finish(progress).map_err(|cause| Error::content(&lines.name, cause))
}
