//! Decides whether strong evidence is a new event or more of an open one.

use sparsense_core::{Time, distance};

use super::{PickScorer, PickState, Shapes, bursts::Burst, events::OpenEvent};
use crate::{
    Event, Finding, Observation,
    wavefront::{
        Waves,
        fit::{Claims, Fit, Seed, Solution, View},
        learn::Lesson,
    },
};

/// Fits are paid for by sensor, which bounds the cost per pick in a dense network.
pub(super) const CREDIT_PER_PICK: f64 = 100.0;
pub(super) const MOST_CREDIT: f64 = 50_000.0;
/// Sources closer in time than this, at one place, are one event.
const LEAST_SEPARATION_S: f64 = 1.5;
/// The seconds over which the noise in a wake is measured, at least.
const WAKE_WINDOW_S: f64 = 12.0;
/// The picks left over are those that fit worst, so their rate is too low. This makes up for it.
const WAKE_MARGIN: f64 = 3.0;

impl PickState {
    fn view<'a>(&'a self, waves: &'a Waves, now: Time) -> View<'a> {
        View { waves, history: &self.history, noise: &self.noise, now }
    }

    fn solve(&self, waves: &Waves, seed: Seed, claims: Claims, now: Time) -> Option<Solution> {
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

    /// The rate of picks around a fit that came in a wake and that neither it nor any open event explains.
    fn wake_rate(&self, solution: &Solution, now: Time) -> f64 {
        let oldest = self.open.iter().map(|open| now.since(open.event.raised)).fold(0.5, f64::max);
        let window = oldest.min(WAKE_WINDOW_S.max(now.since(solution.front.origin())));
        let (mut left_over, mut exposure) = (0.1, 0.0);
        for pair in solution.arrivals.chunks(2) {
            let is_own = |number| pair.iter().any(|arrival| arrival.belief > 0.5 && arrival.pick == number);
            let recent = self.history.of_sensor(pair[0].sensor, now.plus(-window));
            let strays = recent.filter(|&(number, entry)| {
                entry.in_wake && entry.claim == 0 && !entry.is_echo && !is_own(number)
            });
            let weight = pair[0].expected.max(pair[0].belief);
            left_over += weight * strays.count() as f64;
            exposure += weight * window;
        }
        WAKE_MARGIN * left_over / exposure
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
        let Some(mut solution) = solution.filter(|_| score > threshold) else {
            state.credit -= spent;
            return score;
        };
        if !state.open.is_empty() {
            fit.allow_for_wake(state.wake_rate(&solution, now));
            let novel = fit.solution().filter(|novel| novel.score > threshold);
            let start = Seed { hearing: seed.hearing, ..solution.front.reseed(waves) };
            let whole = state.solve(waves, start, Claims::All, now).unwrap_or(solution);
            state.credit -= 2.0 * spent;
            if let Some(index) = state.open.iter().position(|open| is_same_event(waves, open, &whole)) {
                if whole.score > state.open[index].front_score {
                    state.adopt(shapes, waves, index, whole, now, learning);
                }
                return score;
            }
            let Some(novel) = novel else { return f64::NEG_INFINITY };
            solution = novel;
        }
        let index = state.raise(pick, solution.score, solution.picks().collect());
        let alarm = Event { source: Some(solution.front.source(waves)), ..state.open[index].event.clone() };
        findings.push(Finding::Raised(alarm));
        state.adopt(shapes, waves, index, solution, now, learning);
        score
    }

    /// Raises or extends an event if a group's burst is strong enough, and returns its score.
    pub(super) fn try_burst(
        &mut self,
        pick: &Observation,
        burst: Burst,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> f64 {
        let (state, groups, now) = (&mut self.state, &self.shapes.groups, pick.time);
        let score = burst.score + self.shapes.burst_log_prior;
        if score > threshold {
            let (members, since) =
                (groups.members(burst.group), now.plus(-state.bursts.age(burst.group) - 1e-3));
            let picks = members.iter().flat_map(|&sensor| state.history.of_sensor(sensor, since));
            let (founders, entries): (Vec<_>, Vec<_>) =
                picks.filter(|(_, entry)| entry.claim == 0).map(|(number, &entry)| (number, entry)).unzip();
            let touches = |open: &OpenEvent| members.iter().any(|&sensor| open.holds(sensor, now));
            let index = state.open.iter().rposition(touches).unwrap_or_else(|| {
                let index = state.raise(pick, score, founders);
                findings.push(Finding::Raised(state.open[index].event.clone()));
                index
            });
            let open = &mut state.open[index];
            open.keep_open(now);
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

fn is_same_event(waves: &Waves, open: &OpenEvent, solution: &Solution) -> bool {
    let is_beside = open.front.as_ref().is_some_and(|front| {
        let (new, margin) = (&solution.front, front.place_error() + solution.front.place_error());
        let apart = distance(front.epicentre(waves), new.epicentre(waves));
        let slack = LEAST_SEPARATION_S + apart * waves.law.slowness[0].mean;
        apart < 2.0 * margin + front.seed.width && new.origin().since(front.origin()).abs() < slack
    });
    is_beside || open.is_explained_by(solution)
}
