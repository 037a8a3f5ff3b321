//! Daily, weekly and yearly profiles of any shape.
//!
//! A series less its moving average is folded on the cycle. Odd and even repeats give two profiles, whose
//! half difference is pure noise. Each harmonic of their mean is then kept by Wiener's gain,
//! `1 - noise / power`, if it or the band around it stands clear of that noise.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};
use sparsense_core::robust::{mean, median};

use crate::series::{OUTLYING, decile_scale};

const DAY_S: f64 = 86_400.0;
/// Each cycle's name, its seconds, and its most phases: five minutes, half an hour and a day apart.
pub(crate) const CYCLES: [(&str, f64, usize); 3] =
    [("daily", DAY_S, 288), ("weekly", 7.0 * DAY_S, 336), ("yearly", 365.25 * DAY_S, 365)];
/// With fewer repeats, a median cannot tell a cycle from an event.
const FEWEST_REPEATS: f64 = 3.0;
/// A reading counts for at most this many deviations from its phase's median.
const CLIP: f64 = 2.5;
/// The noise at a harmonic is the mean over this many harmonics to each side.
const BAND: usize = 4;
/// Noise alone gives each of these ratios of power to noise about once in a thousand harmonics.
const CLEAR_HARMONIC: f64 = 12.0;
const CLEAR_BAND: f64 = 6.5;

/// One cycle of one series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Harmonics {
    /// Its place in [`CYCLES`].
    pub kind: u8,
    /// Its length in periods.
    length: f64,
    /// Its values at evenly spaced phases.
    profile: Vec<f32>,
}

/// Where `period` falls among `phases` evenly spaced phases.
#[inline]
fn phase(period: i64, length: f64, phases: usize) -> f64 {
    let repeats = period as f64 / length;
    (repeats - repeats.floor()) * phases as f64
}

/// The sum of the cycles in a period.
#[inline]
pub(crate) fn total(cycles: &[Harmonics], period: i64) -> f64 {
    cycles.iter().map(|cycle| cycle.at(period)).sum()
}

/// Learns the cycles of a centred series, and takes them out of it.
pub(crate) fn remove(values: &mut [f64], periods: &[i64], period_seconds: Option<f64>) -> Vec<Harmonics> {
    let one = |kind: usize| {
        let cycle = Harmonics::fit(kind, values, periods, period_seconds?)?;
        values.iter_mut().zip(periods).for_each(|(value, &period)| *value -= cycle.at(period));
        Some(cycle)
    };
    (0..CYCLES.len()).filter_map(one).collect()
}

impl Harmonics {
    pub fn is_valid(&self) -> bool {
        self.length >= 1.0 && !self.profile.is_empty() && self.profile.iter().all(|value| value.is_finite())
    }

    #[inline]
    fn at(&self, period: i64) -> f64 {
        let phases = self.profile.len();
        let place = phase(period, self.length, phases);
        let below = (place as usize).min(phases - 1);
        let above = if below + 1 == phases { 0 } else { below + 1 };
        let [low, high] = [below, above].map(|index| f64::from(self.profile[index]));
        low + (high - low) * (place - below as f64)
    }

    fn fit(kind: usize, values: &[f64], periods: &[i64], period_seconds: f64) -> Option<Self> {
        let (_, seconds, most_phases) = CYCLES[kind];
        let length = seconds / period_seconds;
        if !(length >= 2.0 && values.len() as f64 >= FEWEST_REPEATS * length.floor()) {
            return None;
        }
        let phases = (length.round() as usize).min(most_phases);
        let phase_of: Vec<usize> =
            periods.iter().map(|&period| phase(period, length, phases).round() as usize % phases).collect();
        let mut deviations = detrended(values, periods, length);
        let mut folded = vec![[Vec::new(), Vec::new()]; phases];
        for ((&value, &phase), &period) in deviations.iter().zip(&phase_of).zip(periods) {
            folded[phase][((period as f64 / length).floor() as i64 & 1) as usize].push(value);
        }
        let middle = |values: &[f64]| median(values.iter().copied());
        let medians: Vec<f64> = folded.iter().map(|halves| middle(&halves.concat()).unwrap_or(0.0)).collect();
        deviations.iter_mut().zip(&phase_of).for_each(|(value, &phase)| *value -= medians[phase]);
        let limit = CLIP * decile_scale(deviations.iter().copied());
        deviations.iter_mut().for_each(|value| *value = value.clamp(-limit, limit));
        let near = |values: &[f64], middle: f64| {
            middle + mean(values.iter().map(|value| (value - middle).clamp(-limit, limit)))
        };
        let profile: Vec<f64> =
            folded.iter().zip(&medians).map(|(halves, &middle)| near(&halves.concat(), middle)).collect();
        // Each half has its own median, or they would agree about a pulse that comes only half of the time.
        let half_difference =
            |[even, odd]: &[Vec<f64>; 2]| Some((near(even, middle(even)?) - near(odd, middle(odd)?)) / 2.0);
        let noise: Vec<f64> = folded.iter().map(|halves| half_difference(halves).unwrap_or(0.0)).collect();
        let lag = (length / phases as f64).round() as usize;
        let lagged = mean(deviations.iter().zip(&deviations[lag..]).map(|(a, b)| a * b));
        let power = mean(deviations.iter().map(|value| value * value)).max(f64::MIN_POSITIVE);
        let profile = denoised(&profile, &noise, (lagged / power).clamp(0.0, 1.0))?;
        Some(Self { kind: kind as u8, length, profile })
    }
}

