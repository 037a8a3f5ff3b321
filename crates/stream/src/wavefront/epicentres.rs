//! Where events start: `(1 - share) floor + share mean K(x - epicentre)`, a kernel density over a floor that
//! covers everywhere. The bandwidth and share maximise the leave-one-out likelihood (Duin, 1976).

use std::{f64::consts::PI, ops::Range};

use serde::{Deserialize, Serialize};
use sparsense_core::{Point, Time, distance};

use super::geometry::ArrayGeometry;

const MOST_EPICENTRES: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EpicentreDensity {
    epicentres: Vec<Point>,
    /// Their origin times, ascending, so that no event is its own evidence when it is seen again.
    #[serde(default)]
    origins: Vec<Time>,
    pub bandwidth: f64,
    /// The share of the prior that the epicentres hold.
    pub share: f64,
}

/// A kernel with a long tail, so that one bandwidth serves tight and loose clusters.
#[inline]
fn kernel(a: &Point, b: &Point, squared_bandwidth: f64) -> f64 {
    let squared: f64 = (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum();
    squared_bandwidth / (PI * (squared_bandwidth + squared).powi(2))
}

impl EpicentreDensity {
    /// Chooses the bandwidth and share that best predict each epicentre from the others. Each has an origin time
    /// and a probability of being real, in proportion to which it is kept.
    pub fn learn(mut events: Vec<(Time, Point, f64)>, geometry: &ArrayGeometry, narrowest: f64) -> Self {
        events.sort_by_key(|event| event.0);
        let step = (events.iter().map(|event| event.2).sum::<f64>() / MOST_EPICENTRES as f64).max(1.0);
        let mut owed = 0.5 * step;
        events.retain(|event| {
            let is_kept = owed + event.2 >= step;
            owed += event.2 - if is_kept { step } else { 0.0 };
            is_kept
        });
        let (origins, epicentres): (Vec<_>, Vec<_>) =
            events.into_iter().map(|event| (event.0, event.1)).unzip();
        let floors: Vec<f64> = epicentres.iter().map(|&point| geometry.floor_density(point)).collect();
        let widest = epicentres.iter().map(|&point| distance(point, geometry.middle)).fold(0.0, f64::max);
        let (mut best, others) = ((0.0, 0.0, 0.0), (epicentres.len() as f64 - 1.0).max(1.0));
        for bandwidth in
            (0..24).map(|step| narrowest * 1.6_f64.powi(step)).take_while(|&width| width < widest)
        {
            let over_floor = |(point, floor): (&Point, &f64)| {
                let all: f64 =
                    epicentres.iter().map(|other| kernel(point, other, bandwidth * bandwidth)).sum();
                (all - kernel(point, point, bandwidth * bandwidth)).max(0.0) / (others * floor)
            };
            let ratios: Vec<f64> = epicentres.iter().zip(&floors).map(over_floor).collect();
            for share in [0.3, 0.55, 0.8] {
                let gain: f64 = ratios.iter().map(|ratio| (1.0 - share + share * ratio).ln()).sum();
                if gain > best.0 {
                    best = (gain, bandwidth, share);
                }
            }
        }
        if best.0 > 0.0 {
            Self { epicentres, origins, bandwidth: best.1, share: best.2 }
        } else {
            Self::default()
        }
    }

    pub fn is_valid(&self) -> bool {
        (0.0..1.0).contains(&self.share)
            && (self.epicentres.is_empty() || (1e-9..1e20).contains(&self.bandwidth))
            && self.origins.len() <= self.epicentres.len()
            && self.epicentres.as_flattened().iter().all(|coordinate| coordinate.is_finite())
    }

    /// The prior per square kilometre around a point known to within `error`, given the floor's there. Events
    /// that began at the times `without` are left out.
    pub fn density(&self, point: Point, error: f64, floor: f64, without: Range<Time>) -> f64 {
        let [first, end] =
            [without.start, without.end].map(|time| self.origins.partition_point(|&origin| origin < time));
        let others = self.epicentres[..first].iter().chain(&self.epicentres[end..]);
        let squared_bandwidth = self.bandwidth.powi(2) + error * error;
        let learned: f64 = others.map(|other| kernel(&point, other, squared_bandwidth)).sum();
        (1.0 - self.share) * floor + self.share * learned / self.epicentres.len().max(1) as f64
    }
}
