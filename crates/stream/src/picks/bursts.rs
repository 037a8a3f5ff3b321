//! Evidence that a neighbourhood has started to pick faster, with no model of how the event spreads.
//!
//! For each group and each of eight extra rates `x`, the CUSUM of Page (1954): a pick on a sensor of
//! chance rate `r` adds `ln(1 + x / r)`, each second takes away `x` per member, and the sum stops at
//! zero. That is the log likelihood ratio at the best onset. A sensor counts once per excursion.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};
use sparsense_core::{Time, vectorised};

use crate::groups::Groups;

const LANES: usize = 8;
type PerRate = [f32; LANES];
/// An event must at least triple the rate; less is within the drift of real noise.
const LEAST_EXTRA: f32 = 2.0;
/// A burst needs this share of its group, but no more than this many sensors. Without that, the first
/// picks of two distant events would make one event on a wide group.
const QUORUM: (f32, f32) = (0.4, 12.0);

/// The picks per sensor and second that an event might add, and the unit of its onset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BurstRates {
    extra: PerRate,
    crossing: f32,
}

impl BurstRates {
    /// In equal ratios, from the least that counts to forty picks in the crossing time.
    pub fn new(typical_interval: f64, crossing: f64) -> Self {
        let (least, crossing) = (LEAST_EXTRA / typical_interval as f32, crossing as f32);
        let (slowest, fastest) = (least.max(0.015 / crossing), (40.0 / crossing).max(100.0 * least));
        Self {
            extra: std::array::from_fn(|lane| {
                fastest * (slowest / fastest).powf(lane as f32 / (LANES - 1) as f32)
            }),
            crossing,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct BurstCusums {
    evidence: PerRate,
    /// Seconds since each sum left zero.
    age: PerRate,
    /// Sensors that have picked since.
    #[serde(rename = "voices")]
    sensors: PerRate,
    updated: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bursts(Vec<BurstCusums>);

/// The group that a pick gives the most evidence for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Burst {
    pub group: usize,
    pub score: f64,
}

/// A pick, with the rates that it is weighed against.
pub(crate) struct BurstPick {
    pub time: Time,
    pub sensor: u32,
    pub rate: f32,
    pub typical_rate: f32,
    /// Seconds since the sensor's pick before.
    pub silence: f32,
}

/// The natural logarithm to within 1e-4, in a form that vectorises.
#[inline(always)]
pub(crate) fn quick_ln(value: f32) -> f32 {
    let exponent = (value.to_bits() >> 23) as i32 - 127;
    let mantissa = f32::from_bits(value.to_bits() & 0x007f_ffff | 0x3f80_0000);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    exponent as f32 * std::f32::consts::LN_2 + ratio * (2.0 + square * (0.666_67 + square * 0.43))
}

impl BurstCusums {
    /// Adds a pick on a group of `members` sensors, and returns the sums that it gives a quorum.
    #[inline(always)]
    fn add(&mut self, pick: &BurstPick, members: f32, extra: &PerRate, increment: &PerRate) -> PerRate {
        let seconds = pick.time.since(std::mem::replace(&mut self.updated, pick.time)).abs() as f32;
        let (quorum, mut sums) = ((QUORUM.0 * members).clamp(2.0, QUORUM.1), [0.0; LANES]);
        // A mask, where a branch would keep the loop from vectorising.
        let only =
            |holds: bool, value: f32| f32::from_bits(value.to_bits() & u32::from(holds).wrapping_neg());
        for lane in 0..LANES {
            let left = self.evidence[lane] - extra[lane] * (seconds * members);
            self.age[lane] = only(left > 0.0, self.age[lane] + seconds);
            let is_new = pick.silence > self.age[lane] * 1.001 + 1e-6;
            self.evidence[lane] = only(left > 0.0, left) + only(is_new, increment[lane]);
            self.sensors[lane] = only(left > 0.0, self.sensors[lane]) + only(is_new, 1.0);
            let counts = is_new & (self.sensors[lane] >= quorum);
            sums[lane] = select_unpredictable(counts, self.evidence[lane], f32::NEG_INFINITY);
        }
        sums
    }
}

impl Bursts {
    pub fn new(groups: &Groups) -> Self {
        Self(vec![BurstCusums::default(); groups.count()])
    }

    pub fn fits(&self, groups: &Groups) -> bool {
        self.0.len() == groups.count()
    }

    /// Reads one word of each cache line that a pick in these groups will need.
    #[inline]
    pub fn touch(&self, groups: &Groups, memberships: &[u32]) -> u32 {
        let words = |&group: &u32| {
            let (sums, (members, _)) = (&self.0[group as usize], groups.size_and_log_prior(group as usize));
            sums.evidence[0].to_bits() ^ sums.updated.0 as u32 ^ members.to_bits()
        };
        memberships.iter().map(words).fold(0, |word, more| word ^ more)
    }

    pub fn add(&mut self, groups: &Groups, rates: &BurstRates, pick: &BurstPick) -> Option<Burst> {
        vectorised!(|| {
            let [mut extra, mut increment, mut onset_cost] = [[0.0; LANES]; 3];
            for lane in 0..LANES {
                let least = LEAST_EXTRA * pick.typical_rate;
                extra[lane] = if rates.extra[lane] > least { rates.extra[lane] } else { least };
                increment[lane] = quick_ln(1.0 + extra[lane] / pick.rate);
                // A sum pins the onset to 1 / (extra * members) seconds; scores are per crossing time.
                onset_cost[lane] = quick_ln(extra[lane] * rates.crossing);
            }
            let mut best: Option<Burst> = None;
            for group in groups.of_sensor(pick.sensor).iter().map(|&group| group as usize) {
                let (members, log_prior) = groups.size_and_log_prior(group);
                let sums = self.0[group].add(pick, members, &extra, &increment);
                if sums.iter().fold(false, |any, &sum| any | (sum > 0.0)) {
                    let highest =
                        (0..LANES).map(|lane| sums[lane] - onset_cost[lane]).fold(f32::MIN, f32::max);
                    let score = f64::from(highest + log_prior - quick_ln(members));
                    best = best.filter(|best| best.score >= score).or(Some(Burst { group, score }));
                }
            }
            best
        })
    }

    /// How many seconds ago a group's burst began.
    pub fn age(&self, group: usize) -> f64 {
        let BurstCusums { evidence, age, sensors, .. } = self.0[group];
        let most = sensors.into_iter().fold(0.0, f32::max);
        let best = (0..LANES)
            .filter(|&lane| sensors[lane] >= 0.5 * most)
            .max_by(|&a, &b| evidence[a].total_cmp(&evidence[b]))
            .unwrap_or(0);
        f64::from(age[best]) * 1.001
    }

    /// Forgets the evidence in every group of a sensor whose pick an event now explains.
    pub fn reset(&mut self, groups: &Groups, sensor: u32) {
        groups.of_sensor(sensor).iter().for_each(|&group| self.0[group as usize].evidence = [0.0; LANES]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{groups::Detail, testing::quick};

    proptest! {
        #![proptest_config(quick())]

        #[test]
        fn the_quick_logarithm_is_close(value in 1e-6_f32..1e9) {
            prop_assert!((quick_ln(value) - value.ln()).abs() < 2e-4);
        }

        #[test]
        fn the_sum_is_the_best_ratio_over_onsets(waits in prop::collection::vec(0.0_f32..2.0, 2..12)) {
            let (groups, rate) = (Groups::new(&sparsense_core::Metric::Apart(12), Detail::Fine), 0.0005);
            let (mut bursts, mut times, rates) = (Bursts::new(&groups), vec![], BurstRates::new(2000.0, 10.0));
            for (sensor, wait) in (0..).zip(&waits) {
                times.push(times.last().unwrap_or(&0.0) + wait);
                let time = Time(0).plus(times[sensor as usize].into());
                bursts.add(&groups, &rates, &BurstPick { time, sensor, rate, typical_rate: rate, silence: f32::MAX });
            }
            for (lane, extra) in rates.extra.into_iter().enumerate() {
                let from = |onset: usize| {
                    (times.len() - onset) as f32 * (extra / rate).ln_1p() - 12.0 * extra * (times[times.len() - 1] - times[onset])
                };
                let best = (0..times.len()).map(from).fold(f32::MIN, f32::max);
                prop_assert!((bursts.0[0].evidence[lane] - best).abs() < 0.01);
            }
        }
    }
}
