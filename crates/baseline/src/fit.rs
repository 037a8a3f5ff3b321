//! Learns a baseline: sensors by themselves, then their regressions, then each channel, then its tails.

use ndarray::Array2;
use rayon::prelude::*;
use sparsense_core::{
    Error as CoreError,
    robust::{median, present},
};

use crate::{
    Baseline, Error, Result, Series, cycles,
    dynamics::Dynamics,
    factors::CommonFactor,
    levels::SeasonalFit,
    model::Channel,
    regression::{Moments, Regression, SMALL_NETWORK, Variable},
    series::{drop_outliers, interpolated},
    tails::Tails,
};

/// A sensor with fewer readings is not learned.
pub const FEWEST_PERIODS: usize = 8;
/// A change smaller than half a sensor's resolution means nothing. An on/off channel's resolution is its
/// whole range, though, and its relations to others hold far more closely, so this share of the scale caps it.
const COARSEST_RESOLUTION: f64 = 0.02;
/// Single precision, in which many sensors work, resolves about this share of a scale.
const FINEST_RESOLUTION: f64 = 1e-6;

/// What [`Baseline::fit`] needs to know besides the readings.
#[derive(Clone, Copy, Debug)]
pub struct BaselineSettings<'a> {
    /// The length of a period. Without it there are no cycles.
    pub period_seconds: Option<f64>,
    /// Each sensor's [`neighbours`](crate::neighbours). Without them, the sensors of a large network are
    /// related only through the factors that all share.
    pub neighbours: Option<&'a [Vec<u32>]>,
    /// Whether a level may be a random walk. If not, a lasting change never becomes normal.
    pub wandering_levels: bool,
}

impl Default for BaselineSettings<'_> {
    fn default() -> Self {
        Self { period_seconds: None, neighbours: None, wandering_levels: true }
    }
}

/// A sensor or a factor, standardised.
struct Standardised {
    centre: f64,
    scale: f64,
    values: Vec<f64>,
    cycles: Vec<cycles::Harmonics>,
    is_learned: bool,
}

impl Baseline {
    /// Learns from a series in which events and outliers are under a tenth of any sensor's readings.
    pub fn fit(series: Series<'_>, settings: &BaselineSettings<'_>) -> Result<Self> {
        let sensors = check(series, settings)?;
        let prepare = |values| standardise(values, series.periods, settings.period_seconds);
        let (mut all, mut variables): (Vec<_>, Vec<_>) =
            (0..sensors).into_par_iter().map(|sensor| prepare(series.column(sensor))).unzip();
        let factors = if sensors > SMALL_NETWORK { CommonFactor::find(&variables)? } else { Vec::new() };
        for factor in &factors {
            let values: Vec<f64> = (0..series.periods.len())
                .map(|row| factor.value(all.iter().map(|one| one.values[row])))
                .collect();
            let mut deviations = values.clone();
            let cycles = cycles::remove(&mut deviations, series.periods, settings.period_seconds);
            variables.push(Variable::new(&deviations, FINEST_RESOLUTION.powi(2)));
            all.push(Standardised { centre: 0.0, scale: 1.0, values, cycles, is_learned: true });
        }
        let (order, regressions) = regress(&variables, sensors, settings.neighbours);
        let channel = |(index, regression): (usize, Regression)| {
            let regression = regression.refit(index, &variables);
            fit_channel(index, &regression, &all, variables[index].floor, series.periods, settings)
        };
        let channels = regressions.into_par_iter().enumerate().map(channel).collect();

        // A sensor that never moved takes its unit from its own size, or from the others.
        let usual = median(all[..sensors].iter().map(|one| one.scale).filter(|&scale| scale > 0.0));
        let scale = |one: &Standardised| {
            [one.scale, usual.unwrap_or(0.0), one.centre.abs()]
                .into_iter()
                .find(|&scale| scale > 0.0)
                .unwrap_or(1.0)
        };
        let mut baseline = Self {
            centres: all[..sensors].iter().map(|one| one.centre).collect(),
            scales: all[..sensors].iter().map(scale).collect(),
            constant: (0..sensors as u32).filter(|&sensor| all[sensor as usize].scale == 0.0).collect(),
            factors,
            channels,
            order,
        };
        drop((all, variables));
        // The second round sees the errors that the filter makes once it knows which to distrust.
        for _ in 0..2 {
            baseline.fit_tails(series)?;
        }
        baseline.check().map(|()| baseline)
    }

    fn fit_tails(&mut self, series: Series<'_>) -> Result<()> {
        let mut errors = Array2::from_elem((series.periods.len(), self.channels()), f64::NAN);
        self.run(series, |row, innovations| {
            let cells = errors.row_mut(row).into_iter().zip(innovations);
            cells.filter(|(_, innovation)| !innovation.is_hole()).for_each(|(cell, new)| *cell = new.error);
        })?;
        self.channels.par_iter_mut().enumerate().for_each(|(index, channel)| {
            if let Some(tails) = &mut channel.tails {
                *tails = Tails::fit(present(errors.column(index).iter().copied()));
            }
        });
        Ok(())
    }
}

