use sparsense::{CoreError, Probability};

use crate::Result;

/// One detector's scores on snapshots of noise alone and on snapshots that hold an event.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    quiet: Vec<f64>,
    events: Vec<f64>,
    /// Every trial, highest score first. The quiet trials are numbered before the events.
    ranking: Vec<(f64, usize)>,
}

impl Scores {
    /// Fails if either list is empty or holds NaN.
    pub fn new(quiet: Vec<f64>, events: Vec<f64>) -> Result<Self> {
        CoreError::check_any("scores", quiet.len().min(events.len()))?;
        let mut ranking: Vec<_> = quiet.iter().chain(&events).copied().zip(0..).collect();
        check_numbers(ranking.iter().map(|&(score, _)| score))?;
        ranking.sort_unstable_by(|one, other| other.0.total_cmp(&one.0));
        Ok(Self { quiet, events, ranking })
    }

    /// The scores of noise alone, in order of trial.
    pub fn quiet(&self) -> &[f64] {
        &self.quiet
    }

    /// The scores of events, in order of trial.
    pub fn events(&self) -> &[f64] {
        &self.events
    }

    /// The receiver operating characteristic.
    pub fn roc(&self) -> Roc {
        self.resampled_roc(|_| 1)
    }

    /// The curve when each trial counts `copies(trial)` times, the two totals staying as they were.
    pub(crate) fn resampled_roc(&self, copies: impl Fn(usize) -> u32) -> Roc {
        let (mut alarms, mut points) = ([0.0; 2], vec![[0.0; 2]]);
        for tied in self.ranking.chunk_by(|one, other| one.0 == other.0) {
            for &(_, trial) in tied {
                alarms[usize::from(trial >= self.quiet.len())] += f64::from(copies(trial));
            }
            points.push([alarms[0] / self.quiet.len() as f64, alarms[1] / self.events.len() as f64]);
        }
        Roc { points }
    }
}

pub(crate) fn check_numbers(mut scores: impl Iterator<Item = f64>) -> Result<()> {
    Ok(scores.try_for_each(|score| CoreError::check_range(!score.is_nan(), "a score", "a number", score))?)
}

/// Recall against the false-alarm probability, over every threshold. Tied scores give a straight segment.
#[derive(Clone, Debug, PartialEq)]
pub struct Roc {
    points: Vec<[f64; 2]>,
}

impl Roc {
    /// The corners as `[false alarms, recall]`, from `[0, 0]` to `[1, 1]`.
    pub fn points(&self) -> &[[f64; 2]] {
        &self.points
    }

    /// The height of the curve at this false-alarm probability.
    pub fn recall(&self, false_alarms: Probability) -> f64 {
        let next = self.points.partition_point(|point| point[0] <= false_alarms.get());
        let ([left, low], [right, high]) = (self.points[next - 1], self.points[next]);
        low + (high - low) * (false_alarms.get() - left) / (right - left)
    }

    /// AUC_f: the area under the curve up to the false-alarm probability `f`, divided by `f`.
    ///
    /// A perfect detector gets 1, and chance gets `f / 2`.
    pub fn auc(&self, up_to: Probability) -> f64 {
        let corners = self.points.iter().copied().take_while(|point| point[0] <= up_to.get());
        let add = |(area, [left, low]): (f64, [f64; 2]), [right, high]: [f64; 2]| {
            (area + (right - left) * (low + high) / 2.0, [right, high])
        };
        corners.chain([[up_to.get(), self.recall(up_to)]]).fold((0.0, [0.0; 2]), add).0 / up_to.get()
    }

    /// The area under the whole curve: the chance that an event outscores noise, with ties counting half.
    pub fn full_auc(&self) -> f64 {
        self.points.windows(2).map(|ends| (ends[1][0] - ends[0][0]) * (ends[0][1] + ends[1][1]) / 2.0).sum()
    }
}
