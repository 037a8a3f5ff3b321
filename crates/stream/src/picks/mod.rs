//! The default detector for picks: wavefronts and bursts against noise that is followed as it changes.
//!
//! Each pick is weighed by its sensor's chance rate, offered to the open events, and, if none
//! explains it, added to the evidence for new ones.

mod baseline;
pub(crate) mod bursts;
mod events;
pub(crate) mod history;
pub(crate) mod leftovers;
mod model;
pub(crate) mod noise;
mod novelty;
mod raise;
mod train;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use self::{
    bursts::{Arrival, Bursts},
    events::OpenEvent,
    history::{Entry, History, Serial},
    noise::{ECHO_S, Noise},
};
pub use self::{model::WavefrontModel, train::WavefrontSettings};
use crate::{
    Error, Finding, Observation, Result, Scorer, ScorerProperties, ScorerState, Signal, Trouble,
    groups::Groups,
    wavefront::{
        Waves,
        front::Relation,
        learn::Lesson,
        screen::{Candidate, Sums},
    },
};

/// A sensor with several unexplained picks in this many seconds is stuttering.
const STUTTER_S: f64 = 8.0;
/// The tables of a network up to this size stay in the processor's caches.
const CACHED_SENSORS: usize = 20_000;
const STATE_KIND: &str = "Picks";

