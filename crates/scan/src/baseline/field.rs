//! Correlation between sensors, as a Gaussian field that is cheap to draw.
//!
//! Vecchia's (1988) construction: in a random order, each sensor is predicted from the nearest few
//! before it, so a draw is linear in the sensors. Covariances come from a fitted variogram, moved
//! towards each pair's own record as far as the table is long enough to show a difference.

use ndarray::{Array2, Axis, aview1};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use sparsense_core::{Metric, simd::add_scaled};

use super::{
    Context,
    robust::{CLIP, CLIPPED_VARIANCE, mean, median},
    variogram::{Measured, Prediction, Variogram, ladder},
};
use crate::Direction;

const PREDICTORS: usize = 12;
/// The variogram is measured from about this many sensors, out to this many neighbours.
const SAMPLED_CENTRES: usize = 2000;
const FURTHEST_RANK: usize = 2000;
/// The neighbours whose likeness decides whether there is any correlation.
pub(super) const CLOSE: usize = 4;
/// Likeness must be this many standard errors above none.
const EVIDENCE: f64 = 2.0;
/// In a single period, weaker likeness than this may be the work of an event.
const SMOOTH: f64 = 0.25;
/// From this many periods on they are drawn together, a stretch that fits the cache at a time.
const LONG_SERIES: usize = 16;
const STRETCH: usize = 128;

#[derive(Clone, Debug)]
struct Link {
    sensor: usize,
    predictors: Vec<usize>,
    prediction: Prediction,
}

/// Empty when sensors are independent.
#[derive(Clone, Debug, Default)]
pub(super) struct Field(Vec<Link>);

/// Each sensor with each of its `close` nearest neighbours, once.
pub(super) fn close_pairs(metric: &Metric<'_>, sensors: usize, close: usize) -> Vec<(usize, usize)> {
    let around = |centre: usize| {
        metric.others(centre).take(close).map(move |(other, _)| (centre.min(other), centre.max(other)))
    };
    let mut pairs: Vec<_> = (0..sensors).into_par_iter().flat_map_iter(around).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// The correlation of close pairs, and its standard error if there is none.
pub(super) fn likeness(values: &Array2<f64>, pairs: &[(usize, usize)]) -> (f64, f64) {
    let middle = mean(values.iter().copied());
    let products = || {
        let rows = values.rows().into_iter();
        rows.flat_map(|row| pairs.iter().map(move |&(a, b)| (row[a] - middle) * (row[b] - middle)))
    };
    let variance = mean(values.iter().map(|value| (value - middle).powi(2)));
    (
        mean(products()) / variance,
        (products().filter(|product| !product.is_nan()).count() as f64).sqrt().recip(),
    )
}

/// Whether one period's standardised values vary smoothly even on the side where no event is sought.
pub(super) fn is_smooth(values: &Array2<f64>, pairs: &[(usize, usize)], direction: Direction) -> bool {
    let middle = median(values.iter().copied());
    direction.signs().iter().all(|sign| {
        let (likeness, error) =
            likeness(&values.mapv(|value| (sign * (value - middle)).clamp(-CLIP, 0.0)), pairs);
        likeness > SMOOTH.max(EVIDENCE * error)
    })
}

impl Field {
    /// Fits standardised values with normal tails.
    pub fn fit(values: &Array2<f64>, centred: bool, context: &Context<'_>) -> Self {
        let &Context { metric, close_pairs: ref pairs, seed, .. } = context;
        let (likeness, error) = likeness(&values.mapv(|value| value.clamp(-CLIP, CLIP)), pairs);
        // Centring each period makes independent sensors slightly unlike.
        let alike = likeness + f64::from(centred) / values.ncols() as f64 > EVIDENCE * error;
        let series = values.t().as_standard_layout().into_owned();
        let halved_squares = |a: usize, b: usize| {
            series.row(a).into_iter().zip(series.row(b)).map(|(a, b)| (a - b).powi(2) / 2.0)
        };
        let mut order: Vec<_> = (0..values.ncols()).collect();
        order.shuffle(&mut seed.trial(0));
        let powers: &[f64] = if matches!(metric, Metric::Hops(_)) { &[1.0] } else { &[1.0, 1.4, 1.8] };
        let fit = || Variogram::fit(&measure(metric, &order, |a, b| mean(halved_squares(a, b))), powers);
        let Some(variogram) = alike.then(fit).flatten() else { return Self::default() };

        // A pair's own semivariance over the fitted one, with each period's say limited.
        let own_ratio = |a: usize, b: usize, fitted: f64| {
            let ratios = halved_squares(a, b)
                .map(|square| if square.is_nan() { CLIPPED_VARIANCE } else { square / fitted });
            mean(ratios.map(|ratio| ratio.min(CLIP * CLIP))) / CLIPPED_VARIANCE
        };
        let sampled = pairs.iter().step_by(pairs.len().div_ceil(SAMPLED_CENTRES));
        let misfit = |&(a, b): &(usize, usize)| {
            (own_ratio(a, b, variogram.at(metric.distances(a, &[b])[0])) - 1.0).powi(2)
        };
        let trust = (1.0 - 2.0 / values.nrows() as f64 / mean(sampled.map(misfit))).max(0.0);

        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &sensor)| ranks[sensor] = rank);
        let variance = variogram.variance().max(1.0);
        let link = |&sensor: &usize| {
            let earlier =
                metric.others(sensor).map(|(other, _)| other).filter(|&other| ranks[other] < ranks[sensor]);
            let items: Vec<_> =
                std::iter::once(sensor).chain(earlier.take(PREDICTORS.min(ranks[sensor]))).collect();
            let semivariances = |item: usize| -> Vec<f64> {
                let fitted = metric
                    .distances(items[item], &items[..item])
                    .into_iter()
                    .map(|apart| variogram.at(apart));
                let blend =
                    |(fitted, &other)| fitted * (1.0 + trust * (own_ratio(items[item], other, fitted) - 1.0));
                fitted.zip(&items).map(blend).chain([0.0]).collect()
            };
            let lower: Vec<_> = (0..items.len()).map(semivariances).collect();
            let floor =
                0.2 * lower.iter().flatten().copied().filter(|&value| value > 0.0).fold(variance, f64::min);
            let prediction =
                Prediction::new(items.len() - 1, floor, |a, b| variance - lower[a.max(b)][a.min(b)]);
            Link { sensor, predictors: items[1..].to_vec(), prediction }
        };
        Self(order.par_iter().map(link).collect())
    }

    pub fn exists(&self) -> bool {
        !self.0.is_empty()
    }

    /// Turns independent standard normals, a row per period, into draws of the field.
    pub fn colour(&self, noise: &mut Array2<f64>) {
        if self.exists() && noise.nrows() >= LONG_SERIES {
            return self.colour_series(noise);
        }
        for mut row in noise.rows_mut() {
            let row = row.as_slice_mut().expect("tables are in standard layout");
            for Link { sensor, predictors, prediction } in &self.0 {
                let terms = predictors.iter().zip(&prediction.coefficients);
                let predicted: f64 = terms.map(|(&other, coefficient)| coefficient * row[other]).sum();
                row[*sensor] = predicted + prediction.error * row[*sensor];
            }
        }
    }

    /// The same a sensor at a time, which lets the periods share vector instructions.
    fn colour_series(&self, noise: &mut Array2<f64>) {
        for mut stretch in noise.axis_chunks_iter_mut(Axis(0), STRETCH) {
            let periods = stretch.nrows();
            let (mut series, mut drawn) = (vec![0.0; stretch.len()], vec![0.0; periods]);
            for Link { sensor, predictors, prediction } in &self.0 {
                let news = stretch.column(*sensor);
                drawn.iter_mut().zip(news).for_each(|(drawn, news)| *drawn = prediction.error * news);
                for (&other, &coefficient) in predictors.iter().zip(&prediction.coefficients) {
                    add_scaled(&mut drawn, coefficient, &series[other * periods..][..periods]);
                }
                series[sensor * periods..][..periods].copy_from_slice(&drawn);
                stretch.column_mut(*sensor).assign(&aview1(&drawn));
            }
        }
    }
}

