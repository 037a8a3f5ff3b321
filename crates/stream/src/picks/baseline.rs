use serde::{Deserialize, Serialize};
use sparsense_core::{Time, robust::quantile};

use crate::Recording;

/// A pick this soon after its sensor's last is the same disturbance.
pub(crate) const REPEAT_S: f64 = 0.3;

/// A silence of this many mean intervals means offline, not quiet.
pub(super) const OFFLINE_INTERVALS: f32 = 8.0;

/// The noise of a training recording: where tracking starts from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TrainingCounts {
    /// Picks counted on each sensor.
    pub picks: Vec<u32>,
    pub live_seconds: f64,
    pub gap_seconds: f64,
}

impl TrainingCounts {
    pub fn of(recording: &Recording) -> Self {
        let mut picks = vec![0_u32; recording.sensors()];
        let mut last = vec![Time(i64::MIN); recording.sensors()];
        for pick in recording.observations().iter().filter(|observation| observation.phase().is_some()) {
            let before = std::mem::replace(&mut last[pick.sensor as usize], pick.time);
            picks[pick.sensor as usize] += u32::from(pick.time.since(before) >= REPEAT_S);
        }
        Self { picks, live_seconds: recording.live_seconds(), gap_seconds: recording.gap_seconds() }
    }

    /// The picks of a typical sensor: the median where counts are large enough to have one, else the mean.
    pub fn typical_picks(&self) -> f32 {
        let counts = self.picks.iter().filter(|&&picks| picks > 0).map(|&picks| f64::from(picks));
        let median = quantile(counts.clone(), 0.5).unwrap_or(1.0) as f32;
        let capped: f64 = counts.map(|picks| picks.min(30.0)).sum();
        if median > 10.0 { median } else { (capped.max(1.0) / self.picks.len() as f64) as f32 }
    }

    /// Whether each sensor picked, or could well have been silent by chance.
    pub fn online(&self) -> Vec<bool> {
        let silence_is_usual = self.typical_picks() < OFFLINE_INTERVALS;
        self.picks.iter().map(|&picks| picks > 0 || silence_is_usual).collect()
    }
}
