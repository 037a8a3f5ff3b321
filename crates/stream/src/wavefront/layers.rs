//! First arrivals through a given 1-D velocity model.
//!
//! The model is cut into thin layers of constant speed. A ray of horizontal slowness `p` takes `p d + τ(p)` over
//! a distance `d`, where `τ` sums `thickness × sqrt(slowness² - p²)` over the layers that it crosses. The direct
//! ray has the largest such time, and a head wave has the `p` of the layer that it runs along.

use serde::{Deserialize, Serialize};
use sparsense_core::{Error, Result};

use super::{
    geometry::ArrayGeometry,
    propagation::{P, S, S_SLOWNESS_RATIO},
};

/// Nodes of the table in distance, source depth and sensor depth.
const NODES: [usize; 3] = [96, 64, 4];

/// P and S speeds by depth below sea level, in kilometres and seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VelocityModel(Vec<(f64, [f64; 2])>);

impl VelocityModel {
    /// Takes rows of depth, P speed and S speed, in order of depth. A missing S speed is the P speed over 1.76.
    ///
    /// If any depth is listed twice, the speeds jump there and change linearly between the other depths.
    /// Otherwise each row is the top of a layer of constant speed.
    pub fn new(rows: impl IntoIterator<Item = (f64, f64, Option<f64>)>) -> Result<Self> {
        let row = |(depth, p, s): (f64, f64, Option<f64>)| (depth, [p, s.unwrap_or(p / S_SLOWNESS_RATIO)]);
        let model = Self(rows.into_iter().map(row).collect());
        model.check().map(|()| model)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let mut above = self.0.first().ok_or(Error::Empty { what: "layers" })?.0;
        for &(depth, [p, s]) in &self.0 {
            Error::check_range(
                (above..1e5).contains(&depth),
                "a layer's depth",
                "no less than the one before",
                depth,
            )?;
            Error::check_range((1e-3..30.0).contains(&p), "a P speed", "from 0.001 to 30 km/s", p)?;
            Error::check_range((1e-4..p).contains(&s), "an S speed", "above 0 and below the P speed", s)?;
            above = depth;
        }
        Ok(())
    }

    /// The P and S speeds at a depth.
    pub(crate) fn speeds_at(&self, depth: f64) -> [f64; 2] {
        let below = self.0.partition_point(|row| row.0 <= depth);
        let (top, speeds) = self.0[below.saturating_sub(1)];
        match self.0.get(below).filter(|_| below > 0 && self.0.windows(2).any(|pair| pair[0].0 == pair[1].0))
        {
            Some(&(base, next)) => {
                [P, S].map(|wave| speeds[wave] + (next[wave] - speeds[wave]) * (depth - top) / (base - top))
            }
            None => speeds,
        }
    }
}

/// Nodes that are spaced as squares, so that they are closest where times curve most.
#[derive(Clone, Copy, Debug)]
struct Axis {
    start: f64,
    span: f64,
    nodes: usize,
}

impl Axis {
    fn at(&self, node: usize) -> f64 {
        self.start + self.span * (node as f64 / (self.nodes - 1) as f64).powi(2)
    }

    /// The node before `value`, how far it is towards the next, and the rate at which that grows.
    #[inline]
    fn place(&self, value: f64) -> (usize, f64, f64) {
        let last = (self.nodes - 1) as f64;
        let node = ((((value - self.start) / self.span).max(0.0).sqrt() * last) as usize).min(self.nodes - 2);
        let rate = last * last / (self.span * (2 * node + 1) as f64);
        let share = (value - self.at(node)) * rate;
        if (0.0..=1.0).contains(&share) { (node, share, rate) } else { (node, share.clamp(0.0, 1.0), 0.0) }
    }
}

/// Each wave's travel time over the straight-line range, as a share of its slowness at the sensors. That is
/// smooth enough to interpolate.
#[derive(Debug)]
pub(crate) struct TravelTable {
    axes: [Axis; 3],
    ratios: Vec<[f32; 2]>,
    /// The slowness of each wave at the mean depth of the sensors.
    pub slowness: [f64; 2],
}

/// A wave's slowness between pairs of depths.
struct Slabs(Vec<(f64, f64, f64)>);

impl Slabs {
    fn new(model: &VelocityModel, wave: usize, depths: Axis) -> Self {
        let mut edges: Vec<f64> = (0..depths.nodes).map(|node| depths.at(node)).collect();
        for pair in model.0.windows(2).filter(|_| model.0.len() < depths.nodes) {
            edges.extend((0..=4).map(|step| pair[0].0 + (pair[1].0 - pair[0].0) * f64::from(step) / 4.0));
        }
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        let slab =
            |pair: &[f64]| (pair[0], pair[1], model.speeds_at(pair[0].midpoint(pair[1]))[wave].recip());
        let mut slabs: Vec<_> = edges.windows(2).map(slab).collect();
        slabs.dedup_by(|lower, upper| {
            upper.1 = if lower.2 == upper.2 { lower.1 } else { upper.1 };
            lower.2 == upper.2
        });
        Self(slabs)
    }

    /// The thickness and slowness of what lies between two depths.
    fn between(&self, top: f64, base: f64) -> impl Iterator<Item = (f64, f64)> {
        self.0
            .iter()
            .map(move |slab| (slab.1.min(base) - slab.0.max(top), slab.2))
            .filter(|part| part.0 > 0.0)
    }

    /// The delay time and the horizontal distance of a ray between two depths.
    fn ray(&self, top: f64, base: f64, p: f64) -> (f64, f64) {
        self.between(top, base).fold((0.0, 0.0), |(delay, distance), (thickness, slowness)| {
            let vertical = (slowness * slowness - p * p).sqrt();
            (delay + thickness * vertical, distance + thickness * p / vertical)
        })
    }

