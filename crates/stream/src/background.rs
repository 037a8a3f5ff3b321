//! How often noise alone reaches each score, measured on time slides.
//!
//! The rate is `(slid alarms above the score) / (slid time)`, as in searches for gravitational waves (Was et
//! al., 2010). The constants are round numbers that trade sampling error against time.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sparsense_core::{
    Error as CoreError, FalseAlarmRate, Progress, Seed, Time,
    tail::{FEWEST_EXCEEDANCES, NullTail},
};

use crate::{Error, Recording, Result, Scorer};

/// Slides run until they hold this many false alarms at the budget: a sampling error of 12%.
const WANTED_ALARMS: f64 = 56.0;
/// They stop sooner after about this many microseconds of work.
const MOST_WORK: f64 = 24e6;
/// Past this, slides mostly show the same few picks again.
const MOST_SLIDES: f64 = 2000.0;
/// Enough for a budget 25 times as loose as the one that the slides were run for.
pub(crate) const KEPT_ALARMS: usize = 4096;

/// The highest scores that time slides reached.
///
/// Between them the false-alarm rate is counted. Past them, a likelihood ratio's rate is extended
/// as `exp(-slope * score)`, with the slope that the slides show or the model's 1, whichever is gentler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedBackground")]
pub struct Background {
    seconds: f64,
    peaks: NullTail,
    extendable: bool,
    /// Peaks that were taken for events, and are not among the others.
    #[serde(skip_serializing_if = "is_zero")]
    events: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Deserialize)]
struct UncheckedBackground {
    seconds: f64,
    peaks: NullTail,
    extendable: bool,
    #[serde(default)]
    events: usize,
}

impl TryFrom<UncheckedBackground> for Background {
    type Error = CoreError;

    fn try_from(
        UncheckedBackground { seconds, peaks, extendable, events }: UncheckedBackground,
    ) -> Result<Self, CoreError> {
        let finite = peaks.scores().iter().all(|peak| peak.is_finite());
        CoreError::check_consistent("background", finite && seconds > 0.0 && seconds.is_finite())?;
        Ok(Self { seconds, peaks, extendable, events })
    }
}

/// How many slides of `recording` to run for `budget`, when a message costs `cost` microseconds.
pub fn slides_for(recording: &Recording, budget: FalseAlarmRate, cost: f64) -> u64 {
    let wanted = WANTED_ALARMS * budget.interval() / recording.live_seconds();
    let affordable = MOST_WORK / (cost * (recording.observations().len() + recording.sensors()) as f64);
    // An even number keeps two threads busy.
    (wanted.min(affordable).min(MOST_SLIDES) / 2.0).ceil().max(1.0) as u64 * 2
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
            self.scores = highest(std::mem::take(&mut self.scores)).scores().to_vec();
            self.floor = self.scores[KEPT_ALARMS - 1];
        }
        self.scores.push(score);
    }

    pub fn background(self, seconds: f64, extendable: bool) -> Background {
        Background { seconds, peaks: highest(self.scores), extendable, events: 0 }
    }
}

fn highest(scores: Vec<f64>) -> NullTail {
    let mut tail = NullTail::default();
    tail.merge(scores, KEPT_ALARMS);
    tail
}

impl Background {
    /// The log likelihood ratios that would each have been an alarm in `seconds` of noise, besides `events`.
    pub(crate) fn of_peaks(peaks: Vec<f64>, seconds: f64, events: usize) -> Self {
        Self { seconds, peaks: highest(peaks), extendable: true, events }
    }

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
                .map(|scorer| (scorer.for_slides(), Peaks::new(scorer.properties().alarm_seconds)))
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
                peaks.background(recording.live_seconds(), scorer.properties().is_likelihood_ratio)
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
        self.peaks.merge(other.peaks.scores().iter().copied(), KEPT_ALARMS);
        self
    }

    /// The length of slid data, in seconds.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The longest false-alarm interval that the slides measure. Longer ones are extended.
    pub fn checked_interval(&self) -> f64 {
        self.seconds / FEWEST_EXCEEDANCES as f64
    }

    /// The number of slid alarms above `score`.
    pub fn alarms_above(&self, score: f64) -> usize {
        self.peaks.above(score)
    }

    /// The mean time between false alarms that score at least `score`, in seconds.
    /// If the tail cannot be extended, it is at most the length of the slides.
    pub fn interval(&self, score: f64) -> f64 {
        const LONGEST_S: f64 = 1e30;
        match self.peaks.at_least(score) {
            ..FEWEST_EXCEEDANCES if self.extendable => {
                (self.seconds / self.peaks.extrapolated().expected_above(score)).min(LONGEST_S)
            }
            counted => self.seconds / counted.max(1) as f64,
        }
    }

    /// The score that noise exceeds about once in `interval` seconds, with no margin.
    pub(crate) fn score_every(&self, interval: f64) -> f64 {
        let expected = self.seconds / interval;
        let counted = expected.max(FEWEST_EXCEEDANCES as f64);
        self.peaks
            .critical_value(counted as usize)
            .map_or(f64::MIN, |score| score + (counted / expected).ln())
    }

    /// The score that an alarm must exceed to keep `budget`.
    pub fn threshold(&self, budget: FalseAlarmRate) -> Result<f64> {
        let expected = self.seconds / budget.interval();
        // What was taken for events may be rare noise, so up to three quarters of the budget are kept for its like.
        let expected = (expected - self.events as f64).max(expected / 4.0);
        match NullTail::allowed(expected) {
            Some(allowed) => Ok(self.peaks.critical_value(allowed).unwrap_or(0.0)),
            None if self.extendable => Ok(self.peaks.extrapolated().threshold(expected)),
            None => Err(Error::BudgetPastSlides { budget, slid_seconds: self.seconds }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scores above s come every `exp(s / 2)` seconds, for a million seconds.
    fn exponential(extendable: bool) -> Background {
        let peaks = (1..2000).map(|rank| 2.0 * (1e6 / f64::from(rank)).ln()).collect::<Vec<_>>().into();
        Background { seconds: 1e6, peaks, extendable, events: 0 }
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
        let background = Background {
            seconds: 1e6,
            peaks: [vec![5.0; 50], vec![4.0; 500]].concat().into(),
            extendable: false,
            events: 0,
        };
        assert_eq!(background.threshold(1e-4.try_into().unwrap()).unwrap(), 4.0);
    }
}
