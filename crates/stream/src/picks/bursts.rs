//! Evidence that a neighbourhood has started to pick faster, with no model of how the event spreads.
//!
//! For each group and each of eight extra rates `x`, Page's cumulative sum: a pick on a sensor of
//! chance rate `r` adds `ln(1 + x / r)`, each second takes away `x` per member, and the sum stops at
//! zero. That is the log likelihood ratio at the best onset. A sensor counts once per excursion.

use serde::{Deserialize, Serialize};
use sparsense_core::{Time, vectorised};
use wide::f32x8;

use crate::groups::Groups;

const LANES: usize = 8;
/// Picks per sensor and second that an event might add.
const EXTRA_RATES: [f32; LANES] = [4.0, 1.3, 0.45, 0.15, 0.05, 0.016, 0.005, 0.0016];
/// An event must at least triple the rate; less is within the drift of real noise.
const LEAST_EXTRA: f32 = 2.0;
/// A burst needs this share of its group, but no more than this many sensors. Without that, the first
/// picks of two distant events would make one event on a wide group.
const QUORUM: (f32, f32) = (0.4, 12.0);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Sums {
    evidence: [f32; LANES],
    /// Seconds since each sum left zero.
    age: [f32; LANES],
    /// Sensors that have picked since.
    voices: [f32; LANES],
    updated: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bursts(Vec<Sums>);

/// The group that a pick gives the most evidence for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Burst {
    pub group: usize,
    pub score: f64,
}

/// What a pick is worth, and to which groups.
pub(crate) struct Arrival {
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

impl Sums {
    /// Adds a pick on a group of `members` sensors, and returns the sums that it gives a quorum.
    #[inline(always)]
    fn add(&mut self, pick: &Arrival, members: f32, extra: f32x8, worth: f32x8) -> f32x8 {
        let seconds = pick.time.since(std::mem::replace(&mut self.updated, pick.time)).abs() as f32;
        let left = f32x8::from(self.evidence) - extra * (seconds * members);
        let goes_on = left.simd_gt(f32x8::ZERO);
        let age = goes_on & (f32x8::from(self.age) + seconds);
        let is_new_voice = f32x8::splat(pick.silence).simd_gt(age * 1.001 + 1e-3);
        let evidence = (goes_on & left) + (is_new_voice & worth);
        let voices = (goes_on & f32x8::from(self.voices)) + (is_new_voice & f32x8::ONE);
        (self.evidence, self.age, self.voices) = (evidence.into(), age.into(), voices.into());
        let quorum = f32x8::splat((QUORUM.0 * members).clamp(2.0, QUORUM.1));
        (is_new_voice & voices.simd_ge(quorum)).select(evidence, f32x8::splat(f32::NEG_INFINITY))
    }
}

impl Bursts {
    pub fn new(groups: &Groups) -> Self {
        Self(vec![Sums::default(); groups.count()])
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

    pub fn add(&mut self, groups: &Groups, pick: &Arrival) -> Option<Burst> {
        vectorised!(|| {
            let [mut extra, mut worth, mut onset_cost] = [[0.0; LANES]; 3];
            for lane in 0..LANES {
                let least = LEAST_EXTRA * pick.typical_rate;
                extra[lane] = if EXTRA_RATES[lane] > least { EXTRA_RATES[lane] } else { least };
                worth[lane] = quick_ln(1.0 + extra[lane] / pick.rate);
                // A sum pins the onset to 1 / (extra * members) seconds; scores are per second of onset.
                onset_cost[lane] = quick_ln(extra[lane]);
            }
            let mut best: Option<Burst> = None;
            for group in groups.of_sensor(pick.sensor).iter().map(|&group| group as usize) {
                let (members, log_prior) = groups.size_and_log_prior(group);
                let sums = self.0[group].add(pick, members, extra.into(), worth.into());
                if sums.simd_gt(f32x8::ZERO).any() {
                    let highest =
                        (sums - f32x8::from(onset_cost)).to_array().into_iter().fold(f32::MIN, f32::max);
                    let score = f64::from(highest + log_prior - quick_ln(members));
                    best = best.filter(|best| best.score >= score).or(Some(Burst { group, score }));
                }
            }
            best
        },)
    }

    /// How many seconds ago a group's burst began.
    pub fn age(&self, group: usize) -> f64 {
        let Sums { evidence, age, voices, .. } = self.0[group];
        let most = voices.into_iter().fold(0.0, f32::max);
        let best = (0..LANES)
            .filter(|&lane| voices[lane] >= 0.5 * most)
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
            let (mut bursts, mut times) = (Bursts::new(&groups), vec![]);
            for (sensor, wait) in (0..).zip(&waits) {
                times.push(times.last().unwrap_or(&0.0) + wait);
                let time = Time(0).plus(times[sensor as usize].into());
                bursts.add(&groups, &Arrival { time, sensor, rate, typical_rate: rate, silence: f32::MAX });
            }
            for (lane, extra) in EXTRA_RATES.into_iter().enumerate() {
                let from = |onset: usize| {
                    (times.len() - onset) as f32 * (extra / rate).ln_1p() - 12.0 * extra * (times[times.len() - 1] - times[onset])
                };
                let best = (0..times.len()).map(from).fold(f32::MIN, f32::max);
                prop_assert!((bursts.0[0].evidence[lane] - best).abs() < 0.01);
            }
        }
    }
}
