//! A streaming STA/LTA picker (Allen, 1978) whose threshold follows a target pick rate.
//!
//! Each channel passes a one-pole high-pass filter, and the sum `e` of their squares feeds a short-
//! and a long-term average, `a += (e - a) / n` for a window of `n` samples. A pick is made when the
//! ratio of the two passes the threshold, and the next can come once it has fallen to 1. This is the
//! recursive form in ObsPy, but for the start: until a window has filled, its average is the plain
//! mean, so that the ratio does not begin high.
//!
//! To follow a rate, `ln(threshold - 1)` rises one step at each pick and sinks one step in each
//! wanted interval between picks, so the two balance at the target whatever the noise. The step
//! starts large and settles (Robbins and Monro, 1951). A sample costs a few multiplications.
//!
//! ```
//! use sparsense_core::Time;
//! use sparsense_picker::{Picker, PickerSettings};
//!
//! let wave = |at: i32| f64::from(at).sin() * if at < 3000 { 1.0 } else { 9.0 };
//! let samples: Vec<_> = (0..4000).map(wave).collect();
//! let mut picker = Picker::new(PickerSettings::default(), 100.0, 1)?;
//! let picks: Vec<_> = picker.feed(Time(0), &samples).collect();
//! assert!(picks.len() == 1 && (30.0..30.1).contains(&picks[0].seconds()));
//! # Ok::<(), sparsense_core::Error>(())
//! ```

use std::f64::consts::TAU;

use sparsense_core::{Error, Positive, Result, Time};

/// The ratio at which a trigger ends.
const RELEASE: f64 = 1.0;
// Set by hand: the threshold starts at the customary 3, and settles within some tens of picks.
const FIRST_EXCESS: f64 = 2.0;
const LEAST_EXCESS: f64 = 0.05;
const FIRST_STEP: f64 = 0.5;
const SETTLED_STEP: f64 = 0.02;

/// When to pick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    /// Whenever the ratio passes this value.
    Fixed(f64),
    /// At whatever ratio gives this many picks a second.
    Rate(f64),
}

/// How to pick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PickerSettings {
    /// The short window, in seconds.
    pub short: f64,
    /// The long window, in seconds.
    pub long: f64,
    /// The corner of the high-pass filter in hertz, or 0 for none.
    pub high_pass: f64,
    /// When to pick.
    pub threshold: Trigger,
}

impl Default for PickerSettings {
    fn default() -> Self {
        Self { short: 0.5, long: 10.0, high_pass: 1.0, threshold: Trigger::Rate(30.0 / 3600.0) }
    }
}

impl PickerSettings {
    pub(crate) fn check(&self, sample_rate: f64) -> Result<()> {
        let require = Error::check_range;
        let &Self { short, long, high_pass, threshold } = self;
        Positive::new("the sample rate", sample_rate)?;
        require(short * sample_rate >= 1.0, "the short window", "at least one sample long", short)?;
        require((2.0 * short..1e9).contains(&long), "the long window", "at least twice the short one", long)?;
        let corners = 0.0..sample_rate / 2.0;
        require(
            corners.contains(&high_pass),
            "the high-pass corner",
            "from 0 to half the sample rate",
            high_pass,
        )?;
        match threshold {
            Trigger::Fixed(ratio) => {
                let expected = "above 1 and below the long window over the short";
                require(ratio > RELEASE && ratio < long / short, "the threshold", expected, ratio)
            }
            Trigger::Rate(rate) => {
                let expected = "above 0 and at most one per long window";
                require(rate > 0.0 && rate * long <= 1.0, "the picks per second", expected, rate)
            }
        }
    }
}

/// The classic STA/LTA picker, for samples that are already in step.
#[derive(Clone, Debug)]
pub struct Picker {
    settings: PickerSettings,
    sample_rate: f64,
    /// The short and the long window, in samples.
    windows: [u64; 2],
    /// One over each window.
    weights: [f64; 2],
    /// How much of its output the filter keeps from one sample to the next, if there is a filter.
    pole: Option<f64>,
    /// Each channel's last input and output.
    filters: Vec<[f64; 2]>,
    averages: [f64; 2],
    /// Samples since the start or the last gap.
    seen: u64,
    last_time: Time,
    is_triggered: bool,
    /// The threshold less 1.
    excess: f64,
    /// How many picks the target rate would have given so far.
    wanted: f64,
    /// Samples until the threshold next sinks.
    countdown: u64,
}

