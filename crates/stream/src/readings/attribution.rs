//! Which sensors moved, and by how much.
//!
//! One sensor's step shows in every channel that it predicts, so channels are explained by as few steps as
//! will do: either one shape, with sensors added and dropped, or separate steps chosen by iterative hard
//! thresholding (Blumensath and Davies 2009). The one with the higher penalised likelihood wins.

use sparsense_core::SparseRows;

use super::{
    search::{Candidate, ChangeKind, step_evidence},
    shapes::{Relations, Signatures, StepPatterns},
    windows::WindowSums,
};

/// Up to this many clusters of sensors at once are separate events. More are one event that is scattered.
pub(super) const MOST_CLUSTERS: usize = 4;
/// A step under a fifth of the largest may be only the misfit of that one's onset.
const FAINTEST: f64 = 0.2;
/// An explanation with under half as many sensors wins if it reaches this share of the other's gain.
const MOSTLY: f64 = 0.75;
/// Steps settle within a few sweeps unless sensors are all but identical, and then either will do.
const SWEEPS: usize = 3;

/// Sensors with their steps, in units of their scales.
pub(super) type Steps = Vec<(usize, f64)>;

/// One window's sums, and the means to explain them.
pub(super) struct Attribution<'a> {
    pub windows: &'a WindowSums,
    pub shapes: &'a StepPatterns,
    pub signatures: &'a Signatures,
    pub relations: &'a Relations,
    pub candidate: Candidate,
}

/// Twice a penalised log likelihood ratio, and the steps that reach it.
struct Explanation {
    gain: f64,
    steps: Steps,
}

