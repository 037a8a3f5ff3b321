//! The recent picks, reachable by age and by sensor.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use crate::Observation;

/// Bounds memory when picks come very fast: about 370 MB.
const MOST_ENTRIES: usize = 1 << 22;
/// Bounds the work that one retriggering sensor can cause.
const MOST_PER_SENSOR: usize = 24;

/// An open event's number. Zero is no event.
pub(crate) type Serial = u32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct RecentPick {
    pub pick: Observation,
    /// How often its sensor was picking by chance, per second.
    #[serde(default, rename = "sensor_rate")]
    pub rate: f32,
    /// The intensity of such picks as noise, per second. Marks that suggest an event lower it.
    #[serde(rename = "rate")]
    pub noise: f32,
    /// The intensity of the strongest coda that it came in, and that coda's event.
    #[serde(default)]
    pub coda: f32,
    #[serde(default)]
    coda_of: Serial,
    /// The event whose front explains it, and the intensity of that explanation.
    #[serde(rename = "claim")]
    pub assigned_to: Serial,
    #[serde(default)]
    pub arrival: f32,
    /// The wave that it is, unless it only repeats that event's arrival.
    #[serde(default)]
    pub wave: Option<u8>,
    /// Whether it repeats its sensor's last pick, as a second channel would.
    #[serde(rename = "is_echo")]
    pub is_repeat: bool,
    /// The intensity with which the screen was shown it, if it was.
    #[serde(default)]
    pub screened_at: Option<f32>,
    previous: u64,
}

impl RecentPick {
    pub fn new(pick: Observation, rate: f32, noise: f32, is_repeat: bool) -> Self {
        let (coda, arrival) = (0.0, 0.0);
        Self {
            pick,
            rate,
            noise,
            coda,
            coda_of: 0,
            assigned_to: 0,
            arrival,
            wave: None,
            is_repeat,
            screened_at: None,
            previous: 0,
        }
    }

    /// The intensity of such picks if no new event has begun.
    #[inline]
    pub fn intensity(&self) -> f32 {
        self.noise + self.coda + self.arrival
    }

    /// The same if the event `serial` had not happened either.
    #[inline]
    pub fn intensity_without(&self, serial: Serial) -> f32 {
        let other = |of: Serial, intensity: f32| if of == serial { 0.0 } else { intensity };
        self.noise + other(self.coda_of, self.coda) + other(self.assigned_to, self.arrival)
    }

    pub fn add_coda(&mut self, serial: Serial, intensity: f64) {
        if intensity as f32 > self.coda {
            (self.coda_of, self.coda) = (serial, intensity as f32);
        }
    }

    pub fn assign(&mut self, serial: Serial, wave: Option<usize>, intensity: f64) {
        (self.assigned_to, self.wave, self.arrival) = (serial, wave.map(|wave| wave as u8), intensity as f32);
    }

    /// Takes away what the event `serial` explained.
    pub fn release(&mut self, serial: Serial) {
        if self.coda_of == serial {
            (self.coda_of, self.coda) = (0, 0.0);
        }
        if self.assigned_to == serial {
            self.assign(0, None, 0.0);
        }
    }

    /// Leaves it with the event `serial` for good, if it is that event's.
    pub fn settle(&mut self, serial: Serial) {
        if self.assigned_to == serial {
            self.arrival = 1e20;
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
        fits && self.entries.iter().all(|entry| (entry.pick.sensor as usize) < sensors && entry.noise > 0.0)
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

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &RecentPick> {
        self.entries.iter()
    }

    pub fn iter_since(&self, time: Time) -> impl Iterator<Item = &RecentPick> {
        self.entries.range(self.entries.partition_point(|entry| entry.pick.time < time)..)
    }

    pub fn since_mut(&mut self, time: Time) -> impl Iterator<Item = &mut RecentPick> {
        self.entries.range_mut(self.entries.partition_point(|entry| entry.pick.time < time)..)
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
