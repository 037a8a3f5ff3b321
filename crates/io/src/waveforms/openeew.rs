//! The accelerometer messages of OpenEEW sensors.

use serde::Deserialize;
use serde_json::Value;
use sparsense_core::{Progress, Span, Time};

use super::chunk::Chunk;
use crate::{
    Error, Result,
    bytes::without_mark,
    cell::since_epoch,
    error::quoted,
    ids::{IdSet, index_of},
};

/// A clock that seems no further off than this may just be on a slow link.
const TRUSTED_OFFSET_SECONDS: f64 = 2.0;
/// The offset is the least delay among the last one to two times this many messages.
const OFFSET_MESSAGES: u32 = 32;
/// A message older than the newest by less than this is a repeat; by more, the clock was set back.
const REPEAT_SECONDS: f64 = 60.0;
const MALFORMED_SHOWN: u64 = 5;
const RATES: std::ops::RangeInclusive<f64> = 1e-3..=1e6;

#[derive(Deserialize)]
struct OpenEewMessage {
    device_id: Value,
    x: Vec<f64>,
    y: Vec<f64>,
    z: Vec<f64>,
    sr: f64,
    device_t: Option<f64>,
    cloud_t: Option<f64>,
}

/// Parses messages with `device_id`, `x`, `y`, `z`, `sr`, and `device_t` or `cloud_t`.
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
        self.lines += 1;
        let line = without_mark(line).trim_ascii();
        if line.is_empty() {
            return None;
        }
        let (sensor, start, rate) = self.read(line, progress).unwrap_or_else(|cause| {
            let fault = format!("line {}: {cause}", self.lines);
            self.malformed += 1;
            if self.malformed <= MALFORMED_SHOWN {
                progress.remark(&format!("skipped {fault}"));
            }
            self.first_fault.get_or_insert(fault);
            None
        })?;
        Some(Chunk { sensor, id: &self.devices[sensor], start, rate, channels: 3, values: &self.values })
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

    fn read(&mut self, line: &[u8], progress: &dyn Progress) -> Result<Option<(usize, Time, f64)>, String> {
        let OpenEewMessage { device_id, x, y, z, sr, device_t, cloud_t } = serde_json::from_slice(line)
            .map_err(|cause| cause.to_string().replace(" at line 1 column", " at column"))?;
        if x.is_empty() || x.len() != y.len() || x.len() != z.len() {
            return Err(format!("x, y and z hold {}, {} and {} samples", x.len(), y.len(), z.len()));
        }
        if !RATES.contains(&sr) {
            return Err(format!("{sr} is not a sample rate"));
        }
        let time = |count: f64| since_epoch(count).map_err(|fault| format!("{count} {fault}"));
        let own = time(device_t.or(cloud_t).ok_or("there is neither device_t nor cloud_t")?)?;
        let received = cloud_t.map_or(Ok(own), time)?;
        let sensor = match device_id {
            Value::String(id) if !id.is_empty() => index_of(&mut self.devices, &id),
            Value::Number(id) => index_of(&mut self.devices, &id.to_string()),
            _ => return Err("device_id is not an id".to_owned()),
        };
        self.clocks.resize_with(self.devices.len(), DeviceClock::default);
        let clock = &mut self.clocks[sensor];
        let Some(offset) = clock.offset(own, received) else { return Ok(None) };
        if offset != 0.0 && !std::mem::replace(&mut clock.was_remarked, true) {
            let (id, size) = (quoted(&self.devices[sensor]), Span::describe(offset.abs()));
            let side = if offset < 0.0 { "ahead of" } else { "behind" };
            progress
                .remark(&format!("the clock of {id} is {size} {side} the server's; its picks are corrected"));
        }
        self.values.clear();
        self.values.extend(x.iter().zip(y).zip(z).flat_map(|((&x, y), z)| [x, y, z]));
        Ok(Some((sensor, own.plus(offset - (x.len() - 1) as f64 / sr), sr)))
    }
}

/// One device's clock against the server's.
#[derive(Debug, Default)]
struct DeviceClock {
    newest: Option<Time>,
    /// The least delay in the run of messages before this one, and in this one.
    least_delays: [f64; 2],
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
            _ => self.least_delays = [delay; 2],
        }
        self.newest = Some(own);
        self.messages = (self.messages + 1) % OFFSET_MESSAGES;
        let [earlier, current] = self.least_delays;
        self.least_delays = if self.messages == 0 { [current, delay] } else { [earlier, current.min(delay)] };
        let least = self.least_delays[0].min(self.least_delays[1]);
        Some(if least.abs() > TRUSTED_OFFSET_SECONDS { least } else { 0.0 })
    }
}
