//! Where to resume a feed of waveforms.
//!
//! The pickers are not in the state. They forget within seconds, so it is enough to start a little way back.

use std::collections::{BTreeMap, VecDeque};

use sparsense::Time;

/// How far back, in the stream's time. The picks that this repeats count once.
pub const OVERLAP_S: f64 = 90.0;
const STEP_S: f64 = 10.0;

type Positions = BTreeMap<String, u64>;

/// The inputs' positions at recent times of the stream, oldest first.
pub struct Trail(VecDeque<(Option<Time>, Positions)>);

impl Trail {
    pub fn new(now: Option<Time>, start: Positions) -> Self {
        Self([(now, start)].into())
    }

    pub fn note(&mut self, now: Time, positions: &Positions) {
        let age = |then: Option<Time>| then.map_or(f64::INFINITY, |then| now.since(then).abs());
        if self.0.back().is_none_or(|last| age(last.0) >= STEP_S) {
            self.0.push_back((Some(now), positions.clone()));
        }
        while self.0.get(1).is_some_and(|second| age(second.0) >= OVERLAP_S) {
            self.0.pop_front();
        }
    }

    pub fn start(&self) -> &Positions {
        &self.0[0].1
    }
}
