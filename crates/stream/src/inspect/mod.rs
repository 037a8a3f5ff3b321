//! Finds the sensors of a recording that are dead, chatty, duplicated or mistimed.
//!
//! Each sensor is judged against the rest of the network, so gaps in the recording and daily cycles
//! are no fault. The cost is close to linear in the number of picks.
//!
//! ```
//! use sparsense_core::{Pick, Sensors, Silent, Time};
//! use sparsense_stream::inspect::{Fault, inspect};
//!
//! let sensors = Sensors::new(["a", "b", "c"].map(String::from).to_vec(), None)?;
//! let picks: Vec<_> = (0..100).map(|at| Pick::new(Time(0).plus(f64::from(at)), at % 2)).collect();
//! let findings = inspect(&picks, &sensors, &Silent)?;
//! assert_eq!((findings[0].sensor, &findings[0].fault), (2, &Fault::Dead));
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod clocks;
mod pick_times;

use rustc_hash::FxHashMap;
use sparsense_core::{Pick, Progress, Result, Sensors, Span, Time};

use self::pick_times::{PickTimes, SIGNIFICANCE};

// These limits are round numbers, set by hand so that only gross faults are named.
/// With fewer picks than this from the usual sensor, having none means little.
const LEAST_USUAL_PICKS: usize = 10;
const CHATTY_TIMES_USUAL: f64 = 10.0;
const LEAST_CHATTY_PICKS: usize = 30;
/// A silence is reported if at least this share of the other sensors' picks falls inside it.
const LEAST_SILENT_SHARE: f64 = 0.2;
const LEAST_SHARED_PICKS: usize = 5;

/// What is wrong with a sensor.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// It has no picks.
    Dead,
    /// It has none for a long stretch in which the others have many.
    Silent {
        /// When the stretch starts.
        from: Time,
        /// When it ends.
        until: Time,
    },
    /// It picks far more than the others.
    Chatty {
        /// Its picks over the median sensor's.
        times_usual: f64,
    },
    /// Most of its picks are at the very times of another's.
    Duplicate {
        /// The other sensor's index.
        of: usize,
    },
    /// It sees what its neighbours see, but at another time.
    Mistimed {
        /// How far its clock is ahead; negative if behind.
        seconds: f64,
    },
}

impl Fault {
    /// One word for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Dead => "dead",
            Self::Silent { .. } => "silent",
            Self::Chatty { .. } => "chatty",
            Self::Duplicate { .. } => "duplicated",
            Self::Mistimed { .. } => "mistimed",
        }
    }

    /// A phrase that gives the evidence. The sensors are those that were inspected.
    pub fn describe(&self, sensors: &Sensors) -> String {
        match *self {
            Self::Dead => "no picks".to_owned(),
            Self::Silent { from, until } => format!("no picks from {from} to {until}"),
            Self::Chatty { times_usual } => format!("{times_usual:.0} times the median sensor's picks"),
            Self::Duplicate { of } => format!("the same pick times as {}", sensors.ids()[of]),
            Self::Mistimed { seconds } => {
                let side = if seconds > 0.0 { "ahead" } else { "behind" };
                format!("its clock is about {} {side}", Span::describe(seconds.abs()))
            }
        }
    }
}

/// One fault of one sensor.
#[derive(Clone, Debug, PartialEq)]
pub struct SensorFault {
    /// The sensor's index.
    pub sensor: usize,
    /// How many picks it has.
    pub picks: usize,
    /// What is wrong.
    pub fault: Fault,
}

