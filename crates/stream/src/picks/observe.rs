//! The path of one message through the pick detector.

use sparsense_core::Time;

use super::{
    baseline::REPEAT_S,
    bursts::{BurstPick, Bursts},
    events::OpenEvent,
    history::RecentPick,
    state::{FIT_BUDGET_PER_PICK, FixedTables, MOST_FIT_BUDGET, PickScorer, PickState},
};
use crate::{
    Error, Finding, Observation, Result, Scorer, ScorerProperties, ScorerState, Signal, Trouble,
    wavefront::{front::Relation, screen::ScreenedSource},
};

/// A sensor with several unexplained picks in this many seconds is retriggering.
const RETRIGGER_S: f64 = 8.0;
/// The tables of a network up to this size stay in the processor's caches.
const CACHED_SENSORS: usize = 20_000;
const STATE_KIND: &str = "Picks";

impl PickScorer {
    /// Brings the noise, the history and the open events up to `now`.
    pub(super) fn advance(&mut self, now: Time, findings: &mut Vec<Finding>) {
        let PickState { noise, history, unlearned, last_time, .. } = &mut self.state;
        let settled = now.plus(-self.tables.learning_delay);
        while let Some(entry) = history
            .get(*unlearned)
            .filter(|entry| entry.pick.time <= settled || history.is_full() && *unlearned == history.first())
        {
            noise.advance(entry.pick.time, findings);
            match (entry.is_repeat, entry.assigned_to) {
                (true, _) => {}
                (false, 0) => noise.learn(entry.pick.sensor, findings),
                (false, _) => noise.note_event_pick(entry.pick.sensor),
            }
            *unlearned += 1;
        }
        history.forget_before(now.plus(-self.tables.horizon));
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
            self.training_events
                .iter_mut()
                .for_each(|training_events| training_events.extend(open.training_event.take()));
            findings.push(Finding::Ended(open.close(&mut self.state.history)));
        }
    }

    /// A pick with the chance rate of its sensor, which is higher while that sensor retriggers.
    pub(super) fn weigh(&self, pick: &Observation, silence: f64) -> RecentPick {
        let mut entry = RecentPick::new(*pick, self.state.noise.rate(pick.sensor));
        entry.is_repeat = silence < REPEAT_S;
        if silence < RETRIGGER_S {
            let recent = self.state.history.of_sensor(pick.sensor, pick.time.plus(-RETRIGGER_S));
            let unexplained =
                recent.filter(|(_, earlier)| earlier.assigned_to == 0 && !earlier.is_repeat).count() as f32;
            let by_chance = entry.rate * RETRIGGER_S as f32;
            entry.rate +=
                (unexplained - 1.0 - by_chance - 2.0 * by_chance.sqrt()).max(0.0) * 2.0 / RETRIGGER_S as f32;
        }
        entry
    }

    /// Gives a pick to the newest open event that is most closely related to it.
    fn offer(&mut self, entry: &mut RecentPick) {
        let related = self
            .state
            .open
            .iter_mut()
            .map(|open| (open.relation(self.tables.waves.as_ref(), &self.state.history, entry), open));
        match related.max_by_key(|(relation, _)| *relation) {
            Some((Relation::Arrival, open)) => {
                (entry.assigned_to, entry.in_coda) = (open.serial, true);
                open.record(entry);
            }
            Some((Relation::InCoda, open)) => {
                entry.in_coda = true;
                open.note_coda_pick(entry);
            }
            _ => {}
        }
        if let Some(waves) = self.tables.waves.as_ref().filter(|_| entry.assigned_to == 0) {
            let fronts = self.state.open.iter().filter_map(|open| open.front.as_ref());
            entry.far_field_rate = fronts.map(|front| front.far_field_rate(waves, &entry.pick) as f32).sum();
        }
    }

    /// Asks for all of a pick's memory at once. Fetched as needed, each piece would wait for the one before.
    fn warm_up(&self, pick: &Observation) {
        let (FixedTables { groups, waves, .. }, state) = (&*self.tables, &self.state);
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
        if self.tables.sensors > CACHED_SENSORS {
            self.warm_up(pick);
        }
        self.advance(pick.time, findings);
        self.state.noise.set_online(pick.sensor as usize, true);
        let silence = self.state.history.silence(pick.sensor, pick.time);
        let mut entry = self.weigh(pick, silence);
        self.offer(&mut entry);
        entry.screened = entry.assigned_to == 0 && !entry.is_repeat;
        self.state.history.push(entry);
        if !entry.screened {
            return f64::NEG_INFINITY;
        }
        let candidate = self.screen(&entry, self.tables.gate);
        let wave_score = candidate
            .map_or(f64::NEG_INFINITY, |candidate| self.try_wave(pick, candidate.trial, threshold, findings));
        if self.state.history.get(self.state.history.end() - 1).is_some_and(|entry| entry.assigned_to != 0) {
            return wave_score;
        }
        let typical_rate = self.state.noise.typical_rate();
        let arrival = BurstPick {
            time: pick.time,
            sensor: pick.sensor,
            rate: entry.background_rate(),
            typical_rate,
            silence: silence as f32,
        };
        let burst = self.state.bursts.add(&self.tables.groups, &arrival);
        wave_score
            .max(burst.map_or(f64::NEG_INFINITY, |burst| self.try_burst(&entry, burst, threshold, findings)))
    }

    pub(super) fn screen(&mut self, entry: &RecentPick, gate: f32) -> Option<ScreenedSource> {
        let (waves, sums) = self.tables.waves.as_ref().zip(self.sums.as_mut())?;
        self.state.fit_budget = (self.state.fit_budget + FIT_BUDGET_PER_PICK).min(MOST_FIT_BUDGET);
        waves.screen.add(sums, &waves.model, entry, self.state.noise.online_share(), gate)
    }
}

impl Scorer for PickScorer {
    fn observe(
        &mut self,
        observation: &Observation,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> Result<f64> {
        sparsense_core::Error::check_index("sensor", observation.sensor as usize, self.tables.sensors)?;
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
        let crossing = self.tables.waves.as_ref().map_or(0.0, |waves| waves.screen.crossing_seconds);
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
        let sensors = self.tables.sensors;
        if !(state.noise.grow(&self.state.noise)
            && state.history.grow(sensors)
            && state.open.iter().all(|open| open.event.names_only(sensors)))
        {
            return Err(Error::ForeignState);
        }
        if !state.bursts.fits(&self.tables.groups) {
            state.bursts = Bursts::new(&self.tables.groups);
        }
        if let Some(waves) = &self.tables.waves {
            let sums = self.sums.insert(waves.screen.empty_sums());
            let since = state.last_time.map(|now| now.plus(-waves.screen.memory()));
            for entry in state.history.iter().filter(|entry| entry.screened && Some(entry.pick.time) >= since)
            {
                waves.screen.add(sums, &waves.model, entry, 1.0, f32::MAX);
            }
        }
        self.state = state;
        Ok(())
    }
}
