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
    read_alarms_and_updates(input).map(|[alarms, _]| alarms)
}

/// Reads the alarms, and the records whose `type` is `update`.
pub fn read_alarms_and_updates<T: DeserializeOwned>(input: impl AsInput) -> Result<[Vec<T>; 2]> {
    let read = |line: &[u8]| match serde_json::from_slice(line)? {
        Envelope { r#type: Some(kind), .. } if kind != "event" && kind != "update" => Ok(None),
        Envelope { time: None, .. } => Err(serde::de::Error::missing_field("time")),
        Envelope { r#type, .. } => {
            serde_json::from_slice(line).map(|record| Some((r#type.as_deref() == Some("update"), record)))
        }
    };
    let input = input.as_input();
    let (mut lines, mut records, mut number) = (RawLines::new(input.bytes()?), [Vec::new(), Vec::new()], 0);
    while let Some(line) = lines.next()? {
        number += 1;
        if !line.is_empty() {
            let refuse = |cause| Error::line(&input, number, format!("not a record of `detect`: {cause}"));
            if let Some((is_update, record)) = read(line).map_err(refuse)? {
                records[usize::from(is_update)].push(record);
            }
        }
    }
    Ok(records)
}