/// The faults in picks that are in order of time, sensor by sensor.
pub fn inspect(picks: &[Pick], sensors: &Sensors, progress: &dyn Progress) -> Result<Vec<SensorFault>> {
    let by_sensor = PickTimes::new(picks, sensors.count())?;
    let mut counts: Vec<_> =
        (0..sensors.count()).map(|sensor| by_sensor.count(sensor)).filter(|&count| count > 0).collect();
    let middle = counts.len().saturating_sub(1) / 2;
    let usual = *counts.select_nth_unstable(middle).1;

    let mut faults = duplicates(&by_sensor);
    let mistimed = clocks::mistimed(&by_sensor, sensors, progress)?;
    for (sensor, offset) in mistimed.into_iter().enumerate() {
        let count = by_sensor.count(sensor);
        let times_usual = count as f64 / usual as f64;
        let is_chatty = times_usual >= CHATTY_TIMES_USUAL && count >= LEAST_CHATTY_PICKS;
        let found = [
            (count == 0 && usual >= LEAST_USUAL_PICKS).then_some(Fault::Dead),
            is_chatty.then_some(Fault::Chatty { times_usual }),
            offset.map(|seconds| Fault::Mistimed { seconds }).or_else(|| silence(&by_sensor, sensor)),
        ];
        faults.extend(found.into_iter().flatten().map(|fault| (sensor, fault)));
    }
    faults.sort_by_key(|&(sensor, _)| sensor);
    Ok(faults
        .into_iter()
        .map(|(sensor, fault)| SensorFault { sensor, picks: by_sensor.count(sensor), fault })
        .collect())
}

/// The longest silence, measured in the other sensors' picks. Were this sensor's `n` picks scattered
/// among them, one of its gaps would hold a share `f` with chance at most `(n + 1) (1 - f)^n`.
fn silence(by_sensor: &PickTimes<'_>, sensor: usize) -> Option<Fault> {
    let ranks = by_sensor.ranks.get(sensor).iter().map(|&rank| rank as usize);
    let (total, count) = (by_sensor.picks.len(), by_sensor.count(sensor) as f64);
    let gaps = [0].into_iter().chain(ranks.clone().map(|rank| rank + 1)).zip(ranks.chain([total]));
    let (start, end) = gaps.max_by_key(|(start, end)| end - start)?;
    let share = (end - start) as f64 / (total as f64 - count);
    let chance = (count + 1.0) * (1.0 - share).powf(count) * by_sensor.sensors as f64;
    let (from, until) =
        (by_sensor.picks[start.saturating_sub(1)].time, by_sensor.picks[end.min(total - 1)].time);
    (share >= LEAST_SILENT_SHARE && chance < SIGNIFICANCE).then_some(Fault::Silent { from, until })
}

/// Sensors that share two picks in a row, again and again. Single shared times are too common in a
/// large network, and comparing all who share one would be quadratic.
fn duplicates(by_sensor: &PickTimes<'_>) -> Vec<(usize, Fault)> {
    let mut previous = vec![None; by_sensor.sensors];
    let mut shared = FxHashMap::<(usize, usize), usize>::default();
    let mut keyed = Vec::new();
    for instant in by_sensor.picks.chunk_by(|a, b| a.time == b.time) {
        keyed.clear();
        keyed.extend(instant.iter().filter_map(|pick| {
            let before =
                previous[pick.sensor as usize].replace(pick.time).filter(|&before| before != pick.time);
            Some((before?, pick.sensor as usize))
        }));
        keyed.sort_unstable();
        for alike in keyed.chunk_by(|a, b| a.0 == b.0) {
            alike[1..].iter().for_each(|&(_, copy)| *shared.entry((copy, alike[0].1)).or_default() += 1);
        }
    }
    let is_most = |&((copy, of), count): &((usize, usize), usize)| {
        count >= LEAST_SHARED_PICKS && 2 * count >= by_sensor.count(copy).min(by_sensor.count(of))
    };
    let mut pairs: Vec<_> = shared.into_iter().filter(is_most).map(|(pair, _)| pair).collect();
    pairs.sort_unstable();
    pairs.into_iter().map(|(copy, of)| (copy, Fault::Duplicate { of })).collect()
}

#[cfg(test)]
mod tests;
