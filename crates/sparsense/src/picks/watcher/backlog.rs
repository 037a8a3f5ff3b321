//! Puts the picks of a server's backlog back in order.
//!
//! A server sends a backlog in the order that suits it, perhaps a whole station at a time. So while any station is
//! catching up, messages are held until all have got that far. In real time nothing is held.

use std::time::Duration;

use rustc_hash::FxHashMap;
use sparsense_core::{Observation, Time};

/// A station is catching up once it has gained this many seconds on a feed this many times faster than real time.
const CATCHING_UP: (f64, f64) = (60.0, 5.0);
/// The backlog is over when no station has been catching up for this long. A longer one is reviewed this often.
const LULL: Duration = Duration::from_secs(1);
/// Stations come mixed if most are among the last this many records for each.
const RECORDS_PER_ROUND: u64 = 20;
/// A pick is made within this many seconds of its samples.
const PICKING_S: f64 = 10.0;
const MOST_HELD: usize = 4_000_000;

#[derive(Clone, Copy)]
struct StationPace {
    /// The end of its latest samples, the wall time at which they came, and their place among all records.
    reached: Time,
    wall: Duration,
    number: u64,
    gained: f64,
}

#[derive(Default)]
pub(super) struct Backlog {
    pub messages: Vec<Observation>,
    paces: FxHashMap<u32, StationPace>,
    records: u64,
    /// The time of the first sample that came.
    pub first: Option<Time>,
    /// The wall times at which it will be over, and at which it is next reviewed.
    ends: Duration,
    review: Duration,
}

impl Backlog {
    /// Notes that a station has sent the samples from `start` to `end`. `now` is the stream's time.
    pub fn note(&mut self, sensor: u32, [start, end]: [Time; 2], now: Option<Time>, wall: Duration) {
        self.records += 1;
        self.first.get_or_insert(start);
        let (number, (enough, speed)) = (self.records, CATCHING_UP);
        let pace =
            self.paces.entry(sensor).or_insert(StationPace { reached: start, wall, number, gained: 0.0 });
        // A station that fills a gap behind the stream, or whose clock jumps, must not hold up the others.
        // Nor does any single record show a backlog, however long it is.
        let advance = end.since(pace.reached.max(start).max(now.unwrap_or(start))).clamp(0.0, enough / 2.0);
        let gained = (pace.gained - speed * wall.saturating_sub(pace.wall).as_secs_f64()).max(0.0) + advance;
        *pace =
            StationPace { reached: pace.reached.max(end), wall, number, gained: gained.min(enough + speed) };
        // A feed often starts with a backlog.
        if advance > 0.0 && gained > enough || number == 1 {
            if wall >= self.ends {
                self.review = wall + 2 * LULL;
            }
            self.ends = wall + LULL;
        }
    }

    /// The time that every station has reached, if they come mixed.
    fn reached_by_all(&self, sensors: usize) -> Option<Time> {
        let is_recent =
            |pace: &&StationPace| self.records - pace.number <= RECORDS_PER_ROUND * sensors as u64;
        let recent = || self.paces.values().filter(is_recent);
        recent().map(|pace| pace.reached.plus(-PICKING_S)).min().filter(|_| 2 * recent().count() > sensors)
    }

    /// The messages of a network of this many sensors that are due at `wall`, in order; with `None`, all of them.
    pub fn take(&mut self, sensors: usize, wall: Option<Duration>) -> Vec<Observation> {
        let (catching_up, is_full) =
            (wall.filter(|&wall| wall < self.ends), self.messages.len() >= MOST_HELD);
        if catching_up.is_some_and(|wall| wall < self.review) && !is_full {
            return Vec::new();
        }
        self.messages.sort_by_key(Observation::key);
        let due = match catching_up {
            None => self.messages.len(),
            Some(_) if is_full => MOST_HELD / 2,
            Some(wall) => {
                self.review = wall + LULL / 4;
                let reached = self.reached_by_all(sensors);
                self.messages.partition_point(|message| Some(message.time) <= reached)
            }
        };
        self.messages.drain(..due).collect()
    }
}

#[cfg(test)]
mod tests {
    use sparsense_core::Pick;

    use super::*;

    /// Sends records of ten seconds, as `(station, start)`, this far apart. Returns the picks that came out meanwhile.
    fn handed_on(records: impl Iterator<Item = (u32, u32)>, apart: Duration) -> Vec<Observation> {
        let (mut backlog, mut out) = (Backlog::default(), Vec::<Observation>::new());
        for ((sensor, start), number) in records.zip(0..) {
            let span = [start, start + 10].map(|seconds| Time(0).plus(seconds.into()));
            backlog.note(sensor, span, out.last().map(|pick| pick.time), apart * number);
            backlog.messages.push(Pick::new(span[0], sensor).into());
            out.extend(backlog.take(5, Some(apart * number)));
        }
        assert!(out.is_sorted_by_key(Observation::key));
        out
    }

    #[test]
    fn a_live_feed_is_not_held_a_fast_one_flows_and_one_by_station_waits() {
        // The fifth station is dead.
        let mixed = || (0..500).flat_map(|round| (0..4).map(move |sensor| (sensor, 10 * round)));
        assert_eq!(handed_on(mixed(), Duration::from_millis(2500)).len(), 2000);
        assert!(handed_on(mixed(), Duration::from_millis(10)).len() > 1900);
        let by_station = (0..4).flat_map(|sensor| (0..500).map(move |round| (sensor, 10 * round)));
        assert!(handed_on(by_station, Duration::from_millis(10)).is_empty());
    }
}