/// What stays fixed while a stream runs.
#[derive(Debug)]
struct Shapes {
    waves: Option<Waves>,
    groups: Arc<Groups>,
    /// The screen's score above which a source is fitted.
    gate: f32,
    /// The prior odds of a burst against a wave.
    burst_log_prior: f64,
    /// Picks teach the noise this much later, when it is known whether an event explains them.
    learning_delay: f64,
    /// How long picks are remembered.
    horizon: f64,
    sensors: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PickState {
    noise: Noise,
    history: History,
    /// The number of the first pick that has not yet taught the noise.
    unlearned: u64,
    bursts: Bursts,
    open: Vec<OpenEvent>,
    last_serial: Serial,
    last_time: Option<Time>,
    /// When an event last ended that was plainly a wave.
    #[serde(default)]
    last_clear_wave: Option<Time>,
    /// Sensors' worth of fitting that may still be spent; every pick earns some.
    credit: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct PickScorer {
    shapes: Arc<Shapes>,
    state: PickState,
    sums: Option<Vec<Sums>>,
    /// The last fit of every ended event, when training.
    lessons: Option<Vec<Lesson>>,
}

impl PickScorer {
    fn new(shapes: Shapes, noise: Noise) -> Self {
        let history = History::new(shapes.sensors);
        let state = PickState {
            noise,
            unlearned: history.end(),
            history,
            bursts: Bursts::new(&shapes.groups),
            open: Vec::new(),
            last_serial: 0,
            last_time: None,
            last_clear_wave: None,
            credit: raise::MOST_CREDIT,
        };
        let sums = shapes.waves.as_ref().map(|waves| waves.screen.empty_sums());
        Self { shapes: Arc::new(shapes), state, sums, lessons: None }
    }

    /// Brings the noise, the history and the open events up to `now`.
    fn advance(&mut self, now: Time, findings: &mut Vec<Finding>) {
        let PickState { noise, history, unlearned, last_time, .. } = &mut self.state;
        let ripe = now.plus(-self.shapes.learning_delay);
        while let Some(entry) = history
            .get(*unlearned)
            .filter(|entry| entry.pick.time <= ripe || history.is_full() && *unlearned == history.first())
        {
            noise.advance(entry.pick.time, findings);
            match (entry.is_echo, entry.claim) {
                (true, _) => {}
                (false, 0) => noise.learn(entry.pick.sensor, findings),
                (false, _) => noise.excuse(entry.pick.sensor),
            }
            *unlearned += 1;
        }
        history.forget_before(now.plus(-self.shapes.horizon));
        let silence = last_time.replace(now).map_or(0.0, |last| now.since(last));
        let is_gap = silence > noise.gap_seconds();
        if !self.state.open.is_empty() {
            self.close(|open| open.is_over(now), findings);
            self.refit_due(now);
        }
        if is_gap {
            findings.push(Finding::Health(now, Trouble::Gap { seconds: silence }));
        }
    }

    fn close(&mut self, is_over: impl Fn(&OpenEvent) -> bool, findings: &mut Vec<Finding>) {
        for mut open in self.state.open.extract_if(.., |open| is_over(open)) {
            if open.is_clear_wave(&self.state.noise) {
                self.state.last_clear_wave = Some(open.event.time);
            }
            self.lessons.iter_mut().for_each(|lessons| lessons.extend(open.lesson.take()));
            findings.push(Finding::Ended(open.close(&mut self.state.history)));
        }
    }

    /// A pick with the chance rate of its sensor, which is higher while that sensor stutters.
    fn weigh(&self, pick: &Observation, silence: f64) -> Entry {
        let mut entry = Entry::new(*pick, self.state.noise.rate(pick.sensor));
        entry.is_echo = silence < ECHO_S;
        if silence < STUTTER_S {
            let recent = self.state.history.of_sensor(pick.sensor, pick.time.plus(-STUTTER_S));
            let unexplained =
                recent.filter(|(_, earlier)| earlier.claim == 0 && !earlier.is_echo).count() as f32;
            let by_chance = entry.rate * STUTTER_S as f32;
            entry.rate +=
                (unexplained - 1.0 - by_chance - 2.0 * by_chance.sqrt()).max(0.0) * 2.0 / STUTTER_S as f32;
        }
        entry
    }

    /// Gives a pick to the newest open event that has the best right to it.
    fn offer(&mut self, entry: &mut Entry) {
        let related = self
            .state
            .open
            .iter_mut()
            .map(|open| (open.relation(self.shapes.waves.as_ref(), &self.state.history, entry), open));
        match related.max_by_key(|(relation, _)| *relation) {
            Some((Relation::Arrival, open)) => {
                (entry.claim, entry.in_wake) = (open.serial, true);
                open.record(entry);
            }
            Some((Relation::InWake, open)) => {
                entry.in_wake = true;
                open.stir(entry);
            }
            _ => {}
        }
        if let Some(waves) = self.shapes.waves.as_ref().filter(|_| entry.claim == 0) {
            let fronts = self.state.open.iter().filter_map(|open| open.front.as_ref());
            entry.stirred_rate = fronts.map(|front| front.stirred_rate(waves, &entry.pick) as f32).sum();
        }
    }

    /// Asks for all of a pick's memory at once. Fetched as needed, each piece would wait for the one before.
    fn warm_up(&self, pick: &Observation) {
        let (Shapes { groups, waves, .. }, state) = (&*self.shapes, &self.state);
        let memberships = groups.of_sensor(pick.sensor);
        let own = (
            state.noise.rate(pick.sensor),
            state.history.silence(pick.sensor, pick.time),
            memberships.first().copied(),
        );
        let links = waves.as_ref().map(|waves| waves.screen.touch(pick.sensor));
        std::hint::black_box((own, links, state.bursts.touch(groups, memberships)));
    }

    fn observe_pick(&mut self, pick: &Observation, threshold: f64, findings: &mut Vec<Finding>) -> f64 {
        if self.shapes.sensors > CACHED_SENSORS {
            self.warm_up(pick);
        }
        self.advance(pick.time, findings);
        self.state.noise.set_online(pick.sensor as usize, true);
        let silence = self.state.history.silence(pick.sensor, pick.time);
        let mut entry = self.weigh(pick, silence);
        self.offer(&mut entry);
        entry.screened = entry.claim == 0 && !entry.is_echo;
        self.state.history.push(entry);
        if !entry.screened {
            return f64::NEG_INFINITY;
        }
        let candidate = self.screen(&entry, self.shapes.gate);
        let wave_score = candidate
            .map_or(f64::NEG_INFINITY, |candidate| self.try_wave(pick, candidate.seed, threshold, findings));
        if self.state.history.get(self.state.history.end() - 1).is_some_and(|entry| entry.claim != 0) {
            return wave_score;
        }
        let typical_rate = self.state.noise.typical_rate();
        let arrival = Arrival {
            time: pick.time,
            sensor: pick.sensor,
            rate: entry.background_rate(),
            typical_rate,
            silence: silence as f32,
        };
        let burst = self.state.bursts.add(&self.shapes.groups, &arrival);
        wave_score
            .max(burst.map_or(f64::NEG_INFINITY, |burst| self.try_burst(&entry, burst, threshold, findings)))
    }

    fn screen(&mut self, entry: &Entry, gate: f32) -> Option<Candidate> {
        let (waves, sums) = self.shapes.waves.as_ref().zip(self.sums.as_mut())?;
        self.state.credit = (self.state.credit + raise::CREDIT_PER_PICK).min(raise::MOST_CREDIT);
        waves.screen.add(sums, &waves.law, entry, self.state.noise.online_share(), gate)
    }
}

impl Scorer for PickScorer {
    fn observe(
        &mut self,
        observation: &Observation,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> Result<f64> {
        sparsense_core::Error::check_index("sensor", observation.sensor as usize, self.shapes.sensors)?;
        match observation.signal {
            Signal::Pick(_) => return Ok(self.observe_pick(observation, threshold, findings)),
            Signal::Heartbeat => {
                self.advance(observation.time, findings);
                self.state.noise.heartbeat(observation.sensor, observation.time, findings);
            }
            Signal::Reading(_) => {}
        }
        Ok(f64::NEG_INFINITY)
    }

    fn finish(&mut self, findings: &mut Vec<Finding>) {
        self.close(|_| true, findings);
    }

    fn properties(&self) -> ScorerProperties {
        let crossing = self.shapes.waves.as_ref().map_or(0.0, |waves| waves.screen.crossing_seconds);
        ScorerProperties {
            alarm_seconds: (0.5 * crossing).clamp(3.0, 30.0),
            is_likelihood_ratio: true,
            cost: 1.0,
        }
    }

    fn for_slides(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }

    fn save(&self) -> ScorerState {
        ScorerState::new(STATE_KIND, self.state.clone())
    }

    fn restore(&mut self, state: ScorerState) -> Result<()> {
        let mut state: PickState = state.into_value(STATE_KIND)?;
        let sensors = self.shapes.sensors;
        if !(state.noise.grow(&self.state.noise)
            && state.history.grow(sensors)
            && state.open.iter().all(|open| open.event.names_only(sensors)))
        {
            return Err(Error::ForeignState);
        }
        if !state.bursts.fits(&self.shapes.groups) {
            state.bursts = Bursts::new(&self.shapes.groups);
        }
        if let Some(waves) = &self.shapes.waves {
            let sums = self.sums.insert(waves.screen.empty_sums());
            let since = state.last_time.map(|now| now.plus(-waves.screen.memory()));
            for entry in state.history.iter().filter(|entry| entry.screened && Some(entry.pick.time) >= since)
            {
                waves.screen.add(sums, &waves.law, entry, 1.0, f32::MAX);
            }
        }
        self.state = state;
        Ok(())
    }
}
