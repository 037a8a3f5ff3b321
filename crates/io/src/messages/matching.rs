//! Messages matched to sensors, streamed or read whole.

use sparsense_core::{Observation, Pick, Progress, Sensors, Signal, put_in_order};

use super::rows::{MessageRows, is_missing};
use crate::{
    AsInput, Error, Input, Matcher, Result,
    error::reserve,
    ids::{IdSet, index_of, to_strings},
    limits,
    sensors::merge_channels,
};

const NOTHING: &str = "the file holds no picks or readings";
/// How many rows are read between chances to interrupt.
const ROWS_PER_CHECK: u64 = 1 << 16;

/// The contents of a pick file's own id column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PickIds {
    text: String,
    ends: Vec<usize>,
}

impl PickIds {
    /// The id of the pick with this tag.
    pub fn get(&self, tag: u64) -> Option<&str> {
        let row = usize::try_from(tag).ok()?;
        let end = *self.ends.get(row)?;
        Some(&self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..end])
            .filter(|id| !id.is_empty())
    }

    fn push(&mut self, tag: u64, id: &str) {
        self.ends.resize(tag as usize, self.text.len());
        self.text.push_str(id);
        self.ends.push(self.text.len());
    }
}

/// The picks or the readings of a whole input, with its heartbeats.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Messages {
    /// In order of time, without repeats. Each one's tag is its row, counting from 0.
    pub observations: Vec<Observation>,
    /// The picks' own ids, where they have any.
    pub ids: PickIds,
    /// The ids that matched no sensor, with their numbers of messages, commonest first.
    pub unmatched: Vec<(String, u64)>,
}

/// [`Messages`] as picks alone, without the heartbeats. A reading counts as a pick without a label.
#[derive(Clone, Debug, PartialEq)]
pub struct PickFile {
    /// In order of time; never empty.
    pub picks: Vec<Pick>,
    /// See [`Messages::ids`].
    pub ids: PickIds,
    /// See [`Messages::unmatched`].
    pub unmatched: Vec<(String, u64)>,
}

impl From<Messages> for PickFile {
    fn from(Messages { observations, ids, unmatched }: Messages) -> Self {
        let felt = observations.into_iter().filter(|message| message.signal != Signal::Heartbeat);
        let pick = |message @ Observation { time, sensor, tag, .. }| Pick {
            time,
            sensor,
            phase: message.phase().unwrap_or_default(),
            tag,
        };
        Self { picks: felt.map(pick).collect(), ids, unmatched }
    }
}

impl Messages {
    /// Adds those of another input, whose tags go on from these.
    pub fn append(&mut self, mut other: Self) {
        if *self == Self::default() {
            return *self = other;
        }
        let first = self
            .observations
            .iter()
            .map(|message| message.tag + 1)
            .max()
            .unwrap_or(0)
            .max(self.ids.ends.len() as u64);
        for tag in 0..other.ids.ends.len() as u64 {
            other.ids.get(tag).inspect(|id| self.ids.push(first + tag, id));
        }
        other.observations.iter_mut().for_each(|message| message.tag += first);
        self.observations.append(&mut other.observations);
        self.unmatched.append(&mut other.unmatched);
    }

    #[inline]
    fn push(&mut self, message: Observation, id: Option<&str>, file: &str) -> Result<bool> {
        if self.observations.len() == limits::PICKS {
            return Err(Error::content(file, format!("more than the limit of {} messages", limits::PICKS)));
        }
        reserve(&mut self.observations, 1, file)?;
        self.observations.push(message);
        id.inspect(|id| self.ids.push(message.tag, id));
        Ok(true)
    }

    fn tidy(mut self, file: &str, progress: &dyn Progress) -> Result<Self> {
        let (messages, is_reading) = (&mut self.observations, |signal| matches!(signal, Signal::Reading(_)));
        if messages.iter().any(|message| message.phase().is_some()) {
            let before = messages.len();
            messages.retain(|message| !is_reading(message.signal));
            if let readings @ 1.. = before - messages.len() {
                progress.remark(&format!("left out {readings} readings among the picks"));
            }
        } else if !messages.iter().any(|message| is_reading(message.signal)) {
            return Err(Error::content(file, NOTHING));
        }
        let before = messages.len();
        put_in_order(messages);
        if let repeats @ 1.. = before - messages.len() {
            progress
                .remark(&format!("dropped {repeats} repeated row{}", if repeats == 1 { "" } else { "s" }));
        }
        Ok(self)
    }
}

