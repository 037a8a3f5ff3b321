//! How deep events start: a normal law over a floor that reaches every depth.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::geometry::ArrayGeometry;

/// The least share of the prior that is kept for depths that have had no event.
pub(crate) const UNSEEN_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DepthPrior {
    pub mean: f64,
    pub deviation: f64,
    /// The share that the floor holds.
    #[serde(default = "least_floor")]
    pub floor: f64,
}

fn least_floor() -> f64 {
    UNSEEN_SHARE
}

/// The prior around one depth.
pub(crate) struct LocalPrior {
    pub density: f64,
    /// The slope and the curvature of its logarithm, as a least-squares step needs them.
    pub pull: f64,
    pub precision: f64,
    /// The chance that an event at this depth is of the normal part.
    pub is_usual: f64,
}

impl DepthPrior {
    /// The floor is `a / (a + z)²` at `z` below the ceiling, so half of it lies below `a` and a tenth below `9 a`.
    #[inline]
    pub fn at(&self, depth: f64, geometry: &ArrayGeometry) -> LocalPrior {
        let scale = 0.5 * geometry.neighbourhood + (geometry.datum - geometry.ceiling);
        let (widened, offset) = (scale + depth - geometry.ceiling, (depth - self.mean) / self.deviation);
        let floor = self.floor * scale / (widened * widened);
        let normal = (1.0 - self.floor) * (-0.5 * offset * offset).exp() / (self.deviation * TAU.sqrt());
        let is_usual = normal / (normal + floor);
        let mixed = |usual: f64, unusual: f64| is_usual * usual + (1.0 - is_usual) * unusual;
        LocalPrior {
            density: normal + floor,
            pull: mixed(-offset / self.deviation, -2.0 / widened),
            precision: mixed(self.deviation.powi(-2), 2.0 / (widened * widened)),
            is_usual,
        }
    }
}
