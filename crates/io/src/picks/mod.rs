//! Tables of picks, streamed or read whole.

mod rows;

use std::path::Path;

use rayon::slice::ParallelSliceMut;
pub(crate) use rows::is_heartbeat;
pub use rows::parse_phase;
use rows::{RawPick, Rows};
use sparsense_core::{Heartbeat, Pick, Progress, Sensors, Silent};

use crate::{
    Error, Matcher, Result, error::reserve, interner::Interner, limits, merge_channels, source::Source,
};

const NO_PICKS: &str = "the file holds no picks";
/// How many picks are read between chances to interrupt.
const PICKS_PER_CHECK: usize = 1 << 20;

/// What one row of a pick file says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PickRow {
    /// Its tag is its row, counting from 0.
    Pick(Pick),
    /// A row whose phase or type is `heartbeat`.
    Heartbeat(Heartbeat),
}

/// The rows of a pick file in its own order, in constant memory. As an iterator it gives only the picks.
///
/// Picks of unknown sensors are counted and skipped.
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

    /// The whole file, in its own order.
    fn read_all(&mut self, progress: &dyn Progress) -> Result<PickFile> {
        let (mut picks, mut heartbeats, mut ids) = (Vec::new(), Vec::new(), None::<PickIds>);
        while let Some(row) = self.next_row()? {
            let held = picks.len() + heartbeats.len();
            if held % PICKS_PER_CHECK == 0 {
                progress.advance(0)?;
            }
            if held == limits::PICKS {
                let cause = format!("more than the limit of {} picks", limits::PICKS);
                return Err(Error::content(&self.name, cause));
            }
            match row {
                PickRow::Pick(pick) => {
                    reserve(&mut picks, 1, &self.name)?;
                    picks.push(pick);
                    if let Some(id) = self.id() {
                        ids.get_or_insert_default().push(pick.tag, id);
                    }
                }
                PickRow::Heartbeat(heartbeat) => {
                    reserve(&mut heartbeats, 1, &self.name)?;
                    heartbeats.push(heartbeat);
                }
            }
        }
        Ok(PickFile { picks, heartbeats, ids, unmatched: self.matcher.unmatched(), repeats: 0 })
    }

    /// The next pick or heartbeat of a known sensor.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<PickRow>> {
        while let Some(RawPick { sensor, time, phase }) = self.rows.next()? {
            self.rows_read += 1;
            let sensor = match (&mut self.named, phase) {
                (Some(named), _) => Some(named.index(&sensor) as u32),
                (None, Some(_)) => self.matcher.resolve(&sensor),
                (None, None) => self.matcher.find(&sensor),
            };
            if let Some(sensor) = sensor {
                return Ok(Some(match phase {
                    Some(phase) => PickRow::Pick(Pick { time, sensor, phase, tag: self.rows_read - 1 }),
                    None => PickRow::Heartbeat(Heartbeat { time, sensor }),
                }));
            }
        }
        Ok(None)
    }
}

impl Iterator for PickReader {
    type Item = Result<Pick>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.next_row().transpose()? {
                Ok(PickRow::Pick(pick)) => return Some(Ok(pick)),
                Ok(PickRow::Heartbeat(_)) => {}
                Err(error) => return Some(Err(error)),
            }
        }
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
    /// In the file's order.
    pub heartbeats: Vec<Heartbeat>,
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
    let mut file = reader.read_all(progress)?;
    reader.finish(progress)?;
    file.repeats = tidy_picks(&mut file.picks, progress);
    Ok(file)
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
    let mut file = reader.read_all(progress)?;
    let named = reader.named.take().unwrap_or_default().ids;
    if file.picks.is_empty() {
        return Err(Error::content(&reader.name, NO_PICKS));
    }
    let mut sorted = named.clone();
    sorted.sort_unstable();
    let sensors = merge_channels(Sensors::new(sorted, None)?)?;
    let matcher = Matcher::new(&sensors);
    let indices: Vec<_> = named.iter().map(|id| matcher.find(id).expect("every id gave a sensor")).collect();
    let (picks, heartbeats) = (file.picks.iter_mut(), file.heartbeats.iter_mut());
    for sensor in picks.map(|pick| &mut pick.sensor).chain(heartbeats.map(|beat| &mut beat.sensor)) {
        *sensor = indices[*sensor as usize];
    }
    file.repeats = tidy_picks(&mut file.picks, progress);
    Ok((sensors, file))
}

/// The sensors that a pick file names; see [`read_picks_and_sensors`].
pub fn sensors_in_picks(path: impl AsRef<Path>) -> Result<Sensors> {
    read_picks_and_sensors(path, &Silent).map(|(sensors, _)| sensors)
}
