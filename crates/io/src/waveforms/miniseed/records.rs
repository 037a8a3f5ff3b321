//! Finds the records in a file, past any damage.

use std::{
    io::{self, Read},
    ops::Range,
};

use super::header::{FIXED_BYTES, RecordHeader, starts_record};

const READ_BYTES: u64 = 1 << 17;
/// Blockettes lie within this many bytes of a record's start, and a record that does not state its length ends there.
const USUAL_BYTES: usize = 1 << 13;

/// Whether bytes start a volume's control header or a record of padding, which hold no samples.
pub(in crate::waveforms) fn starts_filler(bytes: &[u8]) -> bool {
    bytes.first_chunk::<8>().is_some_and(|[number @ .., kind, more]| {
        number.iter().all(|byte| b"0123456789 ".contains(byte))
            && b"VAST ".contains(kind)
            && b" *".contains(more)
    })
}

pub(in crate::waveforms) struct Records<R> {
    source: R,
    buffer: Vec<u8>,
    /// The part of the buffer that has not been passed, which starts at byte `offset` of the source.
    unread: Range<usize>,
    offset: u64,
    is_exhausted: bool,
    /// How many bytes belonged to no whole record, and where the first was.
    pub damage: Option<(u64, u64)>,
}

impl<R: Read> Records<R> {
    pub fn new(source: R) -> Self {
        Self { source, buffer: Vec::new(), unread: 0..0, offset: 0, is_exhausted: false, damage: None }
    }

    /// The unread bytes: at least `count`, unless the source ends first.
    #[inline]
    fn ahead(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.unread.len() < count && !self.is_exhausted {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
            // The buffer grows only for a source that fills it, since many short ones may be open at once.
            let size = self.buffer.len().max(count).max((4 * self.offset).min(READ_BYTES) as usize);
            self.buffer.resize(size, 0);
            match self.source.read(&mut self.buffer[self.unread.end..]) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                read => {
                    let read = read?;
                    (self.unread.end, self.is_exhausted) = (self.unread.end + read, read == 0);
                }
            }
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    fn pass(&mut self, count: usize) {
        self.unread.start += count;
        self.offset += count as u64;
    }

    /// The header of the whole record that starts here, if one does.
    fn header(&mut self) -> io::Result<Option<RecordHeader>> {
        let bytes = self.ahead(USUAL_BYTES + FIXED_BYTES)?;
        let Some(mut header) = RecordHeader::parse(bytes) else { return Ok(None) };
        let is_boundary = |rest: &[u8]| rest.is_empty() || starts_record(rest) || starts_filler(rest);
        if header.length == 0 {
            let mut lengths = (7..=USUAL_BYTES.ilog2()).map(|power| 1 << power);
            header.length = lengths.find(|&length| bytes.get(length..).is_some_and(is_boundary)).unwrap_or(0);
        }
        let bytes = self.ahead(header.length + FIXED_BYTES)?;
        let Some(rest) = bytes.get(header.length..).filter(|_| header.length > 0) else { return Ok(None) };
        // A record that was cut short has the start of the next one inside it.
        let is_cut = !is_boundary(rest) && (1..header.length).any(|at| starts_record(&bytes[at..]));
        Ok((!is_cut).then_some(header))
    }

    /// The next record that holds samples, with its place in the source.
    pub fn next(&mut self) -> io::Result<Option<(u64, RecordHeader, &[u8])>> {
        let mut is_filler = None;
        loop {
            if let Some(header) = self.header()? {
                let (offset, start) = (self.offset, self.unread.start);
                self.pass(header.length);
                if header.has_samples() {
                    return Ok(Some((offset, header, &self.buffer[start..self.unread.start])));
                }
                is_filler = None;
                continue;
            }
            let bytes = &self.buffer[self.unread.clone()];
            if bytes.is_empty() {
                return Ok(None);
            }
            let searched = if self.is_exhausted { bytes.len() } else { bytes.len() - FIXED_BYTES };
            let skipped = (1..searched).find(|&at| starts_record(&bytes[at..])).unwrap_or(searched);
            if !*is_filler.get_or_insert(starts_filler(bytes)) {
                self.damage.get_or_insert((0, self.offset)).0 += skipped as u64;
            }
            self.pass(skipped);
        }
    }
}
