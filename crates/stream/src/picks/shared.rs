//! Noise that sensors share: twin instruments, one building, one scheduled job.
//!
//! A group is a source of noise that fires now and then, and makes each member pick within a short time. Once
//! some members have picked, the others' picks are expected, and so are little evidence of an event.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use sparsense_core::{
    Time, distance,
    robust::{mean, median},
};

use super::{
    FixedTables,
    events::{CLEAR_LEAD, OpenEvent},
    history::History,
    rates::RateTracker,
};
use crate::{Observation, Recording, groups::Lists, wavefront::geometry::ArrayGeometry};

/// Sensors are a group once they have picked together this many times.
const FEWEST_FIRINGS: usize = 6;
/// The number of events that are remembered, and of the picks that are looked at for each.
const REMEMBERED: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SharedGroup {
    /// Ascending.
    pub sensors: Vec<u32>,
    /// How often it fires, per second.
    pub rate: f64,
    /// The time within which its members pick.
    pub seconds: f64,
}

/// The picks around an alarm.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Firing {
    time: Time,
    founders: Vec<u32>,
    /// The seconds from the alarm to each sensor's first pick.
    lags: BTreeMap<u32, f32>,
    /// Whether a wave explained it clearly.
    is_wave: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SharedNoise {
    pub groups: Vec<SharedGroup>,
    recent: VecDeque<Firing>,
}

impl SharedGroup {
    pub fn holds(&self, sensor: u32) -> bool {
        self.sensors.binary_search(&sensor).is_ok()
    }

    /// Whether at least three quarters of these sensors are its own.
    pub fn holds_most(&self, sensors: &[u32]) -> bool {
        4 * sensors.iter().filter(|&&sensor| self.holds(sensor)).count() >= 3 * sensors.len()
    }

    pub fn is_valid(&self, sensors: usize) -> bool {
        self.sensors.last().is_some_and(|&last| (last as usize) < sensors)
            && self.sensors.is_sorted()
            && [self.rate, self.seconds].iter().all(|number| (1e-15..1e15).contains(number))
    }

    /// The chance that it is firing at `now`, from the best onset among its members' latest picks.
    fn chance_of_firing(&self, now: Time, history: &History, noise: &RateTracker) -> f64 {
        let (members, mut log_ratio, mut best) = (self.sensors.len() as f64, 0.0, f64::MIN);
        let recent = history
            .iter()
            .rev()
            .take(REMEMBERED)
            .take_while(|entry| now.since(entry.pick.time) <= self.seconds);
        for entry in recent.filter(|entry| !entry.is_repeat && self.holds(entry.pick.sensor)) {
            log_ratio += (self.seconds * f64::from(noise.rate(entry.pick.sensor))).recip().ln_1p();
            best = best.max(log_ratio - 0.5 * members * now.since(entry.pick.time) / self.seconds);
        }
        (1.0 + members / (self.rate * self.seconds) * (-best).exp()).recip()
    }
}

impl SharedNoise {
    pub fn new(groups: &[SharedGroup]) -> Self {
        Self { groups: groups.to_vec(), recent: VecDeque::new() }
    }

    pub fn names_only(&self, sensors: usize) -> bool {
        self.groups.iter().all(|group| group.is_valid(sensors))
            && self
                .recent
                .iter()
                .flat_map(|firing| firing.lags.keys())
                .all(|&sensor| (sensor as usize) < sensors)
    }

    /// The picks per second that its groups add on a sensor at the time of its pick.
    #[inline]
    pub fn intensity(&self, pick: &Observation, history: &History, noise: &RateTracker) -> f32 {
        let groups = self.groups.iter().filter(|group| group.holds(pick.sensor));
        groups
            .map(|group| (2.0 * group.chance_of_firing(pick.time, history, noise) / group.seconds) as f32)
            .sum()
    }

