//! Detectors that report the largest of many linear responses.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate};
use rayon::prelude::*;
use serde::Serialize;
use sparsense_core::{
    Batch, Detector, Error, Metric, NeighbourIndex, Point, Positive, Projection, Reading, Result, SparseRows,
    deserialize_checked, order::larger, score_in_blocks, score_singly, vectorised, with_rows,
};
use sparsense_models::noise::Noise;

use crate::{
    batch::{self, Panels},
    threshold::proposal::{Term, Terms},
    weights::{by_response, check_affordable},
};

/// A sensor is named if it adds at least this share of what the leading sensor adds. Set by hand.
const NAMED_SHARE: f64 = 0.1;

/// `max_k scale_k (a_k'y - centre_k)`, or the same of the absolute values.
///
/// These are the baselines and the basis detector of Faulkner, Liu and Krause, "A Fresh Perspective:
/// Learning to Sparsify for Detection in Massive Noisy Sensor Networks" (2013), sections 5 and 6.
/// A snapshot costs one pass over the weights of the sensors that do not read zero.
#[derive(Clone, Debug, Serialize)]
pub struct Linear {
    projection: Projection,
    centres: Vec<f64>,
    scales: Vec<f64>,
    two_sided: bool,
    #[serde(skip)]
    panels: OnceLock<Panels>,
    #[serde(skip)]
    by_response: OnceLock<SparseRows>,
}

deserialize_checked!(Linear, |projection: Projection,
                              centres: Vec<f64>,
                              scales: Vec<f64>,
                              two_sided: bool| {
    Self::new(projection, centres, scales, two_sided)
});

impl Linear {
    fn new(projection: Projection, centres: Vec<f64>, scales: Vec<f64>, two_sided: bool) -> Result<Self> {
        Error::check_any("sensors", projection.sensors())?;
        let holds = !centres.is_empty()
            && [centres.len(), scales.len()] == [projection.responses(); 2]
            && centres.iter().all(|centre| centre.is_finite())
            && scales.iter().all(|scale| (0.0..f64::INFINITY).contains(scale))
            && !matches!(&projection, Projection::Dense(matrix) if matrix.iter().any(|x| !x.is_finite()));
        Error::check_consistent("linear detector", holds)?;
        let (panels, by_response) = Default::default();
        Ok(Self { projection, centres, scales, two_sided, panels, by_response })
    }

    /// The mean reading: the paper's `avg`.
    pub fn average(sensors: usize) -> Result<Self> {
        Self::uncentred(total(sensors), (sensors as f64).recip())
    }

    /// The sum of the readings, which counts the picks of binary sensors.
    pub fn sum(sensors: usize) -> Result<Self> {
        Self::uncentred(total(sensors), 1.0)
    }

    /// The largest reading: the paper's `max`.
    pub fn maximum(sensors: usize) -> Result<Self> {
        Self::uncentred(Projection::Identity { sensors }, 1.0)
    }

    /// The scan over each sensor with its nearest others, `size` in all: the paper's SS-k.
    pub fn nearest(metric: &Metric<'_>, size: usize, noise: &Noise) -> Result<Self> {
        Error::check_range(size > 0, "a group's size", "at least 1", 0.0)?;
        let sensors = metric.sensors();
        check_members(sensors as u64 * size.min(sensors) as u64)?;
        let groups: Vec<_> =
            (0..sensors).into_par_iter().map(|centre| metric.nearest(centre, size)).collect();
        Self::groups(sensors, groups, noise)
    }

    /// The scan over all sensors within `radius` of each sensor: the paper's SS-r.
    pub fn within(points: &[Point], radius: Positive, noise: &Noise) -> Result<Self> {
        /// Groups counted first, so that a radius far too large is refused at once.
        const SAMPLE: usize = 200;

        let (index, stride) = (NeighbourIndex::new(points), points.len().div_ceil(SAMPLE).max(1));
        let group = |&point: &Point| index.within(point, radius.get());
        let members =
            |stride| points.par_iter().step_by(stride).map(|point| group(point).count() as u64).sum::<u64>();
        check_members(members(stride) * stride as u64)?;
        check_members(members(1))?;
        Self::groups(points.len(), points.par_iter().map(|point| group(point).collect()).collect(), noise)
    }

    /// The largest sum over any of these groups, in standard deviations above its mean under `noise`.
    pub fn groups(sensors: usize, groups: Vec<Vec<usize>>, noise: &Noise) -> Result<Self> {
        groups.iter().flatten().try_for_each(|&sensor| Error::check_index("sensor", sensor, sensors))?;
        let entries = groups
            .iter()
            .enumerate()
            .flat_map(|(group, members)| members.iter().map(move |&sensor| (sensor, group, 1.0)));
        let matrix = SparseRows::from_entries(sensors, groups.len(), entries);
        Self::standardised(Projection::Sparse(matrix), noise, false)
    }