    /// The time of the first arrival between two depths, as a function of the distance.
    fn first_arrival(&self, top: f64, base: f64) -> impl Fn(f64) -> f64 {
        const RAYS: u32 = 64;
        let at_base = self.0.iter().rfind(|slab| slab.0 <= base).unwrap_or(&self.0[0]).2;
        let mut least = self.between(top, base).map(|part| part.1).reduce(f64::min).unwrap_or(at_base);
        let direct = |ray: u32| {
            let p = least * (f64::from(ray) / f64::from(RAYS) * std::f64::consts::FRAC_PI_2).sin();
            (p, self.ray(top, base, p).0)
        };
        let (rays, mut heads): (Vec<_>, _) = ((0..=RAYS).map(direct).collect(), Vec::new());
        for &(roof, _, p) in self.0.iter().filter(|slab| slab.1 > base) {
            if p < least {
                let ((once, across), (twice, down)) = (self.ray(top, base, p), self.ray(base, roof, p));
                heads.push((p, once + 2.0 * twice, across + 2.0 * down));
                least = p;
            }
        }
        move |distance| {
            let direct = rays.iter().map(|(p, delay)| p * distance + delay).fold(0.0, f64::max);
            let begun = heads.iter().filter(|head| head.2 <= distance);
            begun.map(|(p, delay, _)| p * distance + delay).fold(direct, f64::min)
        }
    }
}

impl TravelTable {
    /// Covers sources out to `farthest` from the sensors.
    pub fn new(model: &VelocityModel, geometry: &ArrayGeometry, farthest: f64) -> Self {
        let [highest, lowest] =
            [f64::min, f64::max].map(|pick| geometry.depths.iter().copied().fold(geometry.datum, pick));
        let spans =
            [(0.0, farthest), (geometry.ceiling, 0.3 * farthest), (highest, (lowest - highest).max(1e-9))];
        let axes =
            [0, 1, 2].map(|axis| Axis { start: spans[axis].0, span: spans[axis].1, nodes: NODES[axis] });
        let slabs = [P, S].map(|wave| Slabs::new(model, wave, axes[1]));
        let slowness = model.speeds_at(geometry.datum).map(f64::recip);
        let mut ratios = Vec::new();
        for sensor in (0..NODES[2]).map(|node| axes[2].at(node)) {
            for source in (0..NODES[1]).map(|node| axes[1].at(node)) {
                let times =
                    slabs.each_ref().map(|slabs| slabs.first_arrival(source.min(sensor), source.max(sensor)));
                ratios.extend((0..NODES[0]).map(|node| {
                    let distance = axes[0].at(node).max(0.1 * axes[0].at(1));
                    [P, S].map(|wave| {
                        (times[wave](distance) / (distance.hypot(source - sensor) * slowness[wave])) as f32
                    })
                }));
            }
        }
        Self { axes, ratios, slowness }
    }

    /// For each wave, the ratio and its slopes in distance and in the source's depth.
    #[inline]
    pub fn ratios(&self, distance: f64, source: f64, sensor: f64) -> [[f64; 3]; 2] {
        let (column, across, per_distance) = self.axes[0].place(distance);
        let (row, down, per_depth) = self.axes[1].place(source);
        let (sheet, lower, _) = self.axes[2].place(sensor);
        let first = (sheet * NODES[1] + row) * NODES[0] + column;
        [P, S].map(|wave| {
            let [a, b, c, d] = [0, 1, NODES[0], NODES[0] + 1].map(|corner| {
                let [upper, under] = [0, NODES[0] * NODES[1]]
                    .map(|sheet| f64::from(self.ratios[first + corner + sheet][wave]));
                upper + (under - upper) * lower
            });
            let (top, base) = (a + (b - a) * across, c + (d - c) * across);
            [
                top + (base - top) * down,
                (b - a + (d - c - b + a) * down) * per_distance,
                (base - top) * per_depth,
            ]
        })
    }
}

#[cfg(test)]
mod tests {
    use sparsense_core::{Frame, Positions};

    use super::*;

    fn p_time(rows: &[(f64, f64)], distance: f64, depth: f64) -> f64 {
        let positions = Positions::new(Frame::Planar, vec![[0.0, 0.0], [50.0, 0.0]]).unwrap();
        let model = VelocityModel::new(rows.iter().map(|&(depth, speed)| (depth, speed, None))).unwrap();
        let table = TravelTable::new(&model, &ArrayGeometry::new(&positions).unwrap(), 600.0);
        table.ratios(distance, depth, 0.0)[P][0] * distance.hypot(depth) * table.slowness[P]
    }

    #[test]
    fn a_layer_over_a_half_space_gives_the_direct_wave_and_then_the_head_wave() {
        let rows = [(0.0, 6.0), (30.0, 8.0)];
        assert!((p_time(&rows, 40.0, 10.0) - 40_f64.hypot(10.0) / 6.0).abs() < 0.01);
        let head = 300.0 / 8.0 + 50.0 * (1.0 / 36.0 - 1.0 / 64.0_f64).sqrt();
        assert!((p_time(&rows, 300.0, 10.0) - head).abs() < 0.02);
    }

    #[test]
    fn a_linear_gradient_gives_circular_rays() {
        let rows = [(0.0, 4.0), (40.0, 8.0), (40.0, 8.0)];
        for (distance, depth) in [(0.0, 10.0), (20.0, 5.0), (60.0, 12.0)] {
            let exact = 10.0
                * (1.0 + 0.01 * f64::hypot(distance, depth).powi(2) / (8.0 * (4.0 + 0.1 * depth))).acosh();
            assert!((p_time(&rows, distance, depth) / exact - 1.0).abs() < 0.005, "{distance} {depth}");
        }
    }
}
