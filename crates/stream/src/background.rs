//! How often noise alone reaches each score, measured on time slides.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, FalseAlarmRate, Progress, Seed, Time};

use crate::{Error, Recording, Result, Scorer};

/// Slides run until they hold this many false alarms at the budget: a sampling error of 8%.
const WANTED_ALARMS: f64 = 150.0;
/// They stop sooner after about this many microseconds of work.
const MOST_WORK: f64 = 24e6;
/// Past this, slides mostly show the same few picks again.
const MOST_SLIDES: f64 = 2000.0;
/// A rate counts as measured if this many slid alarms show it.
const FEWEST_ALARMS: usize = 10;
/// The slope of the tail is fitted to this many of the highest scores.
const TAIL_ALARMS: usize = 100;
const KEPT_ALARMS: usize = 4096;

/// The highest scores that time slides reached.
///
/// Between them the false-alarm rate is counted. Past them, a likelihood ratio's rate is extended
/// as `exp(-slope * score)`, with the slope that the slides show or the model's 1, whichever is gentler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Background {
    seconds: f64,
    peaks: Vec<f64>,
    extendable: bool,
}

#[derive(Deserialize)]
struct Unchecked {
    seconds: f64,
    peaks: Vec<f64>,
    extendable: bool,
}

impl TryFrom<Unchecked> for Background {
    type Error = CoreError;

    fn try_from(Unchecked { seconds, peaks, extendable }: Unchecked) -> Result<Self, CoreError> {
        let ordered = peaks.iter().all(|peak| peak.is_finite()) && peaks.is_sorted_by(|a, b| a >= b);
        CoreError::check_consistent("background", ordered && seconds > 0.0 && seconds.is_finite())?;
        Ok(Self { seconds, peaks, extendable })
    }
}

/// How many slides of `recording` to run for `budget`, when a message costs `cost` microseconds.
pub fn slides_for(recording: &Recording, budget: FalseAlarmRate, cost: f64) -> u64 {
    let wanted = WANTED_ALARMS * budget.interval() / recording.live_seconds();
    let affordable = MOST_WORK / (cost * (recording.observations().len() + recording.sensors()) as f64);
    // An even number keeps two threads busy.
    (wanted.min(affordable).min(MOST_SLIDES) / 2.0).ceil().max(1.0) as u64 * 2
}

/// How many of the slides' alarms may lie above the threshold: one standard error under the budget.
fn allowed_alarms(seconds: f64, budget: FalseAlarmRate) -> Option<usize> {
    let expected = seconds / budget.interval();
    let allowed = (expected - expected.sqrt()) as usize;
    (allowed >= FEWEST_ALARMS).then_some(allowed)
}

/// Keeps the highest score of each stretch that would make one alarm.
#[derive(Clone, Debug)]
pub(crate) struct Peaks {
    alarm_ticks: i64,
    open_until: Time,
    /// Scores up to this are too low to be kept.
    floor: f64,
    scores: Vec<f64>,
}

impl Peaks {
    pub fn new(alarm_seconds: f64) -> Self {
        let alarm_ticks = Time(0).plus(alarm_seconds).0;
        Self { alarm_ticks, open_until: Time(i64::MIN), floor: f64::NEG_INFINITY, scores: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, time: Time, score: f64) {
        if score > self.floor {
            match self.scores.last_mut().filter(|_| time <= self.open_until) {
                Some(peak) if *peak >= score => return,
                Some(peak) => *peak = score,
                None => self.begin(score),
            }
            self.open_until = Time(time.0 + self.alarm_ticks);
        }
    }

    fn begin(&mut self, score: f64) {
        if self.scores.len() == 2 * KEPT_ALARMS {
            keep_highest(&mut self.scores);
            self.floor = self.scores[KEPT_ALARMS - 1];
        }
        self.scores.push(score);
    }

    pub fn background(mut self, seconds: f64, extendable: bool) -> Background {
        keep_highest(&mut self.scores);
        Background { seconds, peaks: self.scores, extendable }
    }
}

fn keep_highest(scores: &mut Vec<f64>) {
    scores.sort_by(|a, b| b.total_cmp(a));
    scores.truncate(KEPT_ALARMS);
}

impl Background {
    /// Runs `scorer` over a range of slides. Separate ranges [`merge`](Self::merge) to the same result.
    pub fn measure(
        scorer: &dyn Scorer,
        recording: &Recording,
        seed: Seed,
        slides: Range<u64>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self::measure_all(&[scorer], recording, seed, slides, progress)?.remove(0))
    }

