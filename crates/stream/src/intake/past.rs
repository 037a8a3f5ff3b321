//! What has been handed on, so that nothing is scored twice.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sparsense_core::Time;

use crate::OrderKey;

/// A step forward is ordinary up to this many times the longest recent one, and always up to a minute.
const STEP_MARGIN: f64 = 4.0;
const ORDINARY_STEP_S: f64 = 60.0;
/// The longest recent step fades by this factor with each new time.
const FADING: f64 = 0.995;
/// A past of which only the end is known is taken to have been this long.
const ASSUMED_S: f64 = 7.0 * 86_400.0;
const MOST_STRETCHES: usize = 1000;
const MOST_RECENT: usize = 4_000_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Past {
    /// The latest keys in order, with none missing.
    recent: VecDeque<OrderKey>,
    /// The first and last time of each stretch that the stream went through in ordinary steps.
    stretches: VecDeque<[Time; 2]>,
    longest_step: f64,
}

/// How a message stands to the past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// Nothing later has been handed on.
    Timely,
    /// Something later has, and this has not.
    Late,
    /// It has been handed on, or is too old to tell.
    Spent,
}

impl Past {
    /// A past of which only the end is known.
    pub fn until(last: OrderKey) -> Self {
        Self {
            recent: [last].into(),
            stretches: [[last.0.plus(-ASSUMED_S), last.0]].into(),
            longest_step: 0.0,
        }
    }

    pub fn last(&self) -> Option<OrderKey> {
        self.recent.back().copied()
    }

    pub fn now(&self) -> Option<Time> {
        self.last().map(|key| key.0)
    }

    pub fn standing(&self, key: OrderKey) -> Standing {
        let Some(last) = self.last().filter(|&last| key <= last) else { return Standing::Timely };
        match self.recent.binary_search(&key) {
            Ok(_) | Err(0) => Standing::Spent,
            Err(_) if key.0 == last.0 => Standing::Timely,
            Err(_) => Standing::Late,
        }
    }

    /// The longest step forward that needs no majority, in seconds.
    pub fn ordinary_step(&self) -> f64 {
        (STEP_MARGIN * self.longest_step).max(ORDINARY_STEP_S)
    }

    /// Whether the stream went through this time, rather than jumping over it.
    pub fn covers(&self, time: Time) -> bool {
        self.stretches.iter().any(|&[first, last]| (first..=last).contains(&time))
    }

    /// Adds a key, and forgets those more than `memory` seconds old.
    pub fn add(&mut self, key: OrderKey, memory: f64) {
        let Some(last) = self.last() else {
            // Nothing came before, so a late pick that precedes the first is still new.
            self.recent = [(Time(i64::MIN), 0, 0), key].into();
            return self.stretches.push_back([key.0; 2]);
        };
        if key < last {
            return self.recent.insert(self.recent.partition_point(|&other| other < key), key);
        }
        self.recent.push_back(key);
        let oldest = key.0.plus(-memory);
        while self.recent[1].0 < oldest || self.recent.len() > MOST_RECENT {
            self.recent.pop_front();
        }
        let (step, ordinary) = (key.0.since(last.0), self.ordinary_step());
        if step > 0.0 {
            self.longest_step = step.min(ordinary).max(FADING * self.longest_step);
        }
        match self.stretches.back_mut().filter(|_| step <= ordinary) {
            Some(stretch) => stretch[1] = key.0,
            None => self.stretches.push_back([key.0; 2]),
        }
        if self.stretches.len() > MOST_STRETCHES {
            self.stretches.pop_front();
            self.stretches[0][0] = Time(i64::MIN);
        }
    }

    /// Forgets everything from `time` on.
    pub fn rewind(&mut self, time: Time) {
        self.recent.clear();
        self.stretches.retain(|stretch| stretch[0] < time);
        self.stretches.iter_mut().for_each(|stretch| stretch[1] = stretch[1].min(time));
    }
}
