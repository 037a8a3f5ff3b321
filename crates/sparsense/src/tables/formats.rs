//! Tables with a header: a row per sensor, a row per reading (long), or a row per period (wide).

use std::path::Path;

use sparsense_core::{Positions, Sensors};
use sparsense_io::{GraphFile, Header, PlaceColumns, Result, Table, columns, read_snapshots};
use sparsense_scan::Exposure;

use super::{
    Census, Moment, Records,
    headings::{
        AREA, CASES, CONTROLS, Clock, EXPECTED, Ids, PERIOD, POPULATION, ROW_NUMBER, TRIALS, amount,
        has_row_names, moment, named, value_column,
    },
    records::Record,
};

/// A table's records, and its sensors if it gives their positions.
pub(super) fn read_table(
    path: &Path,
    value: Option<&str>,
    known: Option<&Sensors>,
    graph: Option<&GraphFile>,
) -> crate::Result<(Records, Option<Sensors>)> {
    let table = (!sparsense_io::is_npy(path)).then(|| Table::open(path, Header::Detect)).transpose()?;
    let width = table.as_ref().map(Table::width);
    let Some(table) = table.filter(|table| !table.names().is_empty()) else {
        return Ok((read_array(path, width, known, graph)?, None));
    };
    let names_sensors = named(&table, columns::SENSOR).chain(named(&table, AREA)).next().is_some();
    let names_values =
        value.is_some() || named(&table, columns::VALUE).chain(named(&table, CASES)).next().is_some();
    if names_sensors || names_values && Clock::of(&table)?.is_none() {
        read_long(table, value)
    } else {
        Ok((read_wide(table)?, None))
    }
}

/// An array, or a table of this `width` with no word in its first row. Columns that nothing names
/// are the known sensors in order, or the graph's vertices, or else are numbered from 1.
fn read_array(
    path: &Path,
    width: Option<usize>,
    known: Option<&Sensors>,
    graph: Option<&GraphFile>,
) -> crate::Result<Records> {
    let vertices = graph.filter(|graph| Some(graph.vertices()) == width).map(GraphFile::ids);
    let snapshots = read_snapshots(path, known.map(Sensors::ids).or(vertices.as_deref()))?;
    let values = snapshots.readings.into_f64();
    let ids = match (snapshots.ids, known, graph) {
        (Some(ids), ..) => ids,
        (None, Some(known), _) => known.ids().to_vec(),
        (None, None, Some(graph)) if graph.vertices() == values.ncols() => {
            graph.clone().aligned(values.ncols(), None)?.ids()
        }
        (None, ..) => (1..=values.ncols()).map(|number| number.to_string()).collect(),
    };
    let moments: Option<Vec<_>> = snapshots.times.map(|times| times.into_iter().map(Moment::Time).collect());
    Records::wide(&ids, moments.as_deref(), values.view())
}

fn read_wide(mut table: Table) -> crate::Result<Records> {
    let is_labelled = has_row_names(&table)
        || table.preview().any(|row| row.optional_number(0).is_err() && moment(&row, 0).is_ok());
    let reads_as_time = is_labelled && table.preview().all(|row| moment(&row, 0).is_ok());
    let clock = Clock::of(&table)?.or(reads_as_time.then_some(Clock { column: 0, joined: 0.into() }));
    let mut labels: Vec<_> = named(&table, PERIOD).chain(named(&table, ROW_NUMBER)).collect();
    labels.extend(is_labelled.then_some(0));
    let is_sensor =
        |column: &usize| !labels.contains(column) && !clock.is_some_and(|clock| clock.joined.covers(*column));
    let sensors: Vec<_> = (0..table.width()).filter(is_sensor).collect();
    let ids: Vec<_> = sensors.iter().map(|&column| table.names()[column].clone()).collect();
    let mut records = Records::of_sensors(&ids).map_err(|cause| table.error(cause))?;
    let (mut number, is_alone) = (0.0, table.preview().len() == 1);
    while let Some(row) = table.next_row()? {
        number += 1.0;
        records.make_room(sensors.len()).map_err(|cause| row.error(cause))?;
        let moment = clock
            .map(|clock| clock.read(&row))
            .transpose()?
            .or((!is_alone).then_some(Moment::Number(number)));
        for (sensor, &column) in sensors.iter().enumerate() {
            let value = row.optional_number(column)?.unwrap_or(f64::NAN);
            records.rows.push(Record { sensor, moment, value, exposure: None });
        }
    }
    Ok(records)
}

