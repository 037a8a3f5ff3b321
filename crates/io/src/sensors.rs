//! Tables of sensors.

use std::path::Path;

use rustc_hash::FxHashMap;
use sparsense_core::{Positions, Sensors, Time, distance};

use crate::{
    Header, PlaceColumns, Result, SensorColumn, Table, columns,
    error::{quoted, reserve},
    interner::Interner,
    matcher::station_of,
};

const EPOCH_START: &[&str] = &["starttime", "startdate", "start", "ondate"];
const CHANNEL: &[&str] = &["channel", "cha", "chan", "component"];
/// Channels further apart than this are instruments of an array that shares one station code.
const STATION_RADIUS_KM: f64 = 0.1;

const BYTES_PER_SENSOR: usize = 170;

/// Reads sensors: an id each, with latitude and longitude, x and y, or no position.
///
/// Of a station's several epochs the latest counts, and its channels become one sensor.
pub fn read_sensors(path: impl AsRef<Path>) -> Result<Sensors> {
    let names = [columns::SENSOR, columns::LATITUDE, columns::LONGITUDE, columns::X, columns::Y];
    let mut table = Table::open(path, Header::Naming(&names))?;
    if table.width() == 1 && table.column(columns::SENSOR)?.is_none() {
        return bare_ids(table);
    }
    let (sensor, place) = (SensorColumn::of(&table)?, PlaceColumns::of(&table)?);
    let start = table.column(EPOCH_START)?;
    let may_repeat = start.or(table.column(CHANNEL)?).is_some();
    let name = table.name().to_owned();

    let (mut named, mut coordinates) = (Interner::default(), Vec::new());
    // The line and the start of the epoch that each sensor's position comes from.
    let mut sources = Vec::<(u64, Option<Time>)>::new();
    while let Some(row) = table.next_row()? {
        let here = place.map(|place| place.read(&row)).transpose()?;
        let since = start.and_then(|column| row.time(column).ok());
        let index = named.index(&sensor.read(&row)?);
        match (sources.get(index), here) {
            (None, _) => {
                sparsense_core::Error::check_size("a sensor count", index as u64 + 1, Sensors::LIMIT as u64)
                    .map_err(|cause| row.error(cause))?;
                if index.is_power_of_two() {
                    // The tables double here, and their many small allocations cannot fail gently.
                    reserve(&mut Vec::<u8>::new(), index * BYTES_PER_SENSOR, &name)?;
                }
                sources.push((row.line(), since));
                coordinates.extend(here);
            }
            (Some((line, _)), Some(here)) if !may_repeat && here != coordinates[index] => {
                let id = quoted(&named.ids[index]);
                return Err(row.error(format!("sensor {id} is also on line {line}, at another position")));
            }
            (Some(&(_, latest)), Some(here)) if since > latest => {
                (coordinates[index], sources[index]) = (here, (row.line(), since));
            }
            _ => {}
        }
    }
    let positions = place.map(|place| Positions::new(place.frame(), coordinates)).transpose()?;
    merge_channels(Sensors::new(named.ids, positions).map_err(|cause| table.error(cause))?)
}

/// One id a line, with no header.
fn bare_ids(mut table: Table) -> Result<Sensors> {
    table.take_header_as_first_row();
    let mut ids = Vec::new();
    while let Some(row) = table.next_row()? {
        ids.push(row.id(0)?.to_owned());
    }
    merge_channels(Sensors::new(ids, None).map_err(|cause| table.error(cause))?)
}

/// Makes one sensor, `CI.CCC`, of channels such as `CI.CCC..HH` and `CI.CCC..HN` that stand together.
/// Other sensors keep their ids and their order.
pub fn merge_channels(sensors: Sensors) -> Result<Sensors> {
    let mut channels = FxHashMap::<&str, Vec<usize>>::default();
    for (index, id) in sensors.ids().iter().enumerate() {
        if let Some(station) = station_of(id) {
            channels.entry(station).or_default().push(index);
        }
    }
    let point =
        |index: usize| sensors.positions().map_or([0.0; 3], |p| p.frame().point(p.coordinates()[index]));
    let stand_together = |group: &[usize]| {
        group.iter().all(|&other| distance(point(group[0]), point(other)) <= STATION_RADIUS_KM)
    };
    channels.retain(|_, group| group.len() > 1 && stand_together(group));
    if channels.is_empty() {
        return Ok(sensors);
    }
    let kept = sensors.ids().iter().enumerate().filter_map(|(index, id)| {
        match station_of(id).and_then(|station| channels.get_key_value(station)) {
            Some((&station, group)) => (group[0] == index).then(|| (index, station.to_owned())),
            None => Some((index, id.clone())),
        }
    });
    let (indices, ids): (Vec<_>, Vec<_>) = kept.unzip();
    let subset = |all: &Positions| {
        Positions::new(all.frame(), indices.iter().map(|&i| all.coordinates()[i]).collect())
    };
    Ok(Sensors::new(ids, sensors.positions().map(subset).transpose()?)?)
}
