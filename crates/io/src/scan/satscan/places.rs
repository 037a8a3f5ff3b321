//! Population files (id, time, population, covariates) and coordinate files (id, two coordinates).

use sparsense_core::{Frame, Moment, Positions, Progress, Sensors};

use super::{
    super::{dates::year_and_month, headings::amount, long_table::LongTable},
    cases::CaseFormat,
    dates::{DateColumn, USUAL_YEAR},
    files::open,
};
use crate::{
    Input, Result, TableReader,
    error::quoted,
    ids::{IdSet, index_of, to_strings},
};

/// Coordinates that begin this close to the origin, as a share of their range, are a grid's.
const NEAR_ORIGIN: f64 = 0.15;
/// SaTScan dates a census of a month to this day.
const MID_MONTH: i64 = 15;

/// It is opened before the cases, whose columns it explains, and read after them, since they give the century.
pub(crate) struct PopulationFile(TableReader);

impl PopulationFile {
    pub fn open(input: &Input) -> Result<Self> {
        open(input, "an id, a time and a population", 2).map(Self)
    }

    /// The categories of each covariate in the first rows.
    pub fn categories(&self) -> Vec<Vec<String>> {
        (3..self.0.width())
            .map(|column| self.0.preview().map(|row| row.text(column).into()).collect())
            .collect()
    }

    pub fn read(self, cases: &LongTable, format: &CaseFormat) -> Result<LongTable> {
        let Self(mut table) = self;
        let year = match cases.rows.first().and_then(|row| row.moment) {
            Some(Moment::Time(time)) => Some(year_and_month(time).0),
            moment => moment.filter(|moment| moment.is_year()).map(|year| year.position() as i64),
        };
        let mut dates = DateColumn::new(&table, 1, None);
        (dates.day, dates.near) = (MID_MONTH, format.year.or(year).unwrap_or(USUAL_YEAR));
        let (column, covariates): (_, Vec<_>) = (table.width().min(3) - 1, (3..table.width()).collect());
        let first = table.preview().next().map(|row| row.text(1).to_owned());
        // One census needs no date, and some files hold a placeholder.
        let is_dated = column == 2
            && table.preview().any(|row| Some(row.text(1)) != first.as_deref() || dates.read(&row).is_ok());
        let names = (1..=covariates.len()).map(|number| format!("covariate {number}")).collect();
        let mut census = LongTable { covariates: names, ..LongTable::default() };
        while let Some(row) = table.next_row()? {
            let moment = (is_dated && row.text(1) != "unspecified").then(|| dates.read(&row)).transpose()?;
            census.push_row(&row, row.id(0)?, moment, (amount(&row, column)?, None), &covariates)?;
        }
        Ok(census)
    }
}

/// The file does not say what its coordinates are, so without a `frame` the choice is announced.
pub(crate) fn read_coordinates(
    input: &Input,
    frame: Option<Frame>,
    progress: &dyn Progress,
) -> Result<Sensors> {
    let mut table = open(input, "an id and two coordinates", 3)?;
    if table.width() > 3 {
        return Err(table.error("coordinates in more than two dimensions are not supported"));
    }
    let (mut ids, mut coordinates) = (IdSet::default(), Vec::new());
    while let Some(row) = table.next_row()? {
        let place = [row.number(1)?, row.number(2)?];
        frame.unwrap_or(Frame::Planar).check(place).map_err(|cause| row.error(cause))?;
        match coordinates.get(index_of(&mut ids, row.id(0)?)) {
            None => coordinates.push(place),
            Some(&earlier) if earlier == place => {}
            Some(_) => {
                return Err(row.error(format!("{} is listed twice, at two positions", quoted(row.text(0)))));
            }
        }
    }
    let starts_at_origin = |axis: usize| {
        let along = || coordinates.iter().map(|place| place[axis]);
        let (least, most) = (along().fold(f64::MAX, f64::min), along().fold(f64::MIN, f64::max));
        (0.0..=NEAR_ORIGIN * most).contains(&least)
    };
    let on_earth = coordinates.iter().all(|&place| Frame::Geographic.check(place).is_ok());
    let likely = if on_earth && !(starts_at_origin(0) && starts_at_origin(1)) {
        Frame::Geographic
    } else {
        Frame::Planar
    };
    if frame.is_none() && on_earth {
        progress.remark(&format!("{input}: taking the coordinates as {}", likely.names().join(", ")));
    }
    let positions = Positions::new(frame.unwrap_or(likely), coordinates)?;
    Sensors::new(to_strings(&ids), Some(positions)).map_err(|cause| table.error(cause))
}
