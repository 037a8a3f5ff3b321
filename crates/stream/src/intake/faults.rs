//! Which sensors' clocks are wrong, and what to tell the operator.

use std::collections::VecDeque;

use sparsense_core::Time;

use super::clock::{Clock, TOLERANCE_S};
use crate::{Finding, Observation, OrderKey, Trouble};

/// Unless the wall clock can tell, a message is set aside when it is this far ahead of those that follow it.
const FAR_AHEAD_S: f64 = 60.0;
/// A smaller error shows against this many neighbours in the order of arrival. It counts past these seconds ahead
/// or behind, besides the hold. A slow link looks like a clock that is behind, so that side has more room.
const NEIGHBOURS: usize = 7;
const STEADY_ERROR_S: [f64; 2] = [15.0, 30.0];
/// Each message with such an error counts one up, to the second of these, and each without counts one down.
/// From the first the sensor is set aside.
const STEADY_COUNTS: (u8, u8) = (4, 6);
/// A sensor that ran ahead is doubted for this many messages, and one is reported after this many far behind.
const STRIKES: u8 = 3;
/// Each kind of trouble is reported in batches, one in this many seconds of the stream.
const REPORT_EVERY_S: f64 = 600.0;
const CLOCKS_PER_BATCH: usize = 100;

#[derive(Clone, Copy, Debug, Default)]
struct Conduct {
    doubts: u8,
    has_been_in_order: bool,
    times_behind: u8,
    /// How steadily it has been ahead, and behind.
    errors: [u8; 2],
    is_ahead: bool,
    is_reported: bool,
}

/// A message that looked early, to be judged by those that follow it.
#[derive(Clone, Copy, Debug)]
struct Suspect {
    number: u64,
    key: OrderKey,
    wall: Time,
}

/// Counts trouble, and reports the first at once and the rest in batches.
#[derive(Clone, Copy, Debug, Default)]
struct Throttle {
    unreported: Option<Trouble>,
    count: u64,
    quiet_until: Option<Time>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Faults {
    conduct: Vec<Conduct>,
    suspects: VecDeque<Suspect>,
    /// The number of the last vote that was compared with those after it.
    last_compared: u64,
    /// For messages that were late, and shed.
    throttles: [Throttle; 2],
    /// What is reported without delay.
    urgent: Vec<Trouble>,
    /// When the present batch of clocks began, and how many it has named.
    batch: (Time, usize),
    pub dropped: u64,
}

impl Faults {
    pub fn grow(&mut self, sensors: usize) {
        self.conduct.resize(sensors, Conduct::default());
    }

    pub fn is_doubted(&self, sensor: u32) -> bool {
        let conduct = self.conduct[sensor as usize];
        conduct.doubts > 0 || conduct.is_ahead
    }

    pub fn has_been_in_order(&self, sensor: u32) -> bool {
        self.conduct[sensor as usize].has_been_in_order
    }

    /// Doubts a sensor if most of the next three to speak gave a much earlier time.
    pub fn check_order(&mut self, clock: &Clock) {
        let Some(vote) = clock.votes().nth(3) else { return };
        let earlier = clock.votes().take(3).filter(|next| vote.time.since(next.time) > TOLERANCE_S).count();
        let Conduct { doubts, has_been_in_order, .. } = &mut self.conduct[vote.sensor as usize];
        *doubts = if earlier >= 2 { STRIKES } else { doubts.saturating_sub(1) };
        *has_been_in_order |= earlier == 0;
    }

    /// Compares the newest vote with those before it, and an older one with those after it.
    pub fn check_steadiness(&mut self, clock: &Clock, hold: f64, now: Option<Time>) {
        let Some((&newest, &older)) = clock.votes().next().zip(clock.votes().nth(NEIGHBOURS)) else { return };
        // The error that most of the neighbours show. Those that may be wrong themselves show none.
        let error = |first: usize, shown_by: &dyn Fn(Time) -> f64| {
            let mut errors = [0.0; NEIGHBOURS];
            for (error, vote) in errors.iter_mut().zip(clock.votes().skip(first)) {
                if self.conduct[vote.sensor as usize].errors.iter().all(|&count| count < STEADY_COUNTS.0 / 2)
                {
                    *error = shown_by(vote.time);
                }
            }
            *errors.select_nth_unstable_by(NEIGHBOURS / 2, f64::total_cmp).1
        };
        // In real time the wall clock tells who is ahead, and a quick link must not pass for that.
        let is_real_time = clock.majority().is_some_and(|majority| majority.is_real_time);
        let is_new = std::mem::replace(&mut self.last_compared, older.number) != older.number;
        let lead = if is_real_time { 0.0 } else { error(0, &|later| older.time.since(later)) };
        let lag = error(1, &|earlier| earlier.since(newest.time));
        let sides = [(0, older.sensor, lead), (1, newest.sensor, lag)];
        for (side, sensor, seconds) in sides.into_iter().skip(usize::from(!is_new)) {
            let count = &mut self.conduct[sensor as usize].errors[side];
            if seconds <= STEADY_ERROR_S[side] + hold {
                *count = count.saturating_sub(1);
                continue;
            }
            *count = (*count + 1).min(STEADY_COUNTS.1);
            if *count >= STEADY_COUNTS.0 {
                let troubles =
                    [Trouble::ClockAhead { sensor, seconds }, Trouble::ClockBehind { sensor, seconds }];
                self.name(sensor, troubles[side], now);
            }
        }
    }

