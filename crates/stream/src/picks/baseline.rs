//! The noise of a training recording: where tracking starts from.

use serde::{Deserialize, Serialize};
use sparsense_core::{Time, robust::quantile};

use crate::Recording;

/// A silence of this many mean intervals means offline, not quiet.
pub(super) const OFFLINE_INTERVALS: f32 = 8.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TrainingCounts {
    /// Chance picks counted on each sensor.
    pub picks: Vec<u32>,
    pub live_seconds: f64,
    pub gap_seconds: f64,
    /// The seconds that times are rounded to.
    #[serde(default)]
    pub resolution: f64,
}

/// Each sensor's picks, without those that come within `repeat_seconds` of the one before.
fn count(recording: &Recording, repeat_seconds: f64) -> Vec<u32> {
    let (mut picks, mut last) = (vec![0_u32; recording.sensors()], vec![Time(i64::MIN); recording.sensors()]);
    for pick in recording.observations().iter().filter(|observation| observation.phase().is_some()) {
        let before = std::mem::replace(&mut last[pick.sensor as usize], pick.time);
        picks[pick.sensor as usize] += u32::from(pick.time.since(before) >= repeat_seconds);
    }
    picks
}

impl TrainingCounts {
    /// Takes every pick for noise.
    pub fn of(recording: &Recording) -> Self {
        Self {
            picks: count(recording, 0.0),
            live_seconds: recording.live_seconds(),
            gap_seconds: recording.gap_seconds(),
            resolution: recording.resolution(),
        }
    }

    /// The counts that are left if only `noise` is left of a `sample` of the recording.
    pub fn without_events(&self, sample: &Recording, noise: &Recording, repeat_seconds: f64) -> Self {
        /// A sensor that picks only events has still been lucky, and is taken to err this often.
        const LEAST_SHARE: f64 = 0.02;
        let shares = count(noise, repeat_seconds).into_iter().zip(count(sample, 0.0));
        let left = |((left, sampled), &all): ((u32, u32), &u32)| {
            let share = if sampled > 0 { f64::from(left) / f64::from(sampled) } else { 1.0 };
            (share.max(LEAST_SHARE) * f64::from(all) - 1e-6).ceil() as u32
        };
        Self {
            picks: shares.zip(&self.picks).map(left).collect(),
            live_seconds: self.live_seconds * noise.live_seconds() / sample.live_seconds(),
            gap_seconds: self.gap_seconds.max(noise.gap_seconds()),
            ..*self
        }
    }

    /// The picks of a typical sensor: the median where counts are large enough to have one, else the mean.
    pub fn typical_picks(&self) -> f32 {
        let counts = self.picks.iter().filter(|&&picks| picks > 0).map(|&picks| f64::from(picks));
        let median = quantile(counts.clone(), 0.5).unwrap_or(1.0) as f32;
        let capped: f64 = counts.map(|picks| picks.min(30.0)).sum();
        if median > 10.0 { median } else { (capped.max(1.0) / self.picks.len() as f64) as f32 }
    }

    /// The seconds between a typical sensor's chance picks.
    pub fn typical_interval(&self) -> f64 {
        self.live_seconds / f64::from(self.typical_picks())
    }

    /// Whether each sensor picked, or could well have been silent by chance.
    pub fn online(&self) -> Vec<bool> {
        let silence_is_usual = self.typical_picks() < OFFLINE_INTERVALS;
        self.picks.iter().map(|&picks| picks > 0 || silence_is_usual).collect()
    }
}
