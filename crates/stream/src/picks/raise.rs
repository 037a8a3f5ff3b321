//! Decides whether strong evidence is a new event or more of an open one.

use std::collections::BTreeSet;

use sparsense_core::Time;

use super::{
    FixedTables, PickScorer, PickState,
    bursts::Burst,
    events::OpenEvent,
    history::RecentPick,
    novelty::{Verdict, coincidence, is_everywhere, judge},
};
use crate::{
    Event, Finding, Observation,
    groups::Groups,
    wavefront::{
        WaveTables,
        fit::{Assigned, Locator, Solution},
        hypocentre::TrialHypocentre,
        learn::TrainingEvent,
    },
};

impl PickState {
    /// Makes a fit the front of an open event.
    fn adopt(
        &mut self,
        tables: &FixedTables,
        waves: &WaveTables,
        index: usize,
        solution: Solution,
        now: Time,
        learning: bool,
    ) {
        let open = &mut self.open[index];
        open.adopt(&solution, waves, &mut self.history, now);
        for entry in solution.picks().filter_map(|number| self.history.get(number)) {
            self.bursts.reset(&tables.groups, entry.pick.sensor);
        }
        let label = |pick| self.history.get(pick).and_then(|entry| entry.pick.phase()).unwrap_or_default();
        open.training_event = learning.then(|| TrainingEvent {
            labels: solution.arrivals.iter().map(|arrival| label(arrival.pick)).collect(),
            solution,
        });
    }

    /// Adds the sensors of a fit that was only more of the same to the open event that they touch.
    fn join_sustained(&mut self, solution: &Solution, now: Time) {
        let entries: Vec<_> = solution.picks().filter_map(|number| self.history.get(number)).collect();
        let touches = |open: &&mut OpenEvent| entries.iter().any(|entry| open.holds(entry.pick.sensor, now));
        if let Some(open) = self.open.iter_mut().rfind(touches) {
            entries.iter().for_each(|entry| open.add_member(entry.pick.sensor, entry.rate));
        }
    }

    /// The sensors beside some picks, and beside those of them that have just picked too.
    fn surroundings(&self, groups: &Groups, picks: &[RecentPick], since: Time) -> Vec<u32> {
        let beside = |sensors: &mut dyn Iterator<Item = u32>| {
            sensors.flat_map(|sensor| groups.beside(sensor)).collect::<BTreeSet<u32>>()
        };
        let has_picked = |&sensor: &u32| self.history.of_sensor(sensor, since.plus(-1.0)).next().is_some();
        let near = beside(&mut picks.iter().map(|entry| entry.pick.sensor));
        beside(&mut near.into_iter().filter(has_picked)).into_iter().collect()
    }

    fn raise(&mut self, trigger: &Observation, score: f64, first_picks: Vec<u64>) -> usize {
        let mut evidence: Vec<_> =
            first_picks.iter().filter_map(|&number| Some(self.history.get(number)?.pick)).collect();
        evidence.sort_by_key(Observation::key);
        self.last_serial = self.last_serial.checked_add(1).unwrap_or(1);
        self.open.push(OpenEvent::new(
            self.last_serial,
            Event::raised_by(trigger, score, evidence),
            first_picks,
        ));
        self.open.len() - 1
    }
}

impl PickScorer {
    /// Fits a source that passed the screen, and returns its score.
    pub(super) fn try_wave(
        &mut self,
        pick: &Observation,
        trial: TrialHypocentre,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> f64 {
        let (tables, state, now, learning) =
            (&*self.tables, &mut self.state, pick.time, self.training_events.is_some());
        let Some(waves) = tables.waves.as_ref().filter(|_| state.fit_budget > 0.0) else {
            return f64::NEG_INFINITY;
        };
        let mut fit = Locator::new(state.view(waves, now), trial, Assigned::Of(0));
        fit.converge();
        let (spent, solution) = (fit.sensors() as f64, fit.solution());
        let score = solution.as_ref().map_or(f64::NEG_INFINITY, |solution| solution.score);
        let verdict =
            solution.filter(|_| score > threshold).map(|solution| judge(state, fit, solution, threshold));
        state.fit_budget -= spent * if verdict.is_some() { 4.0 } else { 1.0 };
        match verdict {
            Some(Verdict::New(solution)) => {
                let index = state.raise(pick, solution.score, solution.picks().collect());
                let source = Some(solution.front.source(waves));
                findings.push(Finding::Raised(Event { source, ..state.open[index].event.clone() }));
                state.adopt(tables, waves, index, solution, now, learning);
            }
            Some(Verdict::Improves(index, solution)) => {
                state.adopt(tables, waves, index, solution, now, learning)
            }
            Some(Verdict::ChanceAlignment(solution)) => state.join_sustained(&solution, now),
            Some(Verdict::Known) | None => {}
        }
        score
    }

    /// Raises or extends an event if a group's burst is strong enough, and returns its score.
    pub(super) fn try_burst(
        &mut self,
        trigger: &RecentPick,
        burst: Burst,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> f64 {
        let (state, groups, now) = (&mut self.state, &self.tables.groups, trigger.pick.time);
        let score = burst.score + self.tables.burst_log_prior;
        if score > threshold {
            let (members, since) =
                (groups.members(burst.group), now.plus(-state.bursts.age(burst.group) - 1e-3));
            let picks = members.iter().flat_map(|&sensor| state.history.of_sensor(sensor, since));
            let (first_picks, entries): (Vec<_>, Vec<_>) = picks
                .filter(|(_, entry)| entry.assigned_to == 0)
                .map(|(number, &entry)| (number, entry))
                .unzip();
            let beside =
                if state.open.is_empty() { Vec::new() } else { state.surroundings(groups, &entries, since) };
            let touches =
                |open: &OpenEvent| members.iter().chain(&beside).any(|&sensor| open.holds(sensor, now));
            let in_coda = state.open.len().checked_sub(1).filter(|_| trigger.in_coda);
            let touched = state.open.iter().rposition(touches).or(in_coda);
            let must_wait =
                || score <= threshold + coincidence(state, now) || is_everywhere(state, &first_picks, now);
            if touched.is_none() && must_wait() {
                return score;
            }
            let index = touched.unwrap_or_else(|| {
                let index = state.raise(&trigger.pick, score, first_picks);
                findings.push(Finding::Raised(state.open[index].event.clone()));
                index
            });
            let open = &mut state.open[index];
            open.note_burst(now);
            members.iter().for_each(|&sensor| open.add_member(sensor, state.noise.rate(sensor)));
            for entry in &entries {
                state.bursts.reset(groups, entry.pick.sensor);
                if open.front.is_none() {
                    open.record(entry);
                }
            }
        }
        score
    }

    /// Fits again the fronts that have gained enough picks or age to move.
    pub(super) fn refit_due(&mut self, now: Time) {
        let (tables, state) = (&*self.tables, &mut self.state);
        let Some(waves) = &tables.waves else { return };
        for index in 0..state.open.len() {
            let open = &state.open[index];
            if let Some(front) = open.front.as_ref().filter(|_| open.is_due_a_refit(now)) {
                let is_remembered = now.since(front.origin()) < tables.horizon && !state.history.is_full();
                let refit = is_remembered
                    .then(|| state.solve(waves, front.as_trial(waves), Assigned::Of(open.serial), now));
                match refit.flatten() {
                    Some(solution) => {
                        state.adopt(tables, waves, index, solution, now, self.training_events.is_some())
                    }
                    None => state.open[index].postpone_refit(now),
                }
            }
        }
    }
}
