//! How often each sensor picks by chance, followed as the stream goes.
//!
//! Picks are a Poisson process of rate `network factor × regional factor / the sensor's mean interval`. The
//! network factor follows day and night within minutes. Its integral is the `clock`, the operational time
//! (Ogata, 1988) in which intervals are measured. Each has a slow exponentially weighted estimate, and a
//! quick one that takes over only when it is significantly higher.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use super::baseline::{OFFLINE_INTERVALS, TrainingCounts};
use crate::{Finding, Trouble, groups::Groups};

/// Intervals that a sensor's slow and quick levels average over.
const LEVEL_MEMORY: [f32; 2] = [64.0, 3.0];
/// The quick level takes over once it is this many times the slow one.
const QUICK_MARGIN: f32 = 4.0;
const MISSED_HEARTBEATS: f64 = 3.0;
/// The slow and quick network factor each average over at least this many picks and crossing times.
const NETWORK_MEMORY: [(f64, f64); 2] = [(200.0, 24.0), (30.0, 1.5)];
/// No sensor counts towards the network factor as more than this many typical ones.
const RATE_CAP: f32 = 3.0;
/// A region has about this many sensors, and its factor averages over this many picks and crossing times.
const REGION_SENSORS: usize = 40;
const REGION_MEMORY: (f64, f64) = (24.0, 3.0);
const CHATTY_FACTOR: f32 = 10.0;
/// A sensor that joins a running stream earns its full weight over this many typical intervals between picks.
const PROBATION_INTERVALS: f64 = 30.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SensorRate {
    /// The clock at its last chance pick.
    last: f64,
    slow: f32,
    quick: f32,
    /// How many intervals `slow` rests on.
    weight: f32,
    /// Its rate in training, capped: its weight in the network factor.
    #[serde(rename = "voice")]
    capped_rate: f32,
    region: u32,
    online: bool,
    chatty: bool,
}

impl SensorRate {
    /// Its mean interval, given that it has been silent for `wait`.
    fn interval(&self, wait: f32) -> f32 {
        self.slow.min(QUICK_MARGIN * (self.quick + (wait - self.quick) / LEVEL_MEMORY[1]))
    }
}

/// Picks counted, and picks expected at a factor of 1.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct CountRatio {
    counted: f64,
    expected: f64,
}

impl CountRatio {
    /// Adds to it, and fades what is older than both `memory`'s picks and its crossing times.
    fn add(&mut self, more: Self, crossings: f64, usual: f64, (picks, span): (f64, f64)) {
        let kept = 1.0 / (1.0 + (crossings / span).min(more.counted.max(more.expected * usual) / picks));
        *self = Self {
            counted: self.counted * kept + more.counted,
            expected: self.expected * kept + more.expected,
        };
    }

    /// The ratio of counted to expected, two standard errors down.
    fn lower_bound(&self) -> f64 {
        (self.counted - (2.0 * self.counted).sqrt()) / self.expected
    }
}

/// Neighbours whose noise may rise together, as in a storm.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Region {
    #[serde(rename = "voices")]
    total_rate: f64,
    tally: CountRatio,
    /// The clock at its last chance pick.
    last: f64,
    /// How many times busier than its levels it is, as a lower confidence bound, or 1.
    #[serde(rename = "surge")]
    factor: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RateTracker {
    levels: Vec<SensorRate>,
    regions: Vec<Region>,
    /// The time of each sensor's last heartbeat, and the seconds between its last two.
    heartbeats: FxHashMap<u32, (Time, f64)>,
    #[serde(rename = "tempo")]
    network_factor: f64,
    clock: f64,
    now: Option<Time>,
    tallies: [CountRatio; 2],
    /// Picks and seconds not yet in the tallies.
    pending: (f64, f64),
    #[serde(rename = "online_voices")]
    online_rate: f64,
    offline: usize,
    reported_offline: usize,
    next_checked: usize,
    typical_rate: f32,
    gap_seconds: f64,
    #[serde(default)]
    crossing: f64,
    /// The clock at which each sensor that joined will have earned its full weight.
    #[serde(default)]
    probation: FxHashMap<u32, f64>,
}

