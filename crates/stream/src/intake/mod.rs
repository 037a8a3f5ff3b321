//! Puts a live feed's messages in order, and keeps wrong clocks from moving the stream's time.
//!
//! A message is handed on as soon as one of three things is true.
//!
//! - Most sensors have sent times that are later by the hold. This drives a recording that is fed at full speed.
//! - It has been held, and the majority's time, moved on by the wall clock, has reached it. This drives a feed in
//!   real time, and is the only other way across a gap.
//! - It has been held, and the last three sensors to speak have reached it by an ordinary step. This keeps alarms
//!   prompt on a feed that runs at any other pace.

mod clock;
mod faults;
mod hold;
mod past;

use std::collections::{BTreeMap, VecDeque, btree_map::Entry};

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

pub use self::hold::Hold;
use self::{
    clock::{Clock, JITTER_S, Vote},
    faults::Faults,
    hold::Disorder,
    past::{Past, Standing},
};
use crate::{Finding, Observation, OrderKey, Signal};

// These limits are round numbers, set by hand.
/// Messages that may wait, which bounds memory at about 500 MB. Past it the farthest ahead are shed.
const MOST_WAITING: usize = 4_000_000;
const MOST_WAITING_PER_SENSOR: u32 = 100_000;
/// A pick this far behind the stream is no longer used.
const LATEST_S: f64 = 120.0;
/// How many times farther than the picks of an alarm a sensor with a good record may lead the others.
const LEEWAY: f64 = 3.0;
/// A message's disorder is measured against the last messages of this many sensors.
const NEIGHBOURS: usize = 15;
/// This many messages from far behind are kept, in case they turn out to be right.
const MOST_STRAYS: usize = 1000;
/// A majority that stays behind at the wall clock's pace for this long is no replay.
const PATIENCE_S: f64 = 60.0;

/// What an intake must remember across a restart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct IntakeState {
    pub waiting: Vec<Observation>,
    released: Option<OrderKey>,
    #[serde(default)]
    past: Option<Past>,
    #[serde(default)]
    disorder: Disorder,
}

/// What an intake knows of the scorer behind it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Consumer {
    pub sensors: usize,
    pub takes_late_picks: bool,
    /// The picks of one alarm follow each other within this many seconds.
    pub alarm_seconds: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Intake {
    consumer: Consumer,
    hold: Hold,
    hold_s: f64,
    /// Each with the wall time at which it came.
    waiting: BTreeMap<OrderKey, (Observation, Time)>,
    waiting_of: Vec<u32>,
    is_voter: Vec<bool>,
    arrivals: u64,
    clock: Clock,
    past: Past,
    disorder: Disorder,
    faults: Faults,
    /// Times that the last few sensors vouched for, rising, each after the wall time at which they did.
    vouched: VecDeque<(Time, Time)>,
    /// Everything up to this time is due.
    ripe: Option<Time>,
    strays: VecDeque<Observation>,
    /// The wall time and the majority's time when most sensors fell behind the stream.
    behind_since: Option<(Time, Time)>,
    /// Picks handed on after later ones.
    pub late: u64,
}

impl Intake {
    pub fn new(consumer: Consumer, hold: Hold, state: IntakeState) -> Self {
        let mut intake = Self {
            consumer,
            hold,
            hold_s: state.disorder.seconds(hold, consumer.takes_late_picks),
            waiting: BTreeMap::new(),
            waiting_of: Vec::new(),
            is_voter: vec![true; consumer.sensors],
            arrivals: 0,
            clock: Clock::new(consumer.sensors),
            past: state.past.or(state.released.map(Past::until)).unwrap_or_default(),
            disorder: state.disorder,
            faults: Faults::default(),
            vouched: VecDeque::new(),
            ripe: None,
            strays: VecDeque::new(),
            behind_since: None,
            late: 0,
        };
        intake.set_consumer(consumer);
        state.waiting.into_iter().for_each(|message| intake.queue(message, Time(0)));
        intake
    }

    /// Any sensors that this adds have no vote.
    pub fn set_consumer(&mut self, consumer: Consumer) {
        self.consumer = consumer;
        self.waiting_of.resize(consumer.sensors, 0);
        self.is_voter.resize(consumer.sensors, false);
        self.faults.grow(consumer.sensors);
    }

    pub fn set_voters(&mut self, is_voter: impl Fn(usize) -> bool) {
        self.is_voter = (0..self.consumer.sensors).map(is_voter).collect();
        self.clock = Clock::new(self.is_voter.iter().filter(|&&votes| votes).count());
    }

