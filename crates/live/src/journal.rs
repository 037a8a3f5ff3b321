//! Messages that have been acknowledged, kept until a saved state is past them.
//!
//! A journal is a folder of segments, each named by the number of its first entry. An entry is the length of its
//! lines (4 bytes), a CRC-32 of the rest (4), the microseconds since 1970 at which they came (8), and the lines.
//! Integers are little-endian. A write reaches the operating system at once, which is enough to outlast the
//! process, and the disk within a second.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use crate::{Error, LineBatch, Result, queue::lock, wall_time};

const SEGMENT_BYTES: usize = 4 << 20;
const SYNC_EVERY: Duration = Duration::from_millis(500);

/// Where an MQTT feed writes messages before it acknowledges them. Clones share one journal.
#[derive(Clone, Debug)]
pub struct Journal {
    folder: PathBuf,
    /// The entries before this one were written by earlier runs.
    first_new: u64,
    writer: Arc<Mutex<Writer>>,
}

#[derive(Debug)]
struct Writer {
    next: u64,
    /// The open segment and its size.
    segment: Option<(Arc<File>, usize)>,
    unsynced: Vec<Arc<File>>,
}

impl Journal {
    /// Opens or makes the journal in `folder`. Only one process may use it at a time.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self> {
        let folder = folder.into();
        let open = || {
            fs::create_dir_all(&folder)?;
            match segments(&folder)?.last() {
                Some(&first) => Ok(first + entries(&folder, first)?.len() as u64),
                // A new journal starts past any number that a state may remember from one that was deleted.
                None => Ok(wall_time().as_micros() as u64),
            }
        };
        let next = open().map_err(|source| Error::Journal { folder: folder.clone(), source })?;
        let writer = Arc::new(Mutex::new(Writer { next, segment: None, unsynced: Vec::new() }));
        let shared = Arc::downgrade(&writer);
        thread::spawn(move || {
            while let Some(files) = shared.upgrade().map(|writer| std::mem::take(&mut lock(&writer).unsynced))
            {
                // A disk that fails here also fails the next checkpoint, which is reported.
                files.iter().for_each(|file| drop(file.sync_data()));
                thread::sleep(SYNC_EVERY);
            }
        });
        Ok(Self { folder, first_new: next, writer })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn error(&self, source: io::Error) -> Error {
        Error::Journal { folder: self.folder.clone(), source }
    }

    /// Writes a batch, and gives it its position.
    pub(crate) fn append(&self, batch: &mut LineBatch) -> io::Result<()> {
        let body = [&(batch.received.as_micros() as u64).to_le_bytes(), &batch.bytes[..]].concat();
        let length = u32::try_from(batch.bytes.len()).map_err(io::Error::other)?;
        let entry = [&length.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body[..]].concat();
        let mut writer = lock(&self.writer);
        // After a failed write there is no open segment, so nothing ever follows a torn entry.
        let (file, size) = match writer.segment.take().filter(|segment| segment.1 < SEGMENT_BYTES) {
            Some(segment) => segment,
            None => (Arc::new(File::create(path_of(&self.folder, writer.next))?), 0),
        };
        (&*file).write_all(&entry)?;
        if !writer.unsynced.last().is_some_and(|last| Arc::ptr_eq(last, &file)) {
            writer.unsynced.push(file.clone());
        }
        (batch.position, writer.segment) = (Some(writer.next), Some((file, size + entry.len())));
        writer.next += 1;
        Ok(())
    }

    /// What earlier runs wrote after `position`, in order.
    pub fn left_after(
        &self,
        position: Option<u64>,
    ) -> Result<impl Iterator<Item = Result<LineBatch>> + use<>> {
        let (journal, mut old) = (self.clone(), segments(&self.folder).map_err(|cause| self.error(cause))?);
        old.retain(|&first| first < self.first_new);
        Ok(old.into_iter().flat_map(move |first| match entries(&journal.folder, first) {
            Ok(batches) => batches.into_iter().filter(|batch| batch.position > position).map(Ok).collect(),
            Err(cause) => vec![Err(journal.error(cause))],
        }))
    }

    /// Deletes the segments that hold nothing after `position`, apart from the last.
    pub fn forget_until(&self, position: u64) -> Result<()> {
        let forget = || {
            let all = segments(&self.folder)?;
            let mut spent = all.windows(2).filter(|pair| pair[1] <= position.saturating_add(1));
            spent.try_for_each(|pair| fs::remove_file(path_of(&self.folder, pair[0])))
        };
        forget().map_err(|cause| self.error(cause))
    }
}

fn path_of(folder: &Path, first: u64) -> PathBuf {
    folder.join(first.to_string())
}

fn segments(folder: &Path) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(folder)? {
        numbers.extend(
            entry?.file_name().to_str().and_then(|name| u64::try_from(name.parse::<i64>().ok()?).ok()),
        );
    }
    numbers.sort_unstable();
    Ok(numbers)
}

/// The entries of a segment, up to the first that was not wholly written.
fn entries(folder: &Path, first: u64) -> io::Result<Vec<LineBatch>> {
    let bytes = fs::read(path_of(folder, first))?;
    let mut rest = &bytes[..];
    let next = |position: u64| {
        let (length, tail) = rest.split_first_chunk()?;
        let (checksum, tail) = tail.split_first_chunk()?;
        let (body, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize + size_of::<u64>())?;
        let (micros, lines) = body.split_first_chunk()?;
        rest = tail;
        (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then(|| LineBatch {
            bytes: lines.to_vec(),
            received: Duration::from_micros(u64::from_le_bytes(*micros)),
            position: Some(position),
        })
    };
    Ok((first..).map_while(next).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(journal: &Journal, text: &[u8]) -> Option<u64> {
        let mut batch = LineBatch::new(text.to_vec());
        journal.append(&mut batch).unwrap();
        batch.position
    }

    fn left(folder: &Path, position: Option<u64>) -> Vec<u8> {
        let batches = Journal::open(folder).unwrap().left_after(position).unwrap();
        batches.map(|batch| batch.unwrap().bytes[0]).collect()
    }

    #[test]
    fn a_torn_entry_is_passed_over_and_later_runs_go_on_after_it() {
        for lost in 1..=17 {
            let folder = tempfile::tempdir().unwrap();
            let journal = Journal::open(folder.path()).unwrap();
            let [first, ..] = [b"a", b"b", b"c"].map(|text| write(&journal, text));
            let file = File::options().write(true).open(path_of(folder.path(), first.unwrap())).unwrap();
            file.set_len(3 * 17 - lost).unwrap();
            write(&Journal::open(folder.path()).unwrap(), b"d");
            assert_eq!(
                (left(folder.path(), None), left(folder.path(), first)),
                (b"abd".into(), b"bd".into())
            );
        }
    }

    #[test]
    fn only_what_a_state_is_past_is_forgotten() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::open(folder.path()).unwrap();
        let positions = b"abcde".map(|byte| write(&journal, &vec![byte; SEGMENT_BYTES / 2]).unwrap());
        journal.forget_until(positions[2]).unwrap();
        assert_eq!(left(folder.path(), None), b"cde");
        journal.forget_until(positions[4]).unwrap();
        assert_eq!(left(folder.path(), None), b"e");
    }
}
