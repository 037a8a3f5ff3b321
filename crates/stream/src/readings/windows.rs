//! Each channel's evidence for a step that began at any of 32 recent rounds.
//!
//! A Kalman filter absorbs part of a step, so `k` rounds after a unit step its innovation is some `g(k)`, in
//! standard deviations. The step's score is `Σ g z` over the innovations `z`, and its information is `Σ g²`
//! (Willsky and Jones 1976). The onsets that are kept thin out geometrically with age (Lai 1995), which
//! makes the cost of a round constant.

use serde::{Deserialize, Serialize};
use sparsense_baseline::Innovation;
use sparsense_core::{Time, vectorised};

/// Neighbouring windows then differ in length by about a third at most, which loses a few percent.
pub(super) const WINDOWS: usize = 32;
/// No window is longer than this many rounds, in which a tenth of a standard deviation shows.
pub(super) const LONGEST_WINDOW: u32 = 2047;
/// A noisier channel is tested against four times its variance: `ln LR = 3/8 z² - ln 2`.
const NOISIER: [f32; 2] = [0.375, -std::f32::consts::LN_2];

/// A number for each window.
pub(super) type Lanes = [f32; WINDOWS];

/// What the search reads of one channel.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub(super) struct StepSums {
    /// From normal scores, so that heavy tails are allowed for.
    pub score: Lanes,
    pub information: Lanes,
}

/// The rest, which is kept apart so that the search has more of the cache.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub(super) struct OtherSums {
    /// The score from plain errors, which gives a step's size.
    pub linear_score: Lanes,
    /// The log likelihood ratio for having become noisier.
    pub noisier: Lanes,
    /// How much of a unit step the filter's level and swing hold by now.
    level: Lanes,
    swing: Lanes,
}

/// The sums of all channels over all windows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct WindowSums {
    /// Each window's length in rounds, or 0 if it is not yet in use, and the time at which it starts.
    pub lengths: [u32; WINDOWS],
    pub onsets: [Time; WINDOWS],
    pub steps: Vec<StepSums>,
    pub others: Vec<OtherSums>,
    /// The sum of all the squared scores in each window, and their number.
    pub energy: [[f64; 2]; WINDOWS],
}

impl WindowSums {
    pub fn new(channels: usize) -> Self {
        Self {
            lengths: [0; WINDOWS],
            onsets: [Time(0); WINDOWS],
            steps: vec![StepSums::default(); channels],
            others: vec![OtherSums::default(); channels],
            energy: [[0.0; 2]; WINDOWS],
        }
    }

    pub fn fits(&self, channels: usize) -> bool {
        [self.steps.len(), self.others.len()] == [channels; 2]
            && self.lengths.iter().all(|&length| length <= LONGEST_WINDOW)
            && self.onsets.iter().all(|onset| Time::from_seconds(onset.seconds()).is_ok())
    }

    /// The window to start afresh: one that is unused or too long, or else the one whose neighbours are closest.
    fn least_needed(&self, longest: u32) -> usize {
        let mut order: [usize; WINDOWS] = std::array::from_fn(|window| window);
        order.sort_unstable_by_key(|&window| (self.lengths[window], window));
        let length = |rank: usize| self.lengths[order[rank]];
        let gap = |rank: usize| (length(rank + 1) + 1) as f32 / (length(rank - 1) + 1) as f32;
        order[match (length(0), length(WINDOWS - 1)) {
            (0, _) => 0,
            (_, oldest) if oldest >= longest => WINDOWS - 1,
            _ => (2..WINDOWS - 1).fold(1, |best, rank| if gap(rank) < gap(best) { rank } else { best }),
        }]
    }

