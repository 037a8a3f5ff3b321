//! A DataFrame as the one table reader sees it.
//!
//! The columns are written as CSV to a private temporary folder, which costs about 0.1 µs a cell. Column names,
//! times, station codes and repeats are then understood exactly as the command line understands them.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use ndarray::ArrayView1;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use sparsense::Time;
use tempfile::TempDir;

const FOLDER_PREFIX: &str = "sparsense-table-";
const FOLDER_SUFFIX_BYTES: usize = 8;

/// One column, as `_tables.py` hands it over.
#[derive(FromPyObject)]
pub enum Column<'py> {
    /// NaN is an empty cell.
    Numbers(PyReadonlyArray1<'py, f64>),
    /// Microseconds since 1970. NaT, the least integer, is an empty cell.
    Times(PyReadonlyArray1<'py, i64>),
    /// Indices into the labels. A negative one is an empty cell.
    Text(PyReadonlyArray1<'py, i64>, Vec<String>),
}

enum Cells<'a> {
    Numbers(ArrayView1<'a, f64>),
    Times(ArrayView1<'a, i64>),
    Text(ArrayView1<'a, i64>, Vec<String>),
}

impl Cells<'_> {
    fn write(&self, row: usize, sink: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Numbers(numbers) if numbers[row].is_nan() => Ok(()),
            Self::Numbers(numbers) => write!(sink, "{}", numbers[row]),
            Self::Times(times) if Time::from_seconds(Time(times[row]).seconds()).is_err() => Ok(()),
            Self::Times(times) => write!(sink, "{}", Time(times[row])),
            Self::Text(codes, labels) => {
                usize::try_from(codes[row]).map_or(Ok(()), |code| sink.write_all(labels[code].as_bytes()))
            }
        }
    }
}

fn quoted(text: &str) -> String {
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".:-+_".contains(&byte));
    if plain { text.into() } else { format!("\"{}\"", text.replace('"', "\"\"")) }
}

/// A file that a reader can open: the user's own, or a DataFrame's, which lasts as long as this.
#[pyclass(frozen)]
pub struct Table {
    path: PathBuf,
    _folder: Option<TempDir>,
}

#[pymethods]
impl Table {
    #[staticmethod]
    fn at(path: PathBuf) -> Self {
        Self { path, _folder: None }
    }

    /// `name` is what errors call the table.
    #[new]
    fn new(
        py: Python<'_>,
        name: &str,
        rows: usize,
        header: Vec<String>,
        columns: Vec<Column<'_>>,
    ) -> PyResult<Self> {
        let cells = columns.iter().map(|column| match column {
            Column::Numbers(numbers) => Cells::Numbers(numbers.as_array()),
            Column::Times(times) => Cells::Times(times.as_array()),
            Column::Text(codes, labels) => {
                Cells::Text(codes.as_array(), labels.iter().map(|label| quoted(label)).collect())
            }
        });
        let cells: Vec<_> = cells.collect();
        py.detach(|| {
            let folder =
                tempfile::Builder::new().prefix(FOLDER_PREFIX).rand_bytes(FOLDER_SUFFIX_BYTES).tempdir()?;
            let path = folder.path().join(name);
            let mut sink = BufWriter::with_capacity(1 << 16, File::create(&path)?);
            writeln!(sink, "{}", header.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(","))?;
            for row in 0..rows {
                for (index, column) in cells.iter().enumerate() {
                    column.write(row, &mut sink)?;
                    sink.write_all(if index + 1 == cells.len() { b"\n" } else { b"," })?;
                }
            }
            sink.flush()?;
            Ok(Self { path, _folder: Some(folder) })
        })
    }
}

impl Table {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A message with the temporary folder left out of any table's name.
pub fn without_folder(message: &str) -> String {
    let start = std::env::temp_dir().join(FOLDER_PREFIX).display().to_string();
    let mut pieces = message.split(&start);
    let first = pieces.next().unwrap_or_default();
    std::iter::once(first)
        .chain(pieces.map(|piece| piece.get(FOLDER_SUFFIX_BYTES + 1..).unwrap_or(piece)))
        .collect()
}
