//! Weak, lasting shifts in real-valued readings.
//!
//! Each reading becomes a surprise `z`: what its sensor's level and last reading do not predict, over
//! its usual scale. For each neighbourhood and each of eight shifts `m`, Page's cumulative sum adds
//! `m z - m^2 / 2`. Small shifts add up over long windows and large ones over short, so this is the
//! likelihood ratio at the best window length.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, Frame, Metric, Network, Time, robust};

use crate::{
    Error, Event, Finding, Observation, Recording, Result, Scorer, ScorerProperties, ScorerState, Signal,
    StreamDetector,
    groups::{Detail, Groups},
};

const SHIFTS: [f32; 8] = [2.5, 1.1, 0.5, 0.2, -0.2, -0.5, -1.1, -2.5];
/// No one reading may count for more than this many standard deviations.
const LARGEST_SURPRISE: f64 = 4.0;
/// A sensor's level and scale follow about this many readings.
const MEMORY: f64 = 1000.0;
/// An event ends after this many readings per sensor without new evidence, at least.
const LEAST_HOLD_READINGS: f64 = 8.0;
/// Slides keep this many readings of a sensor together, and with them its slow wander.
pub const READINGS_PER_RUN: usize = 2000;

/// What is usual for one sensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Habit {
    level: f64,
    /// The share of one reading's departure from the level that carries into the next.
    carry: f64,
    scale: f64,
    departure: f64,
    /// A fading mean of its surprises.
    lately: f32,
}

/// The standard deviation of values around zero, by the median, or by the mean if most are zero.
fn spread(values: impl Iterator<Item = f64>) -> f64 {
    let sizes: Vec<f64> = values.map(f64::abs).collect();
    let by_mean = 1.2533 * sizes.iter().sum::<f64>() / sizes.len().max(1) as f64;
    Some(robust::mad_scale(sizes)).filter(|&by_median| by_median > 0.3 * by_mean).unwrap_or(by_mean)
}

impl Habit {
    fn of(values: &[f64]) -> Self {
        let level = robust::quantile(values.iter().copied(), 0.5).unwrap_or(0.0);
        let pairs = || values.windows(2).map(|pair| (pair[0] - level, pair[1] - level));
        let [together, apart] =
            [1.0, -1.0].map(|sign| spread(pairs().map(|(before, after)| after + sign * before)).powi(2));
        let carry = (together - apart) / (together + apart);
        let carry = if carry > 3.0 / (values.len() as f64).sqrt() { carry } else { 0.0 };
        Self {
            level,
            carry,
            scale: spread(pairs().map(|(before, after)| after - carry * before)),
            ..Self::default()
        }
    }

    /// `None` for a sensor that never varied in training.
    fn surprise(&mut self, value: f64) -> Option<f32> {
        let departure = value - self.level;
        let innovation = departure - self.carry * std::mem::replace(&mut self.departure, departure);
        let surprise = Some(innovation / self.scale)
            .filter(|surprise| surprise.is_finite())?
            .clamp(-LARGEST_SURPRISE, LARGEST_SURPRISE);
        self.level += surprise * self.scale / MEMORY;
        self.scale *= 1.0 + (1.2533 * surprise.abs() - 1.0) / MEMORY;
        self.lately += (surprise as f32 - self.lately) / LEAST_HOLD_READINGS as f32;
        Some(surprise as f32)
    }
}

fn value_of(observation: &Observation) -> Option<f64> {
    if let Signal::Reading(value) = observation.signal {
        Some(value).filter(|value| value.is_finite())
    } else {
        None
    }
}

/// The trained detector for streams of real-valued readings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadingsModel {
    habits: Vec<Habit>,
    /// How much more each neighbourhood's summed surprise varies than independent sensors' would.
    /// Slides cannot see that, so evidence is divided by it everywhere else.
    inflations: Vec<f32>,
    /// The mean seconds between one sensor's readings.
    period: f64,
    /// The neighbourhoods of each size. Files of release 0.1.0 lack them.
    #[serde(default)]
    tiers: Option<Vec<Vec<Vec<u32>>>>,
}

