//! What each column of an analyst's table holds, going by its heading, and how its cells are read.

use sparsense_core::Moment;

use crate::{Result, Row, SensorColumn, TableReader, TimeColumn, columns, parse_time};

pub(super) const AREA: &[&str] =
    &["location", "region", "district", "county", "area", "tract", "zip", "zipcode", "fips"];
pub(super) const CASES: &[&str] = &["count", "counts", "cases", "case", "events", "deaths"];
const OBSERVED: &[&str] = &["observed", "obs", "measurement"];
pub(super) const POPULATION: &[&str] = &["population", "pop", "exposure"];
pub(super) const EXPECTED: &[&str] = &["expected", "baseline"];
pub(super) const TRIALS: &[&str] = &["trials", "tests", "tested"];
pub(super) const CONTROLS: &[&str] = &["controls"];
pub(super) const PERIOD: &[&str] = &["period", "step", "hour", "day", "week", "month", "year"];
pub(super) const ROW_NUMBER: &[&str] = &["index", "unnamed0", "row", "snapshot"];
/// As seconds since 1970 this is in 1973; smaller numbers count periods.
const LEAST_EPOCH: f64 = 1e8;

/// A number is a period's own, unless it spells a date or is large enough to be an epoch time.
pub(super) fn moment(row: &Row<'_>, column: usize) -> Result<Moment> {
    let month = || parse_time(&format!("{}{}01", row.text(column), row.text(column).get(4..5)?)).ok();
    match row.as_number(column) {
        Some(number) if number.abs() < LEAST_EPOCH => {
            let date = (number >= LEAST_EPOCH / 10.0).then(|| parse_time(&format!("{number}T0000")).ok());
            Ok(date.flatten().map_or(Moment::Number(number), Moment::Time))
        }
        _ => row.time(column).or_else(|error| month().ok_or(error)).map(Moment::Time),
    }
}

/// A number that cannot be negative.
pub(super) fn amount(row: &Row<'_>, column: usize) -> Result<f64> {
    match row.optional_number(column)? {
        Some(number) if number < 0.0 => Err(row.cell_error(column, "is negative")),
        number => Ok(number.unwrap_or(f64::NAN)),
    }
}

/// Where a row's moment is given.
#[derive(Clone, Copy)]
pub(super) struct PeriodColumn {
    pub column: usize,
    pub joined: TimeColumn,
}

impl PeriodColumn {
    pub fn of(table: &TableReader) -> Result<Option<Self>> {
        if let Some(column) = table.column(columns::TIME)? {
            return Ok(Some(Self { column, joined: table.time_column(columns::TIME)? }));
        }
        match named(table, PERIOD).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [column] => Ok(Some(Self { column, joined: column.into() })),
            [first, second, ..] => {
                let [first, second] = [first, second].map(|column| &table.names()[column]);
                Err(table.error(format!(
                    "the time is split over {first:?} and {second:?}; give it in one column, \"time\""
                )))
            }
        }
    }

    pub fn read(self, row: &Row<'_>) -> Result<Moment> {
        if self.joined == self.column.into() {
            moment(row, self.column)
        } else {
            row.time(self.joined).map(Moment::Time)
        }
    }
}

/// The columns called by any of these names.
pub(super) fn named<'a>(table: &'a TableReader, aliases: &'a [&str]) -> impl Iterator<Item = usize> + 'a {
    (0..table.names().len())
        .filter(|&column| aliases.contains(&columns::key(&table.names()[column]).as_str()))
}

pub(super) fn has_row_names(table: &TableReader) -> bool {
    table.names().first().is_some_and(String::is_empty)
}

/// Where a row's sensor is named: in a column of ids, in one of areas, or nowhere.
pub(super) enum AreaColumn {
    Sensors(SensorColumn),
    Column(usize),
    RowNumbers,
}

impl AreaColumn {
    pub fn of(table: &TableReader) -> Result<Self> {
        Ok(match (table.column(columns::SENSOR)?, table.column(AREA)?) {
            (Some(_), _) => Self::Sensors(SensorColumn::of(table)?),
            (None, Some(column)) => Self::Column(column),
            (None, None) if has_row_names(table) => Self::Column(0),
            (None, None) => Self::RowNumbers,
        })
    }

    pub fn read<'a>(&self, row: &Row<'a>) -> Result<std::borrow::Cow<'a, str>> {
        match self {
            Self::Sensors(column) => column.read(row),
            Self::Column(column) => row.id(*column).map(Into::into),
            Self::RowNumbers => Ok((row.index + 1).to_string().into()),
        }
    }
}

/// The column called `wanted`, or by a usual name, or else the only one of numbers with no other use.
pub(super) fn value_column(table: &TableReader, wanted: Option<&str>) -> Result<usize> {
    if let Some(name) = wanted {
        return table.require(name, &[name]);
    }
    let usual = [columns::VALUE, CASES, OBSERVED].concat();
    let uses = [
        columns::SENSOR,
        AREA,
        columns::TIME,
        PERIOD,
        ROW_NUMBER,
        &[""],
        POPULATION,
        EXPECTED,
        TRIALS,
        CONTROLS,
    ];
    let uses =
        [uses.concat(), [columns::LATITUDE, columns::LONGITUDE, columns::X, columns::Y].concat()].concat();
    let used: Vec<_> = named(table, &uses).collect();
    let is_spare = |column: &usize| {
        !used.contains(column) && table.preview().all(|row| row.optional_number(*column).is_ok())
    };
    match (table.column(&usual)?, &(0..table.width()).filter(is_spare).collect::<Vec<_>>()[..]) {
        (None, &[only]) => Ok(only),
        _ => table.require("value", &usual),
    }
}
