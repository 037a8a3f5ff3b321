//! Shapes made of sensors that are active together.
//!
//! A pair of sensors pools the evidence of every example, so these shapes need far fewer examples than
//! prototypes do, and they come apart where the examples that they were seen in do not.

use ndarray::{Array2, Axis};
use sparsense_basis::haar;
use sparsense_core::{Error, Result, SparseRows, order::sorted};
use sparsense_linalg::sparse_gram;
use sparsense_models::noise::NoiseKind;

use super::{
    ExampleKind,
    examples::TrainingSet,
    shares::{likeliest_weights, likelihoods},
};
use crate::{Form, Mixture, Shapes, mixture::generic::faintest_signal, weights::check_affordable};

/// Only this many sensors, the most active, are compared: 200 MB of similarities.
const MOST_SENSORS: usize = 5000;

/// A similarity and its working copy.
const BYTES_PER_PAIR: u64 = 16;

/// A family holds about this many entries per sensor at most.
const ENTRIES_PER_SENSOR: usize = 64;

/// Similarities that differ by less are equal but for rounding.
const TIE: f64 = 1e-9;

/// A neighbour needs this share of the largest signal and, in noisy examples, this many standard errors.
const LEAST_SHARE: f64 = 0.1;
const ERRORS: f64 = 2.5;

/// A noisy example votes for the shapes that it makes this much likelier than noise, on a log scale.
const LEAST_EVIDENCE: f64 = 3.0;

/// The votes that the shapes share from the start, as a share of the examples.
const PSEUDOCOUNT_SHARE: f64 = 0.2;

/// `(sensor, signal)` pairs with the sensors ascending, and a prior weight.
type WeightedShape = (Vec<(usize, f64)>, f64);

/// The clusters and the neighbourhoods.
pub(super) fn families(training: &TrainingSet<'_>) -> Result<[Option<Shapes>; 2]> {
    let similarity = Similarity::new(training)?;
    if similarity.sensors.is_empty() {
        return Ok([None, None]);
    }
    Ok([finish(similarity.clusters()?, training)?, finish(similarity.neighbourhoods(), training)?])
}

struct Similarity<'a> {
    training: &'a TrainingSet<'a>,
    /// Those compared, ascending. The other fields follow their order.
    sensors: Vec<usize>,
    /// The root mean square of each one's excess over its floor.
    norms: Vec<f64>,
    /// Each one's signal when active. Noisy examples give only its sign.
    signals: Vec<f64>,
    /// The cosines between their excesses.
    cosines: Array2<f64>,
}

impl<'a> Similarity<'a> {
    fn new(training: &'a TrainingSet<'a>) -> Result<Self> {
        let (means, squares) = (training.means_of(|value| value), training.means_of(|value| value * value));
        // The mean product of two excesses, from that of the readings.
        let centred = |product: f64, one: usize, other: usize| {
            let floors = [one, other].map(|sensor| training.floor(sensor));
            product - floors[0] * means[other] - floors[1] * (means[one] - floors[0])
        };
        let norm = |sensor: usize| centred(squares[sensor], sensor, sensor).sqrt();
        let mut sensors: Vec<_> = (0..means.len()).filter(|&sensor| norm(sensor).is_normal()).collect();
        let activity = |sensor: usize| norm(sensor) / training.noise.deviation(sensor);
        sensors.sort_by(|&a, &b| activity(b).total_cmp(&activity(a)));
        sensors.truncate(MOST_SENSORS);
        sensors.sort_unstable();
        check_affordable("a number of pairs of sensors", sensors.len().pow(2) as u64, BYTES_PER_PAIR)?;

        let mut places = vec![None; means.len()];
        sensors.iter().enumerate().for_each(|(place, &sensor)| places[sensor] = Some(place));
        let (count, places) = (training.rows.rows(), &places);
        let row =
            |row| training.rows.entries(row).filter_map(|(sensor, value)| Some((places[sensor]?, value)));
        let mut cosines = sparse_gram(&SparseRows::from_rows(sensors.len(), (0..count).map(row)));
        let norms: Vec<_> = sensors.iter().map(|&sensor| norm(sensor)).collect();
        for (one, mut row) in cosines.axis_iter_mut(Axis(0)).enumerate() {
            for (other, cosine) in row.iter_mut().enumerate() {
                // In one order for both halves, so that the matrix is exactly symmetric.
                let (low, high) = (sensors[one.min(other)], sensors[one.max(other)]);
                *cosine = centred(*cosine / count as f64, low, high) / (norms[one] * norms[other]);
            }
        }
        let signals = match training.kind {
            ExampleKind::Clean => {
                let (signed, sizes) = (training.means_of(|x| x * x.abs()), training.means_of(f64::abs));
                sensors.iter().map(|&sensor| signed[sensor] / sizes[sensor]).collect()
            }
            ExampleKind::Noisy => {
                let falls = training.noise.kind() == NoiseKind::Gaussian && means.iter().sum::<f64>() < 0.0;
                vec![if falls { -1.0 } else { 1.0 }; sensors.len()]
            }
        };
        Ok(Self { training, sensors, norms, signals, cosines })
    }

