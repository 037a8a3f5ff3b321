//! Travel times on one network.

use std::sync::Arc;

use super::{
    geometry::ArrayGeometry,
    layers::TravelTable,
    propagation::{P, Propagation, S},
};

/// The mantle's slowness as a share of the crust's, and the crust's thickness in kilometres.
const MANTLE: (f64, f64) = (0.735, 35.0);
/// About the distance beyond which the head wave along the top of the mantle arrives first.
pub(crate) const CROSSOVER_KM: f64 = 150.0;
/// Sources are sought out to this many times the radius of the sensors that feel them.
pub(crate) const FARTHEST_RADII: f64 = 30.0;

/// A network with a model of how waves cross it.
#[derive(Clone, Debug)]
pub(crate) struct Waves {
    pub geometry: Arc<ArrayGeometry>,
    /// From the user's velocity model, if there is one.
    pub table: Option<Arc<TravelTable>>,
    pub model: Propagation,
}

/// The way that a wave takes to a sensor.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Path {
    /// The travel time over the wave's slowness at the sensors' mean depth.
    pub length: f64,
    /// Its slope in the distance, over that distance.
    pub per_offset: f64,
    /// Its slope in the source's depth.
    pub per_depth: f64,
    /// Its slope in the velocity gradient.
    pub per_gradient: f64,
}

impl Waves {
    /// The direct P and S paths between two depths that are `squared_distance` apart on the map.
    #[inline(always)]
    pub fn paths(&self, squared_distance: f64, source: f64, sensor: f64) -> [Path; 2] {
        let drop = source - sensor;
        let squared_range = squared_distance + drop * drop + 1e-18;
        let range = squared_range.sqrt();
        if let Some(table) = &self.table {
            let distance = squared_distance.sqrt().max(1e-9);
            return table.ratios(distance, source, sensor).map(|[ratio, per_distance, per_depth]| Path {
                length: range * ratio,
                per_offset: ratio / range + range * per_distance / distance,
                per_depth: ratio * drop / range + range * per_depth,
                per_gradient: 0.0,
            });
        }
        // In a linear gradient rays are arcs, which shortens the time by `asinh(y) / y`. The root is within 1.5% of that
        // up to `y = 3`, where a ray turns at three times the speed at the surface.
        let (gradient, datum) = (self.model.gradient, self.geometry.datum);
        let [at_source, at_sensor] =
            [source, sensor].map(|depth| (1.0 + gradient * (depth - datum)).max(0.3));
        let squared_slowing = (at_source * at_sensor).recip();
        let third_of_squared_y = gradient * gradient * squared_slowing * squared_range / 12.0;
        let length = (squared_range * squared_slowing / (1.0 + 2.0 * third_of_squared_y).sqrt()).sqrt();
        let per_range = length / range * (1.0 + third_of_squared_y) / (1.0 + 2.0 * third_of_squared_y);
        let sag = 0.5 * range * per_range * squared_slowing;
        let direct = Path {
            length,
            per_offset: per_range / range,
            per_depth: per_range * drop / range - sag * gradient * at_sensor,
            per_gradient: -sag
                * ((source - datum) * at_sensor
                    + (sensor - datum) * at_source
                    + gradient * squared_range / 6.0),
        };
        [direct; 2]
    }

    /// The head wave's path, if the model has one and it comes before the `direct` wave.
    #[inline(always)]
    pub fn head_wave(&self, squared_distance: f64, source: f64, direct: &Path) -> Option<Path> {
        if !self.model.head_wave || direct.length < 2.0 * MANTLE.1 {
            return None;
        }
        let (per_km_of_crust, in_mantle) = ((1.0 - MANTLE.0 * MANTLE.0).sqrt(), (source - MANTLE.1).max(0.0));
        let along = (squared_distance + in_mantle * in_mantle).sqrt();
        let length = MANTLE.0 * along + per_km_of_crust * (2.0 * MANTLE.1 - source.min(MANTLE.1));
        let per_depth = if in_mantle > 0.0 { MANTLE.0 * in_mantle / along } else { -per_km_of_crust };
        (length < direct.length).then_some(Path {
            length,
            per_offset: MANTLE.0 / along,
            per_depth,
            per_gradient: 0.0,
        })
    }

    /// The travel time from the usual depth to a sensor at `depth`, `distance` from the epicentre.
    pub fn travel(&self, wave: usize, distance: f64, depth: f64) -> f64 {
        let (squared, source) = (distance * distance, self.model.depth.mean);
        let direct = self.paths(squared, source, depth)[wave];
        let head = self.head_wave(squared, source, &direct).filter(|_| wave == P);
        head.unwrap_or(direct).length * self.model.slowness[wave].mean
    }

    /// The seconds that an S wave takes over a neighbourhood of sensors. Other times are derived from it.
    pub fn crossing(&self) -> f64 {
        self.travel(S, self.geometry.neighbourhood, self.geometry.datum)
    }

    /// Picks closer together than this on one sensor are one disturbance.
    pub fn repeat_seconds(&self) -> f64 {
        self.model.repeat_seconds.max(2.0 * self.model.pick_error[P])
    }
}
