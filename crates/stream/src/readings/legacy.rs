//! Models and states of release 0.1.0, whose `shift` took each sensor for an independent autoregression.

use serde::{Deserialize, Serialize};
use sparsense_baseline::{Baseline, Series};
use sparsense_core::{Error as CoreError, Network, Seed, Silent, Time};

use super::{
    calibration::HeldOutScores,
    health::Runs,
    model::ShiftModel,
    rounds::Grid,
    search::{ChangeKind, Inflation, OCTAVES},
    shapes::{StepPatterns, neighbourhoods},
    volatility::Volatility,
};
use crate::{Event, Result};

/// Nothing was stored about tails or about how well levels were known. A baseline from this few readings
/// doubts its levels, and takes tails to be power laws from two standard deviations on.
const ASSUMED_READINGS: usize = 64;
/// Its longest window. The old levels followed about a thousand readings, so longer ones showed nothing.
const LONGEST_WINDOW: u32 = 511;
/// The simulation takes about a second, and has at least this many rounds.
const SIMULATED_READINGS: usize = 1_000_000;
const SIMULATED_ROUNDS: [usize; 2] = [64, 20_000];
/// Nothing was stored about runs either, so only very long ones are reported.
const ASSUMED_RUNS: Runs = Runs { repeats: 500, silence: 50 };

/// One sensor's autoregression.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Autoregression {
    pub level: f64,
    #[serde(rename = "carry")]
    correlation: f64,
    pub scale: f64,
}

/// The detector for readings as release 0.1.0 stored it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LegacyShiftModel {
    #[serde(rename = "habits")]
    sensors: Vec<Autoregression>,
    /// How much more each neighbourhood's sum varied than independent sensors' would.
    inflations: Vec<f32>,
    /// The mean seconds between one sensor's readings.
    period: f64,
}

/// A scorer's state as release 0.1.0 stored it, without the sums, which mean nothing to today's scorer.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct LegacyState {
    #[serde(rename = "habits")]
    pub sensors: Vec<Autoregression>,
    pub open: Vec<LegacyEvent>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct LegacyEvent {
    pub event: Event,
}

impl LegacyShiftModel {
    /// Today's detector with the same levels, scales and persistence, calibrated on simulated readings.
    ///
    /// The covariance is unknown, so evidence that is summed over sensors is divided by the most that it
    /// was seen to be inflated.
    pub fn migrated(&self, network: &Network, gap_seconds: f64) -> Result<ShiftModel> {
        /// An autoregression must be stationary, which the old estimate did not ensure.
        const MOST_CORRELATION: f64 = 0.999;
        let sensors = network.sensors.count();
        let is_valid = self.sensors.len() == sensors
            && (1e-6..1e9).contains(&self.period)
            && self.inflations.iter().all(|inflation| (1.0..1e30).contains(inflation));
        CoreError::check_consistent("readings model", is_valid)?;
        let parts = |one: &Autoregression| [one.level, one.correlation.min(MOST_CORRELATION), one.scale];
        let baseline =
            Baseline::autoregressive(&self.sensors.iter().map(parts).collect::<Vec<_>>(), ASSUMED_READINGS)?;
        let shapes = StepPatterns::new(&baseline, &neighbourhoods(&network.metric()), None);

        let rounds = (SIMULATED_READINGS / sensors.max(1)).clamp(SIMULATED_ROUNDS[0], SIMULATED_ROUNDS[1]);
        let (periods, mut simulated): (Vec<i64>, _) =
            ((0..rounds as i64).collect(), HeldOutScores::default());
        let values = baseline.simulate(&periods, &mut Seed(0).trial(0));
        let series = Series { values: values.view(), periods: &periods };
        simulated.add((&baseline, Volatility::STEADY, &shapes), series, LONGEST_WINDOW, &[], &Silent)?;
        let independent = Inflation([[1.0; OCTAVES]; ChangeKind::ALL.len()]);
        let most = self.inflations.iter().copied().fold(1.0, f32::max);
        let factor = |alternative| {
            if matches!(alternative, ChangeKind::Sensor | ChangeKind::NoisySensor) { 1.0 } else { most }
        };

        // The stored period is a mean over a recording that was taken to be a round longer than it was.
        let unit = 10_f64.powf(self.period.log10().floor() - 1.0);
        let length = Time(Time(0).plus((self.period / unit).round() * unit).0.max(1));
        Ok(ShiftModel {
            grid: Grid { origin: Time(-length.0 / 2), length, is_synchronous: true },
            baseline,
            volatility: Volatility::STEADY,
            shapes,
            inflation: Inflation(ChangeKind::ALL.map(|alternative| [factor(alternative); OCTAVES])),
            longest_window: LONGEST_WINDOW,
            variance: 1.0,
            longest_runs: vec![ASSUMED_RUNS; sensors],
            gap_seconds,
            background: simulated.background(&independent, rounds as f64 * length.seconds(), 0),
        })
    }
}
