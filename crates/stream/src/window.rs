//! Snapshot detectors and the count rule on a sliding window of picks.

use std::{collections::VecDeque, sync::Arc};

use ndarray::Array1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Error as CoreError, Phase, Positive, Time};

use crate::{Error, Event, Finding, Observation, Result, Scorer, ScorerProperties, ScorerState};

/// An event ends when the score has stayed under the threshold for this long, or half a window. Set by hand.
const LEAST_HOLD_S: f64 = 3.0;
/// Running sums drift in their last digits; rounding scores to this keeps ties tied.
const SCORE_STEP: f64 = 1e-7;
const STATE_KIND: &str = "Window";

#[derive(Clone, Debug)]
enum Rule {
    /// A detector on the sensors that picked in the last `seconds`.
    Snapshot { detector: Arc<dyn Detector>, seconds: f64 },
    /// How quickly the last `sensors` distinct sensors picked.
    Count { sensors: usize },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct WindowState {
    picks: VecDeque<Observation>,
    /// How many of those each sensor has.
    held: Vec<u32>,
    distinct: usize,
    responses: Vec<f64>,
    /// The open event, and when it ends unless the score rises again.
    open: Option<(Event, Time)>,
}

/// Scores the recent picks as one binary snapshot, updated per pick.
#[derive(Clone, Debug)]
pub struct WindowScorer {
    rule: Rule,
    skips_s: bool,
    state: WindowState,
}

impl WindowScorer {
    fn new(rule: Rule, sensors: usize, responses: usize) -> Self {
        let (held, responses) = (vec![0; sensors], vec![0.0; responses]);
        Self {
            rule,
            skips_s: false,
            state: WindowState { picks: VecDeque::new(), held, distinct: 0, responses, open: None },
        }
    }

    /// Runs `detector` on a snapshot that is 1 for each sensor that picked in the last `seconds`.
    pub fn of_detector(detector: impl Into<Arc<dyn Detector>>, seconds: Positive) -> Self {
        let detector = detector.into();
        let (sensors, responses) = (detector.projection().sensors(), detector.projection().responses());
        Self::new(Rule::Snapshot { detector, seconds: seconds.get() }, sensors, responses)
    }

    /// The rule "`needed` of the network's `sensors` pick within W seconds".
    ///
    /// Its score is `-ln` of the seconds that they took, so a threshold is a choice of W.
    pub fn counting(needed: usize, sensors: usize) -> Self {
        Self::new(Rule::Count { sensors: needed.max(1) }, sensors, 0)
    }

    /// The same, ignoring picks labelled S if `skips_s`.
    pub fn skipping_s(self, skips_s: bool) -> Self {
        Self { skips_s, ..self }
    }

    fn hold(&self) -> f64 {
        match self.rule {
            Rule::Snapshot { seconds, .. } => LEAST_HOLD_S.max(0.5 * seconds),
            Rule::Count { .. } => LEAST_HOLD_S,
        }
    }

    fn score(&mut self, pick: &Observation) -> Result<f64> {
        let WindowState { picks, held, distinct, responses, .. } = &mut self.state;
        let mut change = |sensor: u32, step: i32, distinct: &mut usize, held: &mut [u32]| {
            let before = held[sensor as usize];
            held[sensor as usize] = before.saturating_add_signed(step);
            if before == 0 || held[sensor as usize] == 0 {
                *distinct = distinct.saturating_add_signed(step as isize);
                if let Rule::Snapshot { detector, .. } = &self.rule {
                    detector.projection().add_sensor(sensor as usize, step.into(), responses);
                }
            }
        };
        picks.push_back(*pick);
        change(pick.sensor, 1, distinct, held);
        let mut span = 0.0;
        while let Some(oldest) = picks.front() {
            span = pick.time.since(oldest.time);
            let is_needed = match self.rule {
                Rule::Snapshot { seconds, .. } => span <= seconds,
                Rule::Count { sensors } => *distinct <= sensors && held[oldest.sensor as usize] == 1,
            };
            if is_needed {
                break;
            }
            change(oldest.sensor, -1, distinct, held);
            picks.pop_front();
        }
        match &self.rule {
            Rule::Snapshot { detector, .. } => {
                Ok((detector.reduce(responses)? / SCORE_STEP).round() * SCORE_STEP)
            }
            Rule::Count { sensors } if *distinct < *sensors => Ok(f64::NEG_INFINITY),
            Rule::Count { .. } => Ok(-(span + 1e-6).ln()),
        }
    }