    /// The nodes of the hierarchy, each weighted by how much more alike its halves are than it and its sibling.
    fn clusters(&self) -> Result<Vec<WeightedShape>> {
        let tree = haar::from_similarity(self.cosines.view())
            .map_err(|cause| Error::Solver { cause: cause.to_string() })?;
        // In this order every node's members stand side by side.
        let (order, nodes) = (tree.members(tree.root()), tree.root() + 1);
        let (mut starts, mut outer, mut weights) = (vec![0; nodes], vec![0.0; nodes], vec![0.0; nodes]);
        for node in (0..nodes).rev() {
            let members = &order[starts[node]..][..tree.size(node)];
            let inner =
                tree.children(node).map_or(f64::from(self.training.kind == ExampleKind::Clean), |halves| {
                    let (first, second) = members.split_at(tree.size(halves[0]));
                    let across =
                        |&one: &usize| second.iter().map(|&other| self.cosines[[one, other]]).sum::<f64>();
                    let inner = first.iter().map(across).sum::<f64>() / (first.len() * second.len()) as f64;
                    (starts[halves[0]], starts[halves[1]]) = (starts[node], starts[node] + first.len());
                    halves.into_iter().for_each(|half| outer[half] = inner.max(0.0));
                    inner
                });
            weights[node] = (inner - outer[node]) * (members.len() as f64).sqrt();
        }
        let mut kept: Vec<_> = (0..nodes).filter(|&node| weights[node] > TIE).collect();
        let per_entry = |node: usize| weights[node] / tree.size(node) as f64;
        kept.sort_by(|&a, &b| per_entry(b).total_cmp(&per_entry(a)));
        let mut entries = 0;
        let affordable = |&node: &usize| {
            entries += tree.size(node);
            entries <= ENTRIES_PER_SENSOR * self.sensors.len()
        };
        let candidate = |node: usize| {
            let members = sorted(&order[starts[node]..][..tree.size(node)]);
            (
                members.into_iter().map(|place| (self.sensors[place], self.signals[place])).collect(),
                weights[node],
            )
        };
        Ok(kept.into_iter().take_while(affordable).map(candidate).collect())
    }

