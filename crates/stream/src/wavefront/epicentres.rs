//! Where events start: `(1 - share) floor + share mean K(x - epicentre)`, a kernel density over a floor that
//! covers everywhere. The bandwidth and share maximise the leave-one-out likelihood (Duin, 1976).

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};
use sparsense_core::{Point, distance};

/// The least share of the prior kept for places that have had no event.
const UNSEEN_SHARE: f64 = 0.2;
const MOST_EPICENTRES: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EpicentreDensity {
    epicentres: Vec<Point>,
    bandwidth: f64,
    /// The share of the prior that the epicentres hold.
    share: f64,
}

/// A kernel with a long tail, so that one bandwidth serves tight and loose clusters.
fn kernel(squared_distance: f64, bandwidth: f64) -> f64 {
    let squared = bandwidth * bandwidth;
    squared / (PI * (squared + squared_distance).powi(2))
}

impl EpicentreDensity {
    /// Chooses the bandwidth and share that best predict each epicentre from the others.
    /// Each comes with the floor's density there.
    pub fn learn(epicentres: &[(Point, f64)], narrowest: f64) -> Self {
        let kept: Vec<_> =
            epicentres.iter().step_by(epicentres.len().div_ceil(MOST_EPICENTRES).max(1)).collect();
        let mut best = (0.0, Self::default());
        for bandwidth in (0..14).map(|step| narrowest * 1.5_f64.powi(step)) {
            let from_others = |&&(point, floor): &&(Point, f64)| {
                let all: f64 =
                    kept.iter().map(|other| kernel(distance(point, other.0).powi(2), bandwidth)).sum();
                (all - kernel(0.0, bandwidth)).max(0.0) / (kept.len() as f64 - 1.0).max(1.0) / floor
            };
            let ratios: Vec<f64> = kept.iter().map(from_others).collect();
            for share in [0.3, 0.55, 1.0 - UNSEEN_SHARE] {
                let gain: f64 = ratios.iter().map(|ratio| (1.0 - share + share * ratio).ln()).sum();
                if gain > best.0 {
                    best = (
                        gain,
                        Self { epicentres: kept.iter().map(|kept| kept.0).collect(), bandwidth, share },
                    );
                }
            }
        }
        best.1
    }

    pub fn is_valid(&self) -> bool {
        (0.0..1.0).contains(&self.share)
            && (self.epicentres.is_empty() || (1e-6..1e20).contains(&self.bandwidth))
            && self.epicentres.as_flattened().iter().all(|coordinate| coordinate.is_finite())
    }

    /// The prior per square kilometre around a point known to within `error`, given the floor's there.
    pub fn density(&self, point: Point, error: f64, floor: f64) -> f64 {
        let bandwidth = self.bandwidth.hypot(error);
        let squared = |other: &Point| (0..3).map(|axis| (point[axis] - other[axis]).powi(2)).sum();
        let learned: f64 = self.epicentres.iter().map(|other| kernel(squared(other), bandwidth)).sum();
        (1.0 - self.share) * floor + self.share * learned / self.epicentres.len().max(1) as f64
    }
}
