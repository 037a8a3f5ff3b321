//! Open events: what each explains, and when it is over. This is what makes one record per event.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use super::{
    history::{History, RecentPick, Serial},
    rates::RateTracker,
};
use crate::{
    Event,
    finding::GLITCH_S,
    wavefront::{
        WaveTables,
        fit::Solution,
        front::{Front, Relation},
        learn::TrainingEvent,
    },
};

/// An event stays open at least this long after its sensors were last busier than chance.
const LEAST_HOLD_S: f64 = 5.0;
/// What goes on for longer than this is a new level of noise, or a new event.
const LONGEST_EVENT_S: f64 = 1800.0;
/// A front is fitted again whenever its picks or its age have grown by this factor.
const REFIT_GROWTH: f64 = 1.9;
/// About what a burst's score pays for its place, size and onset.
const BURST_COST: f64 = 5.0;
/// A wave is clear if it explains its picks this much better than a burst does.
const CLEAR_LEAD: f64 = 12.0;
const SHORTEST_BURST_S: f64 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenEvent {
    pub serial: Serial,
    pub event: Event,
    /// The history's numbers of the picks that raised it.
    #[serde(rename = "founders")]
    first_picks: Vec<u64>,
    pub front: Option<Front>,
    pub front_score: f64,
    /// The sensors known to be part of it, and their summed chance rate.
    members: BTreeSet<u32>,
    members_rate: f64,
    hold: f64,
    /// An exponentially weighted count of its members' unexplained picks, and when it was last brought up to
    /// date.
    activity: (f64, Time),
    active_until: Time,
    front_over: Time,
    /// The number of picks, and the time, at which its front is next fitted.
    next_refit: (usize, Time),
    is_glitch: bool,
    /// When its last two bursts of unexplained picks came, newest first.
    bursts: [Option<Time>; 2],
    #[serde(skip)]
    pub training_event: Option<TrainingEvent>,
}

impl OpenEvent {
    pub fn new(serial: Serial, event: Event, first_picks: Vec<u64>) -> Self {
        let now = event.raised;
        let took = event.evidence.iter().map(|pick| now.since(pick.time)).fold(0.0, f64::max);
        let hold = LEAST_HOLD_S.max(1.5 * took);
        Self {
            serial,
            is_glitch: event.is_likely_glitch(),
            event,
            first_picks,
            front: None,
            front_score: f64::MIN,
            members: BTreeSet::default(),
            members_rate: 0.0,
            hold,
            activity: (0.0, now),
            active_until: now.plus(hold),
            front_over: now,
            next_refit: (usize::MAX, Time(i64::MAX)),
            bursts: [None; 2],
            training_event: None,
        }
    }

    pub fn is_over(&self, now: Time) -> bool {
        now > self.active_until.max(self.front_over) || now.since(self.event.raised) > LONGEST_EVENT_S
    }

    pub fn is_due_a_refit(&self, now: Time) -> bool {
        self.event.evidence.len() >= self.next_refit.0 || now >= self.next_refit.1
    }

    /// Seconds since the first of the picks that raised it.
    pub fn age(&self, now: Time) -> f64 {
        now.since(self.event.evidence.first().map_or(self.event.raised, |first| first.time))
    }

    /// The score of its picks as a steady rate on its members, with no wave.
    pub fn score_as_burst(&self, noise: &RateTracker) -> f64 {
        let (picks, seconds) = (&self.event.evidence, self.age(self.event.time).max(SHORTEST_BURST_S));
        let extra = picks.len() as f64 / (self.members.len() as f64 * seconds);
        let log_ratio = |sensor| (extra / f64::from(noise.rate(sensor))).ln_1p() - 1.0;
        picks.iter().map(|pick| log_ratio(pick.sensor)).sum::<f64>() - BURST_COST
    }

    pub fn is_clear_wave(&self, noise: &RateTracker) -> bool {
        self.bursts[1].is_none() && self.front_score > self.score_as_burst(noise) + CLEAR_LEAD
    }

    pub fn members(&self) -> impl Iterator<Item = u32> {
        self.members.iter().copied()
    }

    pub fn add_member(&mut self, sensor: u32, rate: f32) {
        if self.members.insert(sensor) {
            self.members_rate += f64::from(rate);
        }
    }

    /// Whether a sensor is part of it and it is still going on there.
    pub fn holds(&self, sensor: u32, now: Time) -> bool {
        now <= self.active_until && self.members.contains(&sensor)
    }

    pub fn note_burst(&mut self, now: Time) {
        self.bursts = [Some(now), self.bursts[0]];
        self.keep_open(now);
    }

    /// Whether picks that no wave explains keep coming. One burst may be only the start of a new wave.
    pub fn is_sustained(&self, now: Time) -> bool {
        self.bursts[1].is_some_and(|time| now.since(time) < 3.0 * self.hold)
    }

