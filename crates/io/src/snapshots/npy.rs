//! NumPy arrays of any plain number type, byte order and memory order.

use std::{fmt, io::Read};

use half::f16;
use ndarray::Array2;
use ndarray_npy::npy::header::Header;
use sparsense_core::Sensors;

use super::readings::Readings;
use crate::{
    Error, Result,
    bytes::{ByteStream, NPY_MAGIC},
    error::{quoted, reserve},
    limits,
};

/// NumPy's own limit.
const HEADER_BYTES: u32 = 10_000;
/// Bytes are converted in pieces of this size, which is a multiple of every item size.
const PIECE_BYTES: usize = 1 << 18;
const CUT_SHORT: &str = "the array is truncated";

pub(super) struct NpyReader {
    name: String,
    bytes: Box<dyn Read + Send>,
    /// The type without its byte order, such as `f8`.
    item: String,
    is_big_endian: bool,
    is_fortran: bool,
    /// The whole of a Fortran-order array, once it is read.
    held: Vec<u8>,
    pub rows: usize,
    pub columns: usize,
    rows_read: usize,
}

impl NpyReader {
    pub fn new(source: ByteStream) -> Result<Self> {
        let name = source.name.clone();
        let mut bytes: Box<dyn Read + Send> = Box::new(source.into_reader());
        let header = read_header(&mut bytes, &name)?;
        let (rows, columns) = match header.shape[..] {
            [columns] => (1, columns),
            [rows, columns] => (rows, columns),
            ref shape => {
                let cause = format!(
                    "the array has shape {shape:?}; it needs one row per snapshot and one column per sensor"
                );
                return Err(Error::content(name, cause));
            }
        };
        if rows == 0 || columns == 0 {
            return Err(Error::content(name, "the array is empty"));
        }
        sparsense_core::Error::check_size("a sensor count", columns as u64, Sensors::LIMIT as u64)
            .map_err(|cause| Error::content(&name, cause))?;
        let descriptor = header.type_descriptor.as_string().map_or("", String::as_str);
        Ok(Self {
            item: descriptor.trim_start_matches(['<', '>', '|', '=']).to_owned(),
            is_big_endian: descriptor.starts_with('>'),
            is_fortran: header.layout.is_fortran() && rows > 1 && columns > 1,
            held: Vec::new(),
            rows_read: 0,
            name,
            bytes,
            rows,
            columns,
        })
    }

    /// The next rows, up to `most`.
    pub fn read(&mut self, most: usize) -> Result<Option<Readings>> {
        let rows = most.min(self.rows - self.rows_read);
        if rows == 0 {
            return Ok(None);
        }
        let readings = match self.item.as_str() {
            "b1" | "?" => Readings::Bytes(self.block(rows, |[byte]| u8::from(byte != 0))?),
            "u1" => Readings::Bytes(self.block(rows, u8::from_le_bytes)?),
            "f2" => Readings::Single(self.block(rows, |item| f16::from_le_bytes(item).to_f32())?),
            "f4" => Readings::Single(self.block(rows, f32::from_le_bytes)?),
            "f8" => Readings::Double(self.block(rows, f64::from_le_bytes)?),
            "i1" => Readings::Double(self.block(rows, |item| i8::from_le_bytes(item).into())?),
            "i2" => Readings::Double(self.block(rows, |item| i16::from_le_bytes(item).into())?),
            "u2" => Readings::Double(self.block(rows, |item| u16::from_le_bytes(item).into())?),
            "i4" => Readings::Double(self.block(rows, |item| i32::from_le_bytes(item).into())?),
            "u4" => Readings::Double(self.block(rows, |item| u32::from_le_bytes(item).into())?),
            "i8" => Readings::Double(self.block(rows, |item| i64::from_le_bytes(item) as f64)?),
            "u8" => Readings::Double(self.block(rows, |item| u64::from_le_bytes(item) as f64)?),
            other => {
                let cause =
                    format!("the array's type is {}; save it as booleans, integers or floats", quoted(other));
                return Err(Error::content(&self.name, cause));
            }
        };
        self.rows_read += rows;
        Ok(Some(readings))
    }