/// The mean separation and semivariance between sensors and their k-th neighbours, for a ladder of k.
fn measure(
    metric: &Metric<'_>,
    shuffled: &[usize],
    semivariance: impl Fn(usize, usize) -> f64 + Sync,
) -> Vec<Measured> {
    let ranks: Vec<_> = ladder(FURTHEST_RANK.min(shuffled.len() * 3 / 4)).collect();
    let around = |&centre: &usize| -> Vec<(f64, f64)> {
        let near: Vec<_> = metric.others(centre).take(ranks.last().map_or(0, |&last| last)).collect();
        let rungs = ranks.iter().map_while(|rank| near.get(rank - 1));
        rungs.map(|&(other, apart)| (apart, semivariance(centre, other))).collect()
    };
    let samples: Vec<_> = shuffled.par_iter().take(SAMPLED_CENTRES).map(around).collect();
    let point = |rung: usize| {
        // A semivariance of zero means that the two were never observed together.
        let pairs = || samples.iter().filter_map(move |sample| sample.get(rung)).filter(|pair| pair.1 > 0.0);
        let (separation, semivariance) = (mean(pairs().map(|pair| pair.0)), mean(pairs().map(|pair| pair.1)));
        Measured { separation, semivariance, weight: pairs().count() as f64 }
    };
    (0..ranks.len()).map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_is_coloured_as_its_periods_are() {
        let link = |sensor, predictors: Vec<usize>| {
            let coefficients = predictors.iter().map(|&other| 0.3 + 0.1 * other as f64).collect();
            Link { sensor, predictors, prediction: Prediction { coefficients, error: 0.7 } }
        };
        let field = Field(vec![link(2, vec![]), link(0, vec![2]), link(1, vec![0, 2])]);
        let mut series =
            Array2::from_shape_fn((STRETCH + 5, 3), |(row, column)| ((3 * row + column) as f64).sin());
        let mut singly: Vec<_> = series.axis_chunks_iter(Axis(0), 1).map(|row| row.to_owned()).collect();
        field.colour(&mut series);
        singly.iter_mut().for_each(|row| field.colour(row));
        assert!(series.iter().zip(singly.iter().flatten()).all(|(a, b)| (a - b).abs() < 1e-12));
    }
}
