//! Multilevel splitting, also called subset simulation (Au and Beck, 2001).
//!
//! A population of noise snapshots is cut to its highest-scoring quarter, which multiplies its probability
//! by a quarter. The survivors are copied, and moved by redrawing some of their sensors whenever that keeps
//! the score above the cut, so they remain noise given that score. The cost grows as log(1 / budget).

use rand::RngExt;
use rayon::prelude::*;
use sparsense_core::{
    Detector, Result, TrialRng,
    tail::{RUNS, WeightedScore, clears},
};
use sparsense_models::noise::NoiseKind;

use super::{Calibration, Sampling, Threshold, tail};

// These constants were set by hand. They affect the cost and the standard error, which is measured.
/// The population grows from the first of these to the last, until the error is small enough.
const POPULATIONS: [usize; 3] = [256, 1024, 4096];

/// One snapshot in this many survives each cut.
const THINNING: usize = 4;

/// Moves tried between one copy of a survivor and the next.
const MOVES: usize = 6;

/// The share of moves to accept, which steers how many sensors a move redraws.
const ACCEPTANCE: f64 = 0.35;

/// The worst relative standard error that is trusted.
const WORST_ERROR: f64 = 0.2;

#[derive(Clone)]
struct Particle {
    score: f64,
    readings: Vec<f64>,
}

/// `None` if the population cannot climb to the threshold.
pub(super) fn threshold(
    detector: &dyn Detector,
    ceiling: f64,
    calibration: &Calibration<'_>,
) -> crate::Result<Option<Threshold>> {
    for population in POPULATIONS {
        calibration.progress.begin("setting the threshold", RUNS as u64);
        let run = |run: usize| {
            let rng = calibration.seed.derive("splitting").trial((population + run) as u64);
            let draws =
                SplittingRun { detector, calibration, population, rng, redrawn_share: 0.5 }.run(run)?;
            calibration.progress.advance(1).map(|()| draws)
        };
        let mut draws = (0..RUNS).into_par_iter().map(run).collect::<Result<Vec<_>>>()?.concat();
        let found = tail::threshold(&mut draws, calibration.budget, Sampling::Splitting);
        if found.relative_error(ceiling) <= WORST_ERROR {
            return tail::reachable(found, &draws).map(Some);
        }
    }
    Ok(None)
}

struct SplittingRun<'a> {
    detector: &'a dyn Detector,
    calibration: &'a Calibration<'a>,
    population: usize,
    rng: TrialRng,
    redrawn_share: f64,
}

impl SplittingRun<'_> {
    /// Every snapshot that was cut, with the probability that it stood for.
    fn run(mut self, run: usize) -> Result<Vec<WeightedScore>> {
        let mut responses = vec![0.0; self.detector.projection().responses()];
        let mut particles = Vec::with_capacity(self.population);
        for _ in 0..self.population {
            let mut readings = vec![0.0; self.detector.projection().sensors()];
            self.calibration.noise.corrupt(&mut readings, &mut self.rng);
            self.detector.respond(&readings, &mut responses)?;
            particles.push(Particle { score: self.detector.reduce(&responses)?, readings });
        }
        let (mut draws, mut weight) = (Vec::new(), (self.population as f64).recip());
        loop {
            self.calibration.progress.advance(0)?;
            particles.sort_by(|a, b| b.score.total_cmp(&a.score));
            let cut = particles[self.population / THINNING].score;
            let deep_enough = weight * self.population as f64 <= self.calibration.budget.get();
            let survivors = if deep_enough {
                0
            } else {
                particles.partition_point(|particle| clears(particle.score, cut))
            };
            draws.extend(particles.drain(survivors..).map(|particle| WeightedScore {
                score: particle.score,
                weight,
                run,
            }));
            if survivors == 0 {
                return Ok(draws);
            }
            weight *= survivors as f64 / self.population as f64;
            particles = self.multiply(particles, cut, &mut responses)?;
        }
    }

    /// A full population from the survivors of a cut.
    fn multiply(
        &mut self,
        survivors: Vec<Particle>,
        cut: f64,
        responses: &mut Vec<f64>,
    ) -> Result<Vec<Particle>> {
        let (mut copies, mut accepted) = (Vec::with_capacity(self.population), 0);
        // A random start shares out the odd copies without favouring high scores.
        let (count, start) = (survivors.len(), self.rng.random_range(0..survivors.len()));
        let mut proposed = responses.clone();
        for (index, mut particle) in survivors.into_iter().enumerate() {
            self.detector.respond(&particle.readings, responses)?;
            let odd = (index + start) % count < self.population % count;
            for _ in 0..self.population / count + usize::from(odd) {
                for _ in 0..MOVES {
                    proposed.copy_from_slice(responses);
                    if self.try_move(&mut particle, cut, &mut proposed)? {
                        std::mem::swap(responses, &mut proposed);
                        accepted += 1;
                    }
                }
                copies.push(particle.clone());
            }
        }
        let acceptance = f64::from(accepted) / (self.population * MOVES) as f64;
        self.redrawn_share = (self.redrawn_share * (2.0 * (acceptance - ACCEPTANCE)).exp()).min(1.0);
        Ok(copies)
    }

    /// Redraws some sensors, and keeps the result if it clears the cut. `responses` follow the attempt.
    fn try_move(&mut self, particle: &mut Particle, cut: f64, responses: &mut [f64]) -> Result<bool> {
        let (sensors, mut undo) = (particle.readings.len(), Vec::new());
        // A large reading can only grow by small steps. A bit has none, so it is redrawn whole.
        let noise = self.calibration.noise;
        let renewed = if noise.kind() == NoiseKind::Binary { 1.0 } else { self.redrawn_share.sqrt() };
        for _ in 0..(self.redrawn_share / renewed * sensors as f64).ceil() as usize {
            let sensor = self.rng.random_range(0..sensors);
            let reading = noise.markov_step(sensor, particle.readings[sensor], renewed, &mut self.rng);
            let before = std::mem::replace(&mut particle.readings[sensor], reading);
            if reading != before {
                self.detector.projection().add_sensor(sensor, reading - before, responses);
                undo.push((sensor, before));
            }
        }
        let score = self.detector.reduce(responses)?;
        let kept = clears(score, cut);
        if kept {
            particle.score = score;
        } else {
            undo.into_iter().rev().for_each(|(sensor, before)| particle.readings[sensor] = before);
        }
        Ok(kept)
    }
}
