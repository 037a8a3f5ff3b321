//! Trains a running model again on the picks that it has seen.

use std::{
    collections::VecDeque,
    sync::Arc,
    thread::{self, JoinHandle},
};

use serde::{Deserialize, Serialize};
use sparsense_core::{FalseAlarmRate, Marks, Phase, Silent, Time};
use sparsense_stream::{Finding, Observation, Scorer, Signal};

use crate::{
    Result,
    picks::{StreamModel, newcomers, train},
};

/// The first training comes after this long. Each later one waits as long again as the watch has run, up to a week.
const FIRST_S: f64 = 6.0 * 3600.0;
const LONGEST_WAIT_S: f64 = 7.0 * 86_400.0;
/// It takes this many picks a sensor to know the noise better than the running model does.
const FEWEST_PER_SENSOR: usize = 30;
/// The recording holds twice that, within these bounds.
const RECORDED: (usize, usize) = (200_000, 4_000_000);
/// A new model takes over only this long after an event, and first sees the picks of that time.
const QUIET_S: f64 = 120.0;
const PHASES: [Phase; 3] = [Phase::P, Phase::S, Phase::Unknown];

/// Stored without field names, since there are many.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct RecordedPick(Time, u32, u8, Option<Marks>);

impl RecordedPick {
    fn observation(&self) -> Observation {
        let phase = PHASES[usize::from(self.2) % PHASES.len()];
        // No tag, so that an event cannot give it the id of another pick.
        let (tag, marks) = (u64::MAX, self.3.unwrap_or_default());
        Observation { tag, marks, ..Observation::new(self.0, self.1, Signal::Pick(phase)) }
    }
}

/// What a watch has learned, and what it will learn from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Experience {
    /// The file of the model that was learned last.
    model: Option<Arc<Vec<u8>>>,
    picks: VecDeque<RecordedPick>,
    /// The seconds watched, without gaps: in all, and when the last training began.
    watched: f64,
    trained_at: f64,
    /// The sensors that there were then. Those that joined since have been seen too briefly to be trained on.
    settled_sensors: usize,
    open_events: usize,
    last_event: Option<Time>,
}

impl Experience {
    /// The model that was learned last, at this budget.
    pub fn model(&self, budget: FalseAlarmRate) -> Result<Option<StreamModel>> {
        let Some(bytes) = &self.model else { return Ok(None) };
        let model = StreamModel::from_bytes(bytes)?;
        Ok(Some(if model.budget() == budget { model } else { model.with_budget(budget, &Silent)? }))
    }
}

/// A model that is ready to take over.
pub(super) struct Successor {
    pub model: StreamModel,
    pub scorer: Box<dyn Scorer>,
    /// The number of picks that it was trained on.
    pub picks: usize,
    file: Vec<u8>,
}

pub(super) struct Learner {
    pub experience: Experience,
    /// With the seconds watched and the number of sensors when it began.
    training: Option<(JoinHandle<Result<Successor>>, f64, usize)>,
}

/// When the training after one at `watched` is due.
fn next_after(watched: f64) -> f64 {
    watched + watched.clamp(FIRST_S, LONGEST_WAIT_S)
}

impl Learner {
    pub fn new(mut experience: Experience, model: &StreamModel) -> Self {
        let sensors = model.network().sensors.count();
        if !(1..=sensors).contains(&experience.settled_sensors) {
            experience.settled_sensors = sensors;
        }
        Self { experience, training: None }
    }

    pub fn recorded(&self) -> usize {
        self.experience.picks.len()
    }

    pub fn record(&mut self, message: Observation, model: &StreamModel) {
        let Some(phase) = PHASES.iter().position(|&phase| message.phase() == Some(phase)) else { return };
        let Experience { picks, watched, .. } = &mut self.experience;
        let step = picks.back().map_or(0.0, |last| message.time.since(last.0));
        *watched += if step.abs() <= model.gap_seconds() { step } else { 0.0 };
        if picks.len()
            >= (2 * FEWEST_PER_SENSOR * model.network().sensors.count()).clamp(RECORDED.0, RECORDED.1)
        {
            picks.pop_front();
        }
        let marks = Some(message.marks).filter(|marks| !marks.is_empty());
        picks.push_back(RecordedPick(message.time, message.sensor, phase as u8, marks));
    }

    pub fn note(&mut self, finding: &Finding) {
        let Experience { open_events, last_event, .. } = &mut self.experience;
        match finding {
            Finding::Raised(_) => *open_events = open_events.saturating_add(1),
            Finding::Ended(event) => {
                (*open_events, *last_event) = (open_events.saturating_sub(1), Some(event.time))
            }
            Finding::Revised(_) | Finding::Health(..) => {}
        }
    }

    /// Starts a training if one is due, and gives its result once that is ready and no event is near.
    pub fn successor(&mut self, model: &Arc<StreamModel>, now: Time) -> Option<Result<Successor>> {
        let experience = &mut self.experience;
        let Some((thread, began, _)) = &self.training else {
            let is_due = experience.watched >= next_after(experience.trained_at)
                && experience.picks.len() >= FEWEST_PER_SENSOR * experience.settled_sensors;
            if is_due {
                let (running, settled) = (model.clone(), experience.settled_sensors);
                let picks = experience.picks.iter().filter(|pick| (pick.1 as usize) < settled);
                let picks = picks.map(RecordedPick::observation).collect();
                let thread = thread::spawn(move || retrained(&running, settled, picks));
                self.training = Some((thread, experience.watched, model.network().sensors.count()));
            }
            return None;
        };
        let is_quiet = experience.open_events == 0
            && experience.last_event.is_none_or(|last| now.since(last).abs() > QUIET_S);
        // Only a recording fed at full speed gets hours ahead of a training. It waits, or it would learn nothing.
        if !is_quiet || !thread.is_finished() && experience.watched < next_after(*began) {
            return None;
        }
        let (thread, began, sensors) = self.training.take()?;
        (experience.trained_at, experience.settled_sensors) = (began, sensors);
        let mut successor = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if let Ok(successor) = &mut successor {
            experience.model = Some(Arc::new(std::mem::take(&mut successor.file)));
        }
        Some(successor)
    }

    /// The picks that a new scorer should see first, in order.
    pub fn last_picks(&self, now: Time) -> Vec<Observation> {
        let last = self.experience.picks.iter().rev().take_while(|pick| now.since(pick.0).abs() <= QUIET_S);
        let mut picks = last.map(RecordedPick::observation).collect();
        sparsense_core::put_in_order(&mut picks);
        picks
    }
}

fn retrained(running: &StreamModel, settled: usize, picks: Vec<Observation>) -> Result<Successor> {
    let training = running.training();
    let (network, count) = (newcomers::extended(running.network(), settled, Vec::new())?, picks.len());
    let model = train(network, picks, &training, &Silent)?;
    let file = model.to_bytes()?;
    let model = model.with_joined(newcomers::sensors_from(&running.network().sensors, settled))?;
    Ok(Successor { scorer: model.scorer()?, model, picks: count, file })
}
