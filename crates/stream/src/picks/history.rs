//! The recent picks, reachable by age and by sensor.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use crate::Observation;

/// Bounds memory when picks come very fast: about 230 MB.
const MOST_ENTRIES: usize = 1 << 22;
/// Bounds the work that one retriggering sensor can cause.
const MOST_PER_SENSOR: usize = 24;

/// An open event's number. Zero is no event.
pub(crate) type Serial = u32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct RecentPick {
    pub pick: Observation,
    /// How often its sensor was picking by chance, per second.
    pub rate: f32,
    /// How much more often it would pick just then, as an open event's far waves pass.
    #[serde(default, rename = "stirred_rate")]
    pub far_field_rate: f32,
    /// The event whose wavefront explains it.
    #[serde(rename = "claim")]
    pub assigned_to: Serial,
    /// Whether it came where an event was still going on.
    #[serde(rename = "in_wake")]
    pub in_coda: bool,
    /// Whether it repeats its sensor's last pick, as a second channel would.
    #[serde(rename = "is_echo")]
    pub is_repeat: bool,
    /// Whether the screen was shown it.
    pub screened: bool,
    previous: u64,
}

impl RecentPick {
    /// How often its sensor would pick if no new event had begun.
    pub fn background_rate(&self) -> f32 {
        self.rate + self.far_field_rate
    }

    pub fn new(pick: Observation, rate: f32) -> Self {
        Self {
            pick,
            rate,
            far_field_rate: 0.0,
            assigned_to: 0,
            in_coda: false,
            is_repeat: false,
            screened: false,
            previous: 0,
        }
    }
}

/// Entries are numbered from 1 for ever, so a number stays valid while old ones leave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct History {
    entries: VecDeque<RecentPick>,
    first: u64,
    /// Each sensor's newest entry and its time.
    newest: Vec<(u64, Time)>,
}

const NEVER: (u64, Time) = (0, Time(i64::MIN));

impl History {
    pub fn new(sensors: usize) -> Self {
        Self { entries: VecDeque::new(), first: 1, newest: vec![NEVER; sensors] }
    }

    /// Makes room for sensors that joined. Fails if the entries name sensors that do not exist.
    pub fn grow(&mut self, sensors: usize) -> bool {
        let fits = self.newest.len() <= sensors && self.first > 0;
        self.newest.resize(sensors, NEVER);
        fits && self.entries.iter().all(|entry| (entry.pick.sensor as usize) < sensors && entry.rate > 0.0)
    }

    /// The number that the next entry will get.
    pub fn end(&self) -> u64 {
        self.first + self.entries.len() as u64
    }

    pub fn push(&mut self, mut entry: RecentPick) {
        let newest = (self.end(), entry.pick.time);
        entry.previous = std::mem::replace(&mut self.newest[entry.pick.sensor as usize], newest).0;
        self.entries.push_back(entry);
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= MOST_ENTRIES
    }

    pub fn forget_before(&mut self, time: Time) {
        while self.is_full() || self.entries.front().is_some_and(|entry| entry.pick.time < time) {
            self.entries.pop_front();
            self.first += 1;
        }
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<&RecentPick> {
        self.entries.get(number.checked_sub(self.first)? as usize)
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut RecentPick> {
        self.entries.get_mut(number.checked_sub(self.first)? as usize)
    }

    pub fn first(&self) -> u64 {
        self.first
    }

    pub fn iter(&self) -> impl Iterator<Item = &RecentPick> {
        self.entries.iter()
    }

    /// Seconds since a sensor last picked.
    pub fn silence(&self, sensor: u32, now: Time) -> f64 {
        now.since(self.newest[sensor as usize].1)
    }

    /// A sensor's entries from `since` on, with their numbers, newest first.
    #[inline]
    pub fn of_sensor(&self, sensor: u32, since: Time) -> impl Iterator<Item = (u64, &RecentPick)> {
        let (newest, time) = self.newest[sensor as usize];
        let numbered =
            move |number| Some((number, self.get(number).filter(|entry| entry.pick.time >= since)?));
        let first = if time >= since { numbered(newest) } else { None };
        std::iter::successors(first, move |(_, entry)| numbered(entry.previous)).take(MOST_PER_SENSOR)
    }
}
