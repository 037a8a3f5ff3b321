//! Columns in memory.

use std::sync::OnceLock;

use sparsense_core::{Error as CoreError, Time};

use crate::Result;

/// Numbers and times are printed only where their text is asked for, so many rows at a time.
const PRINTED_ROWS: usize = 256;

/// The cells of one column of a [`DataFrame`].
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnData {
    /// NaN is an empty cell.
    Numbers(Vec<f64>),
    /// Whole numbers, which may also be ids.
    Integers(Vec<i64>),
    /// A time outside the years 1 to 9998, as NumPy's NaT is, is an empty cell.
    Times(Vec<Time>),
    /// Indices into some labels, each of which is read as a file's cell is. Any other index is an empty cell.
    Text(Vec<i64>, Vec<String>),
}

impl ColumnData {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Integers(integers) | Self::Text(integers, _) => integers.len(),
            Self::Times(times) => times.len(),
        }
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Numbers(numbers) if !numbers[row].is_nan() => Cell::Number(numbers[row]),
            Self::Integers(integers) => Cell::Number(integers[row] as f64),
            Self::Times(times) if Time::from_seconds(times[row].seconds()).is_ok() => Cell::Time(times[row]),
            Self::Text(codes, labels) => {
                Cell::Text(labels.get(codes[row] as usize).map_or("", |text| text.trim()))
            }
            _ => Cell::Text(""),
        }
    }

    fn print(&self, row: usize) -> String {
        match self {
            Self::Numbers(numbers) => numbers[row].to_string(),
            Self::Integers(integers) => integers[row].to_string(),
            Self::Times(times) => times[row].to_string(),
            Self::Text(..) => String::new(),
        }
    }
}

/// What a cell holds. A file's cells are all text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    Text(&'a str),
    Number(f64),
    Time(Time),
}

/// Named columns in memory, which every reader of tables takes as it takes a file.
///
/// ```
/// use sparsense_core::Silent;
/// use sparsense_io::{ColumnData, DataFrame, Input, read_sensors};
///
/// let ids = ("station".into(), ColumnData::Integers(vec![7, 8]));
/// let [x, y] = ["x (m)", "y (m)"].map(|name| (name.into(), ColumnData::Numbers(vec![0.0, 500.0])));
/// let sensors = read_sensors(Input::from(DataFrame::new("sensors", vec![ids, x, y])?), &Silent)?;
/// assert_eq!(sensors.ids(), ["7", "8"]);
/// assert_eq!(sensors.positions().unwrap().coordinates()[1], [0.5, 0.5]);
/// # Ok::<(), sparsense_io::Error>(())
/// ```
#[derive(Debug)]
pub struct DataFrame {
    name: String,
    pub(super) names: Vec<String>,
    pub(super) rows: usize,
    columns: Vec<ColumnData>,
    printed: Vec<OnceLock<Vec<String>>>,
}

impl DataFrame {
    /// Checks that the columns are equally long. Errors call the table `name`, and its first row line 2.
    pub fn new(name: &str, columns: Vec<(String, ColumnData)>) -> Result<Self> {
        let (names, columns): (Vec<_>, Vec<_>) =
            columns.into_iter().map(|(name, cells)| (name.trim().to_owned(), cells)).unzip();
        let rows = columns.first().map_or(0, ColumnData::len);
        columns
            .iter()
            .try_for_each(|cells| CoreError::check_count("cells in a column", rows, cells.len()))?;
        let printed = vec![OnceLock::new(); rows.div_ceil(PRINTED_ROWS) * columns.len()];
        Ok(Self { name: name.to_owned(), names, rows, columns, printed })
    }

    /// A table of text, from rows with a cell for each name.
    pub(crate) fn of_rows(name: &str, names: &[impl AsRef<str>], mut rows: Vec<Vec<String>>) -> Result<Self> {
        let column = |(column, name): (usize, &_)| {
            let cells: Vec<_> = rows.iter_mut().map(|row| std::mem::take(&mut row[column])).collect();
            (
                AsRef::<str>::as_ref(name).to_owned(),
                ColumnData::Text((0..cells.len() as i64).collect(), cells),
            )
        };
        Self::new(name, names.iter().enumerate().map(column).collect())
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub(super) fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.columns.get(column).map_or(Cell::Text(""), |cells| cells.cell(row))
    }

    pub(super) fn is_blank(&self, row: usize) -> bool {
        self.columns.iter().all(|cells| cells.cell(row) == Cell::Text(""))
    }

    /// The text of a number or time.
    pub(super) fn printed(&self, row: usize, column: usize) -> &str {
        let (block, first) = (row / PRINTED_ROWS, row - row % PRINTED_ROWS);
        let print =
            || (first..self.rows).take(PRINTED_ROWS).map(|row| self.columns[column].print(row)).collect();
        &self.printed[block * self.columns.len() + column].get_or_init(print)[row - first]
    }
}
