//! Lines up an instrument's channels, which may come apart, with gaps and overlaps, on one grid of samples.

use sparsense_core::{Motion, Time};

use crate::Samples;

/// A time stamp that is off by less than this many samples marks neither a gap nor an overlap.
const TOLERANCE: f64 = 0.75;
/// This many equal values in a row are a filled gap, a dead channel or a long clip, and count as missing.
const FLAT_RUN: usize = 16;
/// Samples this far in the past are no repeat: the clock has been set back.
const LONGEST_OVERLAP: i64 = 1 << 17;
const MOST_PATIENCE: f64 = (1 << 20) as f64;
/// A lane keeps this many samples that have been used.
pub(crate) const HISTORY: usize = 160;
const USUAL_CHANNELS: usize = 3;

/// One channel's newest samples.
#[derive(Clone, Debug)]
pub(crate) struct Lane {
    pub component: u8,
    pub unit: Option<(f64, Motion)>,
    /// From [`HISTORY`] before the aligner's `next` on.
    pub values: Vec<f64>,
    /// The index of the sample that should come next.
    end: i64,
    /// The last value, and how many times in a row it has come.
    run: (f64, usize),
}

impl Lane {
    /// Marks the flat runs among the values from `from` on.
    fn mark_flats(&mut self, from: usize) {
        let values = &mut self.values[..];
        let length = |values: &[f64], at: usize, level| {
            values[at..].iter().take_while(|&&value| value == level).count()
        };
        let (level, before) = self.run;
        let mut at = from + length(values, from, level);
        if before + (at - from) >= FLAT_RUN {
            values[from.saturating_sub(before)..at].fill(f64::NAN);
        }
        if at == values.len() {
            self.run.1 += at - from;
            return;
        }
        let (fresh, last) = (at, values[values.len() - 1]);
        self.run = (last, values[fresh..].iter().rev().take_while(|&&value| value == last).count());
        // Any flat run holds two of these probes.
        while let Some(&later) = values.get(at + FLAT_RUN / 2) {
            let mut next = at + FLAT_RUN / 2;
            if values[at] == later {
                let first = at - values[fresh..at].iter().rev().take_while(|&&value| value == later).count();
                let end = at + length(values, at, later);
                if end - first >= FLAT_RUN {
                    values[first..end].fill(f64::NAN);
                    next = end;
                }
            }
            at = next;
        }
    }

    /// Where its samples stop being certain, since the last few may turn out to start a flat run.
    fn certain_end(&self) -> i64 {
        let (level, count) = self.run;
        let is_doubtful = count < FLAT_RUN && (count > 1 || level == 0.0);
        self.end - if is_doubtful { count as i64 } else { 0 }
    }
}

/// Samples are numbered from 1970, so that no result depends on where a recording starts.
#[derive(Clone, Debug)]
pub(crate) struct Aligner {
    pub rate: f64,
    pub lanes: Vec<Lane>,
    /// The index of the first sample that has not been used.
    pub next: i64,
    /// The index and time of the start of the newest chunk.
    anchor: (i64, Time),
    /// In samples, besides the length of the longest chunk, by which a channel may lag for being sent whole.
    patience: i64,
    longest: i64,
    /// Whether every channel has had its chance to report.
    has_all_channels: bool,
    has_begun: bool,
}

impl Aligner {
    /// Starts at these samples, or before them at a multiple of `step`.
    pub fn new(samples: &Samples<'_>, step: usize, patience: f64) -> Self {
        let &Samples { rate, start, .. } = samples;
        let index = (start.seconds() * rate).round() as i64;
        Self {
            rate,
            lanes: Vec::new(),
            next: index - index.rem_euclid(step as i64),
            anchor: (index, start),
            patience: (patience * rate).min(MOST_PATIENCE) as i64,
            longest: 0,
            has_begun: false,
            has_all_channels: samples.instrument.is_empty(),
        }
    }

    pub fn time_of(&self, index: i64) -> Time {
        self.anchor.1.plus((index - self.anchor.0) as f64 / self.rate)
    }

    fn position_of(&self, time: Time) -> f64 {
        self.anchor.0 as f64 + time.since(self.anchor.1) * self.rate
    }

    /// The index after the last sample of any channel.
    pub fn end(&self) -> i64 {
        self.lanes.iter().map(|lane| lane.end).max().unwrap_or(self.next)
    }

    /// Whether samples from `start` on belong to the same stretch of recording.
    pub fn is_continued_at(&self, start: Time) -> bool {
        let gap = self.position_of(start) - self.end() as f64;
        (-(LONGEST_OVERLAP + self.patience + self.longest) as f64..=self.patience as f64 + TOLERANCE)
            .contains(&gap)
    }

    /// Adds samples that continue it. Those that it has had already are dropped.
    pub fn push(&mut self, samples: &Samples<'_>) {
        let (position, width) = (self.position_of(samples.start), samples.components.len());
        let tolerance = TOLERANCE.max(samples.jitter * self.rate);
        self.longest = self.longest.max((samples.values.len() / width) as i64);
        for (channel, component) in samples.components.bytes().enumerate() {
            let known = self.lanes.iter().position(|lane| lane.component == component);
            let lane = known.unwrap_or_else(|| {
                // Until samples are used, channels keep one order, so that not even rounding depends on which came first.
                let is_before = |lane: &Lane| self.has_begun || lane.component < component;
                let (place, run) = (self.lanes.partition_point(is_before), (f64::NAN, 0));
                self.lanes
                    .insert(place, Lane { component, unit: None, values: Vec::new(), end: i64::MIN, run });
                place
            });
            self.has_all_channels |= known.is_some() || self.lanes.len() >= USUAL_CHANNELS;
            let lane = &mut self.lanes[lane];
            let first = if (position - lane.end as f64).abs() <= tolerance {
                lane.end
            } else {
                position.round() as i64
            };
            let (from, end) =
                (first.max(lane.end).max(self.next), first + (samples.values.len() / width) as i64);
            if from < end {
                if from > lane.end {
                    lane.run = (f64::NAN, 0);
                }
                let (held, skipped) = (HISTORY + (from - self.next) as usize, (from - first) as usize);
                lane.values.resize(held, f64::NAN);
                match width {
                    1 => lane.values.extend_from_slice(&samples.values[skipped..]),
                    _ => lane.values.extend(
                        samples.values.chunks_exact(width).skip(skipped).map(|sample| sample[channel]),
                    ),
                }
                lane.mark_flats(held);
                (lane.unit, self.anchor) = (samples.unit, (first, samples.start));
            }
            lane.end = lane.end.max(end);
        }
    }

    /// How many samples, in whole steps, no longer wait for any channel. Each lane is filled to that length.
    pub fn ready(&mut self, step: usize, is_last: bool) -> usize {
        let awaited =
            self.lanes.iter().filter(|lane| lane.end >= self.anchor.0 - self.patience - self.longest);
        let horizon = match awaited.map(Lane::certain_end).min() {
            _ if is_last => self.end(),
            Some(horizon) if self.has_all_channels => horizon,
            _ => self.next,
        };
        let count = (horizon - self.next).max(0) as usize / step * step;
        self.lanes
            .iter_mut()
            .for_each(|lane| lane.values.resize(lane.values.len().max(HISTORY + count), f64::NAN));
        count
    }

    /// Lets go of samples that were [`ready`](Self::ready).
    pub fn consume(&mut self, count: usize) {
        self.next += count as i64;
        self.has_begun |= count > 0;
        self.lanes.iter_mut().for_each(|lane| drop(lane.values.drain(..count)));
    }
}
