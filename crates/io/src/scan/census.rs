//! Tables of populations, and of sensors that may also give their populations and names.

use sparsense_core::{Progress, Sensors};

use super::{
    headings::{AreaColumns, SensorNames, amount, columns_called},
    long_table::LongTable,
    periods::PeriodColumn,
};
use crate::{Header, Input, Result, Row, SensorColumn, TableReader, columns, sensors};

/// The covariates by which a population may be divided.
#[derive(Clone, Copy)]
pub(super) struct Covariates<'a> {
    pub names: &'a [String],
    /// Whether the user asked for them. If not, those that a table lacks are left out.
    pub are_required: bool,
}

struct CensusColumns {
    area: AreaColumns,
    period: Option<PeriodColumn>,
    covariates: Vec<usize>,
    population: usize,
}

impl CensusColumns {
    /// The columns, and a census with no rows yet.
    fn of(table: &TableReader, covariates: Covariates<'_>) -> Result<(Self, LongTable)> {
        // Such as "pop2020" or "popFrac": any multiple of the population serves.
        let prefixed = table.names().iter().rposition(|name| columns::key(name).starts_with("pop"));
        let named = table.column(columns::POPULATION)?.or(prefixed);
        let population = named.map_or_else(|| table.require("population", columns::POPULATION), Ok)?;
        let is_wanted =
            |name: &&String| covariates.are_required || table.column(&[name]).is_ok_and(|at| at.is_some());
        let names: Vec<_> = covariates.names.iter().filter(is_wanted).cloned().collect();
        let (area, period) = (AreaColumns::of(table)?, PeriodColumn::of(table, None)?);
        let columns = Self { area, period, covariates: columns_called(table, &names)?, population };
        Ok((columns, LongTable { covariates: names, ..LongTable::default() }))
    }

    fn covers(&self, column: usize) -> bool {
        let is_period = self.period.as_ref().is_some_and(|period| period.covers(column));
        self.population == column
            || self.area.covers(column)
            || is_period
            || self.covariates.contains(&column)
    }

    fn add(&self, row: &Row<'_>, census: &mut LongTable, names: &mut SensorNames) -> Result<()> {
        let moment = self.period.as_ref().map(|period| period.read(row)).transpose()?;
        let (id, population) = (self.area.read(row, names)?, amount(row, self.population)?);
        census.push_row(row, &id, moment, (population, None), &self.covariates).map(drop)
    }
}

pub(super) fn read_census(
    input: &Input,
    covariates: Covariates<'_>,
    names: &mut SensorNames,
    progress: &dyn Progress,
) -> Result<LongTable> {
    let mut table = input.table(Header::Naming(&[columns::SENSOR, columns::AREA, columns::POPULATION]))?;
    let (columns, mut census) = CensusColumns::of(&table, covariates)?;
    while let Some(row) = table.next_row()? {
        columns.add(&row, &mut census, names)?;
    }
    table.remark_on_unused(|column| columns.covers(column), progress);
    Ok(census)
}

/// The sensors, and their populations if a column has them. A fault in those matters only if they are used.
pub(super) fn read_sensors_and_census(
    input: &Input,
    covariates: Covariates<'_>,
    names: &mut SensorNames,
    progress: &dyn Progress,
) -> Result<(Sensors, Option<Result<LongTable>>)> {
    let table = input.table(Header::Naming(&sensors::NAMES))?;
    let has_population = table.names().iter().any(|name| {
        let key = columns::key(name);
        key.starts_with("pop") || columns::POPULATION.contains(&key.as_str())
    });
    let (area, mut census) =
        (AreaColumns::of(&table)?, has_population.then(|| CensusColumns::of(&table, covariates)));
    let is_used = |&column: &usize| {
        area.covers(column) || matches!(&census, Some(Ok((columns, _))) if columns.covers(column))
    };
    let ids = SensorColumn::of_areas(&table)?;
    let used: Vec<_> = (0..table.width()).filter(is_used).collect();
    let mut add = |row: &Row<'_>| {
        area.read(row, names).ok();
        if let Some(Ok((columns, rows))) = &mut census
            && let Err(fault) = columns.add(row, rows, names)
        {
            census = Some(Err(fault));
        }
    };
    let sensors = sensors::sensors_in(table, ids, &used, &mut add, progress)?;
    Ok((sensors, census.map(|census| census.map(|(_, rows)| rows))))
}
