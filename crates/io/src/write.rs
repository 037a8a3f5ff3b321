//! Writes arrays and tables.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use ndarray::{ArrayView, ArrayView2, Dimension};
use ndarray_npy::{WritableElement, WriteNpyError, WriteNpyExt};
use sparsense_core::Time;

use crate::{Result, write_atomically};

/// Writes CSV in which users' text stays text, even in a spreadsheet.
///
/// ```
/// use sparsense_io::CsvWriter;
///
/// let mut csv = CsvWriter::new(Vec::new());
/// csv.header(["sensor", "level"])?;
/// csv.text("=A1,B1")?.number(-2.5)?.end_row()?;
/// assert_eq!(csv.into_inner(), b"sensor,level\n\"'=A1,B1\",-2.5\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct CsvWriter<W> {
    sink: W,
    row: Vec<u8>,
    cells: usize,
}

impl<W: Write> CsvWriter<W> {
    /// Each row goes to `sink` in one write.
    pub fn new(sink: W) -> Self {
        Self { sink, row: Vec::new(), cells: 0 }
    }

    /// Writes a whole row of text.
    pub fn header(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        for name in names {
            self.text(name.as_ref())?;
        }
        self.end_row()
    }

    /// Adds a user's text, with an apostrophe before it if a spreadsheet would take it for a formula.
    pub fn text(&mut self, text: &str) -> io::Result<&mut Self> {
        let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
        if text.contains([',', ';', '|', '"', '\t', '\r', '\n']) || text.starts_with(['#', '%']) {
            self.value(format_args!("\"{guard}{}\"", text.replace('"', "\"\"")))
        } else {
            self.cell().extend(guard.bytes().chain(text.bytes()));
            Ok(self)
        }
    }

    /// Adds a number in the fewest digits that read back exactly. NaN is an empty cell.
    pub fn number(&mut self, number: f64) -> io::Result<&mut Self> {
        const WHOLE_BELOW: f64 = 1e15;
        match number {
            _ if number.is_nan() => self.text(""),
            _ if number.fract() == 0.0 && number.abs() < WHOLE_BELOW => self.value(number as i64),
            _ => self.value(format_args!("{number:?}")),
        }
    }

    /// Adds something of our own making that needs no quotes, such as a count or a time.
    pub fn value(&mut self, value: impl Display) -> io::Result<&mut Self> {
        write!(self.cell(), "{value}")?;
        Ok(self)
    }

    /// Finishes the row and writes it.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.row.push(b'\n');
        self.sink.write_all(&self.row)?;
        self.row.clear();
        self.cells = 0;
        Ok(())
    }

    /// The sink, with every finished row written to it.
    pub fn into_inner(self) -> W {
        self.sink
    }

    fn cell(&mut self) -> &mut Vec<u8> {
        self.row.extend((self.cells > 0).then_some(b','));
        self.cells += 1;
        &mut self.row
    }
}

/// Writes a `.npy` file atomically.
pub fn write_npy<T: WritableElement, D: Dimension>(
    path: impl AsRef<Path>,
    array: ArrayView<'_, T, D>,
) -> Result<()> {
    write_atomically(path, |file| {
        array.write_npy(file).map_err(|cause| match cause {
            WriteNpyError::Io(cause) => cause,
            other => io::Error::other(other),
        })
    })
}

/// Whether a file's name, but for any `.gz`, ends in `.npy`.
pub fn is_npy(path: impl AsRef<Path>) -> bool {
    path.as_ref().to_string_lossy().to_ascii_lowercase().trim_end_matches(".gz").ends_with(".npy")
}

/// Writes snapshots atomically: as `.npy` if the name says so, or else as CSV with any ids and times.
pub fn write_snapshots(
    path: impl AsRef<Path>,
    readings: ArrayView2<'_, f64>,
    ids: Option<&[String]>,
    times: Option<&[Time]>,
) -> Result<()> {
    let check = sparsense_core::Error::check_count;
    ids.map_or(Ok(()), |ids| check("sensor ids", readings.ncols(), ids.len()))?;
    times.map_or(Ok(()), |times| check("times", readings.nrows(), times.len()))?;
    if is_npy(&path) {
        return write_npy(path, readings);
    }
    write_atomically(path, |file| {
        let mut csv = CsvWriter::new(file);
        if let Some(ids) = ids {
            csv.header(times.map(|_| "time").into_iter().chain(ids.iter().map(String::as_str)))?;
        }
        for (index, row) in readings.rows().into_iter().enumerate() {
            if let Some(times) = times {
                csv.value(times[index])?;
            }
            // A row of empty cells would be skipped on reading.
            let is_blank = row.iter().all(|reading| reading.is_nan());
            for &reading in row {
                if is_blank {
                    csv.text("NaN")?
                } else {
                    csv.number(reading)?
                };
            }
            csv.end_row()?;
        }
        Ok(())
    })
}
