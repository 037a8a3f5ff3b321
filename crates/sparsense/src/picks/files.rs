//! The stream jobs on users' files.

use std::{path::Path, time::Duration};

use serde::Deserialize;
use sparsense_core::{Progress, Sensors, Span};
use sparsense_io::{self as io, Header, Matcher, PickIds, PickReader, SensorColumn, Table, columns};
use sparsense_stream::{Observation, Signal};

use super::{EventRecord, Network, Record, StreamModel, Watcher};
use crate::{Error, Result};

/// Files longer than this are replayed without being held, if they turn out to be nearly in order.
const LONGEST_HELD_BYTES: u64 = 32 << 20;
const LONGEST_DISORDER_S: f64 = 5.0;

/// The picks or readings of a file.
#[derive(Clone, Debug)]
pub struct Messages {
    /// Matched to the sensors; a tag is a row.
    pub observations: Vec<Observation>,
    /// The picks' own ids, if they have any.
    pub ids: Option<PickIds>,
}

impl Messages {
    /// Replays them through a model.
    pub fn detect(self, model: &StreamModel, progress: &dyn Progress) -> Result<Vec<Record>> {
        model.detect(self.observations, &|tag| Some(self.ids.as_ref()?.get(tag)?.to_owned()), progress)
    }
}

impl Network {
    /// Reads a network from its sensors, its graph or both. With neither, the sensors are those that pick.
    pub fn read(sensors: Option<&Path>, graph: Option<&Path>, picks: &Path) -> Result<Self> {
        let graph = graph.map(io::read_graph).transpose()?;
        let sensors = match (sensors, &graph) {
            (Some(path), _) => io::read_sensors(path)?,
            (None, Some(graph)) => Sensors::new(graph.ids(), None)?,
            (None, None) if is_standard_input(picks) => {
                return Err(Error::Request("picks on standard input need --sensors or --graph".into()));
            }
            (None, None) => io::sensors_in_picks(picks)?,
        };
        let graph = graph
            .map(|graph| graph.aligned(sensors.count(), Some(sensors.ids()))?.undirected())
            .transpose()?;
        Ok(Self { sensors, graph })
    }
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

enum Form {
    Picks,
    LongReadings(Box<Table>),
    WideReadings,
}

fn form_of(path: &Path, sensors: &Sensors) -> Result<Form> {
    // A pipe can be read only once.
    if !path.is_file() {
        return Ok(Form::Picks);
    }
    let Ok(table) = Table::open(path, Header::Naming(&[columns::SENSOR, columns::TIME, columns::VALUE]))
    else {
        return Ok(Form::Picks);
    };
    Ok(if SensorColumn::of(&table).is_err() {
        let matcher = Matcher::new(sensors);
        if table.names().iter().filter(|name| matcher.find(name).is_some()).count() > 1 {
            Form::WideReadings
        } else {
            Form::Picks
        }
    } else if table.column(columns::VALUE)?.is_some() && table.column(columns::PHASE)?.is_none() {
        Form::LongReadings(Box::new(table))
    } else {
        Form::Picks
    })
}

/// Reads picks, or readings as `time, sensor, value` or as a time and one column per sensor.
pub fn read_messages(path: &Path, sensors: &Sensors, progress: &dyn Progress) -> Result<Messages> {
    let mut observations = Vec::new();
    let mut add = |time, sensor, value| {
        observations.push(Observation { time, sensor, signal: Signal::Reading(value), tag: 0 })
    };
    match form_of(path, sensors)? {
        Form::Picks => {
            let file = io::read_picks(path, sensors, progress)?;
            return Ok(Messages {
                observations: file.picks.into_iter().map(Into::into).collect(),
                ids: file.ids,
            });
        }
        Form::LongReadings(mut table) => {
            let (id, time) = (SensorColumn::of(&table)?, table.time_column(columns::TIME)?);
            let (value, mut matcher) = (table.require("value", columns::VALUE)?, Matcher::new(sensors));
            while let Some(row) = table.next_row()? {
                if let Some((sensor, value)) =
                    matcher.resolve(&id.read(&row)?).zip(row.optional_number(value)?)
                {
                    add(row.time(time)?, sensor, value);
                }
            }
            matcher.report(progress)?;
        }
        Form::WideReadings => {
            let table = io::read_snapshots(path, Some(sensors.ids()))?;
            let times = table.times.ok_or_else(|| {
                Error::Request(format!("{}: the readings need a time column", path.display()))
            })?;
            for (row, &time) in table.readings.into_f64().outer_iter().zip(&times) {
                row.iter()
                    .zip(0..)
                    .filter(|(value, _)| !value.is_nan())
                    .for_each(|(&value, sensor)| add(time, sensor, value));
            }
        }
    }
    Ok(Messages { observations, ids: None })
}

/// Replays a file through a model. A long pick file that is in order takes constant memory.
pub fn detect_file(model: &StreamModel, path: &Path, progress: &dyn Progress) -> Result<Vec<Record>> {
    let is_long = path.metadata().is_ok_and(|file| file.is_file() && file.len() > LONGEST_HELD_BYTES);
    if let Some(records) = (is_long && !model.takes_readings())
        .then(|| detect_in_passing(model, path, progress))
        .transpose()?
        .flatten()
    {
        return Ok(records);
    }
    read_messages(path, &model.network.sensors, progress)?.detect(model, progress)
}

/// `None` as soon as a pick comes too late to be put in its place.
fn detect_in_passing(
    model: &StreamModel,
    path: &Path,
    progress: &dyn Progress,
) -> Result<Option<Vec<Record>>> {
    let mut reader = PickReader::open(path, &model.network.sensors)?;
    let mut watcher = Watcher::new(model.clone(), Span::try_from(LONGEST_DISORDER_S)?, None)?;
    while let Some(pick) = reader.next().transpose()? {
        watcher.push_observation(pick.into(), reader.id(), Duration::ZERO)?;
        if watcher.counts().dropped > 0 {
            return Ok(None);
        }
        if pick.tag % (1 << 16) == 0 {
            progress.advance(0)?;
        }
    }
    reader.finish(progress)?;
    watcher.finish()?;
    Ok(Some(watcher.take_records()))
}

/// The alarms among the JSON lines that `detect` or `watch` printed; `-` is standard input.
pub fn read_alarms(path: &Path) -> Result<Vec<EventRecord>> {
    #[derive(Deserialize)]
    struct Kind {
        r#type: Option<String>,
        time: Option<String>,
    }
    let text = if is_standard_input(path) {
        std::io::read_to_string(std::io::stdin())
    } else {
        std::fs::read_to_string(path)
    };
    let text = text.map_err(|cause| Error::Request(format!("{}: {cause}", path.display())))?;
    let alarm = |line: &str| match serde_json::from_str(line)? {
        Kind { r#type: Some(kind), .. } if kind != "event" => Ok(None),
        Kind { time: None, .. } => Err(serde::de::Error::missing_field("time")),
        Kind { .. } => serde_json::from_str(line).map(Some),
    };
    let located = |(index, line): (usize, &str)| {
        let refuse = |cause: serde_json::Error| {
            Error::Request(format!(
                "{}, line {}: not a record of `detect`: {cause}",
                path.display(),
                index + 1
            ))
        };
        alarm(line).map_err(refuse).transpose()
    };
    text.trim_start_matches('\u{feff}')
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty())
        .filter_map(located)
        .collect()
}
