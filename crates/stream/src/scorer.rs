use std::fmt::Debug;

use sparsense_core::{Network, Pick, Time};

use crate::{Background, Finding, Observation, Result, ScorerState};

/// A trained detector for streams: plain data from which a [`Scorer`] is built.
pub trait StreamDetector: Debug + Send + Sync {
    /// A scorer at the start of a stream, on the network that it was trained on.
    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>>;

    /// Whether it takes real-valued readings rather than picks.
    fn takes_readings(&self) -> bool {
        false
    }

    /// The scores that held-out data reached in training, if time slides would not keep this detector's noise.
    fn held_out(&self) -> Option<&Background> {
        None
    }

    /// Whether sensors may be added to the end of the network without training again.
    fn takes_new_sensors(&self) -> bool {
        false
    }

    /// Events so plain that a threshold above them all can find nothing. By default, every sensor picks at once.
    fn plainest_events(&self, network: &Network) -> Vec<Vec<Observation>> {
        if self.takes_readings() { Vec::new() } else { vec![all_at_once(network)] }
    }

    /// A threshold in the user's terms.
    fn describe(&self, threshold: f64) -> String {
        format!("threshold {threshold:.2}")
    }
}

/// A pick on every sensor, or on the first thousand, which no budget asks for.
pub(crate) fn all_at_once(network: &Network) -> Vec<Observation> {
    (0..network.sensors.count().min(1000) as u32).map(|sensor| Pick::new(Time(0), sensor).into()).collect()
}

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
    fn properties(&self) -> ScorerProperties;

    /// A copy to run on a time slide.
    fn for_slides(&self) -> Box<dyn Scorer>;

    /// Everything that it has learned from the stream or is waiting on.
    fn save(&self) -> ScorerState;

    /// Continues from a state that a scorer of the same model saved.
    fn restore(&mut self, state: ScorerState) -> Result<()>;
}

/// What calibration needs to know about a scorer.
#[derive(Clone, Copy, Debug)]
pub struct ScorerProperties {
    /// High scores this close together make one alarm.
    pub alarm_seconds: f64,
    /// Whether scores are log likelihood ratios, whose tail falls at least as fast as `exp(-score)`.
    pub is_likelihood_ratio: bool,
    /// The rough cost of one message, in microseconds. It limits the number of slides.
    pub cost: f64,
}

/// The one loop that detects, whether the messages come from a file, from memory or from a live feed.
pub(crate) fn score(
    scorer: &mut dyn Scorer,
    observations: impl IntoIterator<Item = Observation>,
    threshold: f64,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    observations.into_iter().try_for_each(|message| scorer.observe(&message, threshold, findings).map(drop))
}

/// Everything that `scorer` finds in messages that are in order.
pub fn replay(
    scorer: &mut dyn Scorer,
    observations: impl IntoIterator<Item = Observation>,
    threshold: f64,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    score(scorer, observations, threshold, &mut findings)?;
    scorer.finish(&mut findings);
    Ok(findings)
}
