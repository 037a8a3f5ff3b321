//! Tables of picks, streamed or read whole.

mod rows;

use std::path::Path;

use rayon::slice::ParallelSliceMut;
pub(crate) use rows::is_heartbeat;
pub use rows::parse_phase;
use rows::{RawPick, Rows};
use sparsense_core::{Pick, Progress, Sensors, Silent};

use crate::{
    Error, Matcher, Result, error::reserve, interner::Interner, limits, merge_channels, source::Source,
};

const NO_PICKS: &str = "the file holds no picks";
/// How many picks are read between chances to interrupt.
const PICKS_PER_CHECK: usize = 1 << 20;

/// The picks of a file in its own order, in constant memory.
///
/// Heartbeats are skipped, and picks of unknown sensors counted and skipped.
/// A pick's tag is its row, counting from 0.
#[derive(Debug)]
pub struct PickReader {
    name: String,
    rows: Rows,
    matcher: Matcher,
    /// Takes the matcher's place when every id is a sensor.
    named: Option<Interner>,
    rows_read: u64,
}

impl PickReader {
    /// Opens a table with a sensor and a time column, or JSON lines with such keys; `-` is standard input.
    pub fn open(path: impl AsRef<Path>, sensors: &Sensors) -> Result<Self> {
        Self::with(path.as_ref(), Matcher::new(sensors), None)
    }

    fn with(path: &Path, matcher: Matcher, named: Option<Interner>) -> Result<Self> {
        let source = Source::open(path)?;
        Ok(Self { name: source.name.clone(), rows: Rows::new(source)?, matcher, named, rows_read: 0 })
    }

    /// The own id of the pick last given, if it has one.
    pub fn id(&self) -> Option<&str> {
        self.rows.id()
    }

    /// Call at the end: remarks on unmatched stations, and fails if no pick was read or none matched.
    pub fn finish(&self, progress: &dyn Progress) -> Result<()> {
        self.matcher.report(progress).map_err(|cause| Error::content(&self.name, cause))?;
        if self.matcher.matched == 0 { Err(Error::content(&self.name, NO_PICKS)) } else { Ok(()) }
    }

    fn read_all(&mut self, progress: &dyn Progress) -> Result<(Vec<Pick>, Option<PickIds>)> {
        let (mut picks, mut ids) = (Vec::new(), None::<PickIds>);
        while let Some(pick) = self.read()? {
            if picks.len() % PICKS_PER_CHECK == 0 {
                progress.advance(0)?;
            }
            if picks.len() == limits::PICKS {
                return Err(Error::content(
                    &self.name,
                    format!("more than the limit of {} picks", limits::PICKS),
                ));
            }
            reserve(&mut picks, 1, &self.name)?;
            picks.push(pick);
            if let Some(id) = self.id() {
                ids.get_or_insert_default().push(pick.tag, id);
            }
        }
        Ok((picks, ids))
    }

    #[inline]
    fn read(&mut self) -> Result<Option<Pick>> {
        while let Some(RawPick { sensor, time, phase }) = self.rows.next()? {
            self.rows_read += 1;
            let Some(phase) = phase else { continue };
            let sensor = match &mut self.named {
                Some(named) => Some(named.index(&sensor) as u32),
                None => self.matcher.resolve(&sensor),
            };
            if let Some(sensor) = sensor {
                return Ok(Some(Pick { time, sensor, phase, tag: self.rows_read - 1 }));
            }
        }
        Ok(None)
    }
}

impl Iterator for PickReader {
    type Item = Result<Pick>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// The contents of a pick file's own id column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PickIds {
    text: String,
    ends: Vec<usize>,
}

impl PickIds {
    /// The id of the pick with this [`Pick::tag`].
    pub fn get(&self, tag: u64) -> Option<&str> {
        let row = usize::try_from(tag).ok()?;
        let end = *self.ends.get(row)?;
        Some(&self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..end])
            .filter(|id| !id.is_empty())
    }

    fn push(&mut self, tag: u64, id: &str) {
        self.ends.resize(tag as usize, self.text.len());
        self.text.push_str(id);
        self.ends.push(self.text.len());
    }
}

/// A whole file of picks.
#[derive(Clone, Debug, PartialEq)]
pub struct PickFile {
    /// In order of time, without repeats; never empty. A pick's tag is its row, counting from 0.
    pub picks: Vec<Pick>,
    /// The picks' own ids, if the file has them.
    pub ids: Option<PickIds>,
    /// The ids that matched no sensor, with their numbers of picks, commonest first.
    pub unmatched: Vec<(String, u64)>,
    /// How many rows repeated another.
    pub repeats: usize,
}

/// Reads a whole file of picks, and remarks on unmatched stations and repeated rows.
pub fn read_picks(path: impl AsRef<Path>, sensors: &Sensors, progress: &dyn Progress) -> Result<PickFile> {
    let mut reader = PickReader::open(path, sensors)?;
    let (mut picks, ids) = reader.read_all(progress)?;
    reader.finish(progress)?;
    let repeats = tidy_picks(&mut picks, progress);
    Ok(PickFile { picks, ids, unmatched: reader.matcher.unmatched(), repeats })
}

/// Sorts picks and drops those that repeat another's time, sensor and phase, with a remark.
/// Returns how many were dropped.
pub fn tidy_picks(picks: &mut Vec<Pick>, progress: &dyn Progress) -> usize {
    let same_instant = |a: &Pick, b: &Pick| a.time == b.time;
    if picks.is_sorted_by_key(|pick| pick.time) {
        picks.chunk_by_mut(same_instant).for_each(<[Pick]>::sort_unstable);
    } else {
        picks.par_sort_unstable();
    }
    let before = picks.len();
    picks.dedup_by_key(|pick| (pick.time, pick.sensor, pick.phase));
    let repeats = before - picks.len();
    if repeats > 0 {
        progress.remark(&format!("dropped {repeats} repeated row{}", if repeats == 1 { "" } else { "s" }));
    }
    repeats
}

/// Reads a whole file of picks that comes without a sensor file. The sensors are the ones it names, in
/// order of id and without positions.
pub fn read_picks_and_sensors(
    path: impl AsRef<Path>,
    progress: &dyn Progress,
) -> Result<(Sensors, PickFile)> {
    let mut reader = PickReader::with(path.as_ref(), Matcher::default(), Some(Interner::default()))?;
    let (mut picks, ids) = reader.read_all(progress)?;
    let named = reader.named.take().unwrap_or_default().ids;
    if named.is_empty() {
        return Err(Error::content(&reader.name, NO_PICKS));
    }
    let mut sorted = named.clone();
    sorted.sort_unstable();
    let sensors = merge_channels(Sensors::new(sorted, None)?)?;
    let matcher = Matcher::new(&sensors);
    let indices: Vec<_> = named.iter().map(|id| matcher.find(id).expect("every id gave a sensor")).collect();
    picks.iter_mut().for_each(|pick| pick.sensor = indices[pick.sensor as usize]);
    let repeats = tidy_picks(&mut picks, progress);
    Ok((sensors, PickFile { picks, ids, unmatched: Vec::new(), repeats }))
}

/// The sensors that a pick file names; see [`read_picks_and_sensors`].
pub fn sensors_in_picks(path: impl AsRef<Path>) -> Result<Sensors> {
    read_picks_and_sensors(path, &Silent).map(|(sensors, _)| sensors)
}
