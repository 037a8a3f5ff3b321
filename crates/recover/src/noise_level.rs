use sparsense_core::{
    Graph,
    robust::{NORMAL_QUARTILE, quantile},
};

use crate::{Observations, Result};

/// Readings are coarse if more than this share of the edges join equal ones, which continuous noise never
/// does.
const COARSE_SHARE: f64 = 0.05;

/// How noisy a snapshot is, which is what the automatic settings depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NoiseLevel {
    /// The standard deviation of a reading of weight 1.
    pub deviation: f64,
    /// Whether neighbours often read exactly the same, as with zeros and ones or small counts.
    pub coarse: bool,
}

impl NoiseLevel {
    /// Estimates the level from the differences along edges.
    ///
    /// It takes their median size, so the boundaries of a pattern do not count as noise. The median of coarse
    /// differences says little, so there it takes their root mean square. The deviation is 0 if no edge has a
    /// reading at both ends.
    pub fn estimate(graph: &Graph, observations: &Observations) -> Result<Self> {
        observations.check_fits(graph)?;
        let Observations { readings, weights } = observations;
        let observed = graph
            .edges()
            .map(|edge| (edge.from, edge.to))
            .filter(|&(from, to)| weights[from] > 0.0 && weights[to] > 0.0);
        let step = |(from, to): (usize, usize)| {
            (readings[from] - readings[to]).abs() / (weights[from].recip() + weights[to].recip()).sqrt()
        };
        let steps: Vec<f64> = observed.map(step).collect();
        let count = steps.len();
        if count == 0 {
            return Ok(Self { deviation: 0.0, coarse: false });
        }
        let coarse = steps.iter().filter(|&&step| step == 0.0).count() as f64 > COARSE_SHARE * count as f64;
        let deviation = if coarse {
            (steps.iter().map(|step| step * step).sum::<f64>() / count as f64).sqrt()
        } else {
            quantile(steps, 0.5).unwrap_or(0.0) / NORMAL_QUARTILE
        };
        Ok(Self { deviation, coarse })
    }
}
