//! Runs a baseline one period at a time.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, TrialRng};

use crate::{
    Baseline, Result, Series, cycles,
    dynamics::{Estimate, elapsed},
    model::Channel,
    tails::Tails,
};

/// The filter follows errors up to this many times the largest in training, which fresh noise often passes.
const REACH: f64 = 2.0;
/// A constant level follows no error further than this many deviations, however common such spikes are.
const LEVEL_CLIP: f64 = 3.0;

/// What one channel brought in one period. At a hole, all but `decay` is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Innovation {
    /// The forecast's error over its standard deviation.
    pub error: f64,
    /// The same as a normal score, which allows for the channel's tails.
    pub score: f64,
    /// One over that standard deviation.
    pub weight: f64,
    /// The shares of the error that went into the level and the swing.
    pub gains: [f64; 2],
    /// The share of the swing that was left from the last period.
    pub decay: f64,
    /// The variable's standardised reading, or at a hole its forecast.
    value: f64,
    /// That forecast's variance, which adds to those of the channels that it predicts.
    variance: f64,
}

impl Innovation {
    /// Whether the channel had no reading.
    #[inline]
    pub fn is_hole(&self) -> bool {
        self.weight == 0.0
    }
}

/// What a filter knew of a channel's level.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// The estimate.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
}

/// The state of the Kalman filters of all of a baseline's channels. Its methods take that baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    period: Option<i64>,
    estimates: Vec<Estimate>,
}

impl Filter {
    /// At the start of a stream.
    pub fn new(baseline: &Baseline) -> Self {
        let start = |channel: &Channel| channel.dynamics.estimate(channel.level[0], channel.level[1]);
        Self { period: None, estimates: baseline.channels.iter().map(start).collect() }
    }

    /// Whether it has the channels of this baseline.
    pub fn fits(&self, baseline: &Baseline) -> bool {
        self.estimates.len() == baseline.channels()
    }

    /// Takes one period's readings, and gives each channel's innovation.
    ///
    /// An error far beyond any in training moves the state only a little, so an event goes on showing.
    ///
    /// # Panics
    /// If there is not a reading for each sensor.
    pub fn step(&mut self, baseline: &Baseline, period: i64, readings: &[f64], out: &mut Vec<Innovation>) {
        /// Keeps sums of squares finite even in single precision.
        const FURTHEST: f64 = 1e9;
        let sensors = baseline.sensors();
        assert_eq!(readings.len(), sensors, "the readings are of another network");
        let standardised = |sensor: usize| match readings[sensor] {
            reading if reading.is_finite() => {
                ((reading - baseline.centres[sensor]) / baseline.scales[sensor]).clamp(-FURTHEST, FURTHEST)
            }
            _ => f64::NAN,
        };
        self.advance(baseline, period, out, |index, _, _, _| match index.checked_sub(sensors) {
            None => standardised(index),
            Some(factor) => baseline.factors[factor].value((0..sensors).map(standardised)),
        });
    }

    /// `observe` gives a variable's standardised value, from its forecast, that forecast's deviation and its tails.
    fn advance(
        &mut self,
        baseline: &Baseline,
        period: i64,
        out: &mut Vec<Innovation>,
        mut observe: impl FnMut(usize, f64, f64, &Tails) -> f64,
    ) {
        let elapsed = elapsed(self.period.replace(period), period);
        out.resize(baseline.channels(), Innovation::default());
        for index in baseline.order.iter().map(|&index| index as usize) {
            let (Channel { predictors, cycles, dynamics, tails, .. }, estimate) =
                (&baseline.channels[index], &mut self.estimates[index]);
            let decay = estimate.predict(dynamics, elapsed);
            let mut forecast = estimate.mean() + cycles::total(cycles, period);
            let mut noise = dynamics.noise;
            for &(other, weight) in predictors {
                forecast += weight * out[other as usize].value;
                noise += weight * weight * out[other as usize].variance;
            }
            let variance = estimate.variance() + noise;
            let deviation = variance.sqrt();
            let seen = tails.as_ref().map(|tails| (observe(index, forecast, deviation, tails), tails));
            let Some((value, tails)) = seen.filter(|seen| seen.0.is_finite()) else {
                out[index] = Innovation { decay, value: forecast, variance, ..Innovation::default() };
                continue;
            };
            let weight = deviation.recip();
            let (error, [lowest, highest]) = ((value - forecast) * weight, tails.limits());
            let believed = error.max(REACH * lowest.min(0.0)).min(REACH * highest.max(0.0));
            let of_level =
                if dynamics.wander > 0.0 { believed } else { believed.clamp(-LEVEL_CLIP, LEVEL_CLIP) };
            let mut gains =
                estimate.update([of_level * deviation, believed * deviation], weight * weight, noise);
            if of_level != error {
                gains = [gains[0] * of_level / error, gains[1] * believed / error];
            }
            out[index] =
                Innovation { error, score: tails.score(error), weight, gains, decay, value, variance: 0.0 };
        }
    }

