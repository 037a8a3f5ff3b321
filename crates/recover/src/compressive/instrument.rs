use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::{Error as CoreError, Positive, TrialRng};

use crate::{Error, Result, error::InstrumentError};

/// Spending may pass the budget by this share of it, which is the rounding of shares that add up to it.
const ROUNDING: f64 = 1e-9;

/// Something that measures weighted sums of its sensors.
pub trait Instrument {
    /// The number of sensors.
    fn sensors(&self) -> usize;

    /// The sum of weight times signal over these distinct `(sensor, weight)` pairs, plus noise.
    ///
    /// The noise must not grow with the weights. An instrument that takes only weights of length 1 gets the
    /// same effect by repeating: `e` repeats, summed and divided by `√e`, are one measurement of energy `e`.
    fn measure(&mut self, weights: &[(usize, f64)]) -> Result<f64, InstrumentError>;
}

/// An [`Instrument`] that reads a known signal through Gaussian noise.
#[derive(Clone, Debug)]
pub struct Simulated {
    signal: Vec<f64>,
    deviation: f64,
    rng: TrialRng,
}

impl Simulated {
    /// An instrument with one sensor for each value of `signal`, and noise of this deviation.
    pub fn new(signal: Vec<f64>, deviation: f64, rng: TrialRng) -> Self {
        Self { signal, deviation, rng }
    }
}

impl Instrument for Simulated {
    fn sensors(&self) -> usize {
        self.signal.len()
    }

    fn measure(&mut self, weights: &[(usize, f64)]) -> Result<f64, InstrumentError> {
        let term = |&(sensor, weight): &(usize, f64)| self.signal.get(sensor).map(|level| weight * level);
        let sum: f64 = weights.iter().map(term).sum::<Option<f64>>().ok_or("no such sensor")?;
        Ok(sum + self.deviation * self.rng.sample::<f64, _>(StandardNormal))
    }
}

/// An instrument with a budget. A measurement that the budget cannot cover never reaches the instrument.
pub struct Meter<'a> {
    instrument: &'a mut dyn Instrument,
    budget: f64,
    spent: f64,
    measurements: usize,
    /// The last request that named each sensor, to catch one named twice.
    named_in: Vec<usize>,
    requests: usize,
}

impl<'a> Meter<'a> {
    /// Allows measurements whose squared weights add up to `budget`.
    pub fn new(instrument: &'a mut dyn Instrument, budget: Positive) -> Self {
        let named_in = vec![0; instrument.sensors()];
        Self { instrument, budget: budget.get(), spent: 0.0, measurements: 0, named_in, requests: 0 }
    }

    /// The number of sensors.
    pub fn sensors(&self) -> usize {
        self.named_in.len()
    }

    /// The energy not yet spent.
    pub fn left(&self) -> f64 {
        (self.budget - self.spent).max(0.0)
    }

    /// The number of measurements taken.
    pub fn measurements(&self) -> usize {
        self.measurements
    }

    /// Takes one measurement with these `(sensor, weight)` pairs, and charges for it.
    pub fn measure(&mut self, weights: &[(usize, f64)]) -> Result<f64> {
        self.requests += 1;
        for &(sensor, _) in weights {
            CoreError::check_index("sensor", sensor, self.sensors())?;
            if std::mem::replace(&mut self.named_in[sensor], self.requests) == self.requests {
                return Err(CoreError::DuplicateSensor { id: sensor.to_string() }.into());
            }
        }
        let needed: f64 = weights.iter().map(|(_, weight)| weight * weight).sum();
        let affordable = self.spent + needed <= self.budget * (1.0 + ROUNDING);
        affordable.then_some(()).ok_or(Error::OverBudget { needed, left: self.left() })?;
        self.spent += needed;
        self.measurements += 1;
        let reading = self.instrument.measure(weights).map_err(Error::Instrument)?;
        if reading.is_finite() {
            Ok(reading)
        } else {
            Err(Error::Instrument(format!("it read {reading}").into()))
        }
    }

    /// Measures the sum over `raised` less the sum over `lowered`, with weights of one size and this energy.
    pub(super) fn contrast(&mut self, raised: &[usize], lowered: &[usize], energy: f64) -> Result<f64> {
        let weight = (energy / (raised.len() + lowered.len()) as f64).sqrt();
        let lowered = lowered.iter().map(|&sensor| (sensor, -weight));
        self.measure(&raised.iter().map(|&sensor| (sensor, weight)).chain(lowered).collect::<Vec<_>>())
    }

    /// Measures the sum over some sensors, with equal weights and this energy.
    pub(super) fn sum(&mut self, sensors: &[usize], energy: f64) -> Result<f64> {
        self.contrast(sensors, &[], energy)
    }

    /// The energy for a search over this many sensors: all that is left, which must be some.
    pub(super) fn allowance(&self, sensors: usize) -> Result<f64> {
        CoreError::check_count("sensors on the instrument", sensors, self.sensors())?;
        CoreError::check_any("sensors", sensors)?;
        if self.left() > ROUNDING * self.budget { Ok(self.left()) } else { Err(Error::BudgetSpent) }
    }
}