impl RateTracker {
    pub fn new(baseline: &TrainingCounts, groups: &Groups, crossing: f64) -> Self {
        let (typical, seconds) = (baseline.typical_picks(), baseline.live_seconds as f32);
        let level = |(&picks, online): (&u32, bool)| {
            // One pick's worth of the typical rate steadies sensors that seldom picked.
            let picks = if online { picks as f32 } else { typical };
            let slow = seconds * (1.0 + typical.recip()) / (picks + 1.0);
            let weight = if online { (picks + 2.0).min(LEVEL_MEMORY[0]) } else { 2.0 };
            let capped_rate = slow.recip().min(RATE_CAP * typical / seconds);
            SensorRate { last: 0.0, slow, quick: slow, weight, capped_rate, region: 0, online, chatty: false }
        };
        let mut levels: Vec<SensorRate> = baseline.picks.iter().zip(baseline.online()).map(level).collect();
        let mut regions = Vec::new();
        for members in groups.partition(REGION_SENSORS) {
            members.iter().for_each(|&sensor| levels[sensor].region = regions.len() as u32);
            let total_rate = members.iter().map(|&sensor| f64::from(levels[sensor].capped_rate)).sum();
            regions.push(Region { total_rate, tally: CountRatio::default(), last: 0.0, factor: 1.0 });
        }
        let offline = levels.iter().filter(|level| !level.online).count();
        let start = CountRatio { counted: NETWORK_MEMORY[1].0, expected: NETWORK_MEMORY[1].0 };
        Self {
            online_rate: levels
                .iter()
                .filter(|level| level.online)
                .map(|level| f64::from(level.capped_rate))
                .sum(),
            levels,
            regions,
            heartbeats: FxHashMap::default(),
            network_factor: 1.0,
            clock: 0.0,
            now: None,
            tallies: [start; 2],
            pending: (0.0, 0.0),
            offline,
            reported_offline: offline,
            next_checked: 0,
            typical_rate: typical / seconds,
            gap_seconds: baseline.gap_seconds,
            crossing,
            probation: FxHashMap::default(),
        }
    }

    /// Sets the unit of time, and returns whether it had none.
    pub fn set_crossing(&mut self, crossing: f64) -> bool {
        std::mem::replace(&mut self.crossing, crossing) == 0.0
    }

    /// Takes on the sensors that `fresh` has and this lacks. Fails if this has more, or is not sound.
    pub fn grow(&mut self, fresh: &Self) -> bool {
        let Some(joined) = fresh.levels.get(self.levels.len()..) else { return false };
        let earned = self.clock + PROBATION_INTERVALS / f64::from(self.typical_rate);
        self.probation.retain(|_, until| *until > self.clock);
        self.probation.extend((self.levels.len()..fresh.levels.len()).map(|sensor| (sensor as u32, earned)));
        self.levels.extend(joined.iter().map(|&level| SensorRate {
            online: false,
            last: self.clock,
            ..level
        }));
        if !joined.is_empty() {
            self.levels.iter_mut().zip(&fresh.levels).for_each(|(level, fresh)| level.region = fresh.region);
            self.regions =
                fresh.regions.iter().map(|&region| Region { last: self.clock, ..region }).collect();
        }
        self.offline += joined.len();
        self.reported_offline += joined.len();
        self.is_sound()
    }

    fn is_sound(&self) -> bool {
        let tallies = self.tallies.iter().flat_map(|tally| [tally.counted, tally.expected]);
        let mut numbers = tallies.chain([self.network_factor, self.clock, self.pending.0, self.pending.1]);
        numbers.all(|number| (0.0..f64::MAX).contains(&number))
            && self
                .levels
                .iter()
                .all(|level| level.slow > 0.0 && (level.region as usize) < self.regions.len())
            && self.next_checked < self.levels.len()
            && self.offline == self.levels.iter().filter(|level| !level.online).count()
    }

    /// A sensor's chance picks per second.
    #[inline]
    pub fn rate(&self, sensor: u32) -> f32 {
        let level = &self.levels[sensor as usize];
        let rate = self.network_factor as f32 * self.regions[level.region as usize].factor
            / level.interval((self.clock - level.last) as f32);
        // At first a newcomer's pick is expected at any moment, and so is no evidence.
        let unearned =
            |until: &f64| (until - self.clock) * f64::from(self.typical_rate) / PROBATION_INTERVALS;
        self.probation
            .get(&sensor)
            .map_or(rate, |until| rate.max((30.0 * unearned(until).powi(3) / self.crossing) as f32))
    }

    /// A typical sensor's chance picks per second.
    pub fn typical_rate(&self) -> f32 {
        self.typical_rate * self.network_factor as f32
    }

    #[inline]
    pub fn is_online(&self, sensor: usize) -> bool {
        self.levels[sensor].online
    }

    pub fn online_share(&self) -> f32 {
        1.0 - self.offline as f32 / self.levels.len() as f32
    }

    pub fn gap_seconds(&self) -> f64 {
        self.gap_seconds
    }

    #[inline]
    pub fn set_online(&mut self, sensor: usize, online: bool) {
        let level = &mut self.levels[sensor];
        if std::mem::replace(&mut level.online, online) != online {
            self.online_rate += f64::from(if online { level.capped_rate } else { -level.capped_rate });
            self.offline = if online { self.offline - 1 } else { self.offline + 1 };
            level.last = self.clock - f64::from(level.slow);
        }
    }