    /// What it knows of a channel's level.
    pub fn level(&self, channel: usize) -> Level {
        let Estimate { level, level_variance, .. } = self.estimates[channel];
        Level { mean: level, variance: level_variance }
    }

    /// Starts a channel afresh from this level.
    pub fn set_level(&mut self, baseline: &Baseline, channel: usize, level: Level) {
        self.estimates[channel] = baseline.channels[channel].dynamics.estimate(level.mean, level.variance);
    }

    /// Forgets a channel's level, so that its next readings set a new one. `shift` is how far it seems to
    /// have moved.
    pub fn forget_level(&mut self, baseline: &Baseline, channel: usize, shift: f64) {
        let estimate = &mut self.estimates[channel];
        *estimate = baseline.channels[channel].dynamics.diffuse(estimate.level);
        estimate.level_variance += shift * shift;
    }
}

impl Baseline {
    /// Runs a new filter over a series, and hands `take` each row's innovations.
    pub(crate) fn run(&self, series: Series<'_>, mut take: impl FnMut(usize, &[Innovation])) -> Result<()> {
        series.check()?;
        CoreError::check_count("sensors", self.sensors(), series.values.ncols())?;
        let (mut filter, mut innovations) = (Filter::new(self), Vec::new());
        for (row, (readings, &period)) in series.values.rows().into_iter().zip(series.periods).enumerate() {
            filter.step(self, period, &readings.to_vec(), &mut innovations);
            take(row, &innovations);
        }
        Ok(())
    }

    /// The series whitened in time and between sensors: independent standard normals, with NaN at holes.
    pub fn innovations(&self, series: Series<'_>) -> Result<Array2<f64>> {
        let mut scores = Array2::from_elem(series.values.dim(), f64::NAN);
        self.run(series, |row, innovations| {
            let cells = scores.row_mut(row).into_iter().zip(innovations);
            cells.filter(|(_, innovation)| !innovation.is_hole()).for_each(|(cell, new)| *cell = new.score);
        })?;
        Ok(scores)
    }

    /// Readings in these periods if nothing happens. A sensor that was not learned has only holes.
    pub fn simulate(&self, periods: &[i64], rng: &mut TrialRng) -> Array2<f64> {
        let mut values = Array2::from_elem((periods.len(), self.sensors()), f64::NAN);
        let (mut filter, mut innovations) = (Filter::new(self), Vec::new());
        for (mut row, &period) in values.rows_mut().into_iter().zip(periods) {
            filter.advance(self, period, &mut innovations, |index, forecast, deviation, tails| {
                let value = forecast + deviation * tails.innovation(rng.sample(StandardNormal));
                row.get_mut(index).into_iter().for_each(|cell| *cell = self.reading(index, value));
                value
            });
        }
        values
    }

    /// [`simulate`](Self::simulate), with the periods and the holes of `like`.
    pub fn draw(&self, like: Series<'_>, rng: &mut TrialRng) -> Result<Array2<f64>> {
        like.check()?;
        CoreError::check_count("sensors", self.sensors(), like.values.ncols())?;
        let mut values = self.simulate(like.periods, rng);
        values.zip_mut_with(&like.values, |value, like| {
            *value = if like.is_finite() { *value } else { f64::NAN }
        });
        Ok(values)
    }
}