/// The series less its mean over one cycle around each period, so that a trend does not fold into a sawtooth.
fn detrended(values: &[f64], periods: &[i64], length: f64) -> Vec<f64> {
    let limit = OUTLYING * decile_scale(values.iter().copied());
    let mut running = vec![(0.0, 0.0)];
    for (row, value) in values.iter().enumerate() {
        let (sum, count) = running[row];
        running.push(if value.is_nan() {
            (sum, count)
        } else {
            (sum + value.clamp(-limit, limit), count + 1.0)
        });
    }
    let (span, first, last) = (length.round() as i64, periods[0], periods[periods.len() - 1]);
    let (mut from, mut to) = (0, 0);
    let less_mean = |(value, &period): (&f64, &i64)| {
        let start = (period - span / 2).min(last + 1 - span).max(first);
        from += periods[from..].iter().take_while(|&&other| other < start).count();
        to += periods[to..].iter().take_while(|&&other| other < start + span).count();
        value - (running[to].0 - running[from].0) / (running[to].1 - running[from].1)
    };
    values.iter().zip(periods).map(less_mean).collect()
}

/// The harmonics of `profile` that stand clear of `noise`, whose neighbouring phases have this `correlation`.
fn denoised(profile: &[f64], noise: &[f64], correlation: f64) -> Option<Vec<f32>> {
    let phases = profile.len();
    let circle: Vec<_> = (0..phases).map(|phase| (TAU * phase as f64 / phases as f64).sin_cos()).collect();
    let wave = |harmonic: usize| {
        let next = move |&at: &usize| Some(at + harmonic - if at + harmonic < phases { 0 } else { phases });
        std::iter::successors(Some(0), next).map(|at| circle[at])
    };
    let transform = |values: &[f64]| -> Vec<(f64, f64)> {
        let add = |(a, b), (value, (sin, cos)): (&f64, (f64, f64))| (a + value * sin, b + value * cos);
        (1..=phases / 2).map(|harmonic| values.iter().zip(wave(harmonic)).fold((0.0, 0.0), add)).collect()
    };
    // Dividing by an autoregression's spectrum flattens the noise, so that a band's mean holds for all of it.
    let flattened = |spectrum: &[(f64, f64)]| -> Vec<f64> {
        let weights = circle[1..].iter().map(|(_, cos)| 1.0 + correlation * (correlation - 2.0 * cos));
        spectrum.iter().zip(weights).map(|((a, b), weight)| (a * a + b * b) * weight).collect()
    };
    let spectrum = transform(profile);
    let (power, noise) = (flattened(&spectrum), flattened(&transform(noise)));
    let mut kept = None;
    for (index, (a, b)) in spectrum.into_iter().enumerate() {
        let band = index.saturating_sub(BAND)..power.len().min(index + BAND + 1);
        let noise = mean(noise[band.clone()].iter().copied());
        // The median of an exponential is ln 2 of its mean.
        let around = median(power[band].iter().copied())? / std::f64::consts::LN_2;
        let clear = [(power[index], CLEAR_HARMONIC), (around, CLEAR_BAND)]
            .into_iter()
            .find(|&(power, ratio)| power > ratio * noise);
        let Some((power, _)) = clear else { continue };
        let sides = if 2 * (index + 1) == phases { 1.0 } else { 2.0 };
        let gain = (1.0 - noise / power) * sides / phases as f64;
        for (value, (sin, cos)) in
            kept.get_or_insert_with(|| vec![0.0; phases]).iter_mut().zip(wave(index + 1))
        {
            *value += (gain * (a * sin + b * cos)) as f32;
        }
    }
    kept
}
