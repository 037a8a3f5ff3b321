//! A stretch of a network's messages, its gaps, and its time slides.

use std::ops::Range;

use rand::RngExt;
use sparsense_core::{Error as CoreError, Seed, Time, put_in_order};

use crate::{Error, Observation, Result};

// The lengths of time here were set by hand for regional seismic networks.
/// A silence of this many mean intervals is a gap: chance gives one in e^40 intervals.
const GAP_INTERVALS: f64 = 40.0;
const SHORTEST_GAP_S: f64 = 30.0;
/// Segments shorter than this on average are bursts in a quiet network, not windows of a recording.
const SHORTEST_MEAN_SEGMENT_S: f64 = 50.0;
/// Slides stay within blocks of about this length, so that they keep daily cycles and outages.
const BLOCK_S: f64 = 3600.0;
/// Blocks grow until they hold this many messages per sensor, or they would keep events too.
const BLOCK_MESSAGES_PER_SENSOR: f64 = 8.0;
/// Offsets are multiples of this, or of a coarser sampling period. Times rounded to a grid tie far
/// more often than exact ones, and slides must keep that.
const OFFSET_STEP: i64 = Time::PER_SECOND / 10;
const FEWEST_MESSAGES: usize = 10;
const SHORTEST_RECORDING_S: f64 = 5.0;

/// Messages in time order, without repeats, and the periods in which they were being recorded.
#[derive(Clone, Debug)]
pub struct Recording {
    observations: Vec<Observation>,
    sensors: usize,
    gap_seconds: f64,
    offset_step: i64,
    blocks: Vec<SlideBlock>,
}

#[derive(Clone, Debug)]
struct SlideBlock {
    rows: Range<usize>,
    start: Time,
    ticks: i64,
}

impl Recording {
    /// Sorts the messages of a network of `sensors` sensors and finds the gaps between them.
    pub fn new(mut observations: Vec<Observation>, sensors: usize) -> Result<Self> {
        for observation in &observations {
            CoreError::check_index("sensor", observation.sensor as usize, sensors)?;
        }
        put_in_order(&mut observations);
        let gap_seconds = gap_limit(&observations);
        let period =
            observations.windows(2).fold(0, |period, pair| gcd(pair[1].time.0 - pair[0].time.0, period));
        let offset_step = period.max(OFFSET_STEP);
        let mut recording = Self { observations, sensors, gap_seconds, offset_step, blocks: Vec::new() };
        recording.cut_into_blocks();
        let (messages, seconds) = (recording.observations.len(), recording.live_seconds());
        if messages < FEWEST_MESSAGES || seconds < SHORTEST_RECORDING_S {
            return Err(Error::TooShort { messages, seconds });
        }
        Ok(recording)
    }

    fn cut_into_blocks(&mut self) {
        let mut first_row = 0;
        for segment in self.observations.chunk_by(|a, b| b.time.since(a.time) <= self.gap_seconds) {
            let (start, ticks) = (segment[0].time, segment[segment.len() - 1].time.0 - segment[0].time.0);
            // One more mean interval, so that wrapping round does not join the last message to the first.
            let ticks = ticks + ticks / segment.len() as i64 + 1;
            let by_length = Time(ticks).seconds() / BLOCK_S;
            let by_messages = segment.len() as f64 / (BLOCK_MESSAGES_PER_SENSOR * self.sensors as f64);
            let count = (by_length.min(by_messages) as i64).max(1);
            let ticks = (ticks / count / self.offset_step + 1) * self.offset_step;
            for block in 0..count {
                let start = Time(start.0 + block * ticks);
                let row_at = |time: i64| first_row + segment.partition_point(|row| row.time.0 < time);
                self.blocks.push(SlideBlock { rows: row_at(start.0)..row_at(start.0 + ticks), start, ticks });
            }
            first_row += segment.len();
        }
    }

    /// The messages, in order.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// The number of sensors in the network.
    pub fn sensors(&self) -> usize {
        self.sensors
    }

    /// The time covered, leaving out gaps.
    pub fn live_seconds(&self) -> f64 {
        self.blocks.iter().map(|block| Time(block.ticks).seconds()).sum()
    }

    /// The longest silence of the whole network that still counts as recording.
    pub fn gap_seconds(&self) -> f64 {
        self.gap_seconds
    }

