//! What the evidence does on readings that the baseline was not fitted to.
//!
//! Time slides would destroy the covariance between sensors, so the rounds stay as they were recorded.

use std::{collections::BTreeMap, ops::Range};

use sparsense_baseline::{Baseline, Series};
use sparsense_core::{
    Progress, Time, memory,
    robust::{mean, quantile},
    tail::FEWEST_EXCEEDANCES,
};

use super::{
    events::QUIET_ROUNDS,
    search::{ByOctave, ChangeKind, Evidence, Inflation, OCTAVES},
    shapes::{Signatures, StepPatterns},
    tracker::Tracker,
    volatility::Volatility,
    windows::LONGEST_WINDOW,
};
use crate::{Background, Result, background::KEPT_ALARMS};

const QUIET: usize = QUIET_ROUNDS as usize;
/// Inflation is read from the highest evidence in each of this many stretches. It is the level that an eighth
/// of them exceed, which is far enough out to matter for alarms. While events are still among them, it is a quarter.
const STRETCHES: usize = 32;
const EXCEEDING: f64 = 0.125;
const EXCEEDING_WITH_EVENTS: f64 = 0.25;
/// Where there is inflation, it grows by up to this much with each octave. With less, slow changes between
/// training and test spent most of the budget on real servers.
const GROWTH: f32 = 1.6;
/// That of noise always grows by this much, since noise that lasts is no event. It still shows in a few dozen rounds.
const NOISE_GROWTH: f32 = 1.25;

/// A persistent channel's variance over a window is known only from as many windows as the recording holds.
/// With `v` of them, Student's t has `1 + x / v` times the normal's evidence where its own is `x`, and a usual
/// threshold is about this.
const LONG_RUN_DOUBT: f64 = 12.0;
/// Less doubt than this is within the error of the threshold, and is not made to grow.
const NEGLIGIBLE_DOUBT: f64 = 0.2;

/// The evidence in each round of a recording.
#[derive(Default)]
pub(super) struct HeldOutScores {
    evidence: Vec<ByOctave>,
    /// The scores' mean square in each round that has any.
    squares: Vec<f64>,
    /// The largest share of any baseline's channels that persist in time.
    persistent_share: f64,
}

/// The best score in one round, and the most rounds that its window may have had.
#[derive(Clone, Copy, Debug)]
struct RoundScore {
    round: usize,
    score: f64,
    length: usize,
}

impl HeldOutScores {
    /// Adds the rounds of `series`. Levels are learned again at each of `restarts`, as they are after an event.
    pub fn add(
        &mut self,
        (baseline, volatility, shapes): (&Baseline, Volatility, &StepPatterns),
        series: Series<'_>,
        longest: u32,
        restarts: &[i64],
        progress: &dyn Progress,
    ) -> Result<()> {
        let (signatures, mut tracker) =
            (Signatures::new(baseline, shapes), Tracker::new(baseline, 1.0, volatility));
        self.persistent_share = self.persistent_share.max(baseline.persistent_share());
        memory::reserve(&mut self.evidence, series.periods.len())?;
        for (readings, period) in series.values.rows().into_iter().zip(series.periods) {
            if restarts.contains(period) {
                (0..baseline.channels()).for_each(|channel| tracker.relearn(baseline, channel, 0.0));
                tracker.windows.clear(0..baseline.channels());
            }
            self.squares.extend(tracker.add(baseline, *period, Time(0), &readings.to_vec(), longest));
            self.evidence.push(Evidence::new(&tracker.windows, shapes, &signatures).by_octave());
            progress.advance(1)?;
        }
        Ok(())
    }

    /// The mean square of the scores.
    pub fn variance(&self) -> f64 {
        mean(self.squares.iter().copied()).max(f64::EPSILON)
    }

    /// The inflation of each kind of evidence.
    pub fn inflation(&self) -> Inflation {
        self.inflation_at(EXCEEDING)
    }

    /// Compares each kind of evidence with the level that Markov's inequality allows a likelihood ratio.
    fn inflation_at(&self, exceeding: f64) -> Inflation {
        let length = self.evidence.len().div_ceil(STRETCHES);
        let allowed = (length as f64 / exceeding).ln();
        Inflation(ChangeKind::ALL.map(|alternative| {
            let mut shorter = 1.0_f32;
            std::array::from_fn(|octave| {
                let highest = |stretch: &[ByOctave]| {
                    let values = stretch.iter().map(|round| round[alternative as usize][octave]);
                    f64::from(values.fold(f32::NEG_INFINITY, f32::max))
                };
                let highest: Vec<f64> =
                    self.evidence.chunks(length).map(highest).filter(|most| most.is_finite()).collect();
                let measured = quantile(highest, 1.0 - exceeding).map_or(1.0, |level| level / allowed) as f32;
                // A lasting misfit adds evidence in proportion to a window's length, and shows more in the
                // future than between the blocks that were fitted. Windows longer than a stretch are too few to tell.
                let doubled = 2.0 * shorter - 1.0;
                let grown = if 1 << octave > length { doubled } else { doubled.min(GROWTH * shorter) };
                let least = if octave > 0 && alternative.is_noise() { NOISE_GROWTH * shorter } else { 1.0 };
                let doubt = self.persistent_share * LONG_RUN_DOUBT * f64::from(2 << octave)
                    / self.evidence.len() as f64;
                shorter = measured.max(grown).max(least).max(if doubt > NEGLIGIBLE_DOUBT {
                    1.0 + doubt as f32
                } else {
                    1.0
                });
                shorter
            })
        }))
    }

