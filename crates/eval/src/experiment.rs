use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;
use sparsense::{
    CoreError, Detector, Probability, Progress, Seed, TrialRng, models::noise::Noise, tail::NullTail,
};

use crate::{Error, Result, Scores, roc::check_numbers};

/// Readings drawn at a time, which bounds an experiment's memory.
const BATCH_READINGS: usize = 1 << 21;

type ScoreRows<'a> = dyn Fn(ArrayView2<'_, f64>) -> Result<Array1<f64>> + Sync + 'a;

/// A named way to score snapshots. Higher scores mean more evidence.
pub struct Contender<'a> {
    /// The name in results and legends.
    pub name: String,
    score: Box<ScoreRows<'a>>,
}

impl<'a> Contender<'a> {
    /// A fitted detector.
    pub fn detector(name: impl Into<String>, detector: impl Detector + 'a) -> Self {
        Self::batch(name, move |snapshots| Ok(detector.score_all(snapshots)?))
    }

    /// A function of one snapshot, called in parallel.
    pub fn function(
        name: impl Into<String>,
        score: impl Fn(ArrayView1<'_, f64>) -> Result<f64> + Sync + 'a,
    ) -> Self {
        Self::batch(name, move |snapshots| {
            let scores: Vec<_> = snapshots.axis_iter(Axis(0)).into_par_iter().map(&score).collect();
            scores.into_iter().collect()
        })
    }

    /// A function that scores every row of a matrix.
    pub fn batch(
        name: impl Into<String>,
        score: impl Fn(ArrayView2<'_, f64>) -> Result<Array1<f64>> + Sync + 'a,
    ) -> Self {
        Self { name: name.into(), score: Box::new(score) }
    }

    /// One score per row; never NaN.
    pub fn score_all(&self, snapshots: ArrayView2<'_, f64>) -> Result<Array1<f64>> {
        let checked = (self.score)(snapshots).and_then(|scores| {
            CoreError::check_count("scores", snapshots.nrows(), scores.len())?;
            check_numbers(scores.iter().copied()).map(|()| scores)
        });
        checked.map_err(|cause| Error::Contender { name: self.name.clone(), cause: cause.into() })
    }
}

type DrawSignal<'a> = dyn Fn(&mut TrialRng) -> Vec<(usize, f64)> + Sync + 'a;

/// A model of events on a network, and the seed from which all draws of it follow.
///
/// Training, calibration and testing share no draws. Trial `i` holds the same event under any noise, and
/// for any number of trials or threads.
pub struct Experiment<'a> {
    sensors: usize,
    draw: Box<DrawSignal<'a>>,
    seed: Seed,
}

impl<'a> Experiment<'a> {
    /// Events that give a signal of 1 to the sensors that `draw` returns.
    pub fn new(sensors: usize, draw: impl Fn(&mut TrialRng) -> Vec<usize> + Sync + 'a, seed: Seed) -> Self {
        Self::with_signals(
            sensors,
            move |rng| draw(rng).into_iter().map(|sensor| (sensor, 1.0)).collect(),
            seed,
        )
    }

    /// Events of any strength, as `(sensor, signal)` pairs.
    pub fn with_signals(
        sensors: usize,
        draw: impl Fn(&mut TrialRng) -> Vec<(usize, f64)> + Sync + 'a,
        seed: Seed,
    ) -> Self {
        Self { sensors, draw: Box::new(draw), seed }
    }

    /// Events without noise to train on, one per row.
    pub fn examples(&self, count: usize) -> Result<Array2<f64>> {
        self.snapshots(0..count, self.seed.derive("training"), true, None)
    }

    /// Each contender's lowest threshold that at most this share of `trials` quiet snapshots exceed.
    pub fn thresholds(
        &self,
        contenders: &[Contender<'_>],
        noise: &Noise,
        false_alarms: Probability,
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Vec<f64>> {
        let allowed = (false_alarms.get() * trials as f64) as usize;
        let (what, expected) = ("the number of trials", "at least one over the false-alarm probability");
        CoreError::check_range(allowed > 0, what, expected, trials as f64)?;
        progress.begin("Calibrating", trials as u64);
        let scores =
            self.score(contenders, noise, trials, self.seed.derive("calibration"), false, progress)?;
        Ok(scores.into_iter().filter_map(|scores| NullTail::from(scores).critical_value(allowed)).collect())
    }

    /// Each contender's scores on the same `trials` quiet snapshots and `trials` noisy events.
    pub fn test(
        &self,
        contenders: &[Contender<'_>],
        noise: &Noise,
        trials: usize,
        progress: &dyn Progress,
    ) -> Result<Vec<Scores>> {
        progress.begin("Testing", 2 * trials as u64);
        let quiet =
            self.score(contenders, noise, trials, self.seed.derive("quiet tests"), false, progress)?;
        let events =
            self.score(contenders, noise, trials, self.seed.derive("event tests"), true, progress)?;
        quiet.into_iter().zip(events).map(|(quiet, events)| Scores::new(quiet, events)).collect()
    }

    fn score(
        &self,
        contenders: &[Contender<'_>],
        noise: &Noise,
        trials: usize,
        seed: Seed,
        with_events: bool,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<f64>>> {
        noise.check_sensors(self.sensors)?;
        let batch = BATCH_READINGS.div_ceil(self.sensors.max(1));
        let mut scores = vec![Vec::new(); contenders.len()];
        for start in (0..trials).step_by(batch) {
            let snapshots =
                self.snapshots(start..trials.min(start + batch), seed, with_events, Some(noise))?;
            for (contender, scores) in contenders.iter().zip(&mut scores) {
                scores.extend(contender.score_all(snapshots.view())?);
            }
            progress.advance(snapshots.nrows() as u64)?;
        }
        Ok(scores)
    }

    fn snapshots(
        &self,
        trials: Range<usize>,
        seed: Seed,
        with_events: bool,
        noise: Option<&Noise>,
    ) -> Result<Array2<f64>> {
        CoreError::check_any("sensors", self.sensors)?;
        let mut snapshots = Array2::zeros((trials.len(), self.sensors));
        let rows = snapshots.as_slice_mut().expect("a new array is contiguous").par_chunks_mut(self.sensors);
        rows.zip(trials).try_for_each(|(readings, trial)| {
            let mut rng = seed.trial(trial as u64);
            if with_events {
                for (sensor, signal) in (self.draw)(&mut rng) {
                    CoreError::check_index("sensor", sensor, self.sensors)?;
                    readings[sensor] = signal;
                }
            }
            if let Some(noise) = noise {
                noise.corrupt(readings, &mut rng);
            }
            Ok::<_, CoreError>(())
        })?;
        Ok(snapshots)
    }
}
