//! Gaussian fields on the sensors, one for each of a ladder of ranges.
//!
//! A field is white noise smoothed by a kernel (Higdon 1998), so a draw is linear in the sensors. The kernel
//! falls with the rank of a neighbour, which serves positions and graphs alike, however uneven.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sparsense_core::{Metric, Seed, TrialRng};

use super::haar::Haar;
use crate::geometry::Geometry;

/// So many kernels cover each sensor, which makes the field's covariance nearly the same everywhere.
const OVERLAP: usize = 8;
/// A spectrum is measured on this many sums of kernels: exactly for wide fields, which have no more kernels.
const PROBES: usize = 64;
/// Real fields vary on many scales, and a fit heeds the smallest. So each has parts 4 and 16 times as large,
/// of this height: the least tried at which the survey's rough field kept the level with room to spare.
const WIDER_HEIGHT: f32 = 0.8;

pub(super) struct RandomField {
    /// Each kernel's sensors and its weights there. A sensor's squared weights add up to 1.
    kernels: Vec<Vec<(u32, f32)>>,
    /// The variance of a Haar coefficient at each level.
    pub spectrum: Vec<f64>,
}

/// The sensors that have values, and the fields that may lie on them.
pub(super) struct FieldLadder {
    /// In the order of the Haar transform.
    pub order: Vec<usize>,
    pub haar: Haar,
    /// From kernels of 4 sensors, doubling, to one that is the same on all.
    pub fields: Vec<RandomField>,
}

impl FieldLadder {
    pub fn new(geometry: &Geometry<'_>, mut order: Vec<usize>) -> Self {
        geometry.bisect(&mut order);
        let (haar, metric) = (Haar::new(order.len()), &geometry.metric);
        let sizes = (2..).map(|octave| 1 << octave).take_while(|&size| size < 4 * metric.sensors());
        let around = |size: usize| -> Vec<Vec<_>> {
            let kernel = |&centre: &usize| {
                let near = metric.outward(centre, size).take(size).enumerate();
                near.map(|(rank, sensor)| (sensor as u32, (1.0 - rank as f32 / size as f32).powi(2)))
                    .collect()
            };
            let step = (size.min(order.len()) / OVERLAP).max(1);
            order[step / 2..].par_iter().step_by(step).map(kernel).collect()
        };
        let scales: Vec<_> = sizes.filter(|_| !matches!(metric, Metric::Apart(_))).map(around).collect();
        let faded = |kernel: &Vec<(u32, f32)>| {
            kernel.iter().map(|&(sensor, weight)| (sensor, WIDER_HEIGHT * weight)).collect()
        };
        let wider = |octave: usize| scales.iter().skip(octave + 2).step_by(2).take(2).flatten().map(faded);
        let local =
            scales.iter().enumerate().map(|(octave, own)| own.iter().cloned().chain(wider(octave)).collect());
        let shared = vec![order.iter().map(|&sensor| (sensor as u32, 1.0)).collect()];
        let field = |kernels| RandomField::new(kernels, metric.sensors(), &order, &haar);
        let fields = local.chain([shared]).map(field).collect();
        Self { order, haar, fields }
    }
}

impl RandomField {
    fn new(mut kernels: Vec<Vec<(u32, f32)>>, sensors: usize, order: &[usize], haar: &Haar) -> Self {
        let mut squares = vec![0.0; sensors];
        kernels.iter().flatten().for_each(|&(sensor, weight)| squares[sensor as usize] += weight * weight);
        kernels.iter_mut().flatten().for_each(|(sensor, weight)| *weight /= squares[*sensor as usize].sqrt());
        // A sensor that no kernel reaches varies by itself.
        kernels.extend(
            order.iter().filter(|&&sensor| squares[sensor] == 0.0).map(|&sensor| vec![(sensor as u32, 1.0)]),
        );

        let mut places = vec![None; sensors];
        order.iter().enumerate().for_each(|(place, &sensor)| places[sensor] = Some(place));
        let (width, mut signs) = (PROBES.min(kernels.len()), Seed::default().trial(0));
        let mut probes = vec![0.0; order.len() * width];
        for (index, kernel) in kernels.iter().enumerate() {
            let sign = if signs.random() { 1.0 } else { -1.0 };
            for (place, weight) in
                kernel.iter().filter_map(|&(sensor, weight)| Some((places[sensor as usize]?, weight)))
            {
                probes[place * width + index % width] += sign * f64::from(weight);
            }
        }
        let energies = haar.energies(&mut probes, width).into_iter();
        Self { kernels, spectrum: energies.zip(&haar.counts).map(|(energy, count)| energy / count).collect() }
    }

    /// The correlation of each pair of these sensors.
    pub fn correlations(&self, order: &[usize]) -> Array2<f64> {
        let places: FxHashMap<_, _> =
            order.iter().enumerate().map(|(place, &sensor)| (sensor as u32, place)).collect();
        let mut correlations = Array2::zeros((order.len(), order.len()));
        for kernel in &self.kernels {
            let weights = Vec::from_iter(
                kernel.iter().filter_map(|(sensor, weight)| Some((*places.get(sensor)?, f64::from(*weight)))),
            );
            for &(first, weight) in &weights {
                let mut row = correlations.row_mut(first);
                weights.iter().for_each(|&(second, other)| row[second] += weight * other);
            }
        }
        correlations
    }

    /// Adds a draw of the field with this standard deviation.
    pub fn add_to(&self, row: &mut [f64], deviation: f64, rng: &mut TrialRng) {
        for kernel in self.kernels.iter().filter(|_| deviation > 0.0) {
            let noise = deviation * rng.sample::<f64, _>(StandardNormal);
            kernel.iter().for_each(|&(sensor, weight)| row[sensor as usize] += noise * f64::from(weight));
        }
    }
}
