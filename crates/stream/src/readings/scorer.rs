//! Scores a stream of readings, a round at a time.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use sparsense_baseline::Level;
use sparsense_core::{Error as CoreError, Network, Observation, Signal, Time};

use super::{
    attribution::{Attribution, MOST_CLUSTERS, highest},
    events::{Detection, Displacement, OpenShifts, QUIET_ROUNDS},
    health::Health,
    legacy::{LegacyShiftModel, LegacyState},
    model::ShiftModel,
    rounds::{Round, value_of},
    search::{Candidate, ChangeKind, Evidence},
    shapes::{Relations, Signatures},
    tracker::Tracker,
};
use crate::{
    Background, Error, Event, Finding, Result, Scorer, ScorerProperties, ScorerState, Shift, StreamDetector,
    Trouble,
};

/// What its saved states are called, and what they were called in release 0.1.0.
const KIND: &str = "Shift";
const LEGACY_KIND: &str = "Readings";
/// A channel's level is learned again if it has moved by this many standard errors.
const MOVED: f64 = 2.0;

impl StreamDetector for ShiftModel {
    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>> {
        self.check(network.sensors.count())?;
        let signatures = Signatures::new(&self.baseline, &self.shapes);
        let relations = Relations::new(&self.shapes, &signatures);
        let fixed = Arc::new(Fixed { model: self.clone(), signatures, relations });
        Ok(Box::new(ShiftScorer { state: ShiftState::new(self), fixed, values: Vec::new() }))
    }

    fn takes_readings(&self) -> bool {
        true
    }

    fn held_out(&self) -> Option<&Background> {
        Some(&self.background)
    }
}

impl StreamDetector for LegacyShiftModel {
    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>> {
        self.migrated(network, f64::MAX)?.scorer(network)
    }