    pub fn save(&self) -> IntakeState {
        IntakeState {
            waiting: self.waiting.values().map(|waiting| waiting.0).collect(),
            released: self.past.last(),
            past: Some(self.past.clone()),
            disorder: self.disorder.clone(),
        }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn dropped(&self) -> u64 {
        self.faults.dropped
    }

    pub fn hold_seconds(&self) -> f64 {
        self.hold_s
    }

    /// The latest time handed on.
    pub fn now(&self) -> Option<Time> {
        self.past.now()
    }

    /// Takes a message. True if it has shown that the stream's time was too far on, and the stream starts again.
    pub fn push(&mut self, message: Observation, wall: Time) -> bool {
        let (Observation { sensor, time, .. }, now) = (message, self.now());
        let lag = now.map_or(0.0, |now| now.since(time));
        let (standing, is_behind) = (self.past.standing(message.key()), lag > LATEST_S);
        self.arrivals += 1;
        if self.is_voter[sensor as usize] {
            if !is_behind && (standing != Standing::Spent || !self.consumer.takes_late_picks) {
                self.measure_disorder(time);
            }
            self.clock.cast(Vote { sensor, number: self.arrivals, time, wall, is_behind });
            self.faults.check_order(&self.clock);
            self.faults.check_steadiness(&self.clock, self.hold_s, now);
        }
        if let Some(now) =
            now.filter(|_| standing == Standing::Late && message.signal == Signal::Heartbeat && !is_behind)
        {
            // A late heartbeat still shows that its sensor is alive.
            let beat = Observation { time: now, ..message };
            if self.past.standing(beat.key()) == Standing::Timely {
                self.queue(beat, wall);
            }
            return false;
        }
        let is_usable = self.consumer.takes_late_picks && message.phase().is_some() && !is_behind;
        if standing == Standing::Spent || standing == Standing::Late && !is_usable {
            self.faults.note_late(sensor, lag);
            return is_behind && self.is_voter[sensor as usize] && self.weigh_stray(message, lag, wall);
        }
        if self.faults.admits(&self.clock, &message, self.arrivals, wall) {
            self.queue(message, wall);
        }
        while let Some(key) = self.faults.next_ahead(&self.clock, now) {
            self.faults.dropped += u64::from(self.take(key).is_some());
        }
        if let Some(time) = self.witnessed(wall).filter(|&time| Some(time) > self.vouched_until()) {
            self.vouched.push_back((wall, time));
        }
        false
    }

    fn measure_disorder(&mut self, time: Time) {
        let leads = self.clock.votes().take(NEIGHBOURS).map(|earlier| earlier.time.since(time));
        self.disorder.note(leads.filter(|&lead| lead <= hold::LONGEST_S).fold(0.0, f64::max));
        self.hold_s = self.disorder.seconds(self.hold, self.consumer.takes_late_picks);
    }

    fn queue(&mut self, message: Observation, wall: Time) {
        let count = &mut self.waiting_of[message.sensor as usize];
        match self.waiting.entry(message.key()) {
            Entry::Occupied(kept) if kept.get().0.tag > message.tag => kept.into_mut().0 = message,
            Entry::Occupied(_) => {}
            Entry::Vacant(_) if *count >= MOST_WAITING_PER_SENSOR => self.faults.note_shed(),
            Entry::Vacant(place) => {
                place.insert((message, wall));
                *count += 1;
            }
        }
        if self.waiting.len() > MOST_WAITING
            && let Some(&farthest) = self.waiting.keys().next_back()
        {
            self.take(farthest);
            self.faults.note_shed();
        }
    }

    fn take(&mut self, key: OrderKey) -> Option<Observation> {
        let (message, _) = self.waiting.remove(&key)?;
        self.waiting_of[message.sensor as usize] -= 1;
        Some(message)
    }

    /// Decides whether a message from far behind is wrong, or the stream is. True if it is the stream.
    fn weigh_stray(&mut self, message: Observation, lag: f64, wall: Time) -> bool {
        if self.strays.len() == MOST_STRAYS {
            self.strays.pop_front();
        }
        self.strays.push_back(message);
        let Some((majority, now)) = self.clock.majority().zip(self.now()) else { return false };
        if self.clock.share_behind() <= 0.5 {
            self.behind_since = None;
            self.faults.note_behind(message.sensor, lag, Some(now));
            return false;
        }
        // A feed that is replayed after a restart is behind too, but goes over old ground and catches up.
        let (since, then) = *self.behind_since.get_or_insert((wall, majority.time));
        let keeps_pace = self.behind_since.take_if(|_| wall.since(since) >= PATIENCE_S).is_some()
            && (0.5..2.0).contains(&(majority.time.since(then) / wall.since(since)));
        if self.past.covers(majority.time) && !majority.is_real_time && !keeps_pace {
            return false;
        }
        self.faults.dropped += self.waiting.len() as u64;
        (self.waiting, self.vouched, self.ripe, self.behind_since) = Default::default();
        self.waiting_of.fill(0);
        self.past.rewind(majority.time);
        self.faults.start_again(now.since(majority.time));
        let first = self.clock.votes().filter(|vote| vote.is_behind).map(|vote| vote.time).min();
        for stray in std::mem::take(&mut self.strays) {
            if Some(stray.time.plus(LATEST_S)) >= first {
                self.faults.dropped -= 1;
                self.queue(stray, wall);
            }
        }
        true
    }

    fn vouched_until(&self) -> Option<Time> {
        self.vouched.back().map(|vouched| vouched.1).max(self.ripe).max(self.now())
    }

    /// The times of the last few sensors that are not in doubt, ascending, and the sensor of the latest.
    fn witnesses(&self) -> Option<([Time; 3], u32)> {
        let sound = self.clock.votes().filter(|vote| !vote.is_behind && !self.faults.is_doubted(vote.sensor));
        let mut sound = sound.map(|vote| (vote.time, vote.sensor));
        let mut votes = [sound.next()?; 3];
        for vote in &mut votes[1..self.clock.witnesses()] {
            *vote = sound.next()?;
        }
        votes.sort_unstable();
        Some((votes.map(|vote| vote.0), votes[2].1))
    }

    /// The time that they have reached, if it is an ordinary step on. The latest alone may be wrong, so it counts
    /// only if the others are as close behind as the picks of an alarm are. One with a good record gets more room.
    fn witnessed(&self, wall: Time) -> Option<Time> {
        let (([first, second, third], leader), close) = (self.witnesses()?, self.consumer.alarm_seconds);
        let are_close = match self.faults.has_been_in_order(leader) {
            true => third.since(second) <= LEEWAY * close,
            false => second.since(first).max(third.since(second)) <= close,
        };
        let (time, majority) = (if are_close { third } else { first }, self.clock.majority());
        let agreed =
            majority.map(|majority| majority.time).or_else(|| self.clock.votes().map(|v| v.time).min());
        let is_ordinary = time.since(agreed.max(self.vouched_until())?) <= self.past.ordinary_step();
        (is_ordinary && !self.clock.is_early(time, wall)).then_some(time)
    }

    /// The wall time at which the majority's time will have reached the first waiting message.
    fn first_due(&self) -> Option<Time> {
        let (key, &(_, arrival)) = self.waiting.first_key_value()?;
        let own = || clock::is_real_time(key.0.0 - arrival.0, arrival).then_some(0);
        let offset = self.clock.majority().map(|majority| majority.offset).or_else(own)?;
        let reached = Time(key.0.0 - offset).plus(-JITTER_S);
        Some(reached.max(arrival).plus(self.hold_s))
    }

    /// The wall time at which a message may next be due.
    pub fn next_due(&self) -> Option<Time> {
        let vouched = self.vouched.front().map(|vouched| vouched.0.plus(self.hold_s));
        vouched.into_iter().chain(self.first_due()).min()
    }

    /// The next message that is due at `wall`.
    pub fn pop(&mut self, wall: Time) -> Option<Observation> {
        let now = self.now();
        while let Some((_, time)) =
            self.vouched.pop_front_if(|first| first.0.plus(self.hold_s) <= wall || Some(first.1) < now)
        {
            self.ripe = self.ripe.max(Some(time));
        }
        let key = *self.waiting.first_key_value()?.0;
        let is_due = Some(key.0) <= self.ripe
            || Some(key.0) < now
            || self.clock.majority().is_some_and(|majority| majority.time.since(key.0) > self.hold_s)
            || self.first_due().is_some_and(|due| due <= wall);
        if is_due { self.release(key) } else { None }
    }

    /// The next message, because no more will come for now. One that is a long jump ahead still needs witnesses.
    pub fn pop_rest(&mut self) -> Option<Observation> {
        let key = *self.waiting.first_key_value()?.0;
        let agreed =
            self.clock.majority().map(|most| most.time).max(self.witnesses().map(|(times, _)| times[0]));
        let reached = agreed.max(self.vouched_until());
        if reached.is_none_or(|time| key.0.since(time) <= self.past.ordinary_step()) {
            self.release(key)
        } else {
            None
        }
    }

    /// The next message at the end of the feed, unless it is far ahead of a majority.
    pub fn pop_last(&mut self) -> Option<Observation> {
        let key = *self.waiting.first_key_value()?.0;
        if self.clock.majority().is_some() { self.pop_rest() } else { self.release(key) }
    }

    /// Gives up the messages that the stream never reached.
    pub fn abandon(&mut self) {
        while let Some((&key, now)) = self.waiting.keys().next().zip(self.now()) {
            self.take(key);
            self.faults.dropped += 1;
            self.faults.note_ahead(key.1, key.0.since(now), Some(now));
        }
    }

    fn release(&mut self, key: OrderKey) -> Option<Observation> {
        self.late += u64::from(self.past.last().is_some_and(|last| key < last));
        self.past.add(key, if self.consumer.takes_late_picks { LATEST_S } else { 0.0 });
        self.take(key)
    }

    pub fn report(&mut self, is_last: bool, findings: &mut Vec<Finding>) {
        if let Some(now) = self.now() {
            self.faults.report(now, is_last, findings);
        }
    }
}
