//! The threshold of LESS. Only the highest scores of noise decide it, so only draws that may be among them
//! are solved.

use std::sync::Mutex;

use ndarray::{Array1, ArrayView2, Axis, parallel::prelude::*};
use sparsense_core::{Detector, Projection, Result, tail::NullTail};

use super::{
    Less,
    screen::{DualScreen, LANES},
};
use crate::{Calibrate, Calibration, Threshold};

/// The floor is the score of this rank among the draws so far: the number expected above the threshold,
/// plus so many standard deviations of that number,
const DEVIATIONS: f64 = 4.0;
/// plus so many more.
const SPARE: f64 = 8.0;
/// The floor is raised each time the draws have grown by one part in this many.
const GROWTH: usize = 4;

impl Calibrate for Less {
    /// The threshold that [`Calibration::monte_carlo`] gives, in a small part of the time.
    ///
    /// A floor rises with the draws, staying below the threshold, and draws that provably score less count as
    /// scoring that. In the very rare case that it passes the threshold, the result errs on the high side.
    fn threshold(&self, calibration: &Calibration<'_>) -> crate::Result<Threshold> {
        let top = Mutex::new(TopScores { draws: 0, floor: f64::NEG_INFINITY, above: NullTail::default() });
        calibration.monte_carlo(&CensoredLess { less: self, budget: calibration.budget.get(), top })
    }
}

/// LESS, for one run of draws of noise.
#[derive(Debug)]
struct CensoredLess<'a> {
    less: &'a Less,
    budget: f64,
    top: Mutex<TopScores>,
}

#[derive(Debug)]
struct TopScores {
    draws: usize,
    floor: f64,
    /// The scores down to the floor.
    above: NullTail,
}

impl TopScores {
    fn add(&mut self, scores: &[f64], budget: f64) {
        self.draws += scores.len();
        let expected = budget * self.draws as f64;
        let rank = (expected + DEVIATIONS * expected.sqrt() + SPARE) as usize;
        self.above.merge(scores.iter().copied().filter(|&score| score > self.floor), rank + 1);
        self.floor = self.above.scores().get(rank).copied().unwrap_or(self.floor);
    }
}

impl CensoredLess<'_> {
    fn scores_above(&self, rows: ArrayView2<'_, f64>, floor: f64) -> Result<Vec<f64>> {
        let groups = rows.axis_chunks_iter(Axis(0), LANES).into_par_iter();
        let cleared: Vec<_> = groups
            .map_init(DualScreen::default, |screen, group| screen.clear(self.less, group, floor))
            .collect();
        let score = |index: usize| match cleared[index / LANES][index % LANES] {
            true => Ok(floor),
            false => self.less.score_above(&rows.row(index).to_vec(), floor),
        };
        (0..rows.nrows()).into_par_iter().map(score).collect()
    }
}

impl Detector for CensoredLess<'_> {
    fn projection(&self) -> &Projection {
        self.less.projection()
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        self.less.reduce(responses)
    }

    fn score_all(&self, mut snapshots: ArrayView2<'_, f64>) -> Result<Array1<f64>> {
        let top = || self.top.lock().expect("nothing panics while holding the lock");
        let mut scores = Vec::with_capacity(snapshots.nrows());
        while snapshots.nrows() > 0 {
            let TopScores { draws, floor, .. } = *top();
            let count = (draws / GROWTH + 1).next_multiple_of(LANES).min(snapshots.nrows());
            let (rows, rest) = snapshots.split_at(Axis(0), count);
            let fresh = self.scores_above(rows, floor)?;
            top().add(&fresh, self.budget);
            scores.extend(fresh);
            snapshots = rest;
        }
        Ok(scores.into())
    }
}