    /// For each sensor, the regression of the others on it.
    fn neighbourhoods(&self) -> Vec<WeightedShape> {
        let TrainingSet { rows, kind, .. } = self.training;
        let (clean, size) = (*kind == ExampleKind::Clean, self.sensors.len());
        let sampling_error = if clean { 0.0 } else { ERRORS * ERRORS / rows.rows() as f64 };
        // Each clean example shares one vote among its sensors.
        let mut votes = vec![f64::from(!clean); rows.columns()];
        for row in (0..rows.rows()).filter(|_| clean).map(|row| rows.row(row).0) {
            row.iter().for_each(|&sensor| votes[sensor as usize] += (row.len() as f64).recip());
        }
        let candidate = |anchor: usize| {
            let slope = |(other, &cosine): (usize, &f64)| {
                let significant =
                    cosine * cosine > sampling_error && (clean || cosine > 0.0 && other != anchor);
                let unit = self.norms[other] / self.norms[anchor] * self.training.unit(self.sensors[other]);
                (
                    self.sensors[other],
                    if significant { (cosine - sampling_error / cosine) * unit } else { 0.0 },
                )
            };
            let mut slopes: Vec<_> = self.cosines.row(anchor).iter().enumerate().map(slope).collect();
            let peak = slopes.iter().fold(0.0, |peak, entry| entry.1.abs().max(peak));
            if !clean {
                // A sensor's own signal is hidden by its noise, and is taken to match its best neighbour's.
                slopes[anchor].1 = peak;
            }
            let strong = slopes.into_iter().filter(|entry| entry.1.abs() > (LEAST_SHARE + TIE) * peak);
            let signals = strong.map(|(sensor, slope)| (sensor, slope * self.signals[anchor]));
            (signals.collect::<Vec<_>>(), votes[self.sensors[anchor]])
        };
        // Large neighbourhoods overlap so much that a sample of them serves.
        let sampled: Vec<_> =
            (0..size).step_by(size.isqrt()).map(|anchor| candidate(anchor).0.len()).collect();
        let stride = sampled.iter().sum::<usize>().div_ceil(sampled.len() * 2 * ENTRIES_PER_SENSOR).max(1);
        (0..size).step_by(stride).map(candidate).filter(|candidate| !candidate.0.is_empty()).collect()
    }
}

/// Noisy examples show neither the strength of a shape nor its weight at a glance. It is made just
/// detectable, and the examples vote.
fn finish(mut candidates: Vec<WeightedShape>, training: &TrainingSet<'_>) -> Result<Option<Shapes>> {
    let TrainingSet { rows, kind, noise } = training;
    if candidates.is_empty() {
        return Ok(None);
    }
    let total: f64 = candidates.iter().map(|candidate| candidate.1).sum();
    for (profile, weight) in candidates.iter_mut().filter(|_| *kind == ExampleKind::Noisy) {
        let peak = profile.iter().fold(0.0, |peak, entry| entry.1.abs().max(peak));
        profile.iter_mut().for_each(|entry| entry.1 /= peak);
        let strength = faintest_signal(profile, 1, *weight / total, noise);
        profile.iter_mut().for_each(|entry| entry.1 *= strength);
    }
    let (signals, weights): (Vec<_>, _) = candidates.into_iter().unzip();
    let shapes = Shapes::new(SparseRows::from_rows(rows.columns(), signals), weights, Form::One)?;
    if *kind == ExampleKind::Clean {
        return Ok(Some(shapes));
    }
    let (mixture, count) = (Mixture::new(shapes.clone(), (*noise).clone())?, shapes.count());
    let offsets: Vec<_> =
        (0..count).map(|shape| mixture.constants[shape] - shapes.log_prior(shape)).collect();
    let vote = |responses: &[f64]| {
        let ratios = responses.iter().zip(&offsets).map(|(response, offset)| response + offset).enumerate();
        let supported: Vec<_> =
            ratios.filter(|entry| entry.1 > LEAST_EVIDENCE).chain([(count, LEAST_EVIDENCE)]).collect();
        likelihoods(supported.into_iter())
    };
    let votes = mixture.map_responses(rows, &(0..rows.rows()).collect::<Vec<_>>(), vote);
    let pseudocounts: Vec<_> = shapes
        .weights()
        .iter()
        .chain(&[1.0])
        .map(|weight| weight * PSEUDOCOUNT_SHARE * rows.rows() as f64)
        .collect();
    let mut weights = likeliest_weights(&SparseRows::from_rows(count + 1, votes), &pseudocounts);
    weights.pop();
    Shapes::new(shapes.signals().clone(), weights, Form::One).map(Some)
}
