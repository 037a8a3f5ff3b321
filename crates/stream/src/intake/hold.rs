//! How long a message waits for earlier ones.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sparsense_core::Span;

/// The shortest hold, and the step in which disorder is measured.
const STEP_S: f64 = 0.1;
const STEPS: usize = 30;
/// The longest hold that a feed's disorder can bring about.
pub(super) const LONGEST_S: f64 = STEP_S * STEPS as f64;
/// The disorder of this many messages is remembered.
const MEMORY: usize = 1000;
/// The disorder to come may be somewhat worse than that seen.
const MARGIN: f64 = 1.5;
/// If late picks are used, one in this many may be late. If not, this many must show that the feed is in order.
const SAMPLE: usize = 200;

/// How long a [`Monitor`](crate::Monitor) holds each message in case an earlier one is on its way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Hold {
    /// As long as the feed's recent disorder needs: from 0.1 to 3 seconds.
    #[default]
    AsNeeded,
    /// Always this long.
    Fixed(Span),
}

impl From<Span> for Hold {
    fn from(span: Span) -> Self {
        Self::Fixed(span)
    }
}

impl std::str::FromStr for Hold {
    type Err = sparsense_core::Error;

    /// Reads `auto`, or a duration.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "auto" { Ok(Self::AsNeeded) } else { text.parse().map(Self::Fixed) }
    }
}

/// By how many steps each recent message was overtaken.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "VecDeque<u8>", into = "VecDeque<u8>")]
pub(super) struct Disorder {
    recent: VecDeque<u8>,
    counts: [usize; STEPS + 1],
}

impl Disorder {
    /// Notes that a message came after one that is `seconds` later.
    pub fn note(&mut self, seconds: f64) {
        self.push((seconds / STEP_S).ceil() as u8);
    }

    fn push(&mut self, steps: u8) {
        let steps = steps.min(STEPS as u8);
        self.recent.push_back(steps);
        self.counts[usize::from(steps)] += 1;
        if self.recent.len() > MEMORY {
            self.recent.pop_front().into_iter().for_each(|oldest| self.counts[usize::from(oldest)] -= 1);
        }
    }

    pub fn seconds(&self, hold: Hold, takes_late_picks: bool) -> f64 {
        match hold {
            Hold::Fixed(span) => span.get(),
            Hold::AsNeeded if !takes_late_picks && self.recent.len() < SAMPLE => LONGEST_S,
            Hold::AsNeeded => {
                let (allowed, mut late) = (if takes_late_picks { self.recent.len() / SAMPLE } else { 0 }, 0);
                let steps = self.counts.iter().rposition(|count| {
                    late += count;
                    late > allowed
                });
                (MARGIN * STEP_S * steps.unwrap_or(0) as f64).clamp(STEP_S, LONGEST_S)
            }
        }
    }
}

impl From<VecDeque<u8>> for Disorder {
    fn from(recent: VecDeque<u8>) -> Self {
        let mut disorder = Self::default();
        recent.into_iter().for_each(|steps| disorder.push(steps));
        disorder
    }
}

impl From<Disorder> for VecDeque<u8> {
    fn from(disorder: Disorder) -> Self {
        disorder.recent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hold_follows_the_disorder_up_and_down_and_ignores_a_straggler() {
        let mut disorder = Disorder::default();
        let mut after = |count: usize, seconds: f64| {
            (0..count).for_each(|_| disorder.note(seconds));
            [true, false].map(|takes_late| (10.0 * disorder.seconds(Hold::AsNeeded, takes_late)).round())
        };
        assert_eq!(after(10, 0.0), [1.0, 30.0]);
        assert_eq!(after(500, 0.0), [1.0, 1.0]);
        assert_eq!(after(1, 0.95), [1.0, 15.0]);
        assert_eq!(after(20, 0.35), [6.0, 15.0]);
        assert_eq!(after(MEMORY, 0.0), [1.0, 1.0]);
    }
}
