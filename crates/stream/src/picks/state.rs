//! What the pick detector holds: tables that stay fixed, and a state that changes with the stream.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use super::{
    bursts::Bursts,
    events::OpenEvent,
    history::{History, Serial},
    rates::RateTracker,
};
use crate::{
    groups::Groups,
    wavefront::{
        WaveTables,
        fit::{Assigned, Locator, Solution, StreamView},
        hypocentre::TrialHypocentre,
        learn::TrainingEvent,
        screen::OriginBins,
    },
};

/// Fits are limited by their sensors, which bounds the cost per pick in a dense network.
pub(super) const FIT_BUDGET_PER_PICK: f64 = 100.0;
pub(super) const MOST_FIT_BUDGET: f64 = 50_000.0;

/// What stays fixed while a stream runs.
#[derive(Debug)]
pub(super) struct FixedTables {
    pub(super) waves: Option<WaveTables>,
    pub(super) groups: Arc<Groups>,
    /// The screen's score above which a source is fitted.
    pub(super) gate: f32,
    /// The prior odds of a burst against a wave.
    pub(super) burst_log_prior: f64,
    /// Picks update the noise rates this much later, when it is known whether an event explains them.
    pub(super) learning_delay: f64,
    /// How long picks are remembered.
    pub(super) horizon: f64,
    pub(super) sensors: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PickState {
    pub(super) noise: RateTracker,
    pub(super) history: History,
    /// The number of the first pick that has not yet updated the noise rates.
    pub(super) unlearned: u64,
    pub(super) bursts: Bursts,
    pub(super) open: Vec<OpenEvent>,
    pub(super) last_serial: Serial,
    pub(super) last_time: Option<Time>,
    /// When an event last ended that was plainly a wave.
    #[serde(default)]
    pub(super) last_clear_wave: Option<Time>,
    /// A token bucket that limits fitting: each pick adds to it, and each sensor in a fit takes from it.
    #[serde(rename = "credit")]
    pub(super) fit_budget: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct PickScorer {
    pub(super) tables: Arc<FixedTables>,
    pub(super) state: PickState,
    pub(super) sums: Option<Vec<OriginBins>>,
    /// The last fit of every ended event, when training.
    pub(super) training_events: Option<Vec<TrainingEvent>>,
}

impl PickState {
    pub(super) fn view<'a>(&'a self, waves: &'a WaveTables, now: Time) -> StreamView<'a> {
        StreamView { waves, history: &self.history, noise: &self.noise, now }
    }

    pub(super) fn solve(
        &self,
        waves: &WaveTables,
        trial: TrialHypocentre,
        assigned: Assigned,
        now: Time,
    ) -> Option<Solution> {
        let mut fit = Locator::new(self.view(waves, now), trial, assigned);
        fit.converge();
        fit.solution()
    }
}

impl PickScorer {
    pub(super) fn new(tables: FixedTables, noise: RateTracker) -> Self {
        let history = History::new(tables.sensors);
        let state = PickState {
            noise,
            unlearned: history.end(),
            history,
            bursts: Bursts::new(&tables.groups),
            open: Vec::new(),
            last_serial: 0,
            last_time: None,
            last_clear_wave: None,
            fit_budget: MOST_FIT_BUDGET,
        };
        let sums = tables.waves.as_ref().map(|waves| waves.screen.empty_sums());
        Self { tables: Arc::new(tables), state, sums, training_events: None }
    }
}
