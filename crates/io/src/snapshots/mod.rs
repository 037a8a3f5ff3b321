//! Snapshots, one per row with one column per sensor, from a `.npy` file or a table.

mod npy;
mod wide;

use std::path::Path;

use ndarray::Array2;
use sparsense_core::Time;

use crate::{Result, source::Source};

/// A block of about this many readings stays in the processor's cache and still feeds several threads.
const BLOCK_READINGS: usize = 1 << 22;

/// Readings in the narrowest type that holds the file's, in row-major order. NaN means missing.
#[derive(Clone, Debug, PartialEq)]
pub enum Readings {
    /// From `bool` or `uint8`.
    Bytes(Array2<u8>),
    /// From `float16` or `float32`.
    Single(Array2<f32>),
    /// From any other number type, or a table.
    Double(Array2<f64>),
}

impl Readings {
    /// The numbers of snapshots and of sensors.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Bytes(readings) => readings.dim(),
            Self::Single(readings) => readings.dim(),
            Self::Double(readings) => readings.dim(),
        }
    }

    /// The same readings as `f64`.
    pub fn into_f64(self) -> Array2<f64> {
        match self {
            Self::Bytes(readings) => readings.mapv(f64::from),
            Self::Single(readings) => readings.mapv(f64::from),
            Self::Double(readings) => readings,
        }
    }
}

/// Some or all of a file's snapshots; never none.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshots {
    /// One row per snapshot.
    pub readings: Readings,
    /// The sensor of each column, if the file has a header. Blocks leave this to [`SnapshotReader::ids`].
    pub ids: Option<Vec<String>>,
    /// The time of each row, if the file has a time column.
    pub times: Option<Vec<Time>>,
}

/// The snapshots of a file in blocks of rows, so that memory does not grow with the file.
///
/// A Fortran-order `.npy` file is held whole, in its own number type.
#[derive(Debug)]
pub struct SnapshotReader(Format);

#[derive(Debug)]
enum Format {
    Npy(npy::Reader),
    Wide(Box<wide::Reader>),
}

impl SnapshotReader {
    /// Opens a `.npy` file, where one dimension is one snapshot, or a table.
    ///
    /// Given `known_ids`, a table's named columns come in that order, and a sensor without one is missing.
    pub fn open(path: impl AsRef<Path>, known_ids: Option<&[String]>) -> Result<Self> {
        let source = Source::open(path.as_ref())?;
        if source.starts_with(npy::MAGIC) {
            Ok(Self(Format::Npy(npy::Reader::new(source)?)))
        } else {
            Ok(Self(Format::Wide(Box::new(wide::Reader::new(source, known_ids)?))))
        }
    }

    /// The number of columns in each block.
    pub fn sensors(&self) -> usize {
        match &self.0 {
            Format::Npy(reader) => reader.columns,
            Format::Wide(reader) => reader.sources.len(),
        }
    }

    /// The sensor of each column, if the file has a header.
    pub fn ids(&self) -> Option<&[String]> {
        match &self.0 {
            Format::Npy(_) => None,
            Format::Wide(reader) => reader.ids.as_deref(),
        }
    }

    /// The number of snapshots, if the file states it.
    pub fn rows(&self) -> Option<usize> {
        match &self.0 {
            Format::Npy(reader) => Some(reader.rows),
            Format::Wide(_) => None,
        }
    }

    fn read(&mut self, rows: usize) -> Result<Option<Snapshots>> {
        match &mut self.0 {
            Format::Npy(reader) => {
                Ok(reader.read(rows)?.map(|readings| Snapshots { readings, ids: None, times: None }))
            }
            Format::Wide(reader) => reader.read(rows),
        }
    }
}

impl Iterator for SnapshotReader {
    type Item = Result<Snapshots>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read(BLOCK_READINGS.div_ceil(self.sensors())).transpose()
    }
}

/// Reads all the snapshots of a file; see [`SnapshotReader::open`].
pub fn read_snapshots(path: impl AsRef<Path>, known_ids: Option<&[String]>) -> Result<Snapshots> {
    let mut reader = SnapshotReader::open(path, known_ids)?;
    let all = reader.read(usize::MAX)?.ok_or(sparsense_core::Error::Empty { what: "snapshots" })?;
    Ok(Snapshots { ids: reader.ids().map(<[_]>::to_vec), ..all })
}
