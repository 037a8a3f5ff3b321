//! Tables with a header: a row per sensor, a row per reading (long), or a row per period (wide).

use sparsense_core::{Exposure, Moment, Positions, Sensors};

use super::{
    census::Census,
    headings::{
        AREA, AreaColumn, CASES, CONTROLS, EXPECTED, PERIOD, POPULATION, PeriodColumn, ROW_NUMBER, TRIALS,
        amount, has_row_names, moment, named, value_column,
    },
    long_table::{LongRow, LongTable},
};
use crate::{
    GraphFile, Header, Input, PlaceColumns, Result, Row, SnapshotReader, TableReader, columns,
    input::Contents, snapshots::wide::WideTable,
};

/// A table's values, and its sensors if it gives their positions.
pub(super) fn read_table(
    input: &Input,
    value: Option<&str>,
    known: Option<&Sensors>,
    graph: Option<&GraphFile>,
) -> Result<(LongTable, Option<Sensors>)> {
    let table = match input.open()? {
        Contents::Bytes(bytes) if bytes.is_npy() => {
            return Ok((read_array(SnapshotReader::of(Contents::Bytes(bytes), None)?, known, graph)?, None));
        }
        table => table.table(Header::Detect)?,
    };
    if table.names().is_empty() {
        let vertices = graph.filter(|graph| graph.vertices() == table.width()).map(GraphFile::ids);
        let array = WideTable::new(table, known.map(Sensors::ids).or(vertices.as_deref()))?;
        return Ok((read_array(array.into(), known, graph)?, None));
    }
    let names_sensors = named(&table, columns::SENSOR).chain(named(&table, AREA)).next().is_some();
    let names_values =
        value.is_some() || named(&table, columns::VALUE).chain(named(&table, CASES)).next().is_some();
    if names_sensors || names_values && PeriodColumn::of(&table)?.is_none() {
        read_long(table, value)
    } else {
        Ok((read_wide(table)?, None))
    }
}

/// An array, or a table with no word in its first row. Columns that nothing names
/// are the known sensors in order, or the graph's vertices, or else are numbered from 1.
fn read_array(
    reader: SnapshotReader,
    known: Option<&Sensors>,
    graph: Option<&GraphFile>,
) -> Result<LongTable> {
    let snapshots = reader.read_all()?;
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
    LongTable::from_wide(&ids, moments.as_deref(), values.view())
}

fn read_wide(mut table: TableReader) -> Result<LongTable> {
    let is_labelled = has_row_names(&table)
        || table.preview().any(|row| row.optional_number(0).is_err() && moment(&row, 0).is_ok());
    let reads_as_time = is_labelled && table.preview().all(|row| moment(&row, 0).is_ok());
    let clock =
        PeriodColumn::of(&table)?.or(reads_as_time.then_some(PeriodColumn { column: 0, joined: 0.into() }));
    let mut labels: Vec<_> = named(&table, PERIOD).chain(named(&table, ROW_NUMBER)).collect();
    labels.extend(is_labelled.then_some(0));
    let is_sensor =
        |column: &usize| !labels.contains(column) && !clock.is_some_and(|clock| clock.joined.covers(*column));
    let sensors: Vec<_> = (0..table.width()).filter(is_sensor).collect();
    let ids: Vec<_> = sensors.iter().map(|&column| table.names()[column].clone()).collect();
    let mut long = LongTable::of_sensors(&ids).map_err(|cause| table.error(cause))?;
    let (mut number, is_alone) = (0.0, table.preview().len() == 1);
    while let Some(row) = table.next_row()? {
        number += 1.0;
        long.make_room(sensors.len()).map_err(|cause| row.error(cause))?;
        let moment = clock
            .map(|clock| clock.read(&row))
            .transpose()?
            .or((!is_alone).then_some(Moment::Number(number)));
        for (sensor, &column) in sensors.iter().enumerate() {
            let value = row.optional_number(column)?.unwrap_or(f64::NAN);
            long.rows.push(LongRow { sensor, moment, value, exposure: None });
        }
    }
    Ok(long)
}

