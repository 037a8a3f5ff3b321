//! A stretch of a network's messages, its gaps, and its time slides.

use std::ops::Range;

use rand::RngExt;
use sparsense_core::{Error as CoreError, Seed, Time, put_in_order};

use crate::{Error, Observation, OrderKey, Result, Signal};

/// A silence of this many mean intervals is a gap: chance gives one in e^40 intervals.
const GAP_INTERVALS: f64 = 40.0;
/// A gap also lasts this long, or a tenth of the time between one sensor's picks if that is less.
const SHORTEST_GAP_S: f64 = 30.0;
/// Segments shorter than this on average, in which few sensors pick more than twice, are events in a quiet network
/// and not windows of a recording.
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
    heartbeats: Vec<Observation>,
    sensors: usize,
    gap_seconds: f64,
    /// The ticks that every time is a multiple of.
    resolution: i64,
    /// The start and the length in ticks of each period between gaps.
    segments: Vec<(Time, i64)>,
    blocks: Vec<SlideBlock>,
    /// For each sensor, the one whose offset it takes in a slide. Empty if each has its own.
    leaders: Vec<u32>,
}

#[derive(Clone, Debug)]
struct SlideBlock {
    rows: Range<usize>,
    start: Time,
    ticks: i64,
}

impl Recording {
    /// Sorts the messages of a network of `sensors` sensors and finds the gaps between them. Heartbeats show that a
    /// quiet stretch is no gap, and are otherwise set aside.
    pub fn new(mut observations: Vec<Observation>, sensors: usize) -> Result<Self> {
        for observation in &observations {
            CoreError::check_index("sensor", observation.sensor as usize, sensors)?;
        }
        put_in_order(&mut observations);
        let gap_seconds = beyond_lulls(&observations, gap_limit(&observations, sensors));
        let segment = |messages: &[Observation]| {
            let ticks = messages[messages.len() - 1].time.0 - messages[0].time.0;
            // One more mean interval, so that wrapping round does not join the last message to the first.
            (messages[0].time, ticks + ticks / messages.len() as i64 + 1)
        };
        let segments =
            observations.chunk_by(|a, b| b.time.since(a.time) <= gap_seconds).map(segment).collect();
        let heartbeats: Vec<_> =
            observations.extract_if(.., |message| message.signal == Signal::Heartbeat).collect();
        let resolution =
            observations.windows(2).fold(0, |period, pair| gcd(pair[1].time.0 - pair[0].time.0, period));
        let (blocks, leaders) = (Vec::new(), Vec::new());
        let mut recording =
            Self { observations, heartbeats, sensors, gap_seconds, resolution, segments, blocks, leaders };
        recording.cut_into_blocks();
        let (messages, seconds) = (recording.observations.len(), recording.live_seconds());
        if messages < FEWEST_MESSAGES || seconds < SHORTEST_RECORDING_S {
            return Err(Error::TooShort { messages, seconds });
        }
        if !recording.heartbeats.is_empty() {
            recording.gap_seconds = gap_seconds.max(recording.longest_silence());
        }
        Ok(recording)
    }

    /// The longest silence that its messages leave by chance.
    fn longest_silence(&self) -> f64 {
        GAP_INTERVALS * self.live_seconds() / self.observations.len().max(1) as f64
    }

    fn offset_step(&self) -> i64 {
        self.resolution.max(OFFSET_STEP)
    }

    fn cut_into_blocks(&mut self) {
        let (step, row_at) =
            (self.offset_step(), |time: i64| self.observations.partition_point(|row| row.time.0 < time));
        self.blocks.clear();
        for &(start, ticks) in &self.segments {
            let (by_length, end) = (Time(ticks).seconds() / BLOCK_S, row_at(start.0 + ticks));
            let by_messages =
                (end - row_at(start.0)) as f64 / (BLOCK_MESSAGES_PER_SENSOR * self.sensors as f64);
            let count = (by_length.min(by_messages) as i64).max(1);
            let ticks = (ticks / count / step + 1) * step;
            for start in (0..count).map(|block| Time(start.0 + block * ticks)) {
                self.blocks.push(SlideBlock {
                    rows: row_at(start.0).min(end)..row_at(start.0 + ticks).min(end),
                    start,
                    ticks,
                });
            }
        }
    }