impl ReadingsModel {
    /// Learns each sensor's level, scale and persistence, and how much neighbours move together.
    pub fn train(recording: &Recording, network: &Network) -> Self {
        let readings = || recording.observations().iter().filter_map(|row| Some((row, value_of(row)?)));
        let mut values = vec![Vec::new(); recording.sensors()];
        readings().for_each(|(row, value)| values[row.sensor as usize].push(value));
        let habits: Vec<Habit> = values.iter().map(|values| Habit::of(values)).collect();

        #[derive(Clone, Copy, Default)]
        struct Sums {
            last: Time,
            sum: f32,
            count: usize,
            sizes: f64,
            rounds: f64,
        }
        let tiers = Groups::tiers(&network.metric(), Detail::Fine);
        let groups = Groups::of_tiers(tiers.clone(), recording.sensors());
        let (mut sums, mut running) = (vec![Sums::default(); groups.count()], habits.clone());
        for (row, value) in readings() {
            let Some(surprise) = running[row.sensor as usize].surprise(value) else { continue };
            for &group in groups.of_sensor(row.sensor) {
                let sums = &mut sums[group as usize];
                if row.time > sums.last && 3 * sums.count >= 2 * groups.members(group as usize).len() {
                    let size = f64::from(sums.sum.abs()) / (sums.count as f64).sqrt();
                    *sums = Sums { sizes: sums.sizes + size, rounds: sums.rounds + 1.0, ..Sums::default() };
                }
                (sums.last, sums.sum, sums.count) = (row.time, sums.sum + surprise, sums.count + 1);
            }
        }
        let inflations =
            sums.iter().map(|sums| (1.2533 * sums.sizes / sums.rounds).powi(2).max(1.0) as f32).collect();
        let period =
            recording.live_seconds() * recording.sensors() as f64 / recording.observations().len() as f64;
        Self { habits, inflations, period, tiers: Some(tiers) }
    }
}

/// The neighbourhoods of a model that stored none. It indexed a plane in three dimensions, which decides ties.
fn migrated_tiers(network: &Network) -> Vec<Vec<Vec<u32>>> {
    let plane =
        network.sensors.positions().filter(|all| all.frame() == Frame::Planar && network.graph.is_none());
    let lifted =
        plane.map(|plane| Metric::between(plane.coordinates().iter().map(|&[x, y]| [x, y, 1.0]).collect()));
    Groups::tiers(&lifted.unwrap_or_else(|| network.metric()), Detail::Fine)
}