fn read_long(mut table: TableReader, wanted: Option<&str>) -> Result<(LongTable, Option<Sensors>)> {
    let (ids, clock, place) = (AreaColumn::of(&table)?, PeriodColumn::of(&table)?, PlaceColumns::of(&table)?);
    let (values, controls) = (value_column(&table, wanted)?, table.column(CONTROLS)?);
    let exposures = [
        (Exposure::Expected, table.column(EXPECTED)?),
        (Exposure::Trials, controls.or(table.column(TRIALS)?)),
        (Exposure::Population, table.column(POPULATION)?),
    ];
    let exposure = exposures
        .into_iter()
        .find_map(|(kind, column)| Some((kind, column.filter(|&column| column != values)?)));
    let are_cases = named(&table, CASES).any(|column| column == values);
    let mut long = LongTable { exposure: exposure.map(|(kind, _)| kind), are_cases, ..LongTable::default() };
    let mut coordinates = Vec::new();
    while let Some(row) = table.next_row()? {
        let value =
            if are_cases { amount(&row, values)? } else { row.optional_number(values)?.unwrap_or(f64::NAN) };
        let beside = match exposure {
            Some((Exposure::Expected, column)) if !are_cases => {
                Some(row.optional_number(column)?.unwrap_or(f64::NAN))
            }
            Some((Exposure::Trials, column)) if controls.is_some() => Some(amount(&row, column)? + value),
            Some((_, column)) => Some(amount(&row, column)?),
            None => None,
        };
        let id = ids.read(&row)?;
        if are_cases && value > 0.0 && beside.is_some_and(|beside| beside == 0.0 || beside.is_nan()) {
            return Err(row.error(format!("sensor {id:?} has {value} cases but no population")));
        }
        long.make_room(1).map_err(|cause| row.error(cause))?;
        let known = long.ids.len();
        let sensor = long.push(&id, clock.map(|clock| clock.read(&row)).transpose()?, value, beside);
        if sensor < known && clock.is_none() && !are_cases {
            return Err(row.error(format!("sensor {id:?} is listed twice, and the table has no time column")));
        }
        if let Some(here) = place.map(|place| place.read(&row)).transpose()? {
            coordinates.extend((sensor == known).then_some(here));
            if coordinates[sensor] != here {
                return Err(row.error(format!("sensor {id:?} stood at another position on an earlier line")));
            }
        }
    }
    let positions = place
        .filter(|_| !coordinates.is_empty())
        .map(|place| Positions::new(place.frame(), coordinates))
        .transpose()?;
    let sensors = positions.map(|positions| Sensors::new(long.ids(), Some(positions))).transpose()?;
    Ok((long, sensors))
}

/// Where a table of sensors gives their populations.
pub(super) struct CensusColumns {
    ids: AreaColumn,
    period: Option<PeriodColumn>,
    pub population: usize,
}

impl CensusColumns {
    pub fn of(table: &TableReader) -> Result<Self> {
        // Such as "pop2020" or "popFrac": any multiple of the population serves.
        let prefixed = table.names().iter().rposition(|name| columns::key(name).starts_with("pop"));
        let population = table
            .column(POPULATION)?
            .or(prefixed)
            .map_or_else(|| table.require("population", POPULATION), Ok)?;
        Ok(Self { ids: AreaColumn::of(table)?, period: PeriodColumn::of(table)?, population })
    }

    pub fn add(&self, row: &Row<'_>, census: &mut Census) -> Result<()> {
        let moment = self.period.map(|period| period.read(row)).transpose()?;
        census.add(&self.ids.read(row)?, moment, amount(row, self.population)?);
        Ok(())
    }
}

pub(super) fn read_census(input: &Input) -> Result<Census> {
    let mut table = input.table(Header::Naming(&[columns::SENSOR, AREA, POPULATION]))?;
    let (columns, mut census) = (CensusColumns::of(&table)?, Census::default());
    while let Some(row) = table.next_row()? {
        columns.add(&row, &mut census)?;
    }
    Ok(census)
}