    /// The noise that is left without some `picks` of events. A silence stays a gap only if that noise would have
    /// filled it.
    pub(crate) fn without<'a>(&self, picks: impl Iterator<Item = &'a Observation>) -> Self {
        let mut keys: Vec<OrderKey> = picks.map(Observation::key).collect();
        keys.sort_unstable();
        let (mut noise, mut keys) = (self.clone(), keys.into_iter().peekable());
        noise.observations.retain(|pick| {
            while keys.next_if(|&key| key < pick.key()).is_some() {}
            keys.peek() != Some(&pick.key())
        });
        loop {
            noise.cut_into_blocks();
            let (before, limit) = (noise.segments.len(), noise.gap_seconds.max(noise.longest_silence()));
            noise.gap_seconds = limit;
            noise.segments.dedup_by(|later, earlier| {
                let is_joined =
                    self.heartbeats.is_empty() && later.0.since(Time(earlier.0.0 + earlier.1)) <= limit;
                earlier.1 = if is_joined { later.0.0 + later.1 - earlier.0.0 } else { earlier.1 };
                is_joined
            });
            if noise.segments.len() == before {
                return noise;
            }
        }
    }

    /// The same recording, in whose slides the sensors of each group keep their times relative to one another.
    pub(crate) fn sliding_together<'a>(mut self, groups: impl Iterator<Item = &'a [u32]>) -> Self {
        for group in groups {
            if self.leaders.is_empty() {
                self.leaders = (0..self.sensors as u32).collect();
            }
            let joined: Vec<u32> =
                group.iter().filter_map(|&sensor| self.leaders.get(sensor as usize).copied()).collect();
            self.leaders
                .iter_mut()
                .filter(|leader| joined.contains(leader))
                .for_each(|leader| *leader = joined[0]);
        }
        self
    }

    /// The same with only enough of its blocks, evenly spread, to give about `most` messages in a slide.
    pub(crate) fn thinned(&self, most: usize) -> Self {
        let (mut observations, step) = (Vec::new(), (self.observations.len() / most).max(1));
        let keep = |block: &SlideBlock| {
            let first = observations.len();
            observations.extend(&self.observations[block.rows.clone()]);
            SlideBlock { rows: first..observations.len(), ..*block }
        };
        let blocks =
            self.blocks.iter().skip(step.min(self.blocks.len()) / 2).step_by(step).map(keep).collect();
        let (segments, leaders) = (self.segments.clone(), self.leaders.clone());
        Self { observations, heartbeats: Vec::new(), segments, blocks, leaders, ..*self }
    }

    /// The picks or readings, in order.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// The same with the heartbeats among them.
    pub(crate) fn with_heartbeats(&self) -> impl Iterator<Item = Observation> {
        let [mut felt, mut beats] =
            [&self.observations, &self.heartbeats].map(|messages| messages.iter().peekable());
        std::iter::from_fn(move || {
            let next = felt.peek().map(|message| message.key());
            beats.next_if(|beat| next.is_none_or(|next| beat.key() < next)).or_else(|| felt.next()).copied()
        })
    }

    /// The seconds that every time is a multiple of.
    pub(crate) fn resolution(&self) -> f64 {
        Time(self.resolution.max(1)).seconds()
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
        self.segments.len() - 1
    }

    /// About `most` messages, as runs spread evenly over the recording and closed up in time.
    pub fn sample(&self, most: usize) -> Result<std::borrow::Cow<'_, Self>> {
        const RUNS: usize = 7;
        if self.observations.len() <= most {
            return Ok(std::borrow::Cow::Borrowed(self));
        }
        let mut kept: Vec<Observation> = Vec::with_capacity(most);
        for run in self.observations.chunks(self.observations.len().div_ceil(RUNS)) {
            let shift = kept.last().map_or(0, |last| {
                (run[0].time.0 - last.time.0 - 1) / self.offset_step() * self.offset_step()
            });
            let moved = run.iter().map(|&row| Observation { time: Time(row.time.0 - shift), ..row });
            kept.extend(moved.take(most / RUNS));
        }
        Self::new(kept, self.sensors).map(std::borrow::Cow::Owned)
    }

    /// Time slide `index`: each sensor's messages shifted by its own random offset, wrapping round
    /// within each block. That keeps every sensor's own statistics and destroys every event.
    pub fn slide(&self, seed: Seed, index: u64) -> impl Iterator<Item = Observation> {
        let (mut rng, step) = (seed.trial(index), self.offset_step());
        let mut offsets = vec![(usize::MAX, 0); self.sensors];
        self.blocks.iter().enumerate().flat_map(move |(number, block)| {
            let mut slid = self.observations[block.rows.clone()].to_vec();
            for observation in &mut slid {
                let leader = self.leaders.get(observation.sensor as usize).unwrap_or(&observation.sensor);
                let offset = &mut offsets[*leader as usize];
                if offset.0 != number {
                    *offset = (number, rng.random_range(0..block.ticks / step) * step);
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
fn gap_limit(observations: &[Observation], sensors: usize) -> f64 {
    let has_picks = observations.iter().any(|message| message.phase().is_some());
    let are_events = |limit: f64| {
        let (mut counts, mut repeated) = (vec![(usize::MAX, 0); sensors], 0);
        for (number, segment) in observations.chunk_by(|a, b| b.time.since(a.time) <= limit).enumerate() {
            for message in segment {
                let count = &mut counts[message.sensor as usize];
                *count = (number, if count.0 == number { count.1 + 1 } else { 1 });
                repeated += usize::from(count.1 > 2);
            }
        }
        !has_picks || 4 * repeated < observations.len()
    };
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
        let per_sensor =
            if has_picks { seconds * sensors as f64 / observations.len() as f64 } else { f64::MAX };
        let lower =
            (GAP_INTERVALS * seconds / f64::max(count, 1.0)).max(SHORTEST_GAP_S.min(0.1 * per_sensor));
        let (fewer_seconds, fewer, segments) = recorded(lower);
        if lower >= limit
            || (segments > 1.0 && fewer_seconds / segments < SHORTEST_MEAN_SEGMENT_S && are_events(lower))
        {
            return limit.min(seconds.max(lower));
        }
        (limit, seconds, count) = (lower, fewer_seconds, fewer);
    }
}

/// Raises a limit until it is far longer than the silence that a moment of the recording typically falls in. Events
/// shorten the mean interval, but take up too little time to shorten that.
fn beyond_lulls(observations: &[Observation], mut limit: f64) -> f64 {
    // Sums over powers of two, since the limit need not be exact.
    let mut octaves = [0.0; 64];
    for pair in observations.windows(2) {
        octaves[(pair[1].time.0 - pair[0].time.0).max(1).ilog2() as usize] +=
            pair[1].time.since(pair[0].time);
    }
    loop {
        let within = &octaves[..(Time(0).plus(limit).0.max(1).ilog2() as usize + 1).min(62)];
        let mut left = 0.5 * within.iter().sum::<f64>();
        let typical = within.iter().position(|seconds| {
            left -= seconds;
            left <= 0.0
        });
        // For a Poisson process this octave begins at less than twice the mean interval.
        let needed = 0.4 * GAP_INTERVALS * Time(1 << typical.unwrap_or(0)).seconds();
        if needed <= limit {
            return limit;
        }
        limit = needed;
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
