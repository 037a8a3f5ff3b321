//! miniSEED 2 and 3.

mod header;
mod records;
mod samples;
mod writer;

pub(super) use header::{Fields, RecordHeader, starts_record};
pub(super) use records::{Records, starts_filler};
pub(super) use samples::plain;
pub use writer::MiniSeedWriter;

use super::chunk::Chunk;
use crate::{
    Error, Result,
    ids::{IdSet, index_of},
};

/// Decodes miniSEED records of version 2 or 3, one at a time, in any standard encoding and byte order.
#[derive(Clone, Debug, Default)]
pub struct MiniSeedParser {
    channels: IdSet,
    id: String,
    values: Vec<f64>,
}

impl MiniSeedParser {
    /// The samples of the record that these bytes start, or `None` if it holds a log or nothing.
    ///
    /// A damaged record is an error, after which the parser goes on with the next.
    pub fn parse(&mut self, bytes: &[u8]) -> Result<Option<Chunk<'_>>> {
        let header = RecordHeader::parse(bytes)
            .ok_or_else(|| Error::Mismatch("this is not a miniSEED record".into()))?;
        let record = if header.length == 0 { Some(bytes) } else { bytes.get(..header.length) };
        let record = record.ok_or_else(|| Error::Mismatch("the miniSEED record is cut short".into()))?;
        header.has_samples().then(|| self.decode(&header, record).map_err(Error::Mismatch)).transpose()
    }

    pub(super) fn decode(&mut self, header: &RecordHeader, record: &[u8]) -> Result<Chunk<'_>, String> {
        header.id(record, &mut self.id);
        samples::decode(header, record, &mut self.values)
            .map_err(|cause| format!("the record of {} at {} is damaged: {cause}", self.id, header.start))?;
        let number = index_of(&mut self.channels, &self.id);
        Ok(Chunk::of_channel(number, &self.id, header.start, header.rate, &self.values))
    }
}
