//! What the sensors that picked both P and S say of a fit.

use sparsense_core::distance;

use super::{
    Waves,
    fit::{FULL_STEPS, Solution, best_fit},
    front::{DEPTH, Shape},
    gather::Gather,
    propagation::{P, S},
    starts::Onsets,
};

/// The log prior odds of a second quake in a crossing time, given a first.
const AFTERSHOCK_LOG_ODDS: f64 = -1.0;

impl Solution {
    /// The places in the gather of the P and S picks of each sensor that has both.
    pub fn pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        let stations = self.arrivals.chunk_by(|a, b| a.station == b.station);
        stations.filter_map(|waves| match waves {
            [p, s] if p.probability.min(s.probability) > 0.5 => Some([p.pick, s.pick]),
            _ => None,
        })
    }

    /// False for a source far outside the network, or unusually far below it, whose S wave has not been picked.
    /// Only the direction of such a source is known, so it is left to the plane wave.
    pub fn has_a_range(&self, waves: &Waves) -> bool {
        let (geometry, depth) = (&waves.geometry, self.front.unknowns[DEPTH]);
        let is_outside = distance(self.front.epicentre(waves), geometry.middle) > 3.0 * geometry.radius;
        let is_below = depth - geometry.datum > 3.0 * geometry.radius
            && waves.model.depth.at(depth, geometry).is_usual < 0.05;
        self.front.shape == Shape::Plane
            || !(is_outside || is_below)
            || 4 * self.pairs().count() > self.picked().count().min(8)
    }

    /// The fit of its P picks alone, if that and a second quake explain its picks better. Otherwise itself.
    /// If no labels say otherwise, two quakes in one place can pass for the P and S waves of one deep quake.
    pub fn or_first_of_two(self, waves: &Waves, gather: &Gather) -> Self {
        let labels = &waves.model.labels;
        let as_s = |[_, pick]: [usize; 2]| {
            labels.get(S, gather.picks[pick].label) / labels.get(P, gather.picks[pick].label)
        };
        if self.pairs().count() < 3 || self.pairs().map(as_s).product::<f64>() > 100.0 {
            return self;
        }
        let alone = |wave: usize| {
            let (mut gather, mut own) = (gather.clone(), Vec::new());
            for arrival in self.picked() {
                let pick = &mut gather.picks[arrival.pick];
                if arrival.wave == wave { own.push(pick.number) } else { pick.intensity = f64::MAX }
            }
            own.sort_unstable();
            let starts = Onsets::new(waves, &gather, &own)?.below();
            best_fit(waves, &gather, starts.into_iter().take(2), FULL_STEPS)
        };
        let first = alone(P).filter(|first| {
            alone(S).is_some_and(|second| first.score + second.score + AFTERSHOCK_LOG_ODDS > self.score)
        });
        first.unwrap_or(self)
    }
}
