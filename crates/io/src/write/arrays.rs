//! Arrays, as `.npy` or CSV.

use std::{io, path::Path};

use ndarray::{ArrayView, ArrayView2, Dimension};
use ndarray_npy::{WritableElement, WriteNpyError, WriteNpyExt};
use sparsense_core::Time;

use crate::{CsvWriter, Result, write_atomically};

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
fn is_npy(path: impl AsRef<Path>) -> bool {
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

/// As [`write_snapshots`], but a `.npy` file holds `uint8` if every reading fits that type.
pub fn write_snapshots_narrow(
    path: impl AsRef<Path>,
    readings: ArrayView2<'_, f64>,
    ids: Option<&[String]>,
) -> Result<()> {
    if is_npy(&path) && readings.iter().all(|&reading| f64::from(reading as u8) == reading) {
        write_npy(path, readings.mapv(|reading| reading as u8).view())
    } else {
        write_snapshots(path, readings, ids, None)
    }
}
