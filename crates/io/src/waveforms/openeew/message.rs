//! One message, in the archive's form or the firmware's.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use sparsense_core::Time;

use crate::{bytes::without_mark, cell::since_epoch};

/// `A` is an axis's samples and `T` is a message's traces, either of which may be left unread.
#[derive(Deserialize)]
pub(super) struct OpenEewMessage<A, T> {
    /// IBM's platform wraps each message.
    d: Option<Box<Self>>,
    device_id: Option<Value>,
    pub x: Option<A>,
    pub y: Option<A>,
    pub z: Option<A>,
    pub traces: Option<T>,
    pub sr: Option<f64>,
    pub device_t: Option<f64>,
    cloud_t: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Trace {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub z: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "traces must hold x, y and z")]
pub(super) enum Traces {
    Several(Vec<Trace>),
    One(Trace),
}

impl<'a, A: Deserialize<'a>, T: Deserialize<'a>> OpenEewMessage<A, T> {
    /// `None` for a blank line.
    pub fn parse(line: &'a [u8]) -> Result<Option<Self>, String> {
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

    pub fn id(&mut self) -> Result<String, String> {
        match self.device_id.take() {
            Some(Value::String(id)) if !id.is_empty() => Ok(id),
            Some(Value::Number(id)) => Ok(id.to_string()),
            _ => Err("there is no device_id".to_owned()),
        }
    }

    /// The times of its last sample by the device's clock and by the server's.
    pub fn times(&self, received: Option<Time>) -> Result<[Time; 2], String> {
        let time = |count: f64| since_epoch(count).map_err(|fault| format!("{count} {fault}"));
        let (own, server) = (self.device_t.map(time).transpose()?, self.cloud_t.map(time).transpose()?);
        let own = own.or(server).or(received).ok_or("there is neither device_t nor cloud_t")?;
        Ok([own, server.unwrap_or(own)])
    }
}

/// Whether some text has a list under the key `x`, as only samples are.
pub(in crate::waveforms) fn has_samples(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, b"\"x\"").any(|at| {
        let value = text[at + 3..].trim_ascii_start().strip_prefix(b":");
        value.is_some_and(|value| value.trim_ascii_start().starts_with(b"["))
    })
}

/// The device that sent a message and the time that the server had it, or `None` for a blank line.
pub(in crate::waveforms) fn address(line: &[u8]) -> Result<Option<(String, Time)>, String> {
    let message = OpenEewMessage::<IgnoredAny, IgnoredAny>::parse(line)?;
    message.map(|mut message| Ok((message.id()?, message.times(None)?[1]))).transpose()
}