    /// The picks in the window on the sensors behind its score.
    fn evidence(&self) -> Result<Vec<Observation>> {
        let mut picks: Vec<Observation> = self.state.picks.iter().copied().collect();
        if let Rule::Snapshot { detector, .. } = &self.rule {
            let snapshot: Array1<f64> = self.state.held.iter().map(|&held| f64::from(held > 0)).collect();
            let behind = detector.sensors_behind(snapshot.view())?;
            let is_behind = |pick: &Observation| behind.binary_search(&(pick.sensor as usize)).is_ok();
            if picks.iter().any(is_behind) {
                picks.retain(is_behind);
            }
        }
        Ok(picks)
    }
}

impl Scorer for WindowScorer {
    fn observe(&mut self, pick: &Observation, threshold: f64, findings: &mut Vec<Finding>) -> Result<f64> {
        CoreError::check_index("sensor", pick.sensor as usize, self.state.held.len())?;
        if self.state.open.as_ref().is_some_and(|open| pick.time > open.1) {
            self.finish(findings);
        }
        if pick.phase().is_none_or(|phase| self.skips_s && phase == Phase::S) {
            return Ok(f64::NEG_INFINITY);
        }
        let score = self.score(pick)?;
        if score > threshold {
            let event = match self.state.open.take() {
                Some((mut event, _)) => {
                    event.add(pick);
                    Event { score: event.score.max(score), ..event }
                }
                None => {
                    let event = Event::raised_by(pick, score, self.evidence()?);
                    findings.push(Finding::Raised(event.clone()));
                    event
                }
            };
            self.state.open = Some((event, pick.time.plus(self.hold())));
        }
        Ok(score)
    }

    fn finish(&mut self, findings: &mut Vec<Finding>) {
        findings.extend(self.state.open.take().map(|(event, _)| Finding::Ended(event)));
    }

    fn properties(&self) -> ScorerProperties {
        let cost = 0.1 + self.state.responses.len() as f64 / 400.0;
        ScorerProperties { alarm_seconds: self.hold(), is_likelihood_ratio: false, cost }
    }

    fn for_slides(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }

    fn save(&self) -> ScorerState {
        ScorerState::new(STATE_KIND, self.state.clone())
    }

    fn restore(&mut self, state: ScorerState) -> Result<()> {
        let sensors = self.state.held.len();
        let state: WindowState = state.into_value(STATE_KIND)?;
        let fits = (state.held.len(), state.responses.len()) == (sensors, self.state.responses.len())
            && state.picks.iter().all(|pick| (pick.sensor as usize) < sensors)
            && state.open.as_ref().is_none_or(|open| open.0.names_only(sensors));
        self.state = fits.then_some(state).ok_or(Error::ForeignState)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use sparsense_core::{Pick, Projection};

    use super::*;
    use crate::testing::quick;

    #[derive(Debug)]
    struct Weighted(Projection);

    impl Detector for Weighted {
        fn projection(&self) -> &Projection {
            &self.0
        }
        fn reduce(&self, responses: &[f64]) -> sparsense_core::Result<f64> {
            Ok(responses[0])
        }
    }

    proptest! {
        #![proptest_config(quick())]

        /// Whole seconds near today's epoch put many picks exactly on the window's edge.
        #[test]
        fn running_scores_match_a_recount(steps in prop::collection::vec((0..3_i64, 0..6_u32), 1..60)) {
            let weights = Array1::from_iter((0..6).map(|sensor| f64::from(1 << sensor))).insert_axis(ndarray::Axis(1));
            let mut window = WindowScorer::of_detector(Box::new(Weighted(Projection::Dense(weights))) as Box<dyn Detector>, 2.0.try_into().unwrap());
            let (mut count, mut picks, mut now) = (WindowScorer::counting(3, 6), Vec::new(), 1_700_000_000);
            for (wait, sensor) in steps {
                now += wait;
                picks.push((now, sensor));
                let within = |seconds| picks.iter().filter(|pick| now - pick.0 <= seconds).map(|pick| pick.1).collect::<HashSet<_>>();
                let pick = Pick::new(Time(now * Time::PER_SECOND), sensor).into();
                let expected: u32 = within(2).iter().map(|sensor| 1 << sensor).sum();
                prop_assert!((window.observe(&pick, f64::INFINITY, &mut vec![]).unwrap() - f64::from(expected)).abs() < 1e-9);
                let span = (0..200).find(|&seconds| within(seconds).len() >= 3).map_or(f64::INFINITY, |span| span as f64);
                prop_assert_eq!(count.observe(&pick, f64::INFINITY, &mut vec![]).unwrap(), -(span + 1e-6).ln());
            }
        }
    }
}
