use ndarray::ArrayView1;
use sparsense_core::{Detector, Error, Projection, Result};

use super::{Less, Relaxation, search::CuttingPlanes};

/// A score is refused if its bounds are further apart than this share of it, or of the largest reading.
const ACCEPTED_GAP: f64 = 1e-7;

impl Less {
    /// The score of a snapshot with its maximiser and certificate.
    pub fn solve(&self, readings: ArrayView1<'_, f64>) -> Result<Relaxation> {
        CuttingPlanes::new(self, &self.responses_to(readings)?).run(f64::NEG_INFINITY)
    }

    /// The score, or `floor` if that is higher. A high floor takes fewer cuts.
    pub(super) fn score_above(&self, readings: &[f64], floor: f64) -> Result<f64> {
        let Relaxation { score, upper_bound, .. } = CuttingPlanes::new(self, readings).run(floor)?;
        let (score, scale) =
            (score.max(floor), readings.iter().fold(score.abs(), |scale, reading| scale.max(reading.abs())));
        if upper_bound - score <= ACCEPTED_GAP * scale {
            return Ok(score);
        }
        let cause =
            format!("less is only known to lie from {score} to {upper_bound}; are the weights extreme?");
        Err(Error::Solver { cause })
    }
}

impl Detector for Less {
    fn projection(&self) -> &Projection {
        &self.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        self.score_above(responses, f64::NEG_INFINITY)
    }

    /// The sensors with at least half the maximiser's highest value.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let membership = self.solve(readings)?.membership;
        let half = membership.iter().copied().fold(f64::MIN_POSITIVE, f64::max) / 2.0;
        Ok((0..membership.len()).filter(|&sensor| membership[sensor] >= half).collect())
    }
}
