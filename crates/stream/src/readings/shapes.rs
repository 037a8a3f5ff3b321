//! The sets of sensors that may step together.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use sparsense_baseline::Baseline;
use sparsense_core::{Metric, SparseRows};

use crate::groups::{Detail, Groups};

/// Sensors are beside each other if they share a shape of at most this many.
const SMALL_SHAPE: usize = 16;

/// Patterns of shifts, in units of each sensor's scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StepPatterns {
    pub patterns: SparseRows,
    /// Minus the logarithm of each one's prior probability.
    pub penalties: Vec<f32>,
}

/// The neighbourhoods of each size.
pub(super) fn neighbourhoods(metric: &Metric<'_>) -> Vec<SparseRows> {
    let mut ranks = vec![0; metric.sensors()];
    metric.tour().into_iter().enumerate().for_each(|(rank, sensor)| ranks[sensor] = rank);
    let tier = |mut groups: Vec<Vec<u32>>| {
        // Overlapping groups then follow one another, and find their sensors in the cache.
        groups.sort_by_key(|group| group.first().map(|&centre| ranks[centre as usize]));
        let rows = groups.into_iter().map(|group| group.into_iter().map(|sensor| (sensor as usize, 1.0)));
        SparseRows::from_rows(metric.sensors(), rows)
    };
    Groups::tiers(metric, Detail::Fine).into_iter().map(tier).collect()
}

impl StepPatterns {
    /// The whole network and each of `tiers` share the prior equally. If there are `examples`, they take half.
    /// The baseline's factors come last.
    ///
    /// A sensor that never moved has no weight: it has no scale, and would outweigh all the others.
    pub fn new(baseline: &Baseline, tiers: &[SparseRows], examples: Option<&SparseRows>) -> Self {
        let sensors = baseline.sensors();
        let whole = SparseRows::from_rows(sensors, [(0..sensors).map(|sensor| (sensor, 1.0))]);
        let loadings = baseline.loadings();
        let parts = (tiers.len() + 1) * (1 + usize::from(examples.is_some()));
        let mut shapes = Self { patterns: SparseRows::new(sensors), penalties: Vec::new() };
        for (tier, parts) in tiers
            .iter()
            .chain([&whole])
            .map(|tier| (tier, parts))
            .chain(examples.map(|rows| (rows, 2)))
            .chain([(&loadings, parts)])
        {
            for row in 0..tier.rows() {
                let largest = tier.entries(row).fold(0.0, |largest, entry| entry.1.abs().max(largest));
                let scaled = |(sensor, weight): (usize, f64)| {
                    (sensor, if baseline.is_constant(sensor) { 0.0 } else { weight / largest })
                };
                shapes.patterns.push_row(tier.entries(row).filter(|entry| entry.1 != 0.0).map(scaled));
                shapes.penalties.push(((parts * tier.rows()) as f32).ln());
            }
        }
        shapes
    }

    pub fn fits(&self, baseline: &Baseline) -> bool {
        let Self { patterns, penalties } = self;
        (patterns.columns(), patterns.rows()) == (baseline.sensors(), penalties.len())
            && penalties.len() > baseline.channels() - baseline.sensors()
    }
}

/// How steps show in a baseline's channels.
#[derive(Debug)]
pub(super) struct Signatures {
    /// A row for each sensor, and one for each shape.
    pub of_sensors: SparseRows,
    pub of_shapes: SparseRows,
    /// A row for each factor, of how far each sensor moves with it.
    pub loadings: SparseRows,
}

impl Signatures {
    pub fn new(baseline: &Baseline, shapes: &StepPatterns) -> Self {
        let alone =
            SparseRows::from_rows(baseline.sensors(), (0..baseline.sensors()).map(|sensor| [(sensor, 1.0)]));
        let (all, factors) = (baseline.signatures(&shapes.patterns), baseline.sensors()..baseline.channels());
        let own = (0..all.rows() - factors.len()).map(|row| all.entries(row));
        let mut of_shapes = SparseRows::from_rows(all.columns(), own);
        // A step along a factor shows in the factor's channel alone.
        let loadings = baseline.loadings();
        for channel in factors {
            let largest = loadings
                .entries(channel - baseline.sensors())
                .fold(0.0, |most, entry| entry.1.abs().max(most));
            of_shapes.push_row([(channel, largest.max(f64::MIN_POSITIVE).recip())]);
        }
        Self { of_sensors: baseline.signatures(&alone), of_shapes, loadings }
    }
}

/// Which sensors are related: those that share a channel or a small shape.
#[derive(Debug)]
pub(super) struct Relations {
    /// A row for each sensor, whose columns are the channels and then the small shapes.
    ties: SparseRows,
    channels: usize,
    /// Without small shapes, nothing says that two sensors are far apart.
    pub has_layout: bool,
}

impl Relations {
    pub fn new(shapes: &StepPatterns, signatures: &Signatures) -> Self {
        let (patterns, alone) = (&shapes.patterns, &signatures.of_sensors);
        let is_small = |&row: &usize| patterns.entries(row).len() <= SMALL_SHAPE.min(patterns.columns() / 2);
        let small = (0..patterns.rows()).filter(is_small).map(|row| patterns.entries(row));
        let small = SparseRows::from_rows(patterns.columns(), small).transpose();
        let ties = |sensor: usize| {
            alone
                .entries(sensor)
                .chain(small.entries(sensor).map(|(shape, weight)| (alone.columns() + shape, weight)))
        };
        let ties = SparseRows::from_rows(alone.columns() + small.columns(), (0..alone.rows()).map(ties));
        Self { ties, channels: alone.columns(), has_layout: small.stored() > 0 }
    }

    /// A test of whether a sensor is related to any of these.
    pub fn near(&self, sensors: impl IntoIterator<Item = usize>) -> impl Fn(usize) -> bool {
        let ties: FxHashSet<u32> =
            sensors.into_iter().flat_map(|sensor| self.ties.row(sensor).0).copied().collect();
        move |sensor| self.ties.row(sensor).0.iter().any(|tie| ties.contains(tie))
    }

    /// The sensors that share a channel with any of these, whether or not they are beside them.
    pub fn dependent(&self, sensors: &[usize]) -> impl Iterator<Item = usize> {
        let channels = |sensor| self.ties.row(sensor).0.iter().filter(|&&tie| (tie as usize) < self.channels);
        let own: FxHashSet<u32> = sensors.iter().flat_map(|&sensor| channels(sensor)).copied().collect();
        (0..self.ties.rows()).filter(move |&sensor| channels(sensor).any(|channel| own.contains(channel)))
    }

    /// Numbers the clusters that these sensors form, from 0, and gives each sensor's.
    pub fn clusters(&self, sensors: &[usize]) -> Vec<usize> {
        let own = SparseRows::from_rows(
            self.ties.columns(),
            sensors.iter().map(|&sensor| self.ties.entries(sensor)),
        );
        let (members, mut clusters, mut count) = (own.transpose(), vec![usize::MAX; sensors.len()], 0);
        for start in 0..sensors.len() {
            let (mut pending, is_new) = (vec![start], clusters[start] == usize::MAX);
            while let Some(next) = pending.pop() {
                if clusters[next] == usize::MAX {
                    clusters[next] = count;
                    let tied =
                        own.entries(next).flat_map(|(tie, _)| members.entries(tie)).map(|entry| entry.0);
                    pending.extend(tied.filter(|&other| clusters[other] == usize::MAX));
                }
            }
            count += usize::from(is_new);
        }
        clusters
    }
}