    /// The largest coefficient in a basis, in standard deviations either side of its mean under `noise`.
    ///
    /// The paper neither centres the coefficients nor tests the constant vector, so it cannot see an
    /// event on every sensor. Here a matrix gains the constant as one more column; a tree has it already.
    pub fn basis(basis: Projection, noise: &Noise) -> Result<Self> {
        let (sensors, constant) = (basis.sensors(), basis.responses());
        let weight = (sensors as f64).sqrt().recip();
        let projection = match basis {
            Projection::Dense(matrix) => {
                let column = Array2::from_elem((sensors, 1), weight);
                let joined = concatenate![Axis(1), matrix, column];
                Projection::Dense(joined.as_standard_layout().into_owned())
            }
            Projection::Sparse(matrix) => {
                let rows = (0..sensors).map(|sensor| matrix.entries(sensor).chain([(constant, weight)]));
                Projection::Sparse(SparseRows::from_rows(constant + 1, rows))
            }
            Projection::Identity { .. } => {
                let rows = (0..sensors).map(|sensor| [(sensor, 1.0), (constant, weight)]);
                Projection::Sparse(SparseRows::from_rows(constant + 1, rows))
            }
            tree @ Projection::Tree(_) => tree,
        };
        Self::standardised(projection, noise, true)
    }

    fn uncentred(projection: Projection, scale: f64) -> Result<Self> {
        let (centres, scales) = (vec![0.0; projection.responses()], vec![scale; projection.responses()]);
        Self::new(projection, centres, scales, false)
    }

    fn standardised(projection: Projection, noise: &Noise, two_sided: bool) -> Result<Self> {
        noise.check_sensors(projection.sensors())?;
        let (mut centres, mut variances) =
            (vec![0.0; projection.responses()], vec![0.0; projection.responses()]);
        for sensor in 0..projection.sensors() {
            let (mean, deviation) = (noise.mean(sensor), noise.deviation(sensor));
            projection.for_each_weight(sensor, |response, weight| {
                centres[response] += weight * mean;
                variances[response] += (weight * deviation).powi(2);
            });
        }
        let scale = |variance: f64| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
        Self::new(projection, centres, variances.into_iter().map(scale).collect(), two_sided)
    }

    fn score_by_kernel<T: Reading>(&self, snapshots: ArrayView2<'_, T>) -> Result<Array1<f64>> {
        match &self.projection {
            Projection::Dense(matrix) if snapshots.nrows() >= Panels::FEWEST_ROWS => {
                let pack = || Panels::new(matrix.view(), &self.centres, &self.scales, self.two_sided);
                let panels = self.panels.get_or_init(pack);
                score_in_blocks(
                    self,
                    snapshots,
                    Panels::block_rows(snapshots.nrows()),
                    |(): &mut (), block| panels.score(block),
                )
            }
            Projection::Sparse(_) => batch::in_lanes(self, snapshots, || self.by_response(), |_| true),
            _ => score_singly(self, snapshots),
        }
    }

    fn by_response(&self) -> &SparseRows {
        self.by_response.get_or_init(|| by_response(&self.projection))
    }

    /// The score is the largest of these.
    pub(crate) fn terms(&self) -> Terms<'_> {
        let sides: &[f64] = if self.two_sided { &[1.0, -1.0] } else { &[1.0] };
        let term = |response: usize, side: f64| {
            let scale = side * self.scales[response];
            Term { response, scale, shift: -scale * self.centres[response] }
        };
        let terms =
            (0..self.scales.len()).flat_map(|response| sides.iter().map(move |&side| term(response, side)));
        Terms { weights: self.by_response(), terms: terms.collect() }
    }
}

fn total(sensors: usize) -> Projection {
    Projection::Sparse(SparseRows::from_rows(1, (0..sensors).map(|_| [(0, 1.0)])))
}

fn check_members(members: u64) -> Result<()> {
    /// A weight with its working copies.
    const BYTES: u64 = 40;
    check_affordable("a total size of scan groups", members, BYTES)
}

impl Detector for Linear {
    fn projection(&self) -> &Projection {
        &self.projection
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        // One running maximum does not vectorise, but one per lane does.
        const RUN: usize = 16;
        let side = if self.two_sided { -1.0 } else { 1.0 };
        let raise = |best: &mut f64, response: f64, centre: f64, scale: f64| {
            let deviation = (response - centre) * scale;
            *best = larger(*best, larger(deviation, side * deviation));
        };
        let parts = [responses, &self.centres, &self.scales].map(<[f64]>::as_chunks::<RUN>);
        Ok(vectorised!(|| {
            let mut best = [f64::NEG_INFINITY; RUN];
            for ((responses, centres), scales) in parts[0].0.iter().zip(parts[1].0).zip(parts[2].0) {
                for lane in 0..RUN {
                    raise(&mut best[lane], responses[lane], centres[lane], scales[lane]);
                }
            }
            for (lane, &response) in parts[0].1.iter().enumerate() {
                raise(&mut best[lane], response, parts[1].1[lane], parts[2].1[lane]);
            }
            best.into_iter().fold(f64::NEG_INFINITY, larger)
        }))
    }

    /// The sensors whose readings push the winning response furthest.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let responses = self.responses_to(readings)?;
        let deviation = |index: usize| (responses[index] - self.centres[index]) * self.scales[index];
        let direction = |index| if self.two_sided { deviation(index).signum() } else { 1.0 };
        let evidence = |index| direction(index) * deviation(index);
        let winner = (0..responses.len()).max_by(|&a, &b| evidence(a).total_cmp(&evidence(b))).unwrap_or(0);
        let pushes = self.projection.weights(winner) * readings * direction(winner);
        let least = NAMED_SHARE * pushes.fold(0.0, |most, &push| push.max(most));
        Ok((0..pushes.len()).filter(|&sensor| pushes[sensor] > least).collect())
    }

    fn score_batch(&self, snapshots: Batch<'_>) -> Result<Array1<f64>> {
        with_rows!(snapshots, |rows| self.score_by_kernel(rows))
    }
}