    /// How far ahead a message is, if that is too far.
    fn lead(clock: &Clock, time: Time, wall: Time) -> Option<f64> {
        let majority = clock.majority()?;
        if majority.is_real_time {
            Some(time.since(wall) - Time(majority.offset.max(0)).seconds()).filter(|&lead| lead > TOLERANCE_S)
        } else {
            Some(time.since(majority.time)).filter(|&lead| lead > FAR_AHEAD_S)
        }
    }

    /// Takes note of a message in time to be scored. False if its clock is already known to be wrong.
    pub fn admits(&mut self, clock: &Clock, message: &Observation, number: u64, wall: Time) -> bool {
        let (conduct, majority) = (&mut self.conduct[message.sensor as usize], clock.majority());
        if conduct.errors.iter().any(|&count| count >= STEADY_COUNTS.0) {
            self.dropped += 1;
            return false;
        }
        if majority.is_some() && Self::lead(clock, message.time, wall).is_none() {
            (conduct.times_behind, conduct.is_ahead) = (0, false);
            conduct.is_reported &= conduct.errors != [0; 2];
            return true;
        }
        if conduct.is_ahead && conduct.is_reported && majority.is_some_and(|majority| majority.is_real_time) {
            self.dropped += 1;
            return false;
        }
        self.suspects.push_back(Suspect { number, key: message.key(), wall });
        true
    }

    /// The next message that a whole round of later votes has shown to be ahead.
    pub fn next_ahead(&mut self, clock: &Clock, now: Option<Time>) -> Option<OrderKey> {
        let majority = clock.majority();
        let round =
            clock.votes().next_back().filter(|_| majority.is_some()).map_or(0, |oldest| oldest.number);
        // With so few sensors alive that no round ends, those that were scored need not be kept for ever.
        while self.suspects.len() > 1000 && Some(self.suspects[0].key.0) <= now {
            self.suspects.pop_front();
        }
        while let Some(Suspect { key, wall, .. }) = self.suspects.pop_front_if(|first| first.number < round) {
            if let Some(seconds) = Self::lead(clock, key.0, wall) {
                self.note_ahead(key.1, seconds, now);
                return Some(key);
            }
        }
        None
    }

    pub fn note_ahead(&mut self, sensor: u32, seconds: f64, now: Option<Time>) {
        self.conduct[sensor as usize].is_ahead = true;
        self.name(sensor, Trouble::ClockAhead { sensor, seconds }, now);
    }

    /// Notes that a message was far behind a stream that most sensors keep up with.
    pub fn note_behind(&mut self, sensor: u32, seconds: f64, now: Option<Time>) {
        let times = &mut self.conduct[sensor as usize].times_behind;
        *times = times.saturating_add(1);
        if *times >= STRIKES {
            self.name(sensor, Trouble::ClockBehind { sensor, seconds }, now);
        }
    }

    fn name(&mut self, sensor: u32, trouble: Trouble, now: Option<Time>) {
        if let Some(now) = now.filter(|now| now.since(self.batch.0).abs() > REPORT_EVERY_S) {
            self.batch = (now, 0);
        }
        let is_reported = &mut self.conduct[sensor as usize].is_reported;
        if !*is_reported && self.batch.1 < CLOCKS_PER_BATCH {
            (*is_reported, self.batch.1) = (true, self.batch.1 + 1);
            self.urgent.push(trouble);
        }
    }

    pub fn note_late(&mut self, sensor: u32, seconds: f64) {
        self.count(0, |messages| Trouble::Late { messages, sensor, seconds });
    }

    pub fn note_shed(&mut self) {
        self.count(1, |messages| Trouble::Shed { messages });
    }

    fn count(&mut self, kind: usize, trouble: impl FnOnce(u64) -> Trouble) {
        let throttle = &mut self.throttles[kind];
        (throttle.count, self.dropped) = (throttle.count + 1, self.dropped + 1);
        throttle.unreported = Some(trouble(throttle.count));
    }

    /// Forgets every judgement, since the stream's time was wrong by `seconds`.
    pub fn start_again(&mut self, seconds: f64) {
        self.conduct.fill(Conduct::default());
        (self.suspects, self.throttles) = Default::default();
        self.urgent.push(Trouble::Rewound { seconds });
    }

    pub fn report(&mut self, now: Time, is_last: bool, findings: &mut Vec<Finding>) {
        findings.extend(self.urgent.drain(..).map(|trouble| Finding::Health(now, trouble)));
        for throttle in &mut self.throttles {
            let is_due = is_last || Some(now) >= throttle.quiet_until;
            if let Some(trouble) = throttle.unreported.take_if(|_| is_due) {
                findings.push(Finding::Health(now, trouble));
                (throttle.count, throttle.quiet_until) = (0, Some(now.plus(REPORT_EVERY_S)));
            }
        }
    }
}
