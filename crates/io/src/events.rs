//! The JSON lines that `detect` and `watch` print.

use serde::{Deserialize, de::DeserializeOwned};

use crate::{AsInput, Error, Result, bytes::RawLines};

#[derive(Deserialize)]
struct Envelope {
    r#type: Option<String>,
    time: Option<String>,
}

/// Reads the alarms: the records whose `type` is `event`, or that have none.
pub fn read_alarms<T: DeserializeOwned>(input: impl AsInput) -> Result<Vec<T>> {
    let alarm = |line: &[u8]| match serde_json::from_slice(line)? {
        Envelope { r#type: Some(kind), .. } if kind != "event" => Ok(None),
        Envelope { time: None, .. } => Err(serde::de::Error::missing_field("time")),
        Envelope { .. } => serde_json::from_slice(line).map(Some),
    };
    let input = input.as_input();
    let (mut lines, mut alarms, mut number) = (RawLines::new(input.bytes()?), Vec::new(), 0);
    while let Some(line) = lines.next()? {
        number += 1;
        if !line.is_empty() {
            let refuse = |cause| Error::line(&input, number, format!("not a record of `detect`: {cause}"));
            alarms.extend(alarm(line).map_err(refuse)?);
        }
    }
    Ok(alarms)
}