    /// Each round's best score among windows of up to so many octaves.
    fn scores(&self, inflation: &Inflation, octaves: usize) -> Vec<RoundScore> {
        let best = |(round, evidence): (usize, &ByOctave)| {
            let mut best = RoundScore { round, score: f64::NEG_INFINITY, length: 1 };
            for (alternative, octave) in
                ChangeKind::ALL.into_iter().flat_map(|one| (0..octaves).map(move |at| (one, at)))
            {
                let score =
                    inflation.score(alternative, octave, evidence[alternative as usize][octave]).into();
                if score > best.score {
                    best = RoundScore { round, score, length: (2 << octave) - 1 };
                }
            }
            best
        };
        self.evidence.iter().enumerate().map(best).collect()
    }

    /// The scores that would each be an alarm of their own, highest first.
    fn peaks(&self, inflation: &Inflation) -> Vec<RoundScore> {
        let mut scores = self.scores(inflation, OCTAVES);
        scores.retain(|peak| peak.score.is_finite());
        scores.sort_by(|a, b| b.score.total_cmp(&a.score));
        let (mut peaks, mut lengths) = (Vec::new(), BTreeMap::new());
        for peak @ RoundScore { round, length, .. } in scores {
            // A higher peak inside its window would have used up its evidence.
            let follows =
                lengths.range(round.saturating_sub(length.max(QUIET))..=round + QUIET).next().is_some();
            let leads_up_to = |(&later, &longer): (&usize, &usize)| {
                (round + longer)
                    .checked_sub(later)
                    .is_some_and(|shared| 4 * length >= shared && shared > longer / 4)
            };
            if !follows && !lengths.range(round..=round + LONGEST_WINDOW as usize).any(leads_up_to) {
                lengths.insert(round, length);
                peaks.push(peak);
            }
            if peaks.len() == KEPT_ALARMS {
                break;
            }
        }
        peaks
    }

    /// The scores of the rounds, which took `seconds` without the `events` that were left out of them.
    pub fn background(&self, inflation: &Inflation, seconds: f64, events: usize) -> Background {
        let peaks = self.peaks(inflation);
        // Lower peaks are mostly hidden by higher ones, so their number says nothing about the tail.
        // Where even those are too few, the hidden ones are taken to be as high as the last that shows.
        let tail = peaks
            .iter()
            .chain(peaks.last().into_iter().cycle())
            .take((peaks.len() / 3).max(FEWEST_EXCEEDANCES));
        Background::of_peaks(tail.map(|peak| peak.score).collect(), seconds, events)
    }

    /// The rounds of peaks so far above the others that noise with their tail would not give one in 400 recordings.
    pub fn events(&self) -> Vec<Range<usize>> {
        /// The tail is read between this rank and a quarter of it, so up to that quarter may be events.
        const RANK: usize = 40;
        const LOG_ODDS: f64 = 6.0;
        /// A change that outlasts one round in this many of the recording has become normal.
        const LASTING: usize = 20;
        /// Windows of up to 7 rounds show whether an event is still going on.
        const SHORT_OCTAVES: usize = 3;
        let inflation = &self.inflation_at(EXCEEDING_WITH_EVENTS);
        let peaks = self.peaks(inflation);
        let Some(rank) = Some(RANK.min(peaks.len() / 2)).filter(|&rank| rank >= 4) else { return Vec::new() };
        let (ordinary, high) = (peaks[rank].score, peaks[rank / 4].score);
        let scale = ((high - ordinary) / 4.0_f64.ln()).max(1.0);
        let plain = ordinary + scale * ((rank as f64).ln() + LOG_ODDS);
        let (all, short) = (self.scores(inflation, OCTAVES), self.scores(inflation, SHORT_OCTAVES));
        let reach = |from: usize, step: isize| {
            let ahead = |&at: &usize| {
                let mut next = (1..=QUIET as isize)
                    .filter_map(|rounds| short.get(at.checked_add_signed(step * rounds)?));
                next.find(|peak| peak.score > high).map(|peak| peak.round)
            };
            std::iter::successors(Some(from), ahead).last().unwrap_or(from)
        };
        let rounds = |peak: &RoundScore| {
            let earliest = reach(peak.round, -1).min(peak.round.saturating_sub(peak.length));
            let alarm = all[earliest..].iter().find(|earlier| earlier.score > plain).unwrap_or(peak);
            let end = reach(peak.round, 1).min(alarm.round + QUIET.max(all.len() / LASTING));
            (alarm.round + 1).saturating_sub(alarm.length)..end + 1
        };
        peaks.iter().take_while(|peak| peak.score > plain).map(rounds).collect()
    }
}
