//! What time it is, by the majority of the sensors.
//!
//! The last message of each of the most recent sensors is a vote. More than half of a small network votes, so
//! the median is right whenever three quarters of its clocks are. In a large one, 63 sensors are a sample whose
//! median is then wrong about once in 100,000 messages.

use std::collections::VecDeque;

use sparsense_core::Time;

const MOST_VOTES: usize = 63;
/// If fewer sensors than that are alive, the others' votes lapse after this many rounds of the living.
const ROUNDS_TO_LAPSE: u64 = 16;
/// A wall time past this, in 2001, is the time of day and not the time since some start.
const DATED_WALL: Time = Time(1_000_000_000 * Time::PER_SECOND);
/// A feed is in real time if its messages are no older than this when they come.
const LONGEST_LATENCY_S: f64 = 30.0;
/// A message that came this much faster or slower than most is still on time.
pub(super) const JITTER_S: f64 = 1.0;
/// Two clocks agree if they are this close.
pub(super) const TOLERANCE_S: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Vote {
    pub sensor: u32,
    /// Its place in the order of arrival.
    pub number: u64,
    pub time: Time,
    pub wall: Time,
    /// Whether it was far behind the stream.
    pub is_behind: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Majority {
    pub time: Time,
    /// A message's time less the wall time at which it came, in ticks.
    pub offset: i64,
    /// Whether the sensors agree with this machine about the time of day.
    pub is_real_time: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Clock {
    /// Oldest first, each with the turn in which it was cast.
    votes: VecDeque<(Vote, u64)>,
    size: usize,
    /// How often the speaker has changed. One sensor's flood is one turn.
    turns: u64,
    majority: Option<Majority>,
}

/// Whether a message that came at `wall`, this many ticks ahead of it, agrees with the time of day.
pub(super) fn is_real_time(offset: i64, wall: Time) -> bool {
    wall > DATED_WALL && (-LONGEST_LATENCY_S..=TOLERANCE_S).contains(&Time(offset).seconds())
}

impl Clock {
    pub fn new(voters: usize) -> Self {
        let size = ((voters / 2 + 1) | 1).min(voters).clamp(1, MOST_VOTES);
        Self { votes: VecDeque::new(), size, turns: 0, majority: None }
    }

    pub fn cast(&mut self, vote: Vote) {
        self.turns += u64::from(self.votes.back().is_none_or(|last| last.0.sensor != vote.sensor));
        if let Some(earlier) = self.votes.iter().rposition(|earlier| earlier.0.sensor == vote.sensor) {
            self.votes.remove(earlier);
        }
        self.votes.push_back((vote, self.turns));
        let lapse = ROUNDS_TO_LAPSE * self.size as u64;
        while self.votes.len() > self.size || self.votes[0].1 + lapse < self.turns {
            self.votes.pop_front();
        }
        let offset = self.median(|vote| vote.time.0 - vote.wall.0);
        let is_real_time = is_real_time(offset, vote.wall);
        let is_known = self.votes.len() == self.size || self.turns > lapse || is_real_time;
        self.majority =
            is_known.then(|| Majority { time: Time(self.median(|vote| vote.time.0)), offset, is_real_time });
    }

    fn median(&self, value: impl Fn(&Vote) -> i64) -> i64 {
        let mut values = [0; MOST_VOTES];
        values.iter_mut().zip(&self.votes).for_each(|(slot, vote)| *slot = value(&vote.0));
        *values[..self.votes.len()].select_nth_unstable((self.votes.len() - 1) / 2).1
    }

    /// What most sensors say, once enough have spoken.
    pub fn majority(&self) -> Option<Majority> {
        self.majority
    }

    /// The votes, newest first.
    pub fn votes(&self) -> impl DoubleEndedIterator<Item = &Vote> + ExactSizeIterator + Clone {
        self.votes.iter().rev().map(|vote| &vote.0)
    }

    /// Whether `time` is ahead of a feed that keeps pace with the wall clock. A feed that has skipped ahead
    /// no longer does, once each of its last few sensors has.
    pub fn is_early(&self, time: Time, wall: Time) -> bool {
        let Some(Majority { offset, is_real_time, .. }) = self.majority else { return false };
        if is_real_time {
            return time.since(wall) > TOLERANCE_S;
        }
        let lead = |time: Time, wall: Time| Time(time.0 - offset).since(wall);
        let is_on_time = |vote: &&Vote| lead(vote.time, vote.wall).abs() <= JITTER_S;
        let on_time = || self.votes().filter(is_on_time);
        lead(time, wall) > TOLERANCE_S
            && self.votes().take(self.witnesses()).any(|vote| is_on_time(&vote))
            && on_time().next_back().is_some_and(|oldest| wall.since(oldest.wall) > TOLERANCE_S)
            && 2 * on_time().count() > self.votes.len()
    }

    /// The share of the votes that were far behind the stream.
    pub fn share_behind(&self) -> f64 {
        self.votes().filter(|vote| vote.is_behind).count() as f64 / self.votes.len().max(1) as f64
    }

    /// How many sensors it takes to say that the stream has moved on by an ordinary step.
    pub fn witnesses(&self) -> usize {
        self.size.min(3)
    }
}
