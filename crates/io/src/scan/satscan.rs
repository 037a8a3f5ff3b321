//! SaTScan's files, which have no header: `.cas` and `.ctl` (id, count, time), `.pop` (id, time,
//! population) and `.geo` (id, two coordinates).

use sparsense_core::{Exposure, Frame, Positions, Progress, Sensors};

use super::{
    census::Census,
    headings::{amount, moment},
    long_table::LongTable,
};
use crate::{Header, Input, Result, TableReader, ids::index_of};

/// Coordinates that begin this close to the origin, as a share of their range, are a grid's.
const NEAR_ORIGIN: f64 = 0.15;

fn open(input: &Input, columns: &str, least: usize) -> Result<TableReader> {
    let table = input.table(Header::Absent)?;
    if table.width() < least { Err(table.error(format!("each line needs {columns}"))) } else { Ok(table) }
}

/// Cases, and any controls, which make each record's exposure its number of trials.
pub(super) fn read_cases(
    cases: &Input,
    controls: Option<&Input>,
    timed: bool,
    progress: &dyn Progress,
) -> Result<LongTable> {
    let exposure = controls.map(|_| Exposure::Trials);
    let mut long = LongTable { exposure, are_cases: true, omits_zeros: true, ..LongTable::default() };
    for (input, share) in [(cases, 1.0)].into_iter().chain(controls.map(|input| (input, 0.0))) {
        let mut table = open(input, "an id and a count", 2)?;
        let timed = timed && table.width() > 2;
        if table.width() > 3 {
            progress.remark(&format!("{}: covariates are pooled, not adjusted for", table.name()));
        }
        while let Some(row) = table.next_row()? {
            let count = amount(&row, 1)?;
            if count.fract() != 0.0 {
                return Err(row.cell_error(1, "is not a count"));
            }
            // Zeros may be listed or not, and both mean the same.
            if count > 0.0 {
                long.push(
                    row.id(0)?,
                    timed.then(|| moment(&row, 2)).transpose()?,
                    share * count,
                    Some(count),
                );
            } else {
                index_of(&mut long.ids, row.id(0)?);
            }
        }
    }
    Ok(long)
}

pub(super) fn read_population(input: &Input) -> Result<Census> {
    let mut table = open(input, "an id, a time and a population", 2)?;
    let (mut census, column) = (Census::default(), table.width().min(3) - 1);
    let first = table.preview().next().map(|row| row.text(1).to_owned());
    // One census needs no date, and some files hold a placeholder.
    let dated = column == 2
        && table.preview().any(|row| Some(row.text(1)) != first.as_deref() || moment(&row, 1).is_ok());
    while let Some(row) = table.next_row()? {
        census.add(row.id(0)?, dated.then(|| moment(&row, 1)).transpose()?, amount(&row, column)?);
    }
    Ok(census)
}

/// The file does not say what its coordinates are, so without a `frame` the choice is announced.
pub(super) fn read_coordinates(
    input: &Input,
    frame: Option<Frame>,
    progress: &dyn Progress,
) -> Result<Sensors> {
    let mut table = open(input, "an id and two coordinates", 3)?;
    if table.width() > 3 {
        return Err(table.error("coordinates in more than two dimensions are not supported"));
    }
    let (mut ids, mut coordinates) = (Vec::new(), Vec::new());
    while let Some(row) = table.next_row()? {
        let place = [row.number(1)?, row.number(2)?];
        frame.unwrap_or(Frame::Planar).check(place).map_err(|cause| row.error(cause))?;
        ids.push(row.id(0)?.to_owned());
        coordinates.push(place);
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
        progress.remark(&format!(
            "{}: taking the coordinates as {}",
            table.name(),
            likely.names().join(", ")
        ));
    }
    let positions = Positions::new(frame.unwrap_or(likely), coordinates)?;
    Sensors::new(ids, Some(positions)).map_err(|cause| table.error(cause))
}