    fn takes_readings(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct Fixed {
    model: ShiftModel,
    signatures: Signatures,
    relations: Relations,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ShiftState {
    round: Round,
    /// The number of rounds so far, and the time at which the last ended.
    rounds: u64,
    last: Option<Time>,
    /// The threshold last given, for the round that is open when the stream ends.
    threshold: f64,
    health: Health,
    tracker: Tracker,
    events: OpenShifts,
}

impl ShiftState {
    fn new(model: &ShiftModel) -> Self {
        let sensors = model.baseline.sensors();
        let mut round = Round::new(sensors);
        round.await_only(|sensor| model.baseline.is_learned(sensor));
        let tracker = Tracker::new(&model.baseline, model.variance, model.volatility);
        Self {
            round,
            rounds: 0,
            last: None,
            threshold: f64::MAX,
            health: Health::new(sensors),
            tracker,
            events: OpenShifts::default(),
        }
    }

    /// Keeps the levels and scales that the old scorer had followed, and the events that it had raised.
    fn migrated(old: LegacyState, model: &ShiftModel) -> Result<Self> {
        let (mut state, baseline) = (Self::new(model), &model.baseline);
        if old.sensors.len() != baseline.sensors()
            || !old.open.iter().all(|open| open.event.names_only(baseline.sensors()))
        {
            return Err(Error::ForeignState);
        }
        let (tracker, expected) = (&mut state.tracker, baseline.expected(&[0]));
        for (sensor, (old, scale)) in old.sensors.iter().zip(baseline.scales()).enumerate() {
            let level =
                Level { mean: (old.level - expected[[0, sensor]]) / scale, ..tracker.filter.level(sensor) };
            tracker.filter.set_level(baseline, sensor, level);
            tracker.variances[sensor] = (old.scale / scale).powi(2).max(1.0);
        }
        for open in old.open {
            open.event.sensors().into_iter().for_each(|sensor| tracker.relearn(baseline, sensor, 0.0));
            state.events.adopt(open.event, 0, BTreeMap::new());
        }
        Ok(state)
    }
}

#[derive(Clone, Debug)]
struct ShiftScorer {
    fixed: Arc<Fixed>,
    state: ShiftState,
    /// The last round's readings.
    values: Vec<f64>,
}

impl ShiftScorer {
    /// Scores the open round, if there is one.
    fn close_round(&mut self, threshold: f64, findings: &mut Vec<Finding>) -> f64 {
        let (Fixed { model, signatures, .. }, state) = (&*self.fixed, &mut self.state);
        let Some(span) = state.round.close(&mut self.values) else { return f64::NEG_INFINITY };
        let silence = state.last.replace(span.last).map(|last| span.first.seconds() - last.seconds());
        let gap =
            silence.filter(|&seconds| seconds > model.gap_seconds).map(|seconds| Trouble::Gap { seconds });
        let mut troubles = Vec::from_iter(gap);
        state.health.screen(
            &mut self.values,
            &model.longest_runs,
            model.grid.length.seconds(),
            &mut troubles,
        );
        state.round.await_only(|sensor| {
            model.baseline.is_learned(sensor) && state.health.is_alive(sensor, &model.longest_runs)
        });
        state.tracker.add(&model.baseline, span.period, span.first, &self.values, model.longest_window);
        state.health.check_noise(&state.tracker.variances, model.variance, &mut troubles);
        state.rounds = state.rounds.saturating_add(1);
        findings.extend(troubles.into_iter().map(|trouble| Finding::Health(span.last, trouble)));
        state.events.end_past(state.rounds, &state.tracker.filter, findings);

        let mut highest_score = f64::NEG_INFINITY;
        // One change is accounted for at a time. What is left after these waits for the next round.
        for _ in 0..=MOST_CLUSTERS {
            let evidence = Evidence::new(&state.tracker.windows, &model.shapes, signatures);
            let best = evidence.best(&model.inflation, ChangeKind::ALL.into_iter());
            highest_score = highest_score.max(best.score);
            if best.score <= threshold {
                break;
            }
            // A plain local change also shows in the whole network's sums, but should not disturb the rest of it.
            let local =
                evidence.best(&model.inflation, ChangeKind::ALL.into_iter().filter(|one| one.is_local()));
            let candidate =
                if local.score > threshold { Candidate { score: best.score, ..local } } else { best };
            account_for(candidate, span.last, &self.fixed, state, findings);
        }
        highest_score
    }
}

/// Reports a change, and makes it the new normal.
fn account_for(
    candidate: Candidate,
    time: Time,
    fixed: &Fixed,
    state: &mut ShiftState,
    findings: &mut Vec<Finding>,
) {
    let Fixed { model: ShiftModel { baseline, shapes, .. }, signatures, relations } = fixed;
    let ShiftState { tracker, events, health, rounds, threshold, .. } = state;
    let (Candidate { alternative, window, score }, windows) = (candidate, &tracker.windows);
    let attribution = Attribution { windows, shapes, signatures, relations, candidate };
    let (steps, mut touched) = attribution.explain();
    let mut is_named = vec![!alternative.is_local(); baseline.channels()];
    for &(sensor, _) in &steps {
        is_named[sensor] = true;
        touched.extend(signatures.of_sensors.entries(sensor).map(|entry| entry.0));
    }
    touched.extend(
        (0..baseline.channels()).filter(|&channel| is_named[channel] || channel >= baseline.sensors()),
    );
    let displacement = |&channel: &usize| {
        let (step, information) = windows.step(channel, window);
        let from = tracker.filter.level(channel).mean - step * windows.absorbed(channel, window);
        let has_moved = is_named[channel] || step * step * information > MOVED * MOVED;
        has_moved.then_some((channel as u32, Displacement { from, step, information }))
    };
    let channels: BTreeMap<u32, Displacement> = touched.iter().filter_map(displacement).collect();

    let reading = |sensor: usize| {
        let signal = health.last_reading(sensor).map_or(Signal::Heartbeat, Signal::Reading);
        Observation::new(time, sensor as u32, signal)
    };
    let largest = steps.get(highest(steps.iter().map(|step| step.1.abs()))).map_or(0, |step| step.0);
    let mut event =
        Event::raised_by(&reading(largest), score, steps.iter().map(|step| reading(step.0)).collect());
    event.shift = Some(Shift {
        since: windows.onsets[window],
        is_step: attribution.is_step(),
        sizes: steps
            .iter()
            .map(|&(sensor, step)| (sensor as u32, step * baseline.scales()[sensor]))
            .collect(),
    });
    let onset = rounds.saturating_sub(windows.lengths[window].into()) + 1;
    let change = Detection {
        event,
        onset,
        is_local: alternative.is_local(),
        threshold: *threshold,
        channels: channels.clone(),
    };
    events.take(change, *rounds, relations, &tracker.filter, findings);
    channels.into_iter().for_each(|(channel, moved)| tracker.relearn(baseline, channel as usize, moved.step));
    tracker.windows.clear(touched);
}

impl Scorer for ShiftScorer {
    fn observe(&mut self, reading: &Observation, threshold: f64, findings: &mut Vec<Finding>) -> Result<f64> {
        let (grid, sensor) = (self.fixed.model.grid, reading.sensor as usize);
        CoreError::check_index("sensor", sensor, self.fixed.model.baseline.sensors())?;
        self.state.threshold = threshold;
        let (period, mut score) = (grid.period(reading.time), f64::NEG_INFINITY);
        if self.state.round.ends_before(period) {
            score = self.close_round(threshold, findings);
        }
        let is_complete =
            value_of(reading).is_some_and(|value| self.state.round.add(period, reading.time, sensor, value));
        if is_complete && grid.is_synchronous {
            score = score.max(self.close_round(threshold, findings));
        }
        Ok(score)
    }

    fn finish(&mut self, findings: &mut Vec<Finding>) {
        self.close_round(self.state.threshold, findings);
        self.state.events.end_all(findings);
    }

    fn properties(&self) -> ScorerProperties {
        let alarm_seconds = QUIET_ROUNDS as f64 * self.fixed.model.grid.length.seconds();
        ScorerProperties { alarm_seconds, is_likelihood_ratio: true, cost: 1.0 }
    }

    fn for_slides(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }

    fn save(&self) -> ScorerState {
        ScorerState::new(KIND, self.state.clone())
    }

    fn restore(&mut self, saved: ScorerState) -> Result<()> {
        let model = &self.fixed.model;
        let state = if saved.is_of(LEGACY_KIND) {
            ShiftState::migrated(saved.into_value(LEGACY_KIND)?, model)?
        } else {
            saved.into_value(KIND)?
        };
        let (ShiftState { round, health, tracker, events, .. }, baseline) = (&state, &model.baseline);
        let sensors = baseline.sensors();
        if !(round.fits(sensors)
            && health.fits(sensors)
            && tracker.fits(baseline)
            && events.fits(sensors, baseline.channels()))
        {
            return Err(Error::ForeignState);
        }
        self.state = state;
        Ok(())
    }
}
