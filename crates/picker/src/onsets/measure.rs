//! What the samples about an onset say of it.

use std::{f64::consts::TAU, ops::Range};

use sparsense_core::{Motion, vectorised};

use super::{
    FRAME, LOOK_BACK,
    bands::{Bands, ln},
    channel::{Channel, KEPT_SAMPLES, Rise},
};
use crate::align::Lane;

/// The samples of background that an onset is timed against.
const LEAD: usize = 48;
/// An onset has at least this many samples on each side.
const MARGIN: usize = 4;
/// A spike or a step has at most two large differences between samples. The third is below this share of the first.
const GLITCH_SHARE: f64 = 0.35;
/// Amplitudes are high-passed at this many cycles a sample, or at 1 Hz if that is lower.
const AMPLITUDE_CORNER: f64 = 0.01;
/// The samples over which that filter settles.
const SETTLING: i64 = 64;
/// A peak that is held for this many samples, and is this many times the least step, is clipped.
const CLIPPED: (usize, f64) = (3, 64.0);
/// The direction of motion is judged on this many samples, before scattered waves blur it.
const FIRST_MOTION: i64 = 24;

impl Channel {
    fn sample(&self, index: i64) -> f64 {
        self.raw[index as usize % KEPT_SAMPLES]
    }

    #[inline(always)]
    fn energy(&self, index: i64) -> Bands {
        self.energies[index as usize % LOOK_BACK]
    }

    /// The differences from one sample to the next, with 0 for those that are missing.
    fn steps(&self, window: Range<i64>) -> impl Iterator<Item = f64> {
        window
            .map(|index| self.sample(index) - self.sample(index - 1))
            .map(|step| if step.is_finite() { step } else { 0.0 })
    }
}

/// The sample, in or shortly before the last `after`, that best splits the bands that rose into quiet and loud.
pub(super) fn onset(channels: &[Channel], rises: &[Rise], now: i64, after: usize) -> i64 {
    let count = after + LEAD;
    let first = now - count as i64;
    vectorised!(|| {
        let mut weighted = [Bands::default(); LOOK_BACK];
        for (channel, rise) in channels.iter().zip(rises) {
            // These are the weights of the best detector of such a rise.
            let weights = (rise.ratio - 1.0) / (rise.ratio * rise.background);
            let weights =
                weights.zip(rise.evidence, |weight, evidence| if evidence > 0.0 { weight } else { 0.0 });
            for (total, index) in weighted[..count].iter_mut().zip(first..) {
                *total = *total + weights * channel.energy(index);
            }
        }
        let (mut before, mut since) = ([1e-20; LOOK_BACK + 1], [1e-20; LOOK_BACK + 1]);
        for at in 0..count {
            before[at + 1] = before[at] + weighted[at].sum();
            since[count - at - 1] = since[count - at] + weighted[count - at - 1].sum();
        }
        let mut costs = [f32::INFINITY; LOOK_BACK];
        for at in MARGIN..count - MARGIN {
            let (quiet, loud) = (at as i32 as f32, (count - at) as i32 as f32);
            let (low, high) = (before[at] / quiet, since[at] / loud);
            costs[at] = if high > low { quiet * ln(low) + loud * ln(high) } else { f32::INFINITY };
        }
        let best = (0..count).fold(LEAD, |best, at| if costs[at] < costs[best] { at } else { best });
        first + best as i64
    })
}

/// Whether the channel that rose most shows only a spike or a step, which no filtered ground motion does.
pub(super) fn is_glitch(channels: &[Channel], rises: &[Rise], window: &Range<i64>) -> bool {
    let loudest = channels.iter().zip(rises).max_by(|a, b| a.1.evidence.sum().total_cmp(&b.1.evidence.sum()));
    loudest.is_some_and(|(channel, _)| {
        let mut largest = [0.0_f64; 3];
        for step in channel.steps(window.start - FRAME as i64..window.end).map(f64::abs) {
            if step > largest[2] {
                largest = [largest[0].max(step), largest[1].max(step.min(largest[0])), step.min(largest[1])];
            }
        }
        largest[2] < GLITCH_SHARE * largest[0]
    })
}

/// The largest motion on any channel, unless that one is clipped.
pub(super) fn amplitude(
    channels: &[Channel],
    lanes: &[Lane],
    window: &Range<i64>,
    rate: f64,
) -> Option<(f64, Motion)> {
    let pole = 1.0 - TAU * AMPLITUDE_CORNER.min(rate.recip());
    let is_calibrated = lanes.iter().any(|lane| lane.unit.is_some());
    let peaks = channels.iter().zip(lanes).filter_map(|(channel, lane)| {
        let (factor, motion) = if is_calibrated { lane.unit? } else { (1.0, Motion::Counts) };
        let mut level = 0.0;
        let filtered = channel.steps(window.start - SETTLING..window.end).map(|step| {
            level = pole * level + step;
            level.abs()
        });
        let peak = filtered.skip(SETTLING as usize).fold(0.0, f64::max) * (1.0 + pole) / 2.0;
        Some((factor * peak, motion, channel))
    });
    let (peak, motion, channel) = peaks.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (!is_clipped(channel, window)).then_some((peak, motion))
}

fn is_clipped(channel: &Channel, window: &Range<i64>) -> bool {
    let samples = window.clone().map(|index| channel.sample(index));
    let (low, high) =
        samples.clone().fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let is_held = |rail: f64| samples.clone().filter(|&value| value == rail).count() >= CLIPPED.0;
    let steps = channel.steps(window.start - SETTLING..window.end).map(f64::abs).filter(|&step| step > 0.0);
    (is_held(low) || is_held(high)) && high - low > CLIPPED.1 * steps.fold(f64::MAX, f64::min)
}

/// The probability of P rather than S, from how much of the new motion is vertical.
///
/// Rays bend towards the vertical as they rise, and P moves along the ray while S moves across it.
pub(super) fn p_probability(
    channels: &[Channel],
    lanes: &[Lane],
    rises: &[Rise],
    window: &Range<i64>,
) -> Option<f64> {
    let window = window.start..window.end.min(window.start + FIRST_MOTION);
    let frames = (window.end - window.start) as f32 / FRAME as f32;
    let (mut weights, mut sums) = (Bands::default(), [(Bands::default(), 0.0); 2]);
    for ((channel, lane), rise) in
        channels.iter().zip(lanes).zip(rises).filter(|(_, rise)| rise.ratio.0[0] > 0.0)
    {
        let (sum, count) = match lane.component {
            b'Z' => &mut sums[0],
            b'N' | b'E' | b'R' | b'T' | b'1' | b'2' => &mut sums[1],
            _ => return None,
        };
        let energy = window.clone().fold(Bands::default(), |sum, index| sum + channel.energy(index)) / frames;
        let gain =
            channel.gain / channels[0].gain * lanes[0].unit.zip(lane.unit).map_or(1.0, |(a, b)| a.0 / b.0);
        *sum = *sum + (energy - rise.background * 0.5).max(rise.background * 0.5) / (gain * gain) as f32;
        (weights, *count) = (weights + rise.evidence, *count + 1.0);
    }
    let [vertical, horizontal] = sums.map(|(sum, count)| (count > 0.0).then(|| (sum / count).ln()));
    let steepness = f64::from((weights * (vertical? - horizontal?)).sum() / weights.sum());
    Some(1.0 / (1.0 + (-steepness).exp()))
}