impl StreamDetector for ReadingsModel {
    fn takes_readings(&self) -> bool {
        true
    }

    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>> {
        let (sensors, tiers) =
            (network.sensors.count(), self.tiers.clone().unwrap_or_else(|| migrated_tiers(network)));
        let is_known = |&sensor: &u32| (sensor as usize) < sensors;
        CoreError::check_consistent("readings model", tiers.iter().flatten().flatten().all(is_known))?;
        let groups = Arc::new(Groups::of_tiers(tiers, sensors));
        let is_valid =
            self.habits.len() == sensors && self.inflations.len() == groups.count() && self.period > 0.0;
        CoreError::check_consistent(
            "readings model",
            is_valid && self.inflations.iter().all(|&inflation| inflation >= 1.0),
        )?;
        let state = ReadingState {
            habits: self.habits.clone(),
            sums: vec![Sums::default(); groups.count()],
            open: Vec::new(),
        };
        Ok(Box::new(ReadingScorer {
            groups,
            inflations: Some(self.inflations.clone()),
            period: self.period,
            state,
        }))
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Sums {
    evidence: [f32; SHIFTS.len()],
    /// Readings since each sum left zero.
    readings: [f32; SHIFTS.len()],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenShift {
    event: Event,
    groups: FxHashSet<u32>,
    members: FxHashSet<u32>,
    until: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ReadingState {
    habits: Vec<Habit>,
    sums: Vec<Sums>,
    open: Vec<OpenShift>,
}

#[derive(Clone, Debug)]
struct ReadingScorer {
    groups: Arc<Groups>,
    inflations: Option<Vec<f32>>,
    period: f64,
    state: ReadingState,
}

impl ReadingScorer {
    /// Raises or extends the event on a group, and starts the evidence around it afresh.
    fn raise(&mut self, reading: &Observation, group: u32, score: f64, findings: &mut Vec<Finding>) {
        let (ReadingState { habits, sums, open }, members) =
            (&mut self.state, self.groups.members(group as usize));
        let Sums { evidence, readings } = sums[group as usize];
        let lane = (0..SHIFTS.len()).max_by(|&a, &b| evidence[a].total_cmp(&evidence[b])).unwrap_or(0);
        let shifted = members.iter().filter(|&&sensor| {
            habits[sensor as usize].lately * SHIFTS[lane] > 0.0 || sensor == reading.sensor
        });
        let latest = |&sensor: &u32| {
            let Habit { level, departure, .. } = habits[sensor as usize];
            Observation { sensor, signal: Signal::Reading(level + departure), ..*reading }
        };
        let seen: Vec<Observation> = shifted.map(latest).collect();
        let touches = |open: &OpenShift| members.iter().any(|sensor| open.members.contains(sensor));
        let mut shift = match open.iter().position(touches) {
            Some(index) => open.remove(index),
            None => {
                let event = Event::raised_by(reading, score, seen.clone());
                findings.push(Finding::Raised(event.clone()));
                OpenShift {
                    event,
                    groups: FxHashSet::default(),
                    members: FxHashSet::default(),
                    until: reading.time,
                }
            }
        };
        if shift.groups.insert(group) {
            shift.event.evidence.extend(
                seen.iter().filter(|seen| !shift.members.is_empty() && !shift.members.contains(&seen.sensor)),
            );
            shift.members.extend(members);
        }
        let took = f64::from(readings[lane]) / members.len() as f64;
        shift.until = shift.until.max(reading.time.plus(self.period * LEAST_HOLD_READINGS.max(3.0 * took)));
        (shift.event.time, shift.event.score) = (reading.time, shift.event.score.max(score));
        open.push(shift);
        members
            .iter()
            .flat_map(|&sensor| self.groups.of_sensor(sensor))
            .for_each(|&group| sums[group as usize] = Sums::default());
    }
}

impl Scorer for ReadingScorer {
    fn observe(&mut self, reading: &Observation, threshold: f64, findings: &mut Vec<Finding>) -> Result<f64> {
        let ReadingState { habits, sums, open } = &mut self.state;
        CoreError::check_index("sensor", reading.sensor as usize, habits.len())?;
        findings.extend(
            open.extract_if(.., |open| reading.time > open.until).map(|open| Finding::Ended(open.event)),
        );
        let Some(surprise) =
            value_of(reading).and_then(|value| habits[reading.sensor as usize].surprise(value))
        else {
            return Ok(f64::NEG_INFINITY);
        };
        // Inside an event, a sensor speaks only for that event, or wide groups would join distant ones.
        let inside = open.iter().find(|open| open.members.contains(&reading.sensor));
        let worth = SHIFTS.map(|shift| shift * (surprise - 0.5 * shift));
        let mut best = (0, f64::NEG_INFINITY);
        for &group in self
            .groups
            .of_sensor(reading.sensor)
            .iter()
            .filter(|group| inside.is_none_or(|open| open.groups.contains(group)))
        {
            let Sums { evidence, readings } = &mut sums[group as usize];
            for lane in 0..SHIFTS.len() {
                readings[lane] = if evidence[lane] > 0.0 { readings[lane] + 1.0 } else { 1.0 };
                evidence[lane] = (evidence[lane] + worth[lane]).max(0.0);
            }
            let inflation = self.inflations.as_ref().map_or(1.0, |inflations| inflations[group as usize]);
            let highest = evidence.iter().fold(0.0, |a, &b| if b > a { b } else { a });
            let score = f64::from(highest / inflation + self.groups.size_and_log_prior(group as usize).1);
            if score > best.1 {
                best = (group, score);
            }
        }
        if best.1 > threshold {
            self.raise(reading, best.0, best.1, findings);
        }
        Ok(best.1)
    }

    fn finish(&mut self, findings: &mut Vec<Finding>) {
        findings.extend(self.state.open.drain(..).map(|open| Finding::Ended(open.event)));
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties {
            alarm_seconds: LEAST_HOLD_READINGS * self.period,
            is_likelihood_ratio: true,
            cost: 0.5,
        }
    }

    fn for_slides(&self) -> Box<dyn Scorer> {
        Box::new(Self { inflations: None, ..self.clone() })
    }

    fn save(&self) -> ScorerState {
        ScorerState::new("Readings", self.state.clone())
    }

    fn restore(&mut self, state: ScorerState) -> Result<()> {
        let sensors = self.state.habits.len();
        let state: ReadingState = state.into_value("Readings")?;
        let fits = (state.habits.len(), state.sums.len()) == (sensors, self.groups.count())
            && state.open.iter().all(|open| open.event.names_only(sensors));
        self.state = fits.then_some(state).ok_or(Error::ForeignState)?;
        Ok(())
    }
}
