//! CSV, one cell at a time.

use std::{
    fmt::Display,
    io::{self, Write},
};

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

    /// The sink, with every finished row written to it.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.sink
    }

    fn cell(&mut self) -> &mut Vec<u8> {
        self.row.extend((self.cells > 0).then_some(b','));
        self.cells += 1;
        &mut self.row
    }
}
