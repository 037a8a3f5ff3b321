//! Typed access to the cells of one row.

use std::fmt::Display;

use sparsense_core::Time;

use super::{Record, Table};
use crate::{Error, Result, cell::is_missing, error::quoted};

/// Where a table keeps its times: in one column, or in a date column and a time-of-day column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeColumn {
    pub(super) time: usize,
    pub(super) date: Option<usize>,
}

impl TimeColumn {
    /// Whether `column` is part of the time.
    pub fn covers(self, column: usize) -> bool {
        self.time == column || self.date == Some(column)
    }
}

impl From<usize> for TimeColumn {
    fn from(time: usize) -> Self {
        Self { time, date: None }
    }
}

/// One row of a [`Table`]. Errors name the file, line, column and value.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub(super) table: &'a Table,
    pub(super) record: &'a Record,
}

impl<'a> Row<'a> {
    /// The line that the row starts on, counting from 1.
    pub fn line(&self) -> u64 {
        self.record.line
    }

    /// A cell as written, without quotes and outer blanks.
    #[inline]
    pub fn text(&self, column: usize) -> &'a str {
        self.record.cell(column)
    }

    /// A cell that names something, and so must not be empty. `007`, `7` and `NA` are three ids.
    #[inline]
    pub fn id(&self, column: usize) -> Result<&'a str> {
        match self.text(column) {
            "" => Err(self.cell_error(column, "is empty")),
            id => Ok(id),
        }
    }

    /// A finite number.
    #[inline]
    pub fn number(&self, column: usize) -> Result<f64> {
        self.optional_number(column)?.ok_or_else(|| self.cell_error(column, "is missing; a number is needed"))
    }

    /// A finite number, or `None` for an empty cell, `NA`, `NaN`, `null` and the like.
    #[inline]
    pub fn optional_number(&self, column: usize) -> Result<Option<f64>> {
        let text = self.text(column);
        match self.table.spelling.number(text) {
            Ok(number) => Ok(Some(number)),
            Err(_) if is_missing(text) => Ok(None),
            Err(fault) => Err(self.cell_error(column, fault)),
        }
    }

    /// An instant; see [`parse_time`](crate::parse_time).
    #[inline]
    pub fn time(&self, column: impl Into<TimeColumn>) -> Result<Time> {
        let TimeColumn { time, date } = column.into();
        let Some(date) = date else {
            return self.table.spelling.time(self.text(time)).map_err(|fault| self.cell_error(time, fault));
        };
        let joined = format!("{} {}", self.text(date), self.text(time));
        self.table.spelling.time(&joined).map_err(|fault| self.error(format!("{} {fault}", quoted(&joined))))
    }

    /// An error about this row.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::line(self.table.name(), self.line(), cause)
    }

    /// An error about one cell. `fault` continues the sentence, as in "is negative".
    #[cold]
    pub fn cell_error(&self, column: usize, fault: &str) -> Error {
        let name = self.table.names.get(column).filter(|name| !name.is_empty());
        let name = name.map_or_else(|| (column + 1).to_string(), |name| quoted(name));
        match self.text(column) {
            "" => self.error(format!("the cell in column {name} {fault}")),
            text => self.error(format!("{} in column {name} {fault}", quoted(text))),
        }
    }
}
