//! The fitted baseline.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, SparseRows};

use crate::{
    Result,
    cycles::{self, Harmonics},
    dynamics::Dynamics,
    factors::CommonFactor,
    levels::common_cycles,
    tails::Tails,
};

/// What is left of one variable, a sensor or a factor, after its regression on earlier ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Channel {
    pub predictors: Vec<(u32, f64)>,
    pub cycles: Vec<Harmonics>,
    pub dynamics: Dynamics,
    /// Its level at the start of a stream, and that level's variance.
    pub level: [f64; 2],
    /// `None` if it had too few readings to learn from, in which case they are all holes.
    pub tails: Option<Tails>,
}

/// The levels, cycles, persistence, covariance and tails of a network's readings.
///
/// It has a channel for each sensor, in their order, and then one for each factor that they share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub(crate) centres: Vec<f64>,
    pub(crate) scales: Vec<f64>,
    /// The sensors that never moved, in rising order.
    pub(crate) constant: Vec<u32>,
    pub(crate) factors: Vec<CommonFactor>,
    pub(crate) channels: Vec<Channel>,
    /// The channels, each after its predictors.
    pub(crate) order: Vec<u32>,
}

impl Baseline {
    /// Independent sensors that are each an autoregression of order one, given as its level, its correlation
    /// from one period to the next and its innovations' standard deviation, each known as if from `periods`
    /// readings. A sensor whose deviation is 0 is left unlearned.
    pub fn autoregressive(sensors: &[[f64; 3]], periods: usize) -> Result<Self> {
        let channel = |&[_, correlation, deviation]: &[f64; 3]| {
            let swing = (1.0 - correlation * correlation).recip();
            Channel {
                predictors: Vec::new(),
                cycles: Vec::new(),
                dynamics: Dynamics { correlation, swing, noise: f64::EPSILON, wander: 0.0 },
                level: [0.0, (1.0 - correlation).powi(-2) / periods as f64],
                tails: (deviation > 0.0).then(|| Tails::normal(periods)),
            }
        };
        let baseline = Self {
            centres: sensors.iter().map(|sensor| sensor[0]).collect(),
            scales: sensors.iter().map(|sensor| if sensor[2] > 0.0 { sensor[2] } else { 1.0 }).collect(),
            constant: Vec::new(),
            factors: Vec::new(),
            channels: sensors.iter().map(channel).collect(),
            order: (0..sensors.len() as u32).collect(),
        };
        baseline.check().map(|()| baseline)
    }

    /// Fails unless its parts fit together. Call it on one that was read from a file.
    pub fn check(&self) -> Result<()> {
        let (sensors, mut is_known) = (self.sensors(), vec![false; self.channels.len()]);
        let mut follows_predictors = |index: usize| {
            let Some(Channel { predictors, cycles, dynamics, level, tails }) = self.channels.get(index)
            else {
                return false;
            };
            predictors.iter().all(|term| is_known.get(term.0 as usize) == Some(&true) && term.1.is_finite())
                && !std::mem::replace(&mut is_known[index], true)
                && cycles.iter().all(Harmonics::is_valid)
                && dynamics.is_valid()
                && level[0].is_finite()
                && (0.0..f64::INFINITY).contains(&level[1])
                && tails.as_ref().is_none_or(Tails::is_valid)
        };
        let is_valid = self.scales.len() == sensors
            && [self.order.len(), self.channels.len()] == [sensors + self.factors.len(); 2]
            && self.factors.iter().all(|factor| factor.loadings.len() == sensors)
            && self
                .centres
                .iter()
                .zip(&self.scales)
                .all(|(centre, &scale)| scale > 0.0 && (centre + scale).is_finite())
            && self.order.iter().all(|&index| follows_predictors(index as usize));
        Ok(CoreError::check_consistent("baseline", is_valid)?)
    }

