//! The usual trigger, "N sensors within W seconds", with W as long as a budget allows.

use serde::{Deserialize, Serialize};
use sparsense_core::{FalseAlarmRate, Network, Phase, Progress, Seed};

use crate::{
    Background, Finding, Recording, Result, Scorer, StreamDetector, WindowScorer, replay, slides_for,
};

/// One count rule. Its window comes from its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountRule {
    /// How many distinct sensors must pick.
    pub needed: usize,
    /// Whether picks labelled S are ignored.
    pub skips_s: bool,
}

/// A count rule that keeps a budget, and what it finds in a recording.
#[derive(Clone, Debug)]
pub struct CountTrial {
    /// The rule.
    pub rule: CountRule,
    /// The longest window that keeps the budget, in seconds.
    pub window: f64,
    /// The times of its alarms.
    pub alarms: Vec<sparsense_core::Time>,
}

impl CountRule {
    /// The rule as a scorer for a network of `sensors` sensors.
    fn on_sensors(self, sensors: usize) -> WindowScorer {
        WindowScorer::counting(self.needed, sensors).skipping_s(self.skips_s)
    }

    /// Calibrates every sensible rule on the same slides and runs it. Rules that cannot fire are left out.
    pub fn trials(
        recording: &Recording,
        budget: FalseAlarmRate,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Vec<CountTrial>> {
        Self::trials_against(recording, recording, budget, seed, progress)
    }

    /// The same, with the slides made of `noise`, which is the recording without its events.
    pub fn trials_against(
        recording: &Recording,
        noise: &Recording,
        budget: FalseAlarmRate,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Vec<CountTrial>> {
        let sensors = recording.sensors();
        let has_s = recording.observations().iter().any(|observation| observation.phase() == Some(Phase::S));
        let sizes = std::iter::successors(Some(sensors.min(2)), |&needed| Some(needed + 1 + needed / 8));
        let with_labels = |needed| {
            [false, true]
                .into_iter()
                .take(1 + usize::from(has_s))
                .map(move |skips_s| Self { needed, skips_s })
        };
        let rules: Vec<Self> = sizes.take_while(|&needed| needed <= sensors).flat_map(with_labels).collect();
        let scorers: Vec<WindowScorer> = rules.iter().map(|rule| rule.on_sensors(sensors)).collect();
        let shared: Vec<&dyn Scorer> = scorers.iter().map(|scorer| scorer as _).collect();
        let slides = slides_for(noise, budget, 0.02 * rules.len() as f64);
        let backgrounds = Background::measure_all(&shared, noise, seed, 0..slides, progress)?;
        let mut trials = Vec::new();
        for ((rule, mut scorer), background) in rules.into_iter().zip(scorers).zip(backgrounds) {
            let threshold = background.threshold(budget)?;
            let findings = replay(&mut scorer, recording.observations().iter().copied(), threshold)?;
            let alarms = findings.iter().filter_map(Finding::alarm).map(|event| event.raised).collect();
            trials.push(CountTrial { rule, window: (-threshold).exp() - 1e-6, alarms });
        }
        trials.retain(|trial| trial.window > 0.0);
        Ok(trials)
    }
}

impl StreamDetector for CountRule {
    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(self.on_sensors(network.sensors.count())))
    }

    fn describe(&self, threshold: f64) -> String {
        format!("{} sensors within {:.2} s", self.needed, (-threshold).exp())
    }
}