fn read_long(mut table: Table, wanted: Option<&str>) -> crate::Result<(Records, Option<Sensors>)> {
    let (ids, clock, place) = (Ids::of(&table)?, Clock::of(&table)?, PlaceColumns::of(&table)?);
    let (values, controls) = (value_column(&table, wanted)?, table.column(CONTROLS)?);
    let exposures = [
        (Exposure::Expected, table.column(EXPECTED)?),
        (Exposure::Trials, controls.or(table.column(TRIALS)?)),
        (Exposure::Population, table.column(POPULATION)?),
    ];
    let exposure = exposures
        .into_iter()
        .find_map(|(kind, column)| Some((kind, column.filter(|&column| column != values)?)));
    let mut records = Records::default();
    records.exposure = exposure.map(|(kind, _)| kind);
    records.are_cases = named(&table, CASES).any(|column| column == values);
    let mut coordinates = Vec::new();
    while let Some(row) = table.next_row()? {
        let value = if records.are_cases {
            amount(&row, values)?
        } else {
            row.optional_number(values)?.unwrap_or(f64::NAN)
        };
        let beside = match exposure {
            Some((Exposure::Expected, column)) if !records.are_cases => {
                Some(row.optional_number(column)?.unwrap_or(f64::NAN))
            }
            Some((Exposure::Trials, column)) if controls.is_some() => Some(amount(&row, column)? + value),
            Some((_, column)) => Some(amount(&row, column)?),
            None => None,
        };
        let id = ids.read(&row, records.rows.len() + 1)?;
        if records.are_cases && value > 0.0 && beside.is_some_and(|beside| beside == 0.0 || beside.is_nan()) {
            return Err(row.error(format!("sensor {id:?} has {value} cases but no population")).into());
        }
        records.make_room(1).map_err(|cause| row.error(cause))?;
        let known = records.ids.len();
        let sensor = records.push(&id, clock.map(|clock| clock.read(&row)).transpose()?, value, beside);
        if sensor < known && clock.is_none() && !records.are_cases {
            return Err(row
                .error(format!("sensor {id:?} is listed twice, and the table has no time column"))
                .into());
        }
        if let Some(here) = place.map(|place| place.read(&row)).transpose()? {
            coordinates.extend((sensor == known).then_some(here));
            if coordinates[sensor] != here {
                return Err(row
                    .error(format!("sensor {id:?} stood at another position on an earlier line"))
                    .into());
            }
        }
    }
    let positions = place
        .filter(|_| !coordinates.is_empty())
        .map(|place| Positions::new(place.frame(), coordinates))
        .transpose()?;
    let sensors =
        positions.map(|positions| Sensors::new(records.ids.clone(), Some(positions))).transpose()?;
    Ok((records, sensors))
}

/// The populations in a table of sensors. Unless `required`, a table with no such column gives `None`.
pub(super) fn read_census(path: &Path, required: bool) -> Result<Option<Census>> {
    let mut table = Table::open(path, Header::Naming(&[columns::SENSOR, AREA, POPULATION]))?;
    // Such as "pop2020" or "popFrac": any multiple of the population serves.
    let prefixed = table.names().iter().rposition(|name| columns::key(name).starts_with("pop"));
    let column = match table.column(POPULATION)?.or(prefixed) {
        Some(column) => column,
        None if required => table.require("population", POPULATION)?,
        None => return Ok(None),
    };
    let (ids, clock) = (Ids::of(&table)?, Clock::of(&table)?);
    let (mut census, mut number) = (Census::default(), 0);
    while let Some(row) = table.next_row()? {
        number += 1;
        census.add(
            &ids.read(&row, number)?,
            clock.map(|clock| clock.read(&row)).transpose()?,
            amount(&row, column)?,
        );
    }
    Ok(Some(census))
}
