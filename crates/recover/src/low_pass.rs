use ndarray::{Array1, ArrayView1};
use rayon::prelude::*;
use sparsense_basis::laplacian::Eigenbasis;
use sparsense_core::{Error as CoreError, Progress};
use sparsense_linalg::laplacian::Laplacian;

use crate::{EdgeLasso, Observations, Result, unmetered::Unmetered};

/// A reading filled from its neighbours counts as this share of an average one: enough to keep the fit well
/// posed where many are missing, too little to compete with real readings.
const FILLED_WEIGHT: f64 = 0.05;
/// The relative residual at which a weighted fit stops.
const TOLERANCE: f64 = 1e-10;
const STEP_LIMIT: usize = 5000;
/// The noise's energy has a deviation of `sqrt(2 vertices)` variances; this times `sqrt(vertices)` is 3.5 of
/// those.
const NOISE_UNCERTAINTY: f64 = 5.0;

/// The Laplacian eigenbasis estimator (Sharpnack and Singh, 2010), for one snapshot.
///
/// It projects the readings on the graph's `k` smoothest eigenvectors, at a cost of O(vertices k). With
/// unequal weights the projection is a weighted least-squares fit. Missing readings are first filled with a
/// median of their neighbours.
#[derive(Clone, Debug)]
pub struct LowPass {
    filled: Array1<f64>,
    /// Absent if they are all the same.
    weights: Option<Array1<f64>>,
    /// The variance of a low coefficient, where a reading of weight 1 has variance 1.
    variance: f64,
    /// The energy of the filled readings about their component means.
    energy: f64,
}

/// How many eigenvectors suit a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeChoice {
    /// The best among those of the basis.
    pub size: usize,
    /// Whether a larger basis is unlikely to hold a better one: this lies in the first half, and what the whole
    /// leaves out is little more than noise.
    pub settled: bool,
}

impl LowPass {
    /// Prepares a snapshot for projection. `progress` may interrupt it, and is not advanced.
    pub fn new(laplacian: &Laplacian, observations: &Observations, progress: &dyn Progress) -> Result<Self> {
        observations.check_fits(laplacian.graph())?;
        let (weights, observed) = (ArrayView1::from(&observations.weights), observations.observed() as f64);
        let filled = EdgeLasso::new(0.0)?.fit(laplacian.graph(), observations, &Unmetered(progress))?.values;
        let spread: f64 = weights.iter().filter(|&&weight| weight > 0.0).map(|weight| weight.recip()).sum();
        let mean_weight = weights.sum() / observed;
        let relative = |weight: f64| if weight > 0.0 { weight / mean_weight } else { FILLED_WEIGHT };
        let mut centred = filled.to_vec();
        laplacian.remove_means(&mut centred);
        Ok(Self {
            energy: centred.iter().map(|value| value * value).sum(),
            filled,
            weights: weights.iter().any(|&weight| weight != weights[0]).then(|| weights.mapv(relative)),
            variance: spread * weights.len() as f64 / (observed * observed),
        })
    }

    /// The `k` that minimises the unbiased estimate of the squared error of Mallows (1973): the energy left
    /// out plus `2 k deviation²`.
    pub fn best_size(&self, basis: &Eigenbasis<'_>, deviation: f64) -> Result<usize> {
        Ok(Self::choose_sizes(std::slice::from_ref(self), basis, &[deviation])?[0].size)
    }

    /// The [`best_size`](Self::best_size) of several snapshots, with a deviation each, at little more cost.
    pub fn choose_sizes(
        snapshots: &[Self],
        basis: &Eigenbasis<'_>,
        deviations: &[f64],
    ) -> Result<Vec<SizeChoice>> {
        CoreError::check_count("deviations", snapshots.len(), deviations.len())?;
        let squares = basis.transform_all(&filled(snapshots))?.pow2();
        let rows = snapshots.iter().zip(squares.rows()).zip(deviations);
        Ok(rows
            .map(|((snapshot, squares), &deviation)| snapshot.choose(basis.sizes(), squares, deviation))
            .collect())
    }

    fn choose(&self, sizes: &[usize], squares: ArrayView1<'_, f64>, deviation: f64) -> SizeChoice {
        let (noise, mut gains) = (deviation * deviation * self.variance, vec![0.0]);
        squares.iter().for_each(|square| gains.push(gains[gains.len() - 1] + square - 2.0 * noise));
        let gain = |size: usize| gains[size - sizes[0]];
        let size =
            sizes.iter().fold(sizes[0], |best, &size| if gain(size) > gain(best) { size } else { best });
        let (vertices, unseen) = (self.filled.len(), self.filled.len() - sizes[0] - squares.len());
        // Further vectors must first make up what those since the best have lost.
        let allowed = noise * (unseen as f64 + NOISE_UNCERTAINTY * (vertices as f64).sqrt()) + gain(size)
            - gains[squares.len()];
        let settled =
            unseen == 0 || 2 * (size - sizes[0]) <= squares.len() && self.energy - squares.sum() <= allowed;
        SizeChoice { size, settled }
    }

    /// The estimate from the first `size` vectors, where `size` is one of [`Eigenbasis::sizes`].
    pub fn estimate(&self, basis: &Eigenbasis<'_>, size: usize) -> Result<Array1<f64>> {
        self.reweighted(basis, size, basis.project(self.filled.view(), size)?)
    }

    /// The estimates of several snapshots, with a size each. Those with even weights cost little more than one.
    pub fn estimate_all(
        snapshots: &[Self],
        basis: &Eigenbasis<'_>,
        sizes: &[usize],
    ) -> Result<Vec<Array1<f64>>> {
        let projections = basis.project_all(&filled(snapshots), sizes)?;
        let rows = snapshots.par_iter().zip(sizes).zip(projections);
        rows.map(|((snapshot, &size), projection)| snapshot.reweighted(basis, size, projection)).collect()
    }

    /// The weighted fit, starting from the plain projection.
    fn reweighted(
        &self,
        basis: &Eigenbasis<'_>,
        size: usize,
        mut estimate: Array1<f64>,
    ) -> Result<Array1<f64>> {
        let Some(weights) = &self.weights else { return Ok(estimate) };
        let project = |signal: &Array1<f64>| basis.project(signal.view(), size);
        // Conjugate gradients on the normal equations, within the span of the vectors.
        let gradient = (&self.filled - &estimate) * weights;
        let (mut residual, enough) = (project(&gradient)?, TOLERANCE * TOLERANCE * gradient.dot(&gradient));
        let mut direction = residual.clone();
        for _ in 0..STEP_LIMIT {
            let error = residual.dot(&residual);
            if error <= enough {
                return Ok(estimate);
            }
            let weighted = &direction * weights;
            let step = error / direction.dot(&weighted);
            estimate.scaled_add(step, &direction);
            residual.scaled_add(-step, &project(&weighted)?);
            direction = direction * (residual.dot(&residual) / error) + &residual;
        }
        Err(CoreError::Solver { cause: "the sensor weights are too uneven for a fit of eigenvectors".into() }
            .into())
    }
}

fn filled(snapshots: &[LowPass]) -> Vec<ArrayView1<'_, f64>> {
    snapshots.iter().map(|snapshot| snapshot.filled.view()).collect()
}