    /// Notes an ended event, and returns the sensors of the group that it reveals, if any. That takes repeated
    /// events on the same sensors, nearly all with no wave, and no fringe of sensors that pick only sometimes.
    /// Without positions a wave cannot be told, so nothing is learned.
    pub(super) fn note(
        &mut self,
        tables: &FixedTables,
        open: &OpenEvent,
        history: &History,
    ) -> Option<&[u32]> {
        tables.waves.as_ref()?;
        let firing = Firing::of(open, history, tables.repeat_seconds)?;
        let founders = firing.founders.clone();
        self.recent.truncate(REMEMBERED - 1);
        self.recent.push_front(firing);
        let is_alike = |firing: &&Firing| {
            !firing.is_wave
                && 2 * founders.iter().filter(|sensor| firing.lags.contains_key(sensor)).count()
                    > founders.len()
        };
        let alike: Vec<&Firing> = self.recent.iter().filter(is_alike).collect();
        if self.recent[0].is_wave || alike.len() < FEWEST_FIRINGS {
            return None;
        }
        let mut counts = BTreeMap::new();
        alike
            .iter()
            .flat_map(|firing| firing.lags.keys())
            .for_each(|&sensor| *counts.entry(sensor).or_insert(0) += 1);
        let sensors: Vec<u32> =
            counts.iter().filter(|count| 2 * count.1 >= alike.len()).map(|count| *count.0).collect();
        let fringe = counts.values().filter(|&&count| 4 * count > alike.len()).count() - sensors.len();
        let spread = |firing: &&Firing| {
            let lags = sensors.iter().filter_map(|sensor| firing.lags.get(sensor)).map(|&lag| f64::from(lag));
            Some(lags.clone().reduce(f64::max)? - lags.reduce(f64::min)?)
        };
        let seconds = 1.5 * median(alike.iter().filter_map(spread))?.max(tables.shortest_burst);
        let rate = (alike.len() - 1) as f64 / alike[0].time.since(alike[alike.len() - 1].time).max(seconds);
        let group = SharedGroup { sensors, rate, seconds };
        let founded = self.recent.iter().filter(|firing| group.holds_most(&firing.founders));
        let is_noise = founded.clone().filter(|firing| !firing.is_wave).count()
            >= FEWEST_FIRINGS.max(4 * founded.filter(|firing| firing.is_wave).count())
            && (2..=tables.sensors * 2 / 3).contains(&group.sensors.len())
            && 4 * fringe <= group.sensors.len()
            && seconds < tables.crossing
            && is_steady_and_at_once(&group, &alike)
            && self.groups.len() < REMEMBERED;
        is_noise.then(|| {
            self.recent.retain(|firing| firing.is_wave || !group.holds_most(&firing.founders));
            self.groups.retain(|old| {
                old.seconds > group.seconds || !old.sensors.iter().all(|&sensor| group.holds(sensor))
            });
            self.groups.push(group);
            &self.groups[self.groups.len() - 1].sensors[..]
        })
    }
}

/// Whether the members pick in most firings, and in no fixed order, as they would if a weak wave kept coming from
/// one place: their usual lags must differ less than each one's lags do.
fn is_steady_and_at_once(group: &SharedGroup, firings: &[&Firing]) -> bool {
    let lag = |firing: &Firing, sensor: &u32| firing.lags.get(sensor).map(|&lag| f64::from(lag));
    let middle = |firing: &&Firing| {
        median(group.sensors.iter().filter_map(|sensor| lag(firing, sensor))).unwrap_or(0.0)
    };
    let (middles, mut usual, mut scatter): (Vec<f64>, _, _) =
        (firings.iter().map(middle).collect(), Vec::new(), Vec::new());
    for sensor in &group.sensors {
        let lags =
            firings.iter().zip(&middles).filter_map(|(firing, middle)| Some(lag(firing, sensor)? - middle));
        let own = mean(lags.clone().map(|lag| lag.clamp(-group.seconds, group.seconds)));
        usual.push(own);
        scatter.extend(lags.map(|lag| lag - own).filter(|lag| lag.abs() <= 0.7 * group.seconds));
    }
    let squares = |values: &[f64]| mean(values.iter().map(|value| value * value));
    3 * scatter.len() >= 2 * group.sensors.len() * firings.len()
        && 3.0 * squares(&usual) <= squares(&scatter) + 1e-12
}