    /// The number of gaps.
    pub fn gaps(&self) -> usize {
        self.observations
            .windows(2)
            .filter(|pair| pair[1].time.since(pair[0].time) > self.gap_seconds)
            .count()
    }

    /// About `most` messages, as runs spread evenly over the recording and closed up in time.
    pub fn sample(&self, most: usize) -> Result<std::borrow::Cow<'_, Self>> {
        const RUNS: usize = 7;
        if self.observations.len() <= most {
            return Ok(std::borrow::Cow::Borrowed(self));
        }
        let mut kept: Vec<Observation> = Vec::with_capacity(most);
        for run in self.observations.chunks(self.observations.len().div_ceil(RUNS)) {
            let shift = kept
                .last()
                .map_or(0, |last| (run[0].time.0 - last.time.0 - 1) / self.offset_step * self.offset_step);
            let moved = run.iter().map(|&row| Observation { time: Time(row.time.0 - shift), ..row });
            kept.extend(moved.take(most / RUNS));
        }
        Self::new(kept, self.sensors).map(std::borrow::Cow::Owned)
    }

    /// Time slide `index`: each sensor's messages shifted by its own random offset, wrapping round
    /// within each block. That keeps every sensor's own statistics and destroys every event.
    pub fn slide(&self, seed: Seed, index: u64) -> impl Iterator<Item = Observation> {
        let mut rng = seed.trial(index);
        let mut offsets = vec![(usize::MAX, 0); self.sensors];
        self.blocks.iter().enumerate().flat_map(move |(number, block)| {
            let mut slid = self.observations[block.rows.clone()].to_vec();
            for observation in &mut slid {
                let offset = &mut offsets[observation.sensor as usize];
                if offset.0 != number {
                    *offset =
                        (number, rng.random_range(0..block.ticks / self.offset_step) * self.offset_step);
                }
                observation.time.0 =
                    block.start.0 + (observation.time.0 - block.start.0 + offset.1) % block.ticks;
            }
            slid.sort_unstable_by_key(|observation| observation.time);
            slid
        })
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Lowers the limit from the whole span's mean interval until no more silences exceed it.
fn gap_limit(observations: &[Observation]) -> f64 {
    let intervals = || observations.windows(2).map(|pair| pair[1].time.since(pair[0].time));
    let recorded = |limit: f64| {
        intervals().fold((0.0, 0.0, 1.0), |(seconds, count, segments), interval| match interval {
            0.0 => (seconds, count, segments),
            _ if interval <= limit => (seconds + interval, count + 1.0, segments),
            _ => (seconds, count, segments + 1.0),
        })
    };
    let (mut limit, (mut seconds, mut count, _)) = (f64::MAX, recorded(f64::MAX));
    loop {
        let lower = (GAP_INTERVALS * seconds / f64::max(count, 1.0)).max(SHORTEST_GAP_S);
        let (fewer_seconds, fewer, segments) = recorded(lower);
        if lower >= limit || (segments > 1.0 && fewer_seconds / segments < SHORTEST_MEAN_SEGMENT_S) {
            return limit.min(seconds.max(lower));
        }
        (limit, seconds, count) = (lower, fewer_seconds, fewer);
    }
}

#[cfg(test)]
mod tests {
    use sparsense_core::Pick;

    use super::*;

    fn windows_a_day_apart() -> Recording {
        let pick = |index: i64| {
            Pick::new(Time(0).plus((index / 600 * 86_400 + index % 600) as f64), index as u32 % 5)
        };
        Recording::new((0..1800).map(|index| pick(index).into()).collect(), 5).unwrap()
    }

    #[test]
    fn gaps_are_not_live_time() {
        let recording = windows_a_day_apart();
        assert_eq!(recording.gaps(), 2);
        assert!((recording.live_seconds() - 1800.0).abs() < 1.0);
    }

    #[test]
    fn a_slide_keeps_each_sensors_picks_out_of_the_gaps() {
        let slid: Vec<_> = windows_a_day_apart().slide(Seed(1), 0).collect();
        assert_ne!(slid, windows_a_day_apart().observations());
        assert!(slid.is_sorted_by_key(|observation| observation.time));
        assert_eq!(slid.iter().filter(|observation| observation.sensor == 2).count(), 360);
        assert!(slid.iter().all(|observation| observation.time.seconds() % 86_400.0 < 601.0));
    }
}
