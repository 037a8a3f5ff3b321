use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use super::noise::{ECHO_S, OFFLINE_INTERVALS};
use crate::Recording;

/// The noise of a training recording: where tracking starts from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// Picks counted on each sensor.
    pub picks: Vec<u32>,
    pub live_seconds: f64,
    pub gap_seconds: f64,
}

impl Baseline {
    pub fn of(recording: &Recording) -> Self {
        let mut picks = vec![0_u32; recording.sensors()];
        let mut last = vec![Time(i64::MIN); recording.sensors()];
        for pick in recording.observations().iter().filter(|observation| observation.phase().is_some()) {
            let before = std::mem::replace(&mut last[pick.sensor as usize], pick.time);
            picks[pick.sensor as usize] += u32::from(pick.time.since(before) >= ECHO_S);
        }
        Self { picks, live_seconds: recording.live_seconds(), gap_seconds: recording.gap_seconds() }
    }

    /// The picks of a typical sensor: the median where counts are large enough to have one, else the mean.
    pub fn typical_picks(&self) -> f32 {
        let mut heard: Vec<u32> = self.picks.iter().copied().filter(|&picks| picks > 0).collect();
        heard.sort_unstable();
        let median = heard.get(heard.len() / 2).map_or(1.0, |&picks| picks as f32);
        let capped: f64 = heard.iter().map(|&picks| f64::from(picks.min(30))).sum();
        if median > 10.0 { median } else { (capped.max(1.0) / self.picks.len() as f64) as f32 }
    }

    /// Whether each sensor was heard, or could well have been silent by chance.
    pub fn online(&self) -> Vec<bool> {
        let silence_is_usual = self.typical_picks() < OFFLINE_INTERVALS;
        self.picks.iter().map(|&picks| picks > 0 || silence_is_usual).collect()
    }
}
