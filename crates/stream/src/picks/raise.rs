//! Decides whether strong evidence is a new event or more of an open one.

use std::collections::BTreeSet;

use sparsense_core::Time;

use super::{
    PickScorer, PickState, Shapes,
    bursts::Burst,
    events::OpenEvent,
    history::Entry,
    novelty::{Verdict, coincidence, is_everywhere, judge},
};
use crate::{
    Event, Finding, Observation,
    groups::Groups,
    wavefront::{
        Waves,
        fit::{Claims, Fit, Seed, Solution, View},
        learn::Lesson,
    },
};

/// Fits are paid for by sensor, which bounds the cost per pick in a dense network.
pub(super) const CREDIT_PER_PICK: f64 = 100.0;
pub(super) const MOST_CREDIT: f64 = 50_000.0;

impl PickState {
    fn view<'a>(&'a self, waves: &'a Waves, now: Time) -> View<'a> {
        View { waves, history: &self.history, noise: &self.noise, now }
    }

    pub(super) fn solve(&self, waves: &Waves, seed: Seed, claims: Claims, now: Time) -> Option<Solution> {
        let mut fit = Fit::new(self.view(waves, now), seed, claims);
        fit.converge();
        fit.solution()
    }

    /// Makes a fit the front of an open event.
    fn adopt(
        &mut self,
        shapes: &Shapes,
        waves: &Waves,
        index: usize,
        solution: Solution,
        now: Time,
        learning: bool,
    ) {
        let open = &mut self.open[index];
        open.adopt(&solution, waves, &mut self.history, now);
        for entry in solution.picks().filter_map(|number| self.history.get(number)) {
            self.bursts.reset(&shapes.groups, entry.pick.sensor);
        }
        let label = |pick| self.history.get(pick).and_then(|entry| entry.pick.phase()).unwrap_or_default();
        open.lesson = learning.then(|| Lesson {
            labels: solution.arrivals.iter().map(|arrival| label(arrival.pick)).collect(),
            solution,
        });
    }

    /// Adds the sensors of a fit that was only more of the same to the open event that they touch.
    fn join_restless(&mut self, solution: &Solution, now: Time) {
        let entries: Vec<_> = solution.picks().filter_map(|number| self.history.get(number)).collect();
        let touches = |open: &&mut OpenEvent| entries.iter().any(|entry| open.holds(entry.pick.sensor, now));
        if let Some(open) = self.open.iter_mut().rfind(touches) {
            entries.iter().for_each(|entry| open.add_member(entry.pick.sensor, entry.rate));
        }
    }

    /// The sensors beside some picks, and beside those of them that have just picked too.
    fn surroundings(&self, groups: &Groups, picks: &[Entry], since: Time) -> Vec<u32> {
        let beside = |sensors: &mut dyn Iterator<Item = u32>| {
            sensors.flat_map(|sensor| groups.beside(sensor)).collect::<BTreeSet<u32>>()
        };
        let has_picked = |&sensor: &u32| self.history.of_sensor(sensor, since.plus(-1.0)).next().is_some();
        let near = beside(&mut picks.iter().map(|entry| entry.pick.sensor));
        beside(&mut near.into_iter().filter(has_picked)).into_iter().collect()
    }

    fn raise(&mut self, trigger: &Observation, score: f64, founders: Vec<u64>) -> usize {
        let mut evidence: Vec<_> =
            founders.iter().filter_map(|&number| Some(self.history.get(number)?.pick)).collect();
        evidence.sort_by_key(Observation::key);
        self.last_serial = self.last_serial.checked_add(1).unwrap_or(1);
        self.open.push(OpenEvent::new(
            self.last_serial,
            Event::raised_by(trigger, score, evidence),
            founders,
        ));
        self.open.len() - 1
    }
}

impl PickScorer {
    /// Fits a source that passed the screen, and returns its score.
    pub(super) fn try_wave(
        &mut self,
        pick: &Observation,
        seed: Seed,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> f64 {
        let (shapes, state, now, learning) =
            (&*self.shapes, &mut self.state, pick.time, self.lessons.is_some());
        let Some(waves) = shapes.waves.as_ref().filter(|_| state.credit > 0.0) else {
            return f64::NEG_INFINITY;
        };
        let mut fit = Fit::new(state.view(waves, now), seed, Claims::Of(0));
        fit.converge();
        let (spent, solution) = (fit.sensors() as f64, fit.solution());
        let score = solution.as_ref().map_or(f64::NEG_INFINITY, |solution| solution.score);
        let verdict =
            solution.filter(|_| score > threshold).map(|solution| judge(state, fit, solution, threshold));
        state.credit -= spent * if verdict.is_some() { 4.0 } else { 1.0 };
        match verdict {
            Some(Verdict::New(solution)) => {
                let index = state.raise(pick, solution.score, solution.picks().collect());
                let source = Some(solution.front.source(waves));
                findings.push(Finding::Raised(Event { source, ..state.open[index].event.clone() }));
                state.adopt(shapes, waves, index, solution, now, learning);
            }
            Some(Verdict::Improves(index, solution)) => {
                state.adopt(shapes, waves, index, solution, now, learning)
            }
            Some(Verdict::Restless(solution)) => state.join_restless(&solution, now),
            Some(Verdict::Known) | None => {}
        }
        score
    }

    /// Raises or extends an event if a group's burst is strong enough, and returns its score.
    pub(super) fn try_burst(
        &mut self,
        trigger: &Entry,
        burst: Burst,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> f64 {
        let (state, groups, now) = (&mut self.state, &self.shapes.groups, trigger.pick.time);
        let score = burst.score + self.shapes.burst_log_prior;
        if score > threshold {
            let (members, since) =
                (groups.members(burst.group), now.plus(-state.bursts.age(burst.group) - 1e-3));
            let picks = members.iter().flat_map(|&sensor| state.history.of_sensor(sensor, since));
            let (founders, entries): (Vec<_>, Vec<_>) =
                picks.filter(|(_, entry)| entry.claim == 0).map(|(number, &entry)| (number, entry)).unzip();
            let beside =
                if state.open.is_empty() { Vec::new() } else { state.surroundings(groups, &entries, since) };
            let touches =
                |open: &OpenEvent| members.iter().chain(&beside).any(|&sensor| open.holds(sensor, now));
            let waking = state.open.len().checked_sub(1).filter(|_| trigger.in_wake);
            let touched = state.open.iter().rposition(touches).or(waking);
            let must_wait =
                || score <= threshold + coincidence(state, now) || is_everywhere(state, &founders, now);
            if touched.is_none() && must_wait() {
                return score;
            }
            let index = touched.unwrap_or_else(|| {
                let index = state.raise(&trigger.pick, score, founders);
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
        let (shapes, state) = (&*self.shapes, &mut self.state);
        let Some(waves) = &shapes.waves else { return };
        for index in 0..state.open.len() {
            let open = &state.open[index];
            if let Some(front) = open.front.as_ref().filter(|_| open.is_due_a_refit(now)) {
                let is_remembered = now.since(front.origin()) < shapes.horizon && !state.history.is_full();
                let refit = is_remembered
                    .then(|| state.solve(waves, front.reseed(waves), Claims::Of(open.serial), now));
                match refit.flatten() {
                    Some(solution) => {
                        state.adopt(shapes, waves, index, solution, now, self.lessons.is_some())
                    }
                    None => state.open[index].postpone_refit(now),
                }
            }
        }
    }
}