impl Picker {
    /// A picker for samples of this many channels at this rate in hertz.
    pub fn new(settings: PickerSettings, sample_rate: f64, channels: usize) -> Result<Self> {
        settings.check(sample_rate)?;
        Error::check_any("channels", channels)?;
        // ObsPy's users truncate. A rate that was measured from rounded times may fall just short of a whole number.
        let windows =
            [settings.short, settings.long].map(|seconds| (seconds * sample_rate * (1.0 + 1e-6)) as u64);
        Ok(Self {
            settings,
            sample_rate,
            windows,
            weights: windows.map(|samples| (samples as f64).recip()),
            pole: (settings.high_pass > 0.0).then(|| (-TAU * settings.high_pass / sample_rate).exp()),
            filters: vec![[0.0; 2]; channels],
            averages: [0.0; 2],
            seen: 0,
            last_time: Time(0),
            is_triggered: false,
            excess: if let Trigger::Fixed(ratio) = settings.threshold { ratio - 1.0 } else { FIRST_EXCESS },
            wanted: 0.0,
            countdown: windows[0],
        })
    }

    /// The ratio that would make a pick now.
    pub fn threshold(&self) -> f64 {
        1.0 + self.excess
    }

    /// Starts afresh if the number of channels has changed.
    pub(crate) fn set_channels(&mut self, channels: usize) {
        if channels != self.filters.len() {
            (self.filters, self.seen) = (vec![[0.0; 2]; channels], 0);
        }
    }

    /// Takes consecutive samples, one value per channel each, and gives the times of the picks in them.
    ///
    /// A sample with a value that is not finite is skipped. After a gap longer than the long window the
    /// averages start afresh, and no pick comes until that window has filled.
    #[inline]
    pub fn feed(&mut self, start: Time, values: &[f64]) -> impl Iterator<Item = Time> {
        let (channels, rate) = (self.filters.len(), self.sample_rate);
        if start.since(self.last_time).abs() > self.settings.long {
            self.seen = 0;
        }
        self.last_time =
            if values.len() > channels { start.plus((values.len() / channels) as f64 / rate) } else { start };
        let picked = values.chunks_exact(channels).enumerate().filter(|(_, sample)| self.step(sample));
        picked.map(move |(index, _)| start.plus(index as f64 / rate))
    }

    #[inline]
    fn step(&mut self, sample: &[f64]) -> bool {
        if !sample.iter().all(|value| value.is_finite()) {
            return false;
        }
        let energy = self.energy(sample);
        self.seen += 1;
        for ((average, window), weight) in self.averages.iter_mut().zip(self.windows).zip(self.weights) {
            let weight = if self.seen < window { (self.seen as f64).recip() } else { weight };
            *average = weight * energy + (1.0 - weight) * *average;
        }
        let [short, long] = self.averages;
        if !long.is_normal() {
            // A flat or overflowing signal says nothing about the noise.
            (self.averages, self.is_triggered) = ([0.0; 2], false);
            self.seen = u64::from(long.is_finite());
        }
        if self.seen <= self.windows[1] {
            return false;
        }
        let is_pick = !self.is_triggered && short > self.threshold() * long;
        self.is_triggered = is_pick || self.is_triggered && short > RELEASE * long;
        self.countdown -= 1;
        if is_pick || self.countdown == 0 {
            self.follow_rate(is_pick);
        }
        is_pick
    }

    #[inline]
    fn energy(&mut self, sample: &[f64]) -> f64 {
        let Some(pole) = self.pole else { return sample.iter().map(|value| value * value).sum() };
        let is_first = self.seen == 0;
        let filtered = self.filters.iter_mut().zip(sample).map(|([input, output], &value)| {
            *output = if is_first { 0.0 } else { pole * *output + (value - *input) };
            *input = value;
            *output * *output
        });
        filtered.sum()
    }

    fn follow_rate(&mut self, is_pick: bool) {
        let samples = self.windows[0] - std::mem::replace(&mut self.countdown, self.windows[0]);
        let Trigger::Rate(rate) = self.settings.threshold else { return };
        let wanted = rate * samples as f64 / self.sample_rate;
        self.wanted += wanted;
        let step = (FIRST_STEP / (1.0 + self.wanted)).max(SETTLED_STEP);
        // The ratio cannot pass long / short, so a threshold near that would never be reached.
        let greatest = (self.settings.long / self.settings.short - 1.0) * 0.75;
        self.excess =
            (self.excess * (step * (f64::from(is_pick) - wanted)).exp()).clamp(LEAST_EXCESS, greatest);
    }
}

#[cfg(test)]
mod tests;
