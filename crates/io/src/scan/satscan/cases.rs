//! Case and control files: an id, a count, perhaps a time, and then covariates or a measurement.
//!
//! They have no header. Without a parameter file, what the columns hold is worked out and announced.

use rustc_hash::FxHashSet;
use sparsense_core::{Exposure, Moment, Progress};

use super::{
    super::{headings::amount, long_table::LongTable},
    dates::{DateColumn, USUAL_YEAR},
    files::{SatscanFiles, open},
};
use crate::{Result, TableReader};

/// A column with more distinct numbers than five-year age groups have may well be no covariate.
const MOST_CATEGORIES: usize = 20;

/// What is known of a case file before it is read.
#[derive(Clone, Debug, Default)]
pub(crate) struct CaseFormat {
    pub has_times: Option<bool>,
    pub has_measurements: Option<bool>,
    /// A year of the study, if its times are known to be dates.
    pub year: Option<i64>,
    pub time_format: Option<String>,
    pub has_population: bool,
    /// For each of the population's covariates, some of its categories.
    pub covariates: Vec<Vec<String>>,
}

/// Whether the numbers of the last column are measurements, for a file with no population or controls.
fn holds_measurements(table: &TableReader, dates: &DateColumn, stated: Option<bool>) -> Result<bool> {
    let last = table.width() - 1;
    let numbers: Option<Vec<_>> = table.preview().map(|row| row.as_number(last)).collect();
    let is_date = |row| {
        last == 2
            && matches!(dates.read(&row), Ok(Moment::Time(_)))
            && row.number(last).is_ok_and(|n| n.fract() == 0.0)
    };
    let Some(numbers) = numbers.filter(|_| last > 1 && !table.preview().all(is_date)) else {
        return Ok(false);
    };
    let (least, most) =
        numbers.iter().fold((f64::MAX, f64::MIN), |(least, most), &n| (least.min(n), most.max(n)));
    let is_doubtful = match last {
        // Numbered periods start near 1.
        2 => {
            let are_years = [least, most].into_iter().all(|number| Moment::Number(number).is_year());
            !are_years && least > 1.0 + most / 10.0 && table.preview().all(|row| row.text(1) == "1")
        }
        _ => numbers.iter().map(|number| number.to_bits()).collect::<FxHashSet<_>>().len() > MOST_CATEGORIES,
    };
    match stated {
        Some(stated) => Ok(stated),
        None if numbers.iter().any(|number| number.fract() != 0.0) => Ok(true),
        None if is_doubtful || least < 0.0 => Err(table.error(format!(
            "column {} could hold measurements or {}; state the model, normal for the first or permutation for the second",
            last + 1,
            if last == 2 { "times" } else { "a covariate" }
        ))),
        None => Ok(false),
    }
}

/// Whether the third column holds times, given how many columns at the end cannot.
fn holds_times(table: &TableReader, dates: &DateColumn, format: &CaseFormat, measured: usize) -> bool {
    let is_category =
        |row: crate::Row<'_>| format.covariates[0].iter().any(|category| category == row.text(2));
    let is_weighted =
        measured > 0 && table.preview().any(|row| row.as_number(2).is_some_and(|n| n.fract() != 0.0));
    let could_be_time =
        |row: crate::Row<'_>| dates.read(&row).is_ok() || row.text(2).matches(['/', '-']).count() == 2;
    table.width() > 2 + measured
        && !is_weighted
        && !(table.width() <= 2 + format.covariates.len() && table.preview().any(is_category))
        && (format.time_format.is_some() || table.preview().any(could_be_time))
}

/// Cases, and any controls, which make each row's exposure its number of trials.
pub(crate) fn read_cases(
    files: &SatscanFiles,
    format: &CaseFormat,
    progress: &dyn Progress,
) -> Result<LongTable> {
    let exposure = files.controls.as_ref().map(|_| Exposure::Trials);
    let mut long = LongTable { exposure, is_line_list: true, ..LongTable::default() };
    let mut layout = None;
    for (input, share) in
        [(&files.cases, 1.0)].into_iter().chain(files.controls.iter().map(|input| (input, 0.0)))
    {
        let mut table = open(input, "an id and a count", 2)?;
        let mut dates = DateColumn::new(&table, 2, format.time_format.as_deref());
        (dates.near, dates.dates_years) = (format.year.unwrap_or(USUAL_YEAR), format.year.is_some());
        let is_measured = match format.has_times {
            Some(_) => format.has_measurements == Some(true),
            None => {
                !format.has_population
                    && exposure.is_none()
                    && holds_measurements(&table, &dates, format.has_measurements)?
            }
        };
        let has_times =
            format.has_times.unwrap_or_else(|| holds_times(&table, &dates, format, is_measured.into()));
        let rest: Vec<_> = (2 + usize::from(has_times)..table.width()).collect();
        let (measurement, covariates) = match rest[..] {
            [column] if is_measured => (Some(column), &[][..]),
            [] if is_measured => return Err(table.error("each line needs a measurement at its end")),
            _ if is_measured => return Err(table.error("the normal model with weights is not supported")),
            _ => (None, &rest[..]),
        };
        if layout.replace((has_times, rest.len())).is_some_and(|of_cases| of_cases != (has_times, rest.len()))
        {
            return Err(table.error("the controls need the same columns as the cases"));
        }
        if format.has_times.is_none() && table.width() > 2 {
            let last = rest.iter().map(|_| if is_measured { "measurement" } else { "covariate" });
            let columns: Vec<_> =
                ["id", "count"].into_iter().chain(has_times.then_some("time")).chain(last).collect();
            progress.remark(&format!("{input}: taking the columns as {}", columns.join(", ")));
        }
        long.are_cases = !is_measured;
        long.covariates = (1..=covariates.len()).map(|number| format!("covariate {number}")).collect();
        while let Some(row) = table.next_row()? {
            let (id, count) = (row.id(0)?, amount(&row, 1)?);
            if count.fract() != 0.0 {
                return Err(row.cell_error(1, "is not a count"));
            }
            // Zeros may be listed or not. Either way the row's date is part of the study.
            let moment = has_times.then(|| dates.read(&row)).transpose()?;
            let Some(column) = measurement else {
                long.push_row(&row, id, moment, (share * count, Some(count)), covariates)?;
                continue;
            };
            long.make_room(count.min(f64::from(u32::MAX)) as usize).map_err(|cause| row.error(cause))?;
            let value = row.number(column)?;
            (0..count as usize).for_each(|_| _ = long.push(id, moment, value, None));
        }
    }
    Ok(long)
}
