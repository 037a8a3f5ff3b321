//! Ground motion at one sensor, made a block at a time.

use std::f64::consts::TAU;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use sparsense_core::{Attenuation, Quake, Time};

use super::Simulator;

/// A wave's direct pulse and its coda fade by a factor of e in this many of its cycles.
const PULSE_CYCLES: f64 = 3.0;
const CODA_CYCLES: f64 = 12.0;
/// The coda's standard deviation at first, as a share of the pulse's peak.
const CODA_SHARE: f64 = 0.1;
/// A wave is followed until its coda is this share of the noise, or for this many e-foldings if there is no noise.
const FAINTEST: (f64, f64) = (0.05, 30.0);
/// No sensor is nearer than this to a source, in kilometres.
const NEAREST: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
struct Wave {
    /// In samples from the start.
    onset: f64,
    end: f64,
    /// In samples.
    period: f64,
    /// The peak velocity up, north and east.
    peaks: [f64; 3],
}

/// The velocity of the ground at one sensor, in metres a second: white noise, and each quake's P and S waves.
///
/// Each wave is a fading sine and a random coda. The S wave moves sideways with a period of 12 samples and the peak
/// that [`Attenuation`] gives. The P wave moves mostly up and down, with a period of 8 and a quarter of that peak.
#[derive(Clone, Debug)]
pub struct Seismogram {
    noise: f64,
    /// Those still to come, latest first, and those under way.
    coming: Vec<Wave>,
    passing: Vec<Wave>,
    now: f64,
}

impl Simulator {
    /// The motion from `start` on of a sensor `height` km above sea level, at some samples a second and with noise of
    /// this standard deviation.
    pub fn seismogram(
        &self,
        (sensor, height): (usize, f64),
        quakes: &[Quake],
        start: Time,
        rate: f64,
        noise: f64,
    ) -> Seismogram {
        let mut coming = Vec::new();
        for quake in quakes {
            let Some((path, magnitude)) = self.path(sensor, height, quake) else { continue };
            let peak = 10_f64.powf(Attenuation::log_velocity(magnitude, path.max(NEAREST)));
            let [p_speed, s_speed] = self.speeds();
            for (speed, period, shares) in
                [(p_speed, 8.0, [0.25, 0.06, 0.06]), (s_speed, 12.0, [0.25, 1.0, -0.7])]
            {
                let onset = (quake.time.since(start) + path / speed) * rate;
                let foldings = (peak / (FAINTEST.0 * noise)).ln().min(FAINTEST.1);
                coming.push(Wave {
                    onset,
                    end: onset + foldings * CODA_CYCLES * period,
                    period,
                    peaks: shares.map(|share| share * peak),
                });
            }
        }
        coming.sort_by(|a, b| b.onset.total_cmp(&a.onset));
        Seismogram { noise, coming, passing: Vec::new(), now: 0.0 }
    }
}

impl Seismogram {
    /// The next sample: up, north and east.
    pub fn sample(&mut self, rng: &mut impl Rng) -> [f64; 3] {
        while let Some(wave) = self.coming.pop_if(|wave| wave.onset <= self.now) {
            self.passing.push(wave);
        }
        self.passing.retain(|wave| wave.end > self.now);
        let (mut direct, mut variances) = ([0.0; 3], [self.noise * self.noise; 3]);
        for wave in &self.passing {
            let cycles = (self.now - wave.onset) / wave.period;
            let pulse = (TAU * cycles).sin() * ((0.25 - cycles) / PULSE_CYCLES).exp();
            let coda = CODA_SHARE * cycles.min(1.0) * (-cycles / CODA_CYCLES).exp();
            for (axis, peak) in wave.peaks.into_iter().enumerate() {
                direct[axis] += peak * pulse;
                variances[axis] += (peak * coda).powi(2);
            }
        }
        self.now += 1.0;
        [0, 1, 2].map(|axis| direct[axis] + variances[axis].sqrt() * rng.sample::<f64, _>(StandardNormal))
    }

    /// The next samples of each channel, in counts of a digitiser with this many to the metre a second.
    pub fn counts(
        &mut self,
        samples: usize,
        sensitivity: f64,
        rng: &mut sparsense_core::TrialRng,
    ) -> [Vec<i32>; 3] {
        let mut channels = [0; 3].map(|_| Vec::with_capacity(samples));
        for _ in 0..samples {
            channels
                .iter_mut()
                .zip(self.sample(rng))
                .for_each(|(counts, speed)| counts.push((speed * sensitivity).round() as i32));
        }
        channels
    }
}