    fn keep_open(&mut self, now: Time) {
        self.active_until = self.active_until.max(now.plus(self.hold));
    }

    /// The times of a sensor's picks that are assigned to it, newest first.
    fn assigned(&self, history: &History, sensor: u32) -> impl Iterator<Item = Time> {
        let recent = history.of_sensor(sensor, self.event.raised.plus(-self.hold));
        recent
            .filter(|(_, entry)| entry.assigned_to == self.serial && !entry.is_repeat)
            .map(|(_, entry)| entry.pick.time)
    }

    pub fn relation(&self, waves: Option<&WaveTables>, history: &History, entry: &RecentPick) -> Relation {
        if self.is_glitch && entry.pick.time.since(self.event.raised) <= 2.0 * GLITCH_S {
            return Relation::Arrival;
        }
        let last_assigned = self.assigned(history, entry.pick.sensor).next().filter(|_| !entry.is_repeat);
        let by_front = self
            .front
            .as_ref()
            .zip(waves)
            .map_or(Relation::Unrelated, |(front, waves)| front.relation(waves, entry, last_assigned));
        if self.holds(entry.pick.sensor, entry.pick.time) { by_front.max(Relation::InCoda) } else { by_front }
    }

    /// Adds a pick to the evidence.
    pub fn record(&mut self, entry: &RecentPick) {
        self.event.add(&entry.pick);
        self.add_member(entry.pick.sensor, entry.rate);
    }

    /// Notes an unexplained pick in its coda. Enough of them on its own sensors keep it open.
    pub fn note_coda_pick(&mut self, entry: &RecentPick) {
        let (now, memory) = (entry.pick.time, 0.5 * self.hold);
        if self.members.contains(&entry.pick.sensor) && !entry.is_repeat {
            self.activity = (1.0 + self.activity.0 * (-now.since(self.activity.1) / memory).exp(), now);
            let by_chance = self.members_rate * memory;
            if self.activity.0 > 1.5 + 1.3 * by_chance + 2.5 * by_chance.sqrt() {
                self.keep_open(now);
                if self.front.is_none() {
                    self.record(entry);
                }
            }
        }
    }

    /// Whether a fit rests on half the picks that raised this event, or a third of a burst's.
    pub fn is_explained_by(&self, solution: &Solution) -> bool {
        let shared = solution.picks().filter(|pick| self.first_picks.contains(pick)).count();
        shared * if self.front.is_some() { 2 } else { 3 } >= self.first_picks.len()
    }

    /// Takes a fit as its front, and is assigned that fit's picks.
    pub fn adopt(&mut self, solution: &Solution, waves: &WaveTables, history: &mut History, now: Time) {
        if self.front.is_none() {
            // What looked like a burst was this wave, and its other sensors may be another event's.
            (self.members, self.members_rate, self.first_picks) =
                (BTreeSet::new(), 0.0, solution.picks().collect());
            self.event.evidence.clear();
            self.bursts = [None; 2];
        }
        for number in solution.picks() {
            // A front that wanders must not gather more than one pick of each wave from a sensor.
            let has_room = history
                .get(number)
                .is_some_and(|entry| self.assigned(history, entry.pick.sensor).count() < 2);
            if let Some(entry) = history.get_mut(number).filter(|entry| has_room && entry.assigned_to == 0) {
                entry.assigned_to = self.serial;
                self.record(entry);
            }
        }
        let front = solution.front.clone();
        self.event.score = self.event.score.max(solution.score);
        self.event.source = Some(front.source(waves));
        self.front_over = front.over(waves);
        self.front_score = solution.score;
        self.front = Some(front);
        self.postpone_refit(now);
    }

    pub fn postpone_refit(&mut self, now: Time) {
        let age = self.front.as_ref().map_or(0.0, |front| now.since(front.origin()));
        let picks = (REFIT_GROWTH * self.event.evidence.len() as f64) as usize + 1;
        self.next_refit = (picks, now.plus((REFIT_GROWTH - 1.0) * age.max(1.0) + 0.5));
    }

    /// Ends it, and takes its unassociated picks so that no later fit can build on them.
    pub fn close(mut self, history: &mut History) -> Event {
        let (start, end) = (self.event.raised.plus(-self.hold), self.active_until.plus(-0.8 * self.hold));
        let unassociated = self.members.iter().flat_map(|&sensor| history.of_sensor(sensor, start));
        let unassociated: Vec<u64> = unassociated
            .filter(|(_, entry)| entry.assigned_to == 0 && entry.pick.time <= end)
            .map(|(number, _)| number)
            .collect();
        for number in unassociated {
            history.get_mut(number).into_iter().for_each(|entry| entry.assigned_to = self.serial);
        }
        self.event.evidence.sort_by_key(|pick| pick.key());
        self.event.evidence.dedup();
        self.event
    }
}
