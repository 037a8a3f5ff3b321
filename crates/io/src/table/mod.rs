//! The one reader behind every kind of table.

mod layout;
mod lines;
mod record;
mod row;

use std::{collections::VecDeque, fmt, io::Read, path::Path};

use layout::Layout;
pub(crate) use lines::Lines;
pub(crate) use record::{Record, Separator};
pub use row::{Row, TimeColumn};

use crate::{
    Error, Result,
    cell::{Spelling, is_value},
    columns,
    error::{quoted, some_of},
    source::Source,
};

/// The layout is worked out from this many lines, or fewer if they are long.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 18;
const LEAST_SAMPLE_LINES: usize = 4;
const SAMPLE_CELLS: usize = 4096;
const SAMPLE_COMMENTS: usize = 200;
const TOTAL_LABELS: [&str; 4] = ["total", "totals", "total:", "grand total"];
const SUM_OF_ROWS: &str =
    "the last row looks like a total of the others; delete it, or move it up if it is data";

/// What a caller knows about a table's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header<'a> {
    /// The first row is a header if it holds a word, or stands above a column of row names.
    Detect,
    /// Every row is data.
    Absent,
    /// The header is the line, even a `#` comment, that names the most of these columns, each given
    /// by its aliases. If no line names any, as `Detect`.
    Naming(&'a [&'a [&'a str]]),
}

/// A table of text, read one row at a time.
///
/// It may be gzipped, and separated by commas, semicolons, tabs, bars or blanks. A byte-order mark,
/// title lines, `#` comments and empty rows are skipped. A row of the wrong width is an error.
///
/// ```
/// use sparsense_io::{Header, Table};
///
/// let text = "Gauges, May\n\nSite;Level (m)\n007;1,25\n7;NA\n";
/// let mut table = Table::from_reader("levels", text.as_bytes(), Header::Detect)?;
/// let level = table.require("level", &["level", "height"])?;
/// let row = table.next_row()?.expect("a first row");
/// assert_eq!((row.text(0), row.number(level)?), ("007", 1.25));
/// # Ok::<(), sparsense_io::Error>(())
/// ```
pub struct Table {
    lines: Lines,
    separator: Separator,
    spelling: Spelling,
    names: Vec<String>,
    header: Option<Record>,
    width: usize,
    ahead: VecDeque<Record>,
    current: Record,
    /// How many rows were labelled as a total, and the line of the last row if it was one.
    totals: (u64, Option<u64>),
}

impl Table {
    /// Opens a file; `-` is standard input.
    pub fn open(path: impl AsRef<Path>, header: Header<'_>) -> Result<Self> {
        Self::from_source(Source::open(path.as_ref())?, header)
    }

    /// Reads any bytes, calling them `name` in errors.
    pub fn from_reader(name: &str, bytes: impl Read + Send + 'static, header: Header<'_>) -> Result<Self> {
        Self::from_source(Source::new(name, bytes)?, header)
    }

    pub(crate) fn from_source(source: Source, header: Header<'_>) -> Result<Self> {
        Self::from_lines(Lines::new(source), None, header)
    }

    /// `first` is a line that the caller has already taken from `lines`.
    pub(crate) fn from_lines(mut lines: Lines, first: Option<Record>, header: Header<'_>) -> Result<Self> {
        let sample = sample(&mut lines, first)?;
        let Some(Layout { separator, header, rows, width, short_header }) = Layout::of(&sample, header)
        else {
            return Err(Error::content(&lines.name, "the file is empty"));
        };
        let spelling = Spelling::learn(separator, rows.iter().flat_map(Record::cells).take(SAMPLE_CELLS));
        let names =
            header.iter().flat_map(|header| short_header.then_some("").into_iter().chain(header.cells()));
        let names = names.take(width).map(str::to_owned).collect();
        Ok(Self {
            lines,
            separator,
            spelling,
            names,
            header,
            width,
            ahead: rows.into(),
            current: Record::default(),
            totals: (0, None),
        })
    }

    /// The file's name, as errors give it.
    pub fn name(&self) -> &str {
        &self.lines.name
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One name per column, or none if there is no header. A column of row names is called `""`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The column called by the earliest of these aliases; see [`columns::find`].
    pub fn column(&self, aliases: &[&str]) -> Result<Option<usize>> {
        columns::find(&self.names, aliases).map_err(|cause| self.error(cause))
    }

    /// As [`column`](Self::column), but a missing column is an error that calls it `what`.
    pub fn require(&self, what: &str, aliases: &[&str]) -> Result<usize> {
        self.column(aliases)?.ok_or_else(|| {
            let found = match self.names.as_slice() {
                [] => "the file has no header".to_owned(),
                names => format!("the columns are {}", some_of(names.iter().map(String::as_str), 12)),
            };
            let wanted = aliases.first().unwrap_or(&what);
            self.error(format!("no {what} column: {found}; name one {wanted:?}"))
        })
    }

    /// The column of times, joined to a `date` column if its cells hold only the time of day.
    pub fn time_column(&self, aliases: &[&str]) -> Result<TimeColumn> {
        let time = self.require("time", aliases)?;
        if self.could_be_day_numbers(time) {
            return Err(self.error(format!(
                "the numbers in column {} could be seconds or a spreadsheet's dates; save dates as \
                 2024-01-31 12:00:00.000, or name the column \"seconds\"",
                quoted(&self.names[time])
            )));
        }
        let is_clock = |cell: &str| cell.split_once(':').is_some_and(|(hour, _)| hour.len() <= 2);
        let lacks_date = self.preview().any(|row| is_clock(row.text(time)));
        Ok(TimeColumn { time, date: if lacks_date { self.column(&["date", "day"])? } else { None } })
    }

    /// Spreadsheets count days from 1900, in whole numbers or with many decimals.
    fn could_be_day_numbers(&self, column: usize) -> bool {
        const YEARS_1982_TO_2064: std::ops::Range<f64> = 30_000.0..60_000.0;
        const DECIMALS_OF_SECONDS: std::ops::RangeInclusive<usize> = 1..=4;
        let decimals =
            |row: Row<'_>| row.text(column).split_once(['.', ',']).map_or(0, |(_, digits)| digits.len());
        !["seconds", "times", "epoch"].contains(&columns::key(&self.names[column]).as_str())
            && self.preview().all(|row| row.number(column).is_ok_and(|day| YEARS_1982_TO_2064.contains(&day)))
            && self.preview().map(decimals).max().is_some_and(|most| !DECIMALS_OF_SECONDS.contains(&most))
    }

    /// The first rows, without consuming them: up to 200, or at least one if there is any.
    pub fn preview(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.ahead.iter().map(|record| Row { table: self, record })
    }

    /// Takes the first row as the header, for a caller who knows that its numbers are names.
    pub fn take_first_row_as_header(&mut self) {
        self.header = self.ahead.pop_front();
        self.names = self.header.iter().flat_map(Record::cells).take(self.width).map(str::to_owned).collect();
    }

    /// Takes the header as the first row, for a caller who knows that its words are data.
    pub fn take_header_as_first_row(&mut self) {
        self.names.clear();
        if let Some(header) = self.header.take() {
            self.ahead.push_front(header);
        }
    }

    /// The next row, or `None` at the end.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        if !self.read_row()? {
            return match self.totals {
                (1, Some(line)) => Err(Error::line(self.name(), line, SUM_OF_ROWS)),
                _ => Ok(None),
            };
        }
        let found = self.current.width();
        if found != self.width && (found < self.width || self.current.filled_width() > self.width) {
            return Err(self.row().error(format!("expected {} cells, found {found}", self.width)));
        }
        let is_total = TOTAL_LABELS.iter().any(|label| self.row().text(0).eq_ignore_ascii_case(label));
        self.totals = (self.totals.0 + u64::from(is_total), is_total.then(|| self.row().line()));
        Ok(Some(self.row()))
    }

    fn read_row(&mut self) -> Result<bool> {
        while let Some(record) = self.ahead.pop_front() {
            self.current = record;
            if !self.is_header_again() {
                return Ok(true);
            }
        }
        while self.lines.read(&mut self.current)? {
            if !self.current.is_comment() && !self.is_header_again() {
                self.current.split(self.separator);
                if self.current.filled_width() > 0 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Files that were joined end to end repeat their header.
    #[inline]
    fn is_header_again(&self) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| header.text == self.current.text && !header.cells().all(is_value))
    }

    /// The row that [`next_row`](Self::next_row) last gave.
    pub(crate) fn row(&self) -> Row<'_> {
        Row { table: self, record: &self.current }
    }

    /// An error about the table as a whole.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::content(self.name(), cause)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("name", &self.name())
            .field("width", &self.width)
            .finish_non_exhaustive()
    }
}

fn sample(lines: &mut Lines, mut first: Option<Record>) -> Result<Vec<Record>> {
    let (mut sample, mut rows, mut bytes) = (Vec::new(), 0, 0);
    while rows < LEAST_SAMPLE_LINES || rows < SAMPLE_LINES && bytes < SAMPLE_BYTES {
        let mut line = Record::default();
        match first.take() {
            Some(first) => line = first,
            None if lines.read(&mut line)? => {}
            None => break,
        }
        if line.is_comment() {
            if sample.len() - rows < SAMPLE_COMMENTS && bytes < SAMPLE_BYTES {
                sample.push(line);
            }
        } else if !line.text.chars().all(|letter| letter.is_whitespace() || ",;|".contains(letter)) {
            rows += 1;
            bytes += line.text.len();
            sample.push(line);
        }
    }
    Ok(sample)
}