    /// Adds a round that began at `time`.
    pub fn add(&mut self, time: Time, innovations: &[Innovation], longest: u32) {
        let fresh = self.least_needed(longest);
        let kept: Lanes = std::array::from_fn(|window| f32::from(window != fresh));
        self.lengths.iter_mut().for_each(|length| *length += u32::from(*length > 0));
        (self.lengths[fresh], self.onsets[fresh], self.energy[fresh]) = (1, time, [0.0; 2]);
        let (mut energy, mut count) = (0.0, 0.0);
        let channels = self.steps.iter_mut().zip(&mut self.others).zip(innovations);
        vectorised!(|| for ((steps, others), new) in channels {
            let [score, error, weight, decay, to_level, to_swing] =
                [new.score, new.error, new.weight, new.decay, new.gains[0], new.gains[1]]
                    .map(|value| value as f32);
            let seen = f32::from(!new.is_hole());
            let noisier = seen * (NOISIER[0] * score * score + NOISIER[1]);
            (energy, count) = (energy + new.score * new.score, count + f64::from(seen));
            for (window, &kept) in kept.iter().enumerate() {
                let (level, swing) = (kept * others.level[window], kept * decay * others.swing[window]);
                let left = 1.0 - level - swing;
                let response = weight * left;
                steps.score[window] = kept * steps.score[window] + response * score;
                steps.information[window] = kept * steps.information[window] + response * response;
                others.linear_score[window] = kept * others.linear_score[window] + response * error;
                others.noisier[window] = kept * others.noisier[window] + noisier;
                others.level[window] = level + to_level * left;
                others.swing[window] = swing + to_swing * left;
            }
        });
        self.energy.iter_mut().for_each(|sums| *sums = [sums[0] + energy, sums[1] + count]);
    }

    /// The size of a channel's step over a window, and the information about it.
    pub fn step(&self, channel: usize, window: usize) -> (f64, f64) {
        let information = f64::from(self.steps[channel].information[window]);
        (
            f64::from(self.others[channel].linear_score[window]) / information.max(f64::MIN_POSITIVE),
            information,
        )
    }

    /// The share of that step which the filter's level has taken up.
    pub fn absorbed(&self, channel: usize, window: usize) -> f64 {
        self.others[channel].level[window].into()
    }

    /// Forgets what these channels have shown, once it has been accounted for.
    pub fn clear(&mut self, channels: impl IntoIterator<Item = usize>) {
        for channel in channels {
            (self.steps[channel], self.others[channel]) = Default::default();
        }
        self.energy = [[0.0; 2]; WINDOWS];
    }
}

#[cfg(test)]
mod tests {
    use sparsense_baseline::{Baseline, Filter};

    use super::*;

    #[test]
    fn every_length_up_to_half_the_longest_has_a_window_near_it() {
        let mut windows = WindowSums::new(0);
        for round in 1..=6000 {
            windows.add(Time(0), &[], LONGEST_WINDOW);
            let mut lengths = windows.lengths;
            lengths.sort_unstable();
            let used = &lengths[lengths.partition_point(|&length| length == 0)..];
            assert!(used[0] == 1 && used[used.len() - 1] >= round.min(LONGEST_WINDOW / 2));
            assert!(used.windows(2).all(|pair| pair[1] <= 2 * pair[0] + 1), "{used:?}");
        }
    }

    #[test]
    fn a_step_in_a_persistent_channel_with_holes_is_measured_exactly() {
        let baseline = Baseline::autoregressive(&[[5.0, 0.8, 1.0]], 100).unwrap();
        let (mut filter, mut windows, mut new) = (Filter::new(&baseline), WindowSums::new(1), Vec::new());
        for round in 0..30 {
            let reading = if round % 7 == 3 { f64::NAN } else { 5.0 + 1.5 * f64::from(round >= 12) };
            filter.step(&baseline, round.into(), &[reading], &mut new);
            windows.add(Time(round.into()), &new, LONGEST_WINDOW);
        }
        let window = windows.onsets.iter().position(|&onset| onset == Time(12)).unwrap();
        assert!((windows.step(0, window).0 - 1.5).abs() < 1e-4);
    }
}