impl Firing {
    fn of(open: &OpenEvent, history: &History, repeat_seconds: f64) -> Option<Self> {
        let (time, is_wave) = (open.event.raised, open.lead > CLEAR_LEAD);
        let founders: Vec<_> =
            open.founders.iter().filter_map(|&number| Some(history.get(number)?.pick)).collect();
        let window = 4.0 * median(founders.iter().map(|pick| time.since(pick.time)))? + repeat_seconds;
        let picks = history
            .iter_since(time.plus(-window))
            .map(|entry| (entry.pick.sensor, entry.pick.time.since(time)));
        let mut lags = BTreeMap::new();
        for (sensor, lag) in picks.take_while(|pick| !is_wave && pick.1 <= 2.0 * window).take(4 * REMEMBERED)
        {
            let nearest = lags.entry(sensor).or_insert(lag as f32);
            *nearest = if lag.abs() < f64::from(nearest.abs()) { lag as f32 } else { *nearest };
        }
        Some(Self { time, founders: founders.iter().map(|pick| pick.sensor).collect(), lags, is_wave })
    }
}

/// Pairs of sensors, a quarter of whose chance picks coincide while their other neighbours stay silent. They are too
/// few to raise events, and show only in the noise. Without positions, neighbours are those next in the list.
pub(super) fn twins(noise: &Recording, geometry: Option<&ArrayGeometry>) -> Vec<SharedGroup> {
    /// Each sensor is tried with this many neighbours, and twice as many more must stay silent.
    const TRIED: usize = 4;
    let times = Lists::collect(
        noise.sensors(),
        noise.observations().iter().map(|pick| (pick.sensor as usize, pick.time)),
    );
    let neighbours = |sensor: usize| -> Box<dyn Iterator<Item = usize>> {
        match geometry {
            Some(geometry) => Box::new(geometry.index.nearest(geometry.points[sensor]).map(|near| near.0)),
            None => Box::new((sensor..noise.sensors()).chain(0..sensor)),
        }
    };
    let is_one_site = |[a, b]: [usize; 2]| {
        geometry.is_some_and(|ArrayGeometry { points, depths, spacing, .. }| {
            distance(points[a], points[b]).hypot(depths[a] - depths[b]) < 0.2 * spacing
        })
    };
    let lag_to = |sensor: usize, time: Time| {
        let next = times.get(sensor).partition_point(|&other| other < time);
        times.get(sensor)[next.saturating_sub(1)..]
            .iter()
            .take(2)
            .map(|near| near.since(time).abs())
            .fold(f64::MAX, f64::min)
    };
    let group = |pair: [usize; 2]| {
        let most = times.get(pair[0]).len().max(times.get(pair[1]).len());
        // A sample will do. Chance puts a fiftieth of it within `window` of the other sensor's picks.
        let (step, window) = (most.div_ceil(REMEMBERED), 0.01 * noise.live_seconds() / most as f64);
        let fewest = FEWEST_FIRINGS.max(most / step / 4);
        let lags = times.get(pair[0]).iter().step_by(step).map(|&time| (time, lag_to(pair[1], time)));
        let mut lags: Vec<_> = lags.filter(|lag| lag.1 <= window).collect();
        let is_apart = |&other: &usize| !pair.contains(&other) && !is_one_site([pair[0], other]);
        let others: Vec<usize> = neighbours(pair[0])
            .filter(is_apart)
            .take(if lags.len() < fewest { 0 } else { 2 * TRIED })
            .collect();
        lags.retain(|lag| others.iter().all(|&other| lag_to(other, lag.0) > window));
        let seconds = (5.0 * median(lags.iter().map(|lag| lag.1))?).max(noise.resolution());
        let rate = (lags.len() * step) as f64 / noise.live_seconds();
        // Sensors that stand apart may only be the two nearest to a source of tiny quakes.
        let is_at_once = is_one_site(pair) || seconds < 0.05 * window;
        (lags.len() >= fewest && is_at_once).then(|| SharedGroup {
            sensors: pair.map(|sensor| sensor as u32).into(),
            rate,
            seconds,
        })
    };
    let busy = (0..noise.sensors()).filter(|&sensor| times.get(sensor).len() >= FEWEST_FIRINGS);
    let pairs = busy.flat_map(|sensor| {
        neighbours(sensor).take(TRIED).map(move |other| [sensor.min(other), sensor.max(other)])
    });
    let pairs: BTreeSet<_> = pairs.filter(|pair| pair[0] != pair[1]).collect();
    pairs.into_iter().filter_map(group).collect()
}