/// Hands over the messages to which `sensor_of` gives a sensor; see [`MessageRows::each`].
fn each_matched<E: From<Error>>(
    rows: MessageRows,
    progress: &dyn Progress,
    mut sensor_of: impl FnMut(&str, Signal) -> Option<u32>,
    mut take: impl FnMut(Observation, Option<&str>) -> Result<bool, E>,
) -> Result<bool, E> {
    rows.each(progress, |message, tag| {
        let message = message?;
        if tag % ROWS_PER_CHECK == 0 {
            progress.advance(0).map_err(Error::from)?;
        }
        match sensor_of(&message.sensor, message.signal).filter(|_| !is_missing(message.signal)) {
            Some(sensor) => take(
                Observation { time: message.time, sensor, signal: message.signal, tag, marks: message.marks },
                message.id.as_deref(),
            ),
            None => Ok(true),
        }
    })
}

/// Hands over each message of a known sensor with its own id, in the input's order and in constant memory, until
/// `take` returns false. At the end of the input it remarks on the ids that matched no sensor, and returns them.
pub fn stream_messages<E: From<Error>>(
    input: &Input,
    sensors: &Sensors,
    progress: &dyn Progress,
    take: impl FnMut(Observation, Option<&str>) -> Result<bool, E>,
) -> Result<Option<Vec<(String, u64)>>, E> {
    let mut matcher = Matcher::new(sensors);
    let sensor_of =
        |id: &str, signal| if signal == Signal::Heartbeat { matcher.find(id) } else { matcher.resolve(id) };
    if !each_matched(MessageRows::open(input, Some(sensors))?, progress, sensor_of, take)? {
        return Ok(None);
    }
    matcher.report(progress).map_err(|cause| Error::content(input, cause))?;
    Ok(Some(matcher.unmatched()))
}

/// Reads picks, or readings as `time, sensor, value` or as a time and a column per sensor, or JSON lines of either.
pub fn read_messages(input: impl AsInput, sensors: &Sensors, progress: &dyn Progress) -> Result<Messages> {
    read_matched(&input.as_input(), sensors, progress)
}

/// It is not generic, so that the loop is compiled and optimised once, in this crate.
fn read_matched(input: &Input, sensors: &Sensors, progress: &dyn Progress) -> Result<Messages> {
    let (name, mut messages) = (input.to_string(), Messages::default());
    let unmatched =
        stream_messages(input, sensors, progress, |message, id| messages.push(message, id, &name))?;
    Messages { unmatched: unmatched.unwrap_or_default(), ..messages }.tidy(&name, progress)
}

/// As [`read_messages`], for the picks alone.
pub fn read_picks(input: impl AsInput, sensors: &Sensors, progress: &dyn Progress) -> Result<PickFile> {
    read_messages(input, sensors, progress).map(PickFile::from)
}

/// Reads messages that come without a list of sensors. The sensors are the ones that they name, in order of id.
pub fn read_messages_and_sensors(
    input: impl AsInput,
    progress: &dyn Progress,
) -> Result<(Sensors, Messages)> {
    read_unmatched(&input.as_input(), progress)
}

fn read_unmatched(input: &Input, progress: &dyn Progress) -> Result<(Sensors, Messages)> {
    let (mut named, mut messages) = (IdSet::default(), Messages::default());
    let (rows, name) = (MessageRows::open(input, None)?, input.to_string());
    let is_wide = matches!(rows, MessageRows::Wide(..));
    let sensor_of = |id: &str, _| Some(index_of(&mut named, id) as u32);
    each_matched(rows, progress, sensor_of, |message, id| messages.push(message, id, &name))?;
    let mut sorted = to_strings(&named);
    sorted.sort_unstable();
    let sensors = Sensors::new(sorted, None).map_err(|_| Error::content(&name, NOTHING))?;
    let sensors = if is_wide { sensors } else { merge_channels(sensors)? };
    let matcher = Matcher::new(&sensors);
    let indices: Vec<_> = named.iter().map(|id| matcher.find(id).expect("every id gave a sensor")).collect();
    messages.observations.iter_mut().for_each(|message| message.sensor = indices[message.sensor as usize]);
    Ok((sensors, messages.tidy(&name, progress)?))
}
