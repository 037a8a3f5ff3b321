//! What each sensor should read: its own level, its cycles, and its share of what all sensors do.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, Axis, s};

use super::robust::{CLIP, LOG_SPREAD_VARIANCE, centre, equalise, mean, shrink, spread};

const DAY: f64 = 86_400.0;
/// Each cycle's name, its length in seconds, and the most harmonics fitted.
const CYCLES: [(&str, f64, usize); 3] =
    [("daily", DAY, 4), ("weekly", 7.0 * DAY, 3), ("yearly", 365.25 * DAY, 3)];
/// A cycle seen fewer times cannot be told from an event.
const FEWEST_REPEATS: f64 = 2.0;
/// With fewer sensors, what they share cannot be told from an event on one.
pub(super) const FEWEST_TO_SHARE: usize = 4;
/// Swings below this share of the noise are taken to be alike on every sensor.
const FAINT: f64 = 0.7;
/// A pattern must explain this many standard errors more than chance.
const EVIDENCE: f64 = 2.5;

pub(super) struct Levels {
    /// What is left, in units of `scales`.
    pub residuals: Array2<f64>,
    pub scales: Array1<f64>,
    pub cycles: Vec<&'static str>,
    /// The number of waves fitted to each sensor for those cycles.
    pub waves: usize,
    /// Whether the swings that all sensors share were taken out.
    pub shared: bool,
}

impl Levels {
    pub fn fit(mut residuals: Array2<f64>, period_seconds: Option<f64>) -> Self {
        recentre(&mut residuals);
        let mut scales = Array1::from(equalise(&mut residuals, Axis(1)));
        let (mut cycles, mut waves) = (Vec::new(), 0);
        for (name, length, harmonics) in CYCLES {
            let Some(periods) = period_seconds.map(|seconds| length / seconds) else { break };
            let repeats = residuals.nrows() as f64 / periods;
            let waves_before = waves;
            for harmonic in (1..=harmonics)
                .filter(|&harmonic| repeats >= FEWEST_REPEATS && periods > 2.0 * harmonic as f64)
            {
                for wave in [f64::sin, f64::cos] {
                    let phase = |period| TAU * (harmonic * period) as f64 / periods;
                    let pattern = Array1::from_shape_fn(residuals.nrows(), |period| wave(phase(period)));
                    waves += usize::from(remove(&mut residuals, &pattern));
                }
            }
            cycles.extend((waves > waves_before).then_some(name));
        }
        let swings = residuals.map_axis(Axis(1), |row| centre(row.iter().copied()));
        let shared = residuals.ncols() >= FEWEST_TO_SHARE && exceeds_chance(&residuals, &swings);
        if shared {
            residuals -= &swings.view().insert_axis(Axis(1));
            // Faint swings may be the echo of an event, which its sensors' multiples would then absorb.
            if spread(swings.iter().copied()) > FAINT * spread(residuals.iter().copied()) {
                remove(&mut residuals, &swings);
            }
        }
        recentre(&mut residuals);
        scales *= &Array1::from(equalise(&mut residuals, Axis(1)));
        Self { residuals, scales, cycles, waves, shared }
    }
}

fn recentre(residuals: &mut Array2<f64>) {
    for mut series in residuals.columns_mut() {
        series -= centre(series.iter().copied());
    }
}

/// Whether the periods' centres vary more than those of independent sensors would.
fn exceeds_chance(residuals: &Array2<f64>, swings: &Array1<f64>) -> bool {
    let counts = residuals.map_axis(Axis(1), |row| row.iter().filter(|value| !value.is_nan()).count() as f64);
    let scaled = swings
        .iter()
        .zip(&counts)
        .filter(|(_, count)| **count > 0.0)
        .map(|(swing, count)| swing * count.sqrt());
    let ratio = spread(scaled) / spread(residuals.iter().copied());
    ratio.ln() > 0.5 * EVIDENCE * (LOG_SPREAD_VARIANCE / swings.len() as f64).sqrt()
}

/// Takes each sensor's multiple of `pattern` out, if together they are more than chance. Multiples
/// are shrunk towards their mean, so that a short table does not fit its own noise.
fn remove(residuals: &mut Array2<f64>, pattern: &Array1<f64>) -> bool {
    let pattern = pattern - mean(pattern.iter().copied());
    let slope = |series: ndarray::ArrayView1<'_, f64>| {
        let seen = pattern.iter().zip(series).filter(|(_, value)| !value.is_nan());
        let energy: f64 = seen.map(|(x, _)| x * x).sum();
        let (mut slope, mut left) = (0.0, series.to_owned());
        for _ in 0..3 {
            let limit = CLIP * spread(left.iter().copied());
            left.mapv_inplace(|value| value.clamp(-limit, limit));
            slope += (&left * &pattern).iter().filter(|term| !term.is_nan()).sum::<f64>() / energy;
            left = &series - &(slope * &pattern);
        }
        // Noise that persists as the pattern does makes the slope less certain.
        let echo = (persistence(&left) * persistence(&pattern)).clamp(0.0, 0.95);
        (slope, spread(left).powi(2) / energy * (1.0 + echo) / (1.0 - echo))
    };
    let slopes: Vec<_> = residuals.columns().into_iter().map(slope).collect();
    let chi_square = mean(slopes.iter().map(|(slope, variance)| slope * slope / variance));
    let pooled = mean(slopes.iter().map(|(slope, variance)| slope / variance.sqrt()));
    let sensors = slopes.len() as f64;
    let real = chi_square > 1.0 + 2.0 * EVIDENCE * (2.0 / sensors).sqrt()
        || pooled.abs() * sensors.sqrt() > 1.5 * EVIDENCE;
    if real {
        for (mut series, slope) in residuals.columns_mut().into_iter().zip(shrink(&slopes)) {
            series.scaled_add(-slope, &pattern);
        }
    }
    real
}

/// The correlation of a series with itself one period later.
fn persistence(series: &Array1<f64>) -> f64 {
    let lagged = mean(series.iter().zip(series.slice(s![1..])).map(|(a, b)| a * b));
    lagged / mean(series.iter().map(|value| value * value)).max(f64::MIN_POSITIVE)
}
