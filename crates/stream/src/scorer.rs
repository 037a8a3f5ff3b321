use serde::{Deserialize, Serialize};

use crate::{Finding, Observation, Result};

/// A way of turning a stream of messages into scores and events.
///
/// Calibration, replay and live use are each written once against this.
pub trait Scorer: Send + Sync {
    /// Takes the next message in time order, and returns the best score that it supports, or
    /// minus infinity. A score above `threshold` raises an event, unless it belongs to an open one.
    fn observe(
        &mut self,
        observation: &Observation,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> Result<f64>;

    /// Ends the events that are still open.
    fn finish(&mut self, findings: &mut Vec<Finding>);

    /// What calibration needs to know about the scores.
    fn habits(&self) -> Habits;

    /// A copy to run on a time slide.
    fn for_slides(&self) -> Box<dyn Scorer>;

    /// Everything that it has learned from the stream or is waiting on.
    fn save(&self) -> ScorerState;

    /// Continues from a state that a scorer of the same model saved.
    fn restore(&mut self, state: ScorerState) -> Result<()>;
}

/// What calibration needs to know about a scorer.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// High scores this close together make one alarm.
    pub alarm_seconds: f64,
    /// Whether scores are log likelihood ratios, whose tail falls at least as fast as `exp(-score)`.
    pub is_likelihood_ratio: bool,
    /// The rough cost of one message, in microseconds. It limits the number of slides.
    pub cost: f64,
}

/// A scorer's saved state.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ScorerState(pub(crate) State);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum State {
    Picks(Box<crate::picks::PickState>),
    Window(crate::window::WindowState),
    Readings(crate::readings::ReadingState),
}

/// Everything that `scorer` finds in messages that are in order.
pub fn replay(
    scorer: &mut dyn Scorer,
    observations: impl IntoIterator<Item = Observation>,
    threshold: f64,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for observation in observations {
        scorer.observe(&observation, threshold, &mut findings)?;
    }
    scorer.finish(&mut findings);
    Ok(findings)
}
