//! The stream jobs on users' files.

use std::{path::Path, time::Duration};

use sparsense_core::{Progress, Sensors, Span, Time};
use sparsense_io::{
    self as io, Header, Matcher, PickFile, PickIds, PickReader, PickRow, SensorColumn, Table, columns,
};
use sparsense_stream::{Observation, Signal};

use super::{Counts, Network, Record, StreamModel, Watcher};
use crate::{Error, Result};

/// Files longer than this are replayed without being held, if they turn out to be nearly in order.
const LONGEST_HELD_BYTES: u64 = 32 << 20;
const LONGEST_DISORDER_S: f64 = 5.0;

/// The picks and heartbeats, or the readings, of a file.
#[derive(Clone, Debug)]
pub struct Messages {
    /// Matched to the sensors; a pick's tag is its row.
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

impl From<PickFile> for Messages {
    fn from(PickFile { picks, heartbeats, ids, .. }: PickFile) -> Self {
        let (picks, heartbeats) = (picks.into_iter().map(Into::into), heartbeats.into_iter().map(Into::into));
        Self { observations: picks.chain(heartbeats).collect(), ids }
    }
}

/// Reads a network from its sensors, its graph or both, and its messages. With neither, the sensors are those
/// that the messages name. Picks are read once, so they may come from a pipe.
pub fn read_stream(
    path: &Path,
    sensors: Option<&Path>,
    graph: Option<&Path>,
    progress: &dyn Progress,
) -> Result<(Network, Messages)> {
    if sensors.or(graph).is_none() {
        return read_without_sensors(path, progress).map(|(sensors, messages)| (sensors.into(), messages));
    }
    let network = io::read_network(None, sensors, graph)?;
    let messages = read_messages(path, &network.sensors, progress)?;
    Ok((network, messages))
}

enum Form {
    Picks,
    LongReadings(Box<Table>),
    WideReadings,
}

/// A table without a sensor column is wide if several columns are `sensors`, or failing those if it has a time.
fn form_of(path: &Path, sensors: Option<&Sensors>) -> Result<Form> {
    let header = Header::Naming(&[columns::SENSOR, columns::TIME, columns::VALUE]);
    // A pipe can be read only once.
    let Some(table) = path.is_file().then(|| Table::open(path, header).ok()).flatten() else {
        return Ok(Form::Picks);
    };
    let has_phase = table.column(columns::PHASE)?.is_some();
    Ok(if SensorColumn::of(&table).is_err() {
        let is_wide = match sensors.map(Matcher::new) {
            Some(matcher) => table.names().iter().filter(|name| matcher.find(name).is_some()).count() > 1,
            None => table.width() > 2 && !has_phase && table.time_column(columns::TIME).is_ok(),
        };
        if is_wide { Form::WideReadings } else { Form::Picks }
    } else if table.column(columns::VALUE)?.is_some() && !has_phase {
        Form::LongReadings(Box::new(table))
    } else {
        Form::Picks
    })
}

fn reading(time: Time, sensor: u32, value: f64) -> Observation {
    Observation { time, sensor, signal: Signal::Reading(value), tag: 0 }
}

fn long_readings(mut table: Table, sensors: &Sensors, progress: &dyn Progress) -> Result<Messages> {
    let (id, time) = (SensorColumn::of(&table)?, table.time_column(columns::TIME)?);
    let (value, mut matcher) = (table.require("value", columns::VALUE)?, Matcher::new(sensors));
    let mut observations = Vec::new();
    while let Some(row) = table.next_row()? {
        if let Some((sensor, value)) = matcher.resolve(&id.read(&row)?).zip(row.optional_number(value)?) {
            observations.push(reading(row.time(time)?, sensor, value));
        }
    }
    matcher.report(progress)?;
    Ok(Messages { observations, ids: None })
}

fn wide_readings(path: &Path, ids: &[String]) -> Result<Messages> {
    let table = io::read_snapshots(path, Some(ids))?;
    let untimed = || Error::Request(format!("{}: the readings need a time column", path.display()));
    let (times, rows) = (table.times.ok_or_else(untimed)?, table.readings.into_f64());
    let cells = rows.indexed_iter().filter(|(_, value)| !value.is_nan());
    let observations = cells.map(|((row, sensor), &value)| reading(times[row], sensor as u32, value));
    Ok(Messages { observations: observations.collect(), ids: None })
}

/// Reads picks, or readings as `time, sensor, value` or as a time and one column per sensor.
pub fn read_messages(path: &Path, sensors: &Sensors, progress: &dyn Progress) -> Result<Messages> {
    match form_of(path, Some(sensors))? {
        Form::Picks => Ok(io::read_picks(path, sensors, progress)?.into()),
        Form::LongReadings(table) => long_readings(*table, sensors, progress),
        Form::WideReadings => wide_readings(path, sensors.ids()),
    }
}

fn read_without_sensors(path: &Path, progress: &dyn Progress) -> Result<(Sensors, Messages)> {
    match form_of(path, None)? {
        Form::Picks => {
            let (sensors, file) = io::read_picks_and_sensors(path, progress)?;
            Ok((sensors, file.into()))
        }
        Form::LongReadings(table) => {
            let sensors = io::sensors_in_picks(path)?;
            long_readings(*table, &sensors, progress).map(|messages| (sensors, messages))
        }
        Form::WideReadings => {
            // In order of id, as for picks, so that the order of the columns changes nothing.
            let mut ids = io::SnapshotReader::open(path, None)?.ids().unwrap_or_default().to_vec();
            ids.sort_unstable();
            let messages = wide_readings(path, &ids)?;
            Ok((Sensors::new(ids, None)?, messages))
        }
    }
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
    while let Some(row) = reader.next_row()? {
        match row {
            PickRow::Pick(pick) => watcher.push_observation(pick.into(), reader.id(), Duration::ZERO)?,
            PickRow::Heartbeat(heartbeat) => {
                watcher.push_observation(heartbeat.into(), None, Duration::ZERO)?
            }
        }
        let Counts { dropped, messages, .. } = watcher.counts();
        if dropped > 0 {
            return Ok(None);
        }
        if messages % (1 << 16) == 0 {
            progress.advance(0)?;
        }
    }
    reader.finish(progress)?;
    watcher.finish()?;
    Ok(Some(watcher.take_records()))
}
