//! Each sensor's sums over one interval, in one table or in many.

use super::{bounds::ScoreBound, intervals::Interval, packed::Packed};
use crate::{likelihood::Likelihood, settings::Direction};

/// The excess and the weight of each sensor over an interval. `Excess` is one number, or one for each lane.
pub(crate) struct Sums<'a, Excess = f64> {
    pub excess: &'a [Excess],
    pub weights: &'a [f64],
    pub interval: &'a Interval,
    /// That of the whole table, as in SaTScan.
    pub likelihood: Likelihood,
    /// The weight of all the cells that a window is compared with, itself included.
    pub total: f64,
    pub direction: Direction,
}

pub(crate) type PackedSums<'a> = Sums<'a, Packed>;

impl Sums<'_> {
    pub fn score(&self, excess: f64, weight: f64) -> f64 {
        self.likelihood.score(self.direction, excess, weight)
    }

    /// The best of some `(excess, weight)` windows, as its index and its score, if any scores above `floor`.
    pub fn best_of(&self, windows: impl Iterator<Item = (f64, f64)>, floor: f64) -> Option<(usize, f64)> {
        let bound = ScoreBound::new(self.likelihood, self.direction);
        let (mut best, mut best_score) = (None, floor.max(0.0));
        for (index, (excess, weight)) in windows.enumerate() {
            if bound.at(weight).may_beat(excess as f32, best_score as f32 * 0.9999) {
                let score = self.score(excess, weight);
                if score > best_score {
                    (best, best_score) = (Some(index), score);
                }
            }
        }
        best.map(|index| (index, best_score))
    }

    /// The excess and the weight of each prefix of `order`.
    pub fn running(&self, order: &[u32]) -> impl Iterator<Item = (f64, f64)> {
        order.iter().scan((0.0, 0.0), |sums, &sensor| {
            *sums = (sums.0 + self.excess[sensor as usize], sums.1 + self.weights[sensor as usize]);
            Some(*sums)
        })
    }
}
