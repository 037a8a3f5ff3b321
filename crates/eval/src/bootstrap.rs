use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;
use sparsense::{CoreError, Probability, Seed};

use crate::{DetectionTimes, Result, Scores};

/// An estimate and its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConfidenceInterval {
    /// The value on the trials as they were drawn.
    pub estimate: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

/// Settings for the paired percentile bootstrap.
///
/// Two detectors are compared on the same resampled trials, so the luck that they share cancels. The
/// interval covers the randomness of the test, not that of training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bootstrap {
    /// The number of resamples; 1,000 by default.
    pub replicates: u64,
    /// The interval's coverage; 0.95 by default.
    pub coverage: Probability,
    /// The source of the resamples.
    pub seed: Seed,
}

impl Default for Bootstrap {
    fn default() -> Self {
        Self { replicates: 1000, coverage: 0.95.try_into().expect("a probability"), seed: Seed(0) }
    }
}

impl Bootstrap {
    /// The AUC_f of `first` less that of `second`, which were scored on the same trials.
    pub fn auc_difference(
        &self,
        first: &Scores,
        second: &Scores,
        up_to: Probability,
    ) -> Result<ConfidenceInterval> {
        let (quiet, events) = (first.quiet().len(), first.events().len());
        CoreError::check_count("quiet scores", quiet, second.quiet().len())?;
        CoreError::check_count("event scores", events, second.events().len())?;
        self.interval(&[0..quiet, quiet..quiet + events], |copies| {
            let auc = |scores: &Scores| scores.resampled_roc(|trial| copies[trial]).auc(up_to);
            auc(first) - auc(second)
        })
    }

    /// The mean detection time of `first` less that of `second`, on the same events and with misses counted.
    pub fn delay_difference(
        &self,
        first: &DetectionTimes,
        second: &DetectionTimes,
    ) -> Result<ConfidenceInterval> {
        CoreError::check_count("events", first.counted().len(), second.counted().len())?;
        let gaps: Vec<_> = first.counted().zip(second.counted()).map(|(one, other)| one - other).collect();
        self.interval(std::slice::from_ref(&(0..gaps.len())), |copies| {
            gaps.iter().zip(copies).map(|(gap, &copies)| gap * f64::from(copies)).sum::<f64>()
                / gaps.len() as f64
        })
    }

    /// Resamples each stratum of trials apart. `statistic` gets the number of copies of each trial.
    fn interval(
        &self,
        strata: &[Range<usize>],
        statistic: impl Fn(&[u32]) -> f64 + Sync,
    ) -> Result<ConfidenceInterval> {
        CoreError::check_any("bootstrap replicates", self.replicates as usize)?;
        let (trials, seed) = (strata.iter().map(Range::len).sum(), self.seed.derive("bootstrap"));
        let replicate = |index| {
            let (mut rng, mut copies) = (seed.trial(index), vec![0; trials]);
            for stratum in strata {
                stratum.clone().for_each(|_| copies[rng.random_range(stratum.clone())] += 1);
            }
            statistic(&copies)
        };
        let mut values: Vec<f64> = (0..self.replicates).into_par_iter().map(replicate).collect();
        values.sort_unstable_by(f64::total_cmp);
        let tail = ((1.0 - self.coverage.get()) / 2.0 * values.len() as f64) as usize;
        Ok(ConfidenceInterval {
            estimate: statistic(&vec![1; trials]),
            low: values[tail],
            high: values[values.len() - 1 - tail],
        })
    }
}
