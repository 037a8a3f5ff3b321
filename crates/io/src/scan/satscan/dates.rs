//! SaTScan's dates: `Y/M/D`, `Y/M`, `M/D/YYYY` or `M/YYYY`, with `/`, `-`, `.` or `*` between the parts.

use sparsense_core::Moment;

use super::super::{
    dates::{nearest_year, start_of_day},
    periods::PeriodColumn,
};
use crate::{Result, Row, TableReader};

/// Two-digit years are put near this one when nothing tells when the study was.
pub(super) const USUAL_YEAR: i64 = 2000;

pub(super) struct DateColumn {
    column: usize,
    /// For what SaTScan itself would not read, such as times of day, and for a stated format.
    otherwise: PeriodColumn,
    is_formatted: bool,
    is_day_first: bool,
    /// The day that a month alone stands for.
    pub day: i64,
    /// A year near those of two digits.
    pub near: i64,
    /// Whether a bare number is a year that stands for its first day.
    pub dates_years: bool,
}

fn parts(text: &str) -> Option<Vec<i64>> {
    let is_part = |part: &str| part.len() <= 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    text.split(['/', '-', '.', '*']).map(|part| part.parse().ok().filter(|_| is_part(part))).collect()
}

impl DateColumn {
    pub fn new(table: &TableReader, column: usize, format: Option<&str>) -> Self {
        let is_day_first = table
            .preview()
            .any(|row| matches!(parts(row.text(column)).as_deref(), Some([13..=31, _, 1000..=9999])));
        let otherwise = PeriodColumn::at(column.into(), format);
        Self {
            column,
            otherwise,
            is_formatted: format.is_some(),
            is_day_first,
            day: 1,
            near: USUAL_YEAR,
            dates_years: false,
        }
    }

    pub fn read(&self, row: &Row<'_>) -> Result<Moment> {
        let (year, month, day) = match parts(row.text(self.column)).filter(|_| !self.is_formatted).as_deref()
        {
            Some(&[day, month, year @ 1000..=9999]) if self.is_day_first => (year, month, day),
            Some(&[month, day, year @ 1000..=9999] | &[year, month, day]) => (year, month, day),
            Some(&[month, year @ 1000..=9999] | &[year, month]) => (year, month, self.day),
            Some(&[year]) if self.dates_years => (year, 1, 1),
            _ => return self.otherwise.read(row),
        };
        let fault = "is not a date such as 2024/1/31, 1/31/2024 or 2024/1; for any other, give a time format";
        let time = start_of_day(nearest_year(year, self.near), month, day);
        time.map(Moment::Time).ok_or_else(|| row.cell_error(self.column, fault))
    }
}