    /// `decode` takes an item's bytes in little-endian order.
    fn block<T: Copy + Default, const N: usize>(
        &mut self,
        rows: usize,
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<Array2<T>> {
        let in_memory = if self.is_fortran { self.rows } else { rows }.saturating_mul(self.columns);
        sparsense_core::Error::check_size("a reading count", in_memory as u64, limits::READINGS as u64)
            .map_err(|cause| Error::content(&self.name, cause))?;
        let (count, is_big_endian) = (rows * self.columns, self.is_big_endian);
        let decode = |&item: &[u8; N]| {
            decode(if is_big_endian { std::array::from_fn(|at| item[N - 1 - at]) } else { item })
        };
        let mut values = Vec::new();
        if self.is_fortran {
            if self.held.is_empty() {
                self.held = self.take(in_memory * N, Vec::new())?;
            }
            reserve(&mut values, count, &self.name)?;
            values.resize(count, T::default());
            transpose(self.held.as_chunks().0, self.rows_read, self.columns, &mut values, decode);
        } else {
            reserve(&mut values, count, &self.name)?;
            let mut piece = Vec::new();
            while values.len() < count {
                piece = self.take(PIECE_BYTES.min((count - values.len()) * N), piece)?;
                values.extend(piece.as_chunks().0.iter().map(decode));
            }
        }
        Ok(Array2::from_shape_vec((rows, self.columns), values).expect("there is a value for each cell"))
    }

    /// Exactly `count` more bytes, in a reused buffer.
    fn take(&mut self, count: usize, mut buffer: Vec<u8>) -> Result<Vec<u8>> {
        buffer.clear();
        reserve(&mut buffer, count, &self.name)?;
        let read = self.bytes.by_ref().take(count as u64).read_to_end(&mut buffer);
        let read = read.map_err(|cause| Error::read(&self.name, cause))?;
        if read == count { Ok(buffer) } else { Err(Error::content(&self.name, CUT_SHORT)) }
    }
}

impl fmt::Debug for NpyReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NpyReader").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Fills `rows`, which start at row `first`, from a column-major array, a few rows at a time to stay in cache.
fn transpose<I, T>(items: &[I], first: usize, columns: usize, rows: &mut [T], decode: impl Fn(&I) -> T) {
    const BAND_ROWS: usize = 64;
    let height = items.len() / columns;
    for (band, top) in rows.chunks_mut(BAND_ROWS * columns).zip((first..).step_by(BAND_ROWS)) {
        for (column, items) in items.chunks_exact(height).enumerate() {
            band[column..]
                .iter_mut()
                .step_by(columns)
                .zip(&items[top..])
                .for_each(|(cell, item)| *cell = decode(item));
        }
    }
}

/// The library trusts the header's length and recurses on its brackets, so both are checked first.
fn read_header(bytes: &mut impl Read, name: &str) -> Result<Header> {
    let mut header = Vec::new();
    let mut append = |header: &mut Vec<u8>, count: usize| match bytes.take(count as u64).read_to_end(header) {
        Ok(read) if read == count => Ok(()),
        Ok(_) => Err(Error::content(name, CUT_SHORT)),
        Err(cause) => Err(Error::read(name, cause)),
    };
    let length_at = NPY_MAGIC.len() + 2;
    append(&mut header, length_at)?;
    let length_bytes = if header[NPY_MAGIC.len()] == 1 { 2 } else { 4 };
    append(&mut header, length_bytes)?;
    let length = header[length_at..].iter().rev().fold(0, |length, &byte| length << 8 | u32::from(byte));
    append(&mut header, length.min(HEADER_BYTES) as usize)?;
    let brackets = header[length_at + length_bytes..].iter().filter(|byte| b"([{".contains(byte)).count();
    if length > HEADER_BYTES || brackets > 2 {
        return Err(Error::content(name, "this is not an array of plain numbers"));
    }
    Header::from_reader(&mut header.as_slice())
        .map_err(|_| Error::content(name, "the .npy header is damaged"))
}
