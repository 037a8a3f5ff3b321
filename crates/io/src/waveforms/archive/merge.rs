//! Reads several tracks side by side, in order of time.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    io::{BufRead, BufReader, Read},
    ops::Range,
};

use sparsense_core::{Motion, Progress, Time};

use super::{
    Archive,
    index::{Format, Store, Track},
};
use crate::{
    Chunk, Error, MiniSeedParser, OpenEewParser,
    waveforms::{
        miniseed::{Fields, RecordHeader, Records, plain},
        openeew,
    },
};

/// Samples that are not in records are handed on this many at a time.
const BLOCK: u64 = 4096;

type Bytes = Box<dyn Read + Send>;

/// A track that is being read, with its next piece in `Cursor::piece`.
enum Reader {
    Records(Records<Bytes>, Option<RecordHeader>),
    Messages(BufReader<Bytes>),
    /// With their rate, the samples that are in the piece, and the last that is wanted.
    Samples(Option<Bytes>, f64, Range<u64>, u64),
}

struct Cursor {
    reader: Reader,
    piece: Vec<u8>,
}

impl Cursor {
    fn open(track: &Track, window: &Range<Time>) -> std::io::Result<Self> {
        let wanted = |rate: f64, count: u64| {
            [window.start, window.end].map(|time| ((time.since(track.span.start) * rate) as u64).min(count))
        };
        let reader = match &track.store {
            Store::File(source, Format::MiniSeed, bytes) => {
                Reader::Records(Records::new(source.open(bytes.clone())?), None)
            }
            Store::File(source, Format::OpenEew, bytes) => {
                let capacity = (bytes.end - bytes.start).min(1 << 16) as usize;
                Reader::Messages(BufReader::with_capacity(capacity, source.open(bytes.clone())?))
            }
            Store::File(source, Format::Sac(header), bytes) => {
                let [first, end] = wanted(header.rate, header.count);
                Reader::Samples(
                    Some(source.open(bytes.start + 4 * first..bytes.end)?),
                    header.rate,
                    first..first,
                    end,
                )
            }
            Store::Memory(values, rate) => {
                let [first, end] = wanted(*rate, values.len() as u64);
                Reader::Samples(None, *rate, first..first, end)
            }
        };
        Ok(Self { reader, piece: Vec::new() })
    }

    /// Moves to the next piece within the window, and gives its time.
    fn advance(&mut self, track: &Track, window: &Range<Time>) -> std::io::Result<Option<Time>> {
        loop {
            self.piece.clear();
            match &mut self.reader {
                Reader::Records(records, held) => match records.next()? {
                    Some((_, header, record)) if header.start < window.end && header.end() > window.start => {
                        self.piece.extend_from_slice(record);
                        return Ok(Some(held.insert(header).start));
                    }
                    Some(_) => {}
                    None => return Ok(None),
                },
                Reader::Messages(lines) => {
                    match (lines.read_until(b'\n', &mut self.piece)?, openeew::address(&self.piece)) {
                        (0, _) => return Ok(None),
                        (_, Ok(Some((_, time)))) if window.contains(&time) => return Ok(Some(time)),
                        _ => {}
                    }
                }
                Reader::Samples(bytes, rate, block, end) => {
                    *block = block.end..(block.end + BLOCK).min(*end);
                    if let Some(bytes) = bytes {
                        self.piece.resize(4 * (block.end - block.start) as usize, 0);
                        bytes.read_exact(&mut self.piece)?;
                    }
                    return Ok((!block.is_empty()).then(|| track.span.start.plus(block.start as f64 / *rate)));
                }
            }
        }
    }
}

impl Archive {
    /// Hands over the samples of some tracks that lie about a window. It stops when `take` returns false.
    /// Damage is remarked on where it is `owned`.
    pub(super) fn merge(
        &self,
        tracks: &[usize],
        [window, owned]: [&Range<Time>; 2],
        progress: &dyn Progress,
        take: &mut dyn FnMut(Chunk<'_>) -> bool,
    ) -> Result<(), Error> {
        let (mut records, mut messages, mut values) =
            (MiniSeedParser::default(), OpenEewParser::default(), Vec::new());
        let mut cursors: Vec<Option<Box<Cursor>>> = tracks.iter().map(|_| None).collect();
        let mut queue: BinaryHeap<_> =
            tracks.iter().zip(0..).map(|(&track, at)| Reverse((self.tracks[track].span.start, at))).collect();
        let (mut damaged, mut first_damage, mut is_wanted) = (0, String::new(), true);
        while is_wanted && let Some(Reverse((time, at))) = queue.pop() {
            let track = &self.tracks[tracks[at]];
            let name = if let Store::File(source, ..) = &track.store { &source.name } else { "" };
            let mut cursor = match cursors[at].take() {
                None => Box::new(Cursor::open(track, window).map_err(|cause| Error::read(name, cause))?),
                Some(cursor) => {
                    let channel =
                        |rate, values| Chunk::of_channel(0, &self.ids[track.ids[0]], time, rate, values);
                    let chunk = match (&cursor.reader, &track.store) {
                        (Reader::Records(_, Some(header)), _) => {
                            records.decode(header, &cursor.piece).map(Some)
                        }
                        (Reader::Samples(_, rate, block, _), Store::Memory(values, _)) => {
                            Ok(Some(channel(*rate, &values[block.start as usize..block.end as usize])))
                        }
                        (Reader::Samples(..), Store::File(_, Format::Sac(header), _)) => {
                            let data = Fields { bytes: &cursor.piece, is_big_endian: header.is_big_endian };
                            let unit = header.is_corrected.then_some((1.0, Motion::Counts));
                            plain(data, data.bytes.len() / 4, &mut values, |bytes| {
                                f32::from_be_bytes(bytes).into()
                            })
                            .map(|()| Some(Chunk { unit, ..channel(header.rate, &values) }))
                            .map_err(String::from)
                        }
                        _ => messages.decode(&cursor.piece, progress),
                    };
                    match chunk {
                        // A file that has changed since it was listed may hold an id that is not known.
                        Ok(Some(chunk)) if let Some(sensor) = self.ids.get_index_of(chunk.id) => {
                            is_wanted = take(Chunk { sensor, ..chunk });
                        }
                        Err(cause) if owned.contains(&time) => {
                            damaged += 1;
                            if damaged == 1 {
                                first_damage = format!("{name}: {cause}");
                            }
                        }
                        _ => {}
                    }
                    progress.advance(0)?;
                    cursor
                }
            };
            if let Some(time) = cursor.advance(track, window).map_err(|cause| Error::read(name, cause))? {
                cursors[at] = Some(cursor);
                queue.push(Reverse((time, at)));
            }
        }
        match damaged {
            0 => {}
            1 => progress.remark(&format!("{first_damage}; skipped it")),
            _ => progress.remark(&format!("{first_damage}; skipped it and {} more", damaged - 1)),
        }
        Ok(())
    }
}
