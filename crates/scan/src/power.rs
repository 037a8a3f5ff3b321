//! How strong an event must be for this scan to find it on this network.
//!
//! Events are planted in the latest period of null tables, around random sensors. The baseline and
//! the threshold stay as they were fitted.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::{Binomial, Distribution, Poisson};
use rayon::prelude::*;
use sparsense_core::{Metric, Progress, TrialRng};

use crate::{
    error::Result,
    geometry::Geometry,
    likelihood::Likelihood,
    null::FittedNull,
    search::{SearchPlan, Statistic},
    settings::{Direction, Settings},
    significance::NullDistribution,
};

const SIZES: [usize; 5] = [1, 4, 16, 64, 256];
const TRIALS: usize = 100;
/// The natural logarithms of the weakest and the strongest effect tried, in standard deviations
/// of a typical window.
const LOG_EFFECTS: (f64, f64) = (-1.0, 6.0);
const HALVINGS: usize = 8;

/// The strength at which a compact event of one size is found in [`Power::SHARE`] of trials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Power {
    /// The number of neighbouring sensors in the event, which lasts one period.
    pub sensors: usize,
    /// `None` if no strength is enough.
    pub strength: Option<Strength>,
}

impl Power {
    /// The share of events that are to be found.
    pub const SHARE: f64 = 0.8;
}

/// The size of an effect on each sensor of an event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strength {
    /// The expected count is multiplied by this.
    RelativeRisk(f64),
    /// This is added to the value, in the table's units.
    Shift(f64),
}

pub(crate) struct PowerStudy<'a> {
    pub statistic: &'a dyn Statistic,
    pub plan: &'a SearchPlan,
    pub null: &'a FittedNull<'a>,
    pub scores: &'a NullDistribution,
    pub geometry: &'a Geometry<'a>,
    pub settings: &'a Settings<'a>,
}

impl PowerStudy<'_> {
    pub fn run(&self, progress: &dyn Progress) -> Result<Vec<Power>> {
        let largest =
            if matches!(self.geometry.metric, Metric::Apart(_)) { 1 } else { (self.plan.sensors / 3).max(1) };
        let sizes: Vec<_> = SIZES.into_iter().filter(|&size| size <= largest).collect();
        progress.begin("planting events", (sizes.len() * TRIALS) as u64);
        sizes
            .into_iter()
            .map(|sensors| Ok(Power { sensors, strength: self.strength(sensors, progress)? }))
            .collect()
    }

    fn strength(&self, size: usize, progress: &dyn Progress) -> Result<Option<Strength>> {
        let Self { plan, null, settings, .. } = *self;
        // The shortest interval comes first, and the latest of those.
        let Some(interval) = plan.intervals.first() else { return Ok(None) };
        let (weights, likelihood, sensors) =
            (plan.weights.over(&interval.periods), plan.likelihood, plan.sensors);
        let typical = weights.iter().sum::<f64>() / sensors as f64 * size as f64;
        let sign = if plan.direction == Direction::Low { -1.0 } else { 1.0 };
        let change =
            |log_effect: f64| sign * log_effect.exp() * (likelihood.unit_variance() / typical).sqrt();

        // The least effect at which one trial's event is found.
        let trial = |trial: usize| -> Result<f64> {
            let mut rng = settings.seed.derive("power").trial(trial as u64);
            let mut table = Array2::zeros(null.expected.dim());
            (null.draw)(&mut rng, &mut table);
            let event: Vec<_> =
                self.geometry.metric.outward(rng.random_range(0..sensors), size).take(size).collect();
            let (mut low, mut high, mut enough) = (LOG_EFFECTS.0, LOG_EFFECTS.1, f64::INFINITY);
            for _ in 0..HALVINGS {
                let middle = low.midpoint(high);
                let mut excess = table.row(interval.periods.start).to_vec();
                plant(&mut excess, &weights, likelihood, &event, change(middle), &mut rng.clone());
                excess.iter_mut().for_each(|excess| *excess *= interval.scale);
                let score = plan.with_sums(interval, &excess, |sums| self.statistic.score(sums))?;
                if self.scores.p_value(score) <= settings.level.get() {
                    (high, enough) = (middle, middle);
                } else {
                    low = middle;
                }
            }
            progress.advance(1)?;
            Ok(enough)
        };
        let mut needed = (0..TRIALS).into_par_iter().map(trial).collect::<Result<Vec<_>>>()?;
        needed.sort_unstable_by(f64::total_cmp);
        let change = change(needed[(Power::SHARE * TRIALS as f64) as usize - 1]);
        Ok(change.is_finite().then(|| match likelihood {
            Likelihood::Poisson { .. } => Strength::RelativeRisk((1.0 + change).max(0.0)),
            Likelihood::Bernoulli { rate, .. } => {
                Strength::RelativeRisk((rate + change).clamp(0.0, 1.0) / rate)
            }
            Likelihood::Normal { .. } => Strength::Shift(change * null.unit),
        }))
    }
}

/// Moves the event's sensors by `change` per unit of weight, and the baseline by their share of that.
fn plant(
    excess: &mut [f64],
    weights: &[f64],
    likelihood: Likelihood,
    event: &[usize],
    change: f64,
    rng: &mut TrialRng,
) {
    let mut added = 0.0;
    for &sensor in event {
        let (weight, old) = (weights[sensor], excess[sensor]);
        let mut some_of = |count: f64, share: f64| {
            Binomial::new(count.round() as u64, share.min(1.0))
                .map_or(0.0, |binomial| binomial.sample(rng) as f64)
        };
        let extra = match likelihood {
            Likelihood::Normal { .. } => change * weight,
            Likelihood::Poisson { .. } if change < 0.0 => -some_of(weight + old, -change),
            Likelihood::Poisson { .. } => {
                Poisson::new(change * weight).map_or(0.0, |poisson| poisson.sample(rng))
            }
            Likelihood::Bernoulli { rate, .. } if change < 0.0 => {
                -some_of(rate * weight + old, -change / rate)
            }
            Likelihood::Bernoulli { rate, .. } => some_of((1.0 - rate) * weight - old, change / (1.0 - rate)),
        };
        excess[sensor] += extra;
        added += extra;
    }
    excess
        .iter_mut()
        .zip(weights)
        .for_each(|(excess, weight)| *excess -= added * weight / likelihood.total());
}
