//! Snapshots in memory.

use ndarray::Array2;
use sparsense_core::Time;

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
    /// The sensor of each column, if the file has a header. Blocks leave this to their reader.
    pub ids: Option<Vec<String>>,
    /// The time of each row, if the file has a time column.
    pub times: Option<Vec<Time>>,
}
