//! Random readings.

use ndarray::{Array2, ArrayView2, Axis, parallel::prelude::*};
use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Poisson, StandardNormal};
use sparsense_core::{Result, Seed};

use super::{Noise, NoiseKind};

/// The largest Poisson mean drawn from. Past it a count no longer fits a float exactly.
const LARGEST_RATE: f64 = 1e15;

impl Noise {
    /// Draws a reading from the member of this sensor's family that has the given mean.
    #[inline]
    pub fn read_with_mean(&self, sensor: usize, mean: f64, rng: &mut impl Rng) -> f64 {
        match self.kind {
            NoiseKind::Binary => f64::from(rng.random::<f64>() < mean),
            NoiseKind::Gaussian => mean + self.level(sensor) * rng.sample::<f64, _>(StandardNormal),
            NoiseKind::Poisson => {
                Poisson::new(mean.min(LARGEST_RATE)).map_or(0.0, |counts| counts.sample(rng))
            }
        }
    }

    /// Draws one sensor's reading of a signal.
    #[inline]
    pub fn read(&self, sensor: usize, signal: f64, rng: &mut impl Rng) -> f64 {
        self.read_with_mean(sensor, self.mean_with(sensor, signal), rng)
    }

    /// Draws a quiet reading like `reading`, with a share `renewed` (0 to 1) of its randomness drawn afresh.
    ///
    /// The step is reversible, and takes a draw of the noise to a draw of the noise. It is
    /// `sqrt(1 - renewed) y + sqrt(renewed) e` for Gaussian noise, and binomial thinning for counts.
    #[inline]
    pub fn markov_step(&self, sensor: usize, reading: f64, renewed: f64, rng: &mut impl Rng) -> f64 {
        match self.kind {
            NoiseKind::Binary if rng.random::<f64>() < renewed => self.read(sensor, 0.0, rng),
            NoiseKind::Binary => reading,
            NoiseKind::Gaussian => {
                (1.0 - renewed).sqrt() * reading + renewed.sqrt() * self.read(sensor, 0.0, rng)
            }
            NoiseKind::Poisson => {
                let kept = Binomial::new(reading as u64, 1.0 - renewed).map_or(0, |kept| kept.sample(rng));
                kept as f64 + self.read_with_mean(sensor, renewed * self.level(sensor), rng)
            }
        }
    }

    /// Replaces each sensor's signal by a reading of it.
    pub fn corrupt(&self, signals: &mut [f64], rng: &mut impl Rng) {
        for (sensor, value) in signals.iter_mut().enumerate() {
            *value = self.read(sensor, *value, rng);
        }
    }

    /// Readings of one event per row. Row `i` uses trial `i` of the seed.
    pub fn corrupt_all(&self, events: ArrayView2<'_, f64>, seed: Seed) -> Result<Array2<f64>> {
        self.corrupt_rows(events.as_standard_layout().into_owned(), seed)
    }

    /// Snapshots of noise alone. Row `i` uses trial `i` of the seed.
    pub fn sample(&self, snapshots: usize, sensors: usize, seed: Seed) -> Result<Array2<f64>> {
        self.corrupt_rows(Array2::zeros((snapshots, sensors)), seed)
    }

    fn corrupt_rows(&self, mut rows: Array2<f64>, seed: Seed) -> Result<Array2<f64>> {
        self.check_sensors(rows.ncols())?;
        rows.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(trial, mut row)| {
            let signals = row.as_slice_mut().expect("standard layout is contiguous");
            self.corrupt(signals, &mut seed.trial(trial as u64));
        });
        Ok(rows)
    }
}
