//! What each column of an analyst's table holds, going by its heading, and how its cells are read.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::{Result, Row, SensorColumn, TableReader, columns};

pub(super) const OBSERVED: &[&str] = &["observed", "obs", "measurement"];
pub(super) const EXPECTED: &[&str] = &["expected", "baseline"];
pub(super) const TRIALS: &[&str] = &["trials", "tests", "tested"];
pub(super) const CONTROLS: &[&str] = &["controls"];
pub(super) const ROW_NUMBER: &[&str] = &["index", "unnamed0", "row", "snapshot"];
/// Covariates that are adjusted for unasked, where they divide a sensor's population.
pub(super) const USUAL_COVARIATES: &[&str] =
    &["age", "agegroup", "ageband", "sex", "gender", "race", "ethnicity", "stratum", "covariate"];

/// Each sensor's name by its id.
pub(super) type SensorNames = FxHashMap<String, String>;

/// A number that cannot be negative.
pub(super) fn amount(row: &Row<'_>, column: usize) -> Result<f64> {
    match row.optional_number(column)? {
        Some(number) if number < 0.0 => Err(row.cell_error(column, "is negative")),
        number => Ok(number.unwrap_or(f64::NAN)),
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

/// Where a row's sensor is given. Without a column of ids, rows are numbered from 1.
#[derive(Clone, Copy)]
pub(super) struct AreaColumns {
    id: Option<SensorColumn>,
    name: Option<usize>,
}

impl AreaColumns {
    pub fn of(table: &TableReader) -> Result<Self> {
        let id = SensorColumn::of_areas(table)?.or(has_row_names(table).then_some(0.into()));
        let is_free = |&column: &usize| {
            id.is_some_and(|id| !id.covers(column))
                && table.preview().any(|row| row.label(column).contains(char::is_alphabetic))
        };
        let is_name = |column: &usize| {
            let key = columns::key(&table.names()[*column]);
            key.strip_suffix("name")
                .is_some_and(|of| of.is_empty() || [columns::SENSOR, columns::AREA].concat().contains(&of))
        };
        // Beside a code, `county` is a name; beside `site` it says only where the site is.
        let is_coded = id.is_some_and(|id| named(table, columns::AREA_CODE).any(|column| id.covers(column)));
        let mut names =
            (0..table.names().len()).filter(is_name).chain(named(table, columns::AREA).filter(|_| is_coded));
        Ok(Self { id, name: names.find(is_free) })
    }

    pub fn covers(self, column: usize) -> bool {
        self.id.is_some_and(|id| id.covers(column)) || self.name == Some(column)
    }

    /// The row's id. Its name, if it is new, goes into `names`.
    pub fn read<'a>(self, row: &Row<'a>, names: &mut SensorNames) -> Result<Cow<'a, str>> {
        let id = self.id.map_or_else(|| Ok((row.index + 1).to_string().into()), |column| column.read(row))?;
        if let Some(name) = self.name.map(|column| row.text(column))
            && !name.is_empty()
            && !names.contains_key(id.as_ref())
        {
            names.insert(id.to_string(), name.into());
        }
        Ok(id)
    }
}

/// The column called `wanted`, or by a usual name, or else the only one of numbers that is not `is_taken`.
pub(super) fn value_column(
    table: &TableReader,
    wanted: Option<&str>,
    is_taken: impl Fn(usize) -> bool,
) -> Result<usize> {
    if let Some(name) = wanted {
        return table.require(name, &[name]);
    }
    let usual = [columns::VALUE, columns::CASES, OBSERVED].concat();
    let places =
        [columns::SENSOR, columns::AREA, columns::LATITUDE, columns::LONGITUDE, columns::X, columns::Y];
    let others = [columns::TIME, ROW_NUMBER, &[""], columns::POPULATION, EXPECTED, TRIALS, CONTROLS];
    let used: Vec<_> = named(table, &[places.concat(), others.concat()].concat()).collect();
    let is_spare = |&column: &usize| {
        !used.contains(&column)
            && !is_taken(column)
            && table.preview().all(|row| row.optional_number(column).is_ok())
    };
    match (table.column(&usual)?, &(0..table.width()).filter(is_spare).collect::<Vec<_>>()[..]) {
        (None, &[only]) => Ok(only),
        _ => table.require("value", &usual),
    }
}

/// The columns of these names, all of which must be there.
pub(super) fn columns_called(table: &TableReader, names: &[String]) -> Result<Vec<usize>> {
    names.iter().map(|name| table.require(name, &[name])).collect()
}