    /// The number of sensors.
    pub fn sensors(&self) -> usize {
        self.centres.len()
    }

    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.channels.len()
    }

    /// Each sensor's usual spread, cycles included. One that never moved has a nominal spread.
    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// Whether a sensor had enough readings to learn from. If not, its readings are ignored.
    pub fn is_learned(&self, sensor: usize) -> bool {
        self.channels[sensor].tails.is_some()
    }

    /// Whether all of a sensor's readings were the same.
    pub fn is_constant(&self, sensor: usize) -> bool {
        self.constant.binary_search(&(sensor as u32)).is_ok()
    }

    /// What each sensor should read in each of these periods, from its level and cycles alone.
    pub fn expected(&self, periods: &[i64]) -> Array2<f64> {
        let (mut expected, mut means) =
            (Array2::zeros((periods.len(), self.sensors())), vec![0.0; self.channels()]);
        for (mut row, &period) in expected.rows_mut().into_iter().zip(periods) {
            for index in self.order.iter().map(|&index| index as usize) {
                let Channel { predictors, cycles, level, .. } = &self.channels[index];
                let predicted: f64 =
                    predictors.iter().map(|&(other, weight)| weight * means[other as usize]).sum();
                means[index] = predicted + level[0] + cycles::total(cycles, period);
            }
            row.indexed_iter_mut().for_each(|(sensor, cell)| *cell = self.reading(sensor, means[sensor]));
        }
        expected
    }

    pub(crate) fn reading(&self, sensor: usize, standardised: f64) -> f64 {
        self.centres[sensor] + self.scales[sensor] * standardised
    }

    /// A row for each factor: how far each sensor moves with it, in units of its scale.
    pub fn loadings(&self) -> SparseRows {
        let rows = self
            .factors
            .iter()
            .map(|factor| factor.loadings.iter().map(|&loading| loading.into()).enumerate());
        SparseRows::from_rows(self.sensors(), rows)
    }

    /// How far each channel moves when the sensors shift by a row of `shapes`, in units of their scales.
    ///
    /// What a shape does to the factors is left out. It is little unless the shape is wide, and then the
    /// errors of all the sensors' coefficients would add up in it. Test the factors' own channels for that.
    ///
    /// # Panics
    /// If `shapes` has not a column for each sensor.
    pub fn signatures(&self, shapes: &SparseRows) -> SparseRows {
        assert_eq!(shapes.columns(), self.sensors(), "the shapes are for another network");
        let rows = self.channels.iter().enumerate().map(|(index, channel)| {
            channel.predictors.iter().map(|&(other, weight)| (other as usize, -weight)).chain([(index, 1.0)])
        });
        let moves = SparseRows::from_rows(self.channels(), rows).transpose();
        let (mut signatures, mut sums) = (SparseRows::new(self.channels()), vec![0.0; self.channels()]);
        for shape in (0..shapes.rows()).map(|row| shapes.entries(row)) {
            let mut moved = Vec::new();
            for (variable, shift) in shape {
                for (channel, weight) in moves.entries(variable) {
                    sums[channel] += weight * shift;
                    moved.push(channel);
                }
            }
            moved.sort_unstable();
            let entries = moved.into_iter().map(|channel| (channel, std::mem::take(&mut sums[channel])));
            signatures.push_row(entries.filter(|entry| entry.1 != 0.0));
        }
        signatures
    }

    /// The share of the channels that persist in time.
    pub fn persistent_share(&self) -> f64 {
        let persists =
            |channel: &&Channel| channel.dynamics.correlation != 0.0 || channel.dynamics.wander > 0.0;
        self.channels.iter().filter(persists).count() as f64 / self.channels() as f64
    }

    /// What at least a quarter of the sensors were found to have, in words.
    pub fn traits(&self) -> Vec<String> {
        type Test = fn(&Channel) -> bool;
        let tests: [(&str, Test); 4] = [
            ("wandering levels", |channel| channel.dynamics.wander > 0.0),
            ("correlation in time", |channel| channel.dynamics.correlation != 0.0),
            ("correlation between sensors", |channel| !channel.predictors.is_empty()),
            ("heavy tails", |channel| channel.tails.as_ref().is_some_and(Tails::are_heavy)),
        ];
        // A cycle that all share is left only in the channels that have no predictors.
        let roots: Vec<_> = self.channels.iter().filter(|channel| channel.predictors.is_empty()).collect();
        let mut traits = common_cycles(roots.iter().map(|channel| &channel.cycles[..]));
        let is_common =
            |test: Test| 4 * self.channels.iter().filter(|channel| test(channel)).count() >= self.sensors();
        traits.extend(tests.into_iter().filter(|&(_, test)| is_common(test)).map(|(words, _)| words.into()));
        traits
    }
}
