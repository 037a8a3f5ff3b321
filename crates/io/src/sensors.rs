//! Tables of sensors.

use rustc_hash::FxHashMap;
use sparsense_core::{Positions, Progress, Sensors, Time, distance, memory, robust};

use crate::{
    AsInput, Header, PlaceColumns, Result, Row, SensorColumn, TableReader, columns,
    error::{TOO_LARGE, quoted},
    ids::{IdSet, index_of, to_strings},
    matcher::station_of,
};

const EPOCH_START: &[&str] = &["starttime", "startdate", "start", "ondate"];
const CHANNEL: &[&str] = &["channel", "cha", "chan", "component"];
/// Channels further apart than this are instruments of an array that shares one station code.
const STATION_RADIUS_KM: f64 = 0.1;

/// From the deepest trench to the highest summit. Anything else, such as -12345, stands for "unknown".
const ELEVATIONS_KM: std::ops::RangeInclusive<f64> = -11.0..=9.0;
const BYTES_PER_SENSOR: usize = 170;
pub(crate) const NAMES: [&[&str]; 5] =
    [columns::SENSOR, columns::LATITUDE, columns::LONGITUDE, columns::X, columns::Y];

/// What the row that counts says of a sensor.
#[derive(Clone, Copy)]
struct Siting {
    line: u64,
    since: Option<Time>,
    place: Option<[f64; 2]>,
    elevation: Option<f64>,
}

/// Reads sensors: an id each, with latitude and longitude, x and y, or no position, and perhaps an elevation.
///
/// Of a station's several epochs the latest counts, and its channels become one sensor.
pub fn read_sensors(input: impl AsInput, progress: &dyn Progress) -> Result<Sensors> {
    sensors_in(input.as_input().table(Header::Naming(&NAMES))?, None, &[], &mut |_| {}, progress)
}

/// Also hands each row to a caller who reads its `other_columns`, and may know its column of ids.
pub(crate) fn sensors_in(
    mut table: TableReader,
    sensor: Option<SensorColumn>,
    other_columns: &[usize],
    each_row: &mut dyn FnMut(&Row<'_>),
    progress: &dyn Progress,
) -> Result<Sensors> {
    if table.width() == 1 && sensor.is_none() && table.column(columns::SENSOR)?.is_none() {
        return bare_ids(table);
    }
    let (sensor, place) = (sensor.map_or_else(|| SensorColumn::of(&table), Ok)?, PlaceColumns::of(&table)?);
    let (start, channel) = (table.column(EPOCH_START)?, table.column(CHANNEL)?);
    let height = place.map_or(Ok(None), |_| table.column(columns::ELEVATION))?;
    let (mut ids, mut sitings) = (IdSet::default(), Vec::<Siting>::new());
    while let Some(row) = table.next_row()? {
        each_row(&row);
        let here = Siting {
            line: row.line(),
            since: start.and_then(|column| row.time(column).ok()),
            place: place.map(|place| place.read(&row)).transpose()?,
            elevation: height.and_then(|column| row.as_number(column)),
        };
        let index = index_of(&mut ids, &sensor.read(&row)?);
        match sitings.get_mut(index) {
            None => {
                sparsense_core::Error::check_size("a sensor count", index as u64 + 1, Sensors::LIMIT as u64)
                    .map_err(|cause| row.error(cause))?;
                if index.is_power_of_two() {
                    // The tables double here, and their many small allocations cannot fail gently.
                    memory::check(index * BYTES_PER_SENSOR).map_err(|_| row.error(TOO_LARGE))?;
                }
                sitings.push(here);
            }
            Some(&mut Siting { line, place, .. }) if start.or(channel).is_none() && place != here.place => {
                let id = quoted(&ids[index]);
                return Err(row.error(format!("sensor {id} is also on line {line}, at another position")));
            }
            Some(earlier) if here.since > earlier.since => *earlier = here,
            Some(_) => {}
        }
    }
    let is_used = |column| {
        let is_place = place.is_some_and(|place| place.covers(column));
        let is_detail = [start, channel, height].contains(&Some(column));
        sensor.covers(column) || is_place || is_detail || other_columns.contains(&column)
    };
    table.remark_on_unused(is_used, progress);
    let coordinates = sitings.iter().filter_map(|siting| siting.place).collect();
    let mut positions = place.map(|place| Positions::new(place.frame(), coordinates)).transpose()?;
    if let Some(elevations) = height.and_then(|column| elevations(&table, column, &sitings, progress)) {
        positions = positions.map(|positions| positions.with_elevations(elevations)).transpose()?;
    }
    merge_channels(Sensors::new(to_strings(&ids), positions).map_err(|cause| table.error(cause))?)
}

/// In kilometres. The median stands in for those unknown, since sea level may be far from any sensor.
fn elevations(
    table: &TableReader,
    column: usize,
    sitings: &[Siting],
    progress: &dyn Progress,
) -> Option<Vec<f64>> {
    let name = &table.names()[column];
    let per_kilometre = columns::units_per_kilometre(name).unwrap_or(1000.0);
    let known = sitings
        .iter()
        .map(|siting| Some(siting.elevation? / per_kilometre).filter(|km| ELEVATIONS_KM.contains(km)));
    let median = robust::median(known.clone().flatten());
    if let unknown @ 1.. = known.clone().filter(Option::is_none).count() {
        let remedy =
            median.map_or("it is not used".into(), |km| format!("they get the median, {:.0} m", 1000.0 * km));
        let (file, name, count) = (table.name(), quoted(name), sitings.len());
        progress.remark(&format!(
            "{file}: column {name} has no possible elevation for {unknown} of {count} sensors; {remedy}"
        ));
    }
    median.map(|median| known.map(|km| km.unwrap_or(median)).collect())
}

/// One id a line, with no header.
fn bare_ids(mut table: TableReader) -> Result<Sensors> {
    table.take_header_as_first_row();
    let mut ids = Vec::new();
    while let Some(row) = table.next_row()? {
        ids.push(row.id(0)?.to_owned());
    }
    merge_channels(Sensors::new(ids, None).map_err(|cause| table.error(cause))?)
}

/// Makes one sensor, `CI.CCC`, of channels such as `CI.CCC..HH` and `CI.CCC..HN` that stand together.
/// Other sensors keep their ids and their order.
pub(crate) fn merge_channels(sensors: Sensors) -> Result<Sensors> {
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
    Ok(Sensors::new(ids, sensors.positions().map(|all| all.select(&indices)))?)
}