    /// Measures several scorers on the same slides.
    pub fn measure_all(
        scorers: &[&dyn Scorer],
        recording: &Recording,
        seed: Seed,
        slides: Range<u64>,
        progress: &dyn Progress,
    ) -> Result<Vec<Self>> {
        const BATCH: usize = 1 << 14;
        let rows = recording.observations().len();
        progress.begin("time slides", slides.end.saturating_sub(slides.start) * rows as u64);
        let one_slide = |index| {
            let mut runs: Vec<_> = scorers
                .iter()
                .map(|scorer| (scorer.for_slides(), Peaks::new(scorer.habits().alarm_seconds)))
                .collect();
            let mut slide = recording.slide(seed, index);
            for _ in 0..rows.div_ceil(BATCH) {
                let (batch, mut findings): (Vec<_>, _) = (slide.by_ref().take(BATCH).collect(), Vec::new());
                for (scorer, peaks) in &mut runs {
                    for message in &batch {
                        peaks.add(message.time, scorer.observe(message, f64::INFINITY, &mut findings)?);
                    }
                }
                progress.advance(batch.len() as u64)?;
            }
            let finish = |(scorer, peaks): (Box<dyn Scorer>, Peaks)| {
                peaks.background(recording.live_seconds(), scorer.habits().is_likelihood_ratio)
            };
            Ok(runs.into_iter().map(finish).collect())
        };
        let merge = |first: Vec<Self>, second: Vec<Self>| {
            Ok(first.into_iter().zip(second).map(|(a, b)| a.merge(b)).collect())
        };
        let merged = slides.into_par_iter().map(one_slide).try_reduce_with(merge);
        merged.unwrap_or(Err(CoreError::Empty { what: "slides" }.into()))
    }

    /// The background of both sets of slides together.
    pub fn merge(mut self, other: Self) -> Self {
        // Whole microseconds add exactly, so the order of merging cannot matter.
        self.seconds = Time(0).plus(self.seconds).plus(other.seconds).seconds();
        self.peaks.extend(other.peaks);
        keep_highest(&mut self.peaks);
        self
    }

    /// The length of slid data, in seconds.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The longest false-alarm interval that the slides measure. Longer ones are extended.
    pub fn checked_interval(&self) -> f64 {
        self.seconds / FEWEST_ALARMS as f64
    }

    /// The number of slid alarms above `score`.
    pub fn alarms_above(&self, score: f64) -> usize {
        self.peaks.partition_point(|&peak| peak > score)
    }

    /// The score where counting ends, and the slope of the tail past it.
    fn tail(&self) -> Option<(f64, f64)> {
        let top = &self.peaks[..self.peaks.len().min(TAIL_ALARMS)];
        // With next to no slid alarms, even odds stand in for the last of them.
        let (&anchor, &lowest) =
            top.get(FEWEST_ALARMS - 1).zip(top.last()).unwrap_or((top.first().unwrap_or(&0.0), &0.0));
        let excess: f64 = top.iter().map(|peak| (peak - lowest).max(0.0)).sum();
        let count = top.len().max(FEWEST_ALARMS) as f64;
        self.extendable.then(|| (anchor, ((count - count.sqrt()) / excess).min(1.0)))
    }

    /// The mean time between false alarms that score at least `score`, in seconds.
    /// If the tail cannot be extended, it is at most the length of the slides.
    pub fn interval(&self, score: f64) -> f64 {
        const LONGEST_S: f64 = 1e30;
        let at_least = self.peaks.partition_point(|&peak| peak >= score);
        match self.tail().filter(|_| at_least < FEWEST_ALARMS) {
            Some((anchor, slope)) => {
                (self.checked_interval() * (slope * (score - anchor)).exp()).min(LONGEST_S)
            }
            None => self.seconds / at_least.max(1) as f64,
        }
    }

    /// The score that an alarm must exceed to keep `budget`.
    pub fn threshold(&self, budget: FalseAlarmRate) -> Result<f64> {
        if let Some(allowed) = allowed_alarms(self.seconds, budget) {
            return Ok(self.peaks.get(allowed).or(self.peaks.last()).copied().unwrap_or(0.0));
        }
        let (anchor, slope) =
            self.tail().ok_or(Error::BudgetPastSlides { budget, slid_seconds: self.seconds })?;
        let standard_error = (FEWEST_ALARMS as f64).sqrt().recip();
        Ok(anchor + ((budget.interval() / self.checked_interval()).ln() + standard_error).max(0.0) / slope)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scores above s come every `exp(s / 2)` seconds, for a million seconds.
    fn exponential(extendable: bool) -> Background {
        let peaks = (1..2000).map(|rank| 2.0 * (1e6 / f64::from(rank)).ln()).collect();
        Background { seconds: 1e6, peaks, extendable }
    }

    #[test]
    fn thresholds_keep_the_budget_inside_and_past_the_slides() {
        for interval in [1e3, 1e4, 1e5, 1e8] {
            let threshold = exponential(true).threshold((1.0 / interval).try_into().unwrap()).unwrap();
            let ratio = (threshold / 2.0).exp() / interval;
            assert!((1.0..3.0).contains(&ratio), "{interval}: {ratio}");
            assert!(exponential(true).interval(threshold + 1e-9) >= interval);
        }
    }

    #[test]
    fn a_tail_with_no_model_is_not_guessed() {
        let refused = exponential(false).threshold(1e-8.try_into().unwrap());
        assert!(matches!(refused, Err(Error::BudgetPastSlides { .. })));
    }

    #[test]
    fn tied_scores_never_exceed_the_budget() {
        let background =
            Background { seconds: 1e6, peaks: [vec![5.0; 50], vec![4.0; 500]].concat(), extendable: false };
        assert_eq!(background.threshold(1e-4.try_into().unwrap()).unwrap(), 4.0);
    }
}