/// Returns the number of sensors.
fn check(series: Series<'_>, settings: &BaselineSettings<'_>) -> Result<usize> {
    series.check()?;
    let sensors = series.values.ncols();
    if let Some(neighbours) = settings.neighbours {
        CoreError::check_count("lists of neighbours", sensors, neighbours.len())?;
        neighbours
            .iter()
            .flatten()
            .try_for_each(|&other| CoreError::check_index("sensor", other as usize, sensors))?;
    }
    let counts = || (0..sensors).map(|sensor| present(series.column(sensor)).len());
    if counts().any(|count| count >= FEWEST_PERIODS) {
        Ok(sensors)
    } else {
        Err(Error::TooFewReadings { needed: FEWEST_PERIODS, found: counts().max().unwrap_or(0) })
    }
}

fn standardise(
    mut values: Vec<f64>,
    periods: &[i64],
    period_seconds: Option<f64>,
) -> (Standardised, Variable) {
    let mut sorted = present(values.iter().copied());
    let is_learned = sorted.len() >= FEWEST_PERIODS;
    if !is_learned {
        values.fill(f64::NAN);
    }
    let SeasonalFit { centre, scale, cycles, mut deviations } =
        SeasonalFit::of(values.clone(), periods, period_seconds);
    values.iter_mut().for_each(|value| *value = (*value - centre) / if scale > 0.0 { scale } else { 1.0 });
    sorted.sort_unstable_by(f64::total_cmp);
    let steps = sorted.windows(2).map(|pair| (pair[1] - pair[0]) / scale).filter(|&step| step > 0.0);
    let resolution = steps.fold(COARSEST_RESOLUTION, f64::min).max(FINEST_RESOLUTION);
    drop_outliers(&mut deviations);
    let variable = Variable::new(&deviations, (resolution / 2.0).powi(2));
    (Standardised { centre, scale, values, cycles, is_learned }, variable)
}

/// Orders the variables, and regresses each on earlier ones.
fn regress(
    variables: &[Variable],
    sensors: usize,
    neighbours: Option<&[Vec<u32>]>,
) -> (Vec<u32>, Vec<Regression>) {
    let each = (0..variables.len()).into_par_iter();
    if sensors <= SMALL_NETWORK {
        let moments = Moments::of(&variables.iter().collect::<Vec<_>>());
        let order = moments.order();
        let earlier = |target| order.split(|&other| other == target).next().unwrap_or_default();
        let regressions = each.map(|target| moments.select(target, earlier(target))).collect();
        return (order.into_iter().map(|index| index as u32).collect(), regressions);
    }
    let one = |target: usize| {
        let near = neighbours.and_then(|neighbours| neighbours.get(target)).into_iter().flatten();
        let near = near.map(|&other| other as usize).filter(|&other| other < target);
        let factors = sensors..if target < sensors { variables.len() } else { target };
        let involved: Vec<usize> = factors.chain(near).chain([target]).collect();
        let moments = Moments::of(&involved.iter().map(|&index| &variables[index]).collect::<Vec<_>>());
        let candidates: Vec<usize> = (0..involved.len() - 1).collect();
        moments.select(candidates.len(), &candidates).renumbered(&involved)
    };
    (
        (sensors..variables.len()).chain(0..sensors).map(|index| index as u32).collect(),
        each.map(one).collect(),
    )
}

fn fit_channel(
    index: usize,
    regression: &Regression,
    all: &[Standardised],
    floor: f64,
    periods: &[i64],
    settings: &BaselineSettings<'_>,
) -> Channel {
    let own = &all[index];
    let less = |fill: fn(&[f64]) -> Vec<f64>| {
        let mut left = own.values.clone();
        for &(other, weight) in &regression.terms {
            sparsense_core::simd::add_scaled(&mut left, -weight, &fill(&all[other].values));
        }
        left
    };
    let count = |values: &[f64]| values.iter().filter(|value| !value.is_nan()).count();
    // Sensors that report at their own times are seldom all there at once.
    let complete = Some(less(<[f64]>::to_vec)).filter(|left| 2 * count(left) >= count(&own.values));
    let mut left = complete.unwrap_or_else(|| less(interpolated));
    let centre = median(left.iter().copied()).unwrap_or(0.0);
    left.iter_mut().for_each(|value| *value -= centre);
    let cycles = if regression.terms.is_empty() {
        left.iter_mut()
            .zip(periods)
            .for_each(|(value, &period)| *value -= cycles::total(&own.cycles, period));
        own.cycles.clone()
    } else {
        cycles::remove(&mut left, periods, settings.period_seconds)
    };
    drop_outliers(&mut left);
    let (dynamics, [level, variance]) = Dynamics::fit(&left, periods, settings.wandering_levels, floor);
    Channel {
        predictors: regression.terms.iter().map(|&(other, weight)| (other as u32, weight)).collect(),
        cycles,
        dynamics,
        level: [centre + level, variance],
        tails: own.is_learned.then(|| Tails::normal(periods.len())),
    }
}