impl Attribution<'_> {
    fn sensors(&self) -> usize {
        self.signatures.of_sensors.rows()
    }

    /// The risk inflation criterion of Foster and George (1994): the gain that chance gives the best of the sensors.
    fn penalty(&self) -> f64 {
        2.0 * (1.0 + self.sensors() as f64).ln()
    }

    fn information(&self, channel: usize) -> f64 {
        self.windows.steps[channel].information[self.candidate.window].into()
    }

    fn scores(&self) -> Vec<f64> {
        self.windows.others.iter().map(|sums| sums.linear_score[self.candidate.window].into()).collect()
    }

    /// A sensor's score against `scores`, and its information.
    fn project(&self, sensor: usize, scores: &[f64]) -> (f64, f64) {
        let add = |(score, information): (f64, f64), (channel, weight): (usize, f64)| {
            (score + weight * scores[channel], information + weight * weight * self.information(channel))
        };
        self.signatures.of_sensors.entries(sensor).fold((0.0, f64::MIN_POSITIVE), add)
    }

    /// Adds the scores that a step on a sensor gives.
    fn add_step(&self, sensor: usize, step: f64, scores: &mut [f64]) {
        for (channel, weight) in self.signatures.of_sensors.entries(sensor) {
            scores[channel] += step * weight * self.information(channel);
        }
    }

    fn best_row(&self, signatures: &SparseRows, penalty: impl Fn(usize) -> f32) -> usize {
        let evidence =
            |row| step_evidence(signatures, row, &self.windows.steps)[self.candidate.window] - penalty(row);
        highest((0..signatures.rows()).map(|row| evidence(row).into()))
    }

    /// The steps behind the candidate, and the channels whose evidence raised it if it is local.
    pub fn explain(&self) -> (Steps, Vec<usize>) {
        let Self { signatures, relations, windows, shapes, candidate } = *self;
        let shape = self.best_row(&signatures.of_shapes, |row| shapes.penalties[row]);
        let noisiest = highest(
            windows.others[..self.sensors()].iter().map(|sums| sums.noisier[candidate.window].into()),
        );
        let columns =
            |rows: &SparseRows, row: usize| rows.entries(row).map(|entry| entry.0).collect::<Vec<_>>();
        let (suspects, channels) = match candidate.alternative {
            ChangeKind::Shape => (columns(&shapes.patterns, shape), columns(&signatures.of_shapes, shape)),
            ChangeKind::NoisySensor => (vec![noisiest], vec![noisiest]),
            _ => {
                let sensor = self.best_row(&signatures.of_sensors, |_| 0.0);
                (vec![sensor], columns(&signatures.of_sensors, sensor))
            }
        };
        let mut steps =
            if self.is_step() { self.best_steps(shape) } else { self.measured(self.noisy_sensors()) };
        let is_near = relations.near(suspects.iter().copied());
        if candidate.alternative.is_local() && relations.has_layout {
            let clusters = relations.clusters(&steps.iter().map(|step| step.0).collect::<Vec<_>>());
            let near = steps.iter().map(|&(sensor, step)| if is_near(sensor) { step.abs() } else { -1.0 });
            if let Some(&own) = clusters.get(highest(near)).filter(|_| !clusters.contains(&MOST_CLUSTERS)) {
                steps = steps
                    .into_iter()
                    .zip(&clusters)
                    .filter(|pair| *pair.1 == own)
                    .map(|pair| pair.0)
                    .collect();
            }
        }
        // An outlier elsewhere can outweigh the plain errors of what raised the alarm.
        if steps.is_empty() || candidate.alternative.is_local() && !steps.iter().any(|step| is_near(step.0)) {
            steps = self.measured(suspects.iter().copied());
        }
        (steps, channels)
    }

    /// Whether the candidate is a step. In a single round, more noise is one too.
    pub fn is_step(&self) -> bool {
        !self.candidate.alternative.is_noise() || self.windows.lengths[self.candidate.window] == 1
    }

    /// The sensors with at least half the evidence of the noisiest.
    fn noisy_sensors(&self) -> impl Iterator<Item = usize> {
        let evidence = |sensor: usize| self.windows.others[sensor].noisier[self.candidate.window];
        let most = (0..self.sensors()).map(evidence).fold(0.0, f32::max);
        (0..self.sensors()).filter(move |&sensor| evidence(sensor) > most / 2.0)
    }

    /// Each sensor's step, as if it alone had moved.
    fn measured(&self, sensors: impl Iterator<Item = usize>) -> Steps {
        let scores = self.scores();
        let sums = sensors.map(|sensor| (sensor, self.project(sensor, &scores)));
        sums.map(|(sensor, (score, information))| (sensor, score / information)).collect()
    }

    fn best_steps(&self, shape: usize) -> Steps {
        let [together, apart] = [self.one_shape(shape), self.separate_steps()];
        // Where relations are tight, a wide shape can mimic one sensor's step through what its members fail to cancel.
        let is_far_simpler =
            2 * apart.steps.len() < together.steps.len() && apart.gain > MOSTLY * together.gain;
        let shared = self.with_factors(&apart.steps);
        shared.unwrap_or(if apart.gain > together.gain || is_far_simpler {
            apart.steps
        } else {
            together.steps
        })
    }

    /// These steps with those that the factors' bring, if the factors have plainly stepped and by about as much.
    fn with_factors(&self, own: &Steps) -> Option<Steps> {
        let (loadings, mut steps) = (&self.signatures.loadings, vec![0.0; self.sensors()]);
        for factor in 0..loadings.rows() {
            let (step, information) = self.windows.step(self.sensors() + factor, self.candidate.window);
            if step * step * information > self.penalty() {
                loadings.entries(factor).for_each(|(sensor, loading)| steps[sensor] += step * loading);
            }
        }
        let largest = |steps: &[f64]| steps.iter().fold(0.0, |most, step| step.abs().max(most));
        let shared = largest(&steps);
        own.iter().for_each(|&(sensor, step)| steps[sensor] += step);
        let least = FAINTEST * largest(&steps);
        let is_named = |&(sensor, step): &(usize, f64)| step.abs() >= least && self.information(sensor) > 0.0;
        (shared > 2.0 * least).then(|| steps.into_iter().enumerate().filter(is_named).collect())
    }

    /// One step on a shape, which sensors join or leave for as long as that pays.
    fn one_shape(&self, shape: usize) -> Explanation {
        /// A member is about as likely as not to be rightly one, so leaving costs little.
        const LEAVING: f64 = 1.0;
        let (scores, mut weights) = (self.scores(), vec![0.0; self.sensors()]);
        self.shapes.patterns.entries(shape).for_each(|(sensor, weight)| weights[sensor] = weight);
        let usual = weights.iter().sum::<f64>() / self.shapes.patterns.entries(shape).len().max(1) as f64;
        let (mut of_unit, mut score, mut information) = (vec![0.0; scores.len()], 0.0, f64::MIN_POSITIVE);
        for (channel, weight) in self.signatures.of_shapes.entries(shape) {
            of_unit[channel] = weight * self.information(channel);
            score += weight * scores[channel];
            information += weight * of_unit[channel];
        }
        let mut paid = 2.0 * f64::from(self.shapes.penalties[shape]);
        for sensor in (0..SWEEPS).flat_map(|_| 0..self.sensors()) {
            let (change, price) =
                if weights[sensor] == 0.0 { (usual, self.penalty()) } else { (-weights[sensor], LEAVING) };
            let ((own_score, own), (shared, _)) =
                (self.project(sensor, &scores), self.project(sensor, &of_unit));
            let (new_score, new) =
                (score + change * own_score, information + change * (2.0 * shared + change * own));
            if new > 1e-9 * information && new_score * new_score / new - score * score / information > price {
                (score, information, paid) = (new_score, new, paid + price);
                weights[sensor] += change;
                self.add_step(sensor, change, &mut of_unit);
            }
        }
        let is_named =
            |&(sensor, weight): &(usize, f64)| weight.abs() >= FAINTEST && self.information(sensor) > 0.0;
        let named = weights.into_iter().enumerate().filter(is_named);
        let steps = named.map(|(sensor, weight)| (sensor, weight * score / information)).collect();
        Explanation { gain: score * score / information - paid, steps }
    }

    /// A step of its own for each of a few sensors, admitted from the plainest down.
    fn separate_steps(&self) -> Explanation {
        let (scores, mut steps) = (self.scores(), vec![0.0; self.sensors()]);
        let mut left = scores.clone();
        let best_step = |sensor: usize, left: &[f64], step: f64| {
            let (score, information) = self.project(sensor, left);
            let step = step + score / information;
            (step, step * step * information)
        };
        let top = (0..self.sensors()).map(|sensor| best_step(sensor, &left, 0.0).1).fold(0.0, f64::max);
        // When no sensor stands out, the plainest few are still the best that can be named.
        let price = self.penalty().max(FAINTEST * FAINTEST * top).min(top / 2.0);
        let bars = std::iter::successors(Some(top / 2.0), |&bar| (bar > price).then(|| price.max(bar / 2.0)));
        for bar in bars.flat_map(|bar| [bar; SWEEPS]) {
            let gains = (0..self.sensors()).map(|sensor| (sensor, best_step(sensor, &left, steps[sensor]).1));
            let mut open: Vec<_> =
                gains.filter(|&(sensor, gain)| gain > bar || steps[sensor] != 0.0).collect();
            open.sort_by(|a, b| b.1.total_cmp(&a.1));
            for (sensor, _) in open {
                let (step, gain) = best_step(sensor, &left, steps[sensor]);
                let step = if gain > bar { step } else { 0.0 };
                self.add_step(sensor, std::mem::replace(&mut steps[sensor], step) - step, &mut left);
            }
        }
        let steps: Steps = steps.into_iter().enumerate().filter(|step| step.1 != 0.0).collect();
        let gain = |&(sensor, step): &(usize, f64)| {
            step * (self.project(sensor, &scores).0 + self.project(sensor, &left).0) - self.penalty()
        };
        Explanation { gain: steps.iter().map(gain).sum(), steps }
    }
}

/// The place of the first highest value, or 0 of none.
pub(super) fn highest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
}
