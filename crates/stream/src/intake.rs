//! Puts a live feed's messages in order.
//!
//! A message waits until the stream is `allowance` past it. The stream's time is the median of the
//! last few distinct sensors' times, each moved on by the wall time since it came. So one wrong clock
//! cannot make it jump, and a quiet feed still releases what it holds.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use crate::{Finding, Observation, OrderKey, Trouble};

// These limits are round numbers, set by hand.
/// Messages that may wait, which bounds memory at about 400 MB. Past it the farthest ahead are shed.
const MOST_WAITING: usize = 4_000_000;
const MOST_SAMPLES: usize = 15;
/// A clock is reported when it is ahead by this much more than the allowance.
const CLOCK_ERROR_S: f64 = 60.0;
/// Each kind of trouble is reported at most once in this many seconds of the stream.
const REPORT_EVERY_S: f64 = 600.0;

#[derive(Clone, Copy, Debug)]
struct ClockSample {
    sensor: u32,
    /// The message's time less the wall time at which it came.
    offset: i64,
}

/// What an intake must remember across a restart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct IntakeState {
    pub waiting: Vec<Observation>,
    released: Option<OrderKey>,
}

/// Counts trouble, and reports the first at once and the rest in batches.
#[derive(Clone, Copy, Debug, Default)]
struct Throttle {
    unreported: Option<Trouble>,
    quiet_until: Option<Time>,
}

impl Throttle {
    fn flush(&mut self, now: Time, is_last: bool, findings: &mut Vec<Finding>) {
        if let Some(trouble) = self.unreported.take_if(|_| is_last || Some(now) >= self.quiet_until) {
            findings.push(Finding::Health(now, trouble));
            self.quiet_until = Some(now.plus(REPORT_EVERY_S));
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Intake {
    allowance: f64,
    waiting: BTreeMap<OrderKey, Observation>,
    released: Option<OrderKey>,
    samples: VecDeque<ClockSample>,
    sample_size: usize,
    /// The median offset, once enough sensors have spoken.
    offset: Option<i64>,
    /// For late messages, wrong clocks and shed messages.
    throttles: [Throttle; 3],
    pub dropped: u64,
}

impl Intake {
    pub fn new(sensors: usize, allowance: f64, state: IntakeState) -> Self {
        Self {
            allowance,
            waiting: state.waiting.into_iter().map(|message| (message.key(), message)).collect(),
            released: state.released,
            samples: VecDeque::new(),
            sample_size: (sensors / 8).clamp(sensors.min(3), MOST_SAMPLES) | 1,
            offset: None,
            throttles: Default::default(),
            dropped: 0,
        }
    }

    pub fn save(&self) -> IntakeState {
        IntakeState { waiting: self.waiting.values().copied().collect(), released: self.released }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// The time of the last message released.
    pub fn now(&self) -> Option<Time> {
        self.released.map(|key| key.0)
    }

    /// Takes a message that came `wall` after the feed began.
    pub fn push(&mut self, message: Observation, wall: Time) {
        let [late, _, shed] = &mut self.throttles;
        if let Some(released) = self.released.filter(|&released| message.key() <= released) {
            let before =
                if let Some(Trouble::Late { messages, .. }) = late.unreported { messages } else { 0 };
            late.unreported = Some(Trouble::Late {
                messages: before + 1,
                sensor: message.sensor,
                seconds: released.0.since(message.time),
            });
            self.dropped += 1;
            return;
        }
        let kept = self.waiting.entry(message.key()).or_insert(message);
        kept.tag = kept.tag.min(message.tag);
        if self.waiting.len() > MOST_WAITING {
            self.waiting.pop_last();
            let before = if let Some(Trouble::Shed { messages }) = shed.unreported { messages } else { 0 };
            shed.unreported = Some(Trouble::Shed { messages: before + 1 });
            self.dropped += 1;
        }
        self.add_sample(ClockSample { sensor: message.sensor, offset: message.time.0 - wall.0 });
    }

    fn add_sample(&mut self, sample: ClockSample) {
        let replaced = self.samples.iter().position(|earlier| earlier.sensor == sample.sensor);
        let retired = replaced
            .or((self.samples.len() == self.sample_size).then_some(0))
            .and_then(|place| self.samples.remove(place));
        self.samples.push_back(sample);
        let mut offsets = [0; MOST_SAMPLES];
        offsets.iter_mut().zip(&self.samples).for_each(|(offset, sample)| *offset = sample.offset);
        let (count, middle) = (self.samples.len(), (self.samples.len() - 1) / 2);
        let median = *offsets[..count].select_nth_unstable(middle).1;
        self.offset = (count > 1 || self.sample_size == 1).then_some(median);
        // A sample that is still ahead after a full round of others was no mere gap in the feed.
        if let Some(ClockSample { sensor, offset }) = retired.filter(|_| replaced.is_none()) {
            let seconds = Time(offset).since(Time(median));
            if seconds > self.allowance + CLOCK_ERROR_S {
                self.throttles[1].unreported = Some(Trouble::ClockAhead { sensor, seconds });
            }
        }
    }

    /// The wall time at which the next message is due, if there is one.
    pub fn next_due(&self) -> Option<Time> {
        let (key, _) = self.waiting.first_key_value()?;
        Some(Time(key.0.0 - self.offset? + 1).plus(self.allowance))
    }

    /// The next message that is due at `wall`; with `None`, the next that is waiting.
    pub fn pop(&mut self, wall: Option<Time>) -> Option<Observation> {
        if wall.is_some_and(|wall| self.next_due().is_none_or(|due| due > wall)) {
            return None;
        }
        let (key, message) = self.waiting.pop_first()?;
        self.released = Some(key);
        Some(message)
    }

    pub fn report(&mut self, is_last: bool, findings: &mut Vec<Finding>) {
        if let Some(now) = self.now() {
            self.throttles.iter_mut().for_each(|throttle| throttle.flush(now, is_last, findings));
        }
    }
}