    pub fn heartbeat(&mut self, sensor: u32, time: Time, findings: &mut Vec<Finding>) {
        let beat = self.heartbeats.entry(sensor).or_insert((time, 0.0));
        // One long outage must not pass for the sensor's period.
        let period = time.since(beat.0);
        *beat = (time, if beat.1 > 0.0 { period.min(2.0 * beat.1).max(0.5 * beat.1) } else { period });
        self.set_online(sensor as usize, true);
        self.check_next_sensor(time, findings);
    }

    /// Moves the clock on to `time`. A gap in the recording does not move it.
    pub fn advance(&mut self, time: Time, findings: &mut Vec<Finding>) {
        let seconds = self.now.map_or(0.0, |before| time.since(before).max(0.0));
        self.now = self.now.max(Some(time));
        if seconds <= self.gap_seconds {
            self.clock += seconds * self.network_factor;
            self.pending.1 += seconds;
        } else {
            self.regions.iter_mut().for_each(|region| {
                *region = Region { tally: CountRatio::default(), last: self.clock, ..*region }
            });
        }
        if self.pending.1 >= 0.1 * self.crossing {
            self.update_network_factor();
        }
        self.check_next_sensor(time, findings);
    }

    fn update_network_factor(&mut self) {
        let (counted, seconds) = std::mem::take(&mut self.pending);
        let expected = seconds * self.online_rate.max(f64::from(self.typical_rate));
        for (tally, memory) in self.tallies.iter_mut().zip(NETWORK_MEMORY) {
            tally.add(CountRatio { counted, expected }, seconds / self.crossing, self.network_factor, memory);
        }
        let [slow, quick] = self.tallies;
        self.network_factor = ((slow.counted + 1.0) / slow.expected).max(quick.lower_bound());
    }

    /// One sensor per message is enough to visit each about once per mean interval.
    fn check_next_sensor(&mut self, time: Time, findings: &mut Vec<Finding>) {
        let sensor = self.next_checked;
        self.next_checked = if sensor + 1 == self.levels.len() { 0 } else { sensor + 1 };
        let level = &self.levels[sensor];
        let gone = match self.heartbeats.get(&(sensor as u32)) {
            Some(&(last, period)) if period > 0.0 => time.since(last) > MISSED_HEARTBEATS * period,
            _ => (self.clock - level.last) as f32 > OFFLINE_INTERVALS * level.slow,
        };
        if gone {
            self.set_online(sensor, false);
        }
        if self.offline.abs_diff(self.reported_offline) > (self.levels.len() / 10).max(1) {
            self.reported_offline = self.offline;
            findings.push(Finding::Health(time, Trouble::Offline { sensors: self.offline }));
        }
    }

    /// Notes that a sensor is alive, though its pick was an event's.
    pub fn note_event_pick(&mut self, sensor: u32) {
        let level = &mut self.levels[sensor as usize];
        level.last = level.last.max(self.clock - f64::from(0.5 * OFFLINE_INTERVALS * level.slow));
    }

    /// Learns from a pick that no event explains. Call [`advance`](Self::advance) first.
    pub fn learn(&mut self, sensor: u32, findings: &mut Vec<Finding>) {
        let level = &mut self.levels[sensor as usize];
        let wait = ((self.clock - level.last) as f32).min(OFFLINE_INTERVALS * level.slow).max(f32::EPSILON);
        let cap = RATE_CAP * level.capped_rate.min(self.typical_rate);
        self.pending.0 += f64::from((cap * level.interval(wait)).min(1.0));
        let region = &mut self.regions[level.region as usize];
        let elapsed = self.clock - std::mem::replace(&mut region.last, self.clock);
        let more = CountRatio {
            counted: (level.capped_rate * level.interval(wait)).min(RATE_CAP).into(),
            expected: elapsed * region.total_rate,
        };
        region.tally.add(more, elapsed / (self.network_factor * self.crossing), 1.0, REGION_MEMORY);
        region.factor = (region.tally.lower_bound() as f32).clamp(1.0, 1e3).max(1.0);
        level.weight = (level.weight + 1.0).min(LEVEL_MEMORY[0]);
        level.slow += (wait - level.slow) / level.weight;
        level.quick += (wait - level.quick) / LEVEL_MEMORY[1];
        level.last = self.clock;
        let relative_rate = (level.slow * level.capped_rate.max(self.typical_rate)).recip();
        let chatty = relative_rate > if level.chatty { 0.3 * CHATTY_FACTOR } else { CHATTY_FACTOR };
        if let (false, true, Some(time)) = (std::mem::replace(&mut level.chatty, chatty), chatty, self.now) {
            let picks_per_hour = (3600.0 * self.network_factor / f64::from(level.interval(wait))).round();
            findings.push(Finding::Health(time, Trouble::Chatty { sensor, picks_per_hour }));
        }
    }
}
