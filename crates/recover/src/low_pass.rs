use ndarray::{Array1, ArrayView1};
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
        Ok(Self {
            filled,
            weights: weights.iter().any(|&weight| weight != weights[0]).then(|| weights.mapv(relative)),
            variance: spread * weights.len() as f64 / (observed * observed),
        })
    }

    /// The `k` that minimises Mallows's unbiased estimate of the squared error: the energy left out plus
    /// `2 k deviation²`.
    pub fn best_size(&self, basis: &Eigenbasis<'_>, deviation: f64) -> Result<usize> {
        let (price, sizes) = (2.0 * deviation * deviation * self.variance, basis.sizes());
        let mut gains = vec![0.0];
        for coefficient in basis.transform(self.filled.view())? {
            gains.push(gains[gains.len() - 1] + coefficient * coefficient - price);
        }
        let gain = |size: usize| gains[size - sizes[0]];
        Ok(sizes.iter().fold(sizes[0], |best, &size| if gain(size) > gain(best) { size } else { best }))
    }

    /// The estimate from the first `size` vectors, where `size` is one of [`Eigenbasis::sizes`].
    pub fn estimate(&self, basis: &Eigenbasis<'_>, size: usize) -> Result<Array1<f64>> {
        let project = |signal: &Array1<f64>| basis.project(signal.view(), size);
        let mut estimate = project(&self.filled)?;
        let Some(weights) = &self.weights else { return Ok(estimate) };
        // Conjugate gradients on the normal equations, within the span of the vectors.
        let pull = (&self.filled - &estimate) * weights;
        let (mut residual, enough) = (project(&pull)?, TOLERANCE * TOLERANCE * pull.dot(&pull));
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
