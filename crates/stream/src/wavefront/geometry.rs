//! The positions of a network, and local east, north and up axes.

use std::f64::consts::PI;

use nalgebra::Vector3;
use sparsense_core::{Frame, NeighbourIndex, Point, Positions, distance, robust::mean};

/// The sensors' places, and the lengths that every other length is derived from.
#[derive(Debug)]
pub(crate) struct ArrayGeometry {
    pub frame: Frame,
    /// At sea level.
    pub points: Vec<Point>,
    /// Below sea level, so mostly negative.
    pub depths: Vec<f64>,
    pub index: NeighbourIndex,
    /// The surface point in the middle of the network.
    pub middle: Point,
    /// The mean depth of the sensors.
    pub datum: f64,
    /// The distance from the middle to the farthest sensor.
    pub radius: f64,
    /// The typical distance from a sensor to its third nearest.
    pub spacing: f64,
    /// The typical distance from a sensor to the farthest of its [`NEIGHBOURHOOD`].
    pub neighbourhood: f64,
    /// The least depth that a source can have.
    pub ceiling: f64,
}

/// The sensors that decide whether a small event is found.
pub(crate) const NEIGHBOURHOOD: usize = 48;

/// Axes along the surface at one point, and the axis up from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tangent {
    frame: Frame,
    origin: Vector3<f64>,
    axes: [Vector3<f64>; 3],
}

impl Tangent {
    pub fn at(frame: Frame, point: Point) -> Self {
        let origin = Vector3::from(point);
        let axes = match frame {
            Frame::Planar => [Vector3::x(), Vector3::y(), Vector3::z()],
            Frame::Geographic => {
                let up = origin.normalize();
                let east = Vector3::z().cross(&up).try_normalize(1e-9).unwrap_or(Vector3::x());
                [east, up.cross(&east), up]
            }
        };
        Self { frame, origin, axes }
    }

    /// A point's offsets along the axes.
    #[inline]
    pub fn offsets(&self, point: Point) -> [f64; 3] {
        let offset = Vector3::from(point) - self.origin;
        self.axes.map(|axis| axis.dot(&offset))
    }

    /// Where one arrives after going this far east and north along the surface.
    pub fn walk(&self, east: f64, north: f64) -> Point {
        let step = self.axes[0] * east + self.axes[1] * north;
        let (length, radius) = (step.norm(), self.origin.norm());
        match self.frame {
            Frame::Geographic if length > 0.0 => {
                let (sin, cos) = (length / radius).sin_cos();
                (self.origin * cos + step * (radius * sin / length)).into()
            }
            _ => (self.origin + step).into(),
        }
    }
}

impl ArrayGeometry {
    /// `None` if all the sensors stand in one place, where no wave can be seen to travel.
    pub fn new(positions: &Positions) -> Option<Self> {
        let (frame, points) = (positions.frame(), positions.points());
        let sensors = points.len();
        let depths: Vec<f64> = (0..sensors)
            .map(|sensor| positions.elevations().map_or(0.0, |heights| -heights[sensor]))
            .collect();
        let (middle, datum) = (frame.point(positions.centre(0..sensors)?), mean(depths.iter().copied()));
        let from_middle = |(&point, depth): (&Point, &f64)| distance(point, middle).hypot(depth - datum);
        let radius = points.iter().zip(&depths).map(from_middle).fold(0.0, f64::max);
        let [highest, lowest] = [f64::min, f64::max].map(|pick| depths.iter().copied().fold(datum, pick));
        let (index, relief) = (NeighbourIndex::new(&points), lowest - highest);
        // Where most sensors stand in clumps, the spacing is still a share of what an even spread would give.
        let spacing = index.typical_distance(&points, 3).max(radius / (2.0 * sensors as f64).sqrt());
        let neighbourhood = index.typical_distance(&points, NEIGHBOURHOOD - 1).max(spacing).max(relief);
        // An array that is as tall as it is wide is underground, with rock above it.
        let ceiling = (highest - if relief > 0.5 * radius { relief } else { 0.0 }).min(0.0);
        let geometry =
            Self { frame, points, depths, index, middle, datum, radius, spacing, neighbourhood, ceiling };
        (radius > 1e-9).then_some(geometry)
    }

    /// No sensor is farther than this from `point`.
    pub fn farthest_from(&self, point: Point) -> f64 {
        distance(point, self.middle) + self.radius
    }

    /// The typical distance from a sensor to its `count`th nearest.
    pub fn typical_distance(&self, count: usize) -> f64 {
        self.index.typical_distance(&self.points, count).max(self.spacing)
    }

    /// The surface point at the mean position of some sensors.
    pub fn centre_of(&self, sensors: impl Iterator<Item = u32>) -> Point {
        let (sum, count) = sensors.fold((Vector3::zeros(), 0.0), |(sum, count), sensor| {
            (sum + Vector3::from(self.points[sensor as usize]), count + 1.0)
        });
        if count > 0.0 { self.frame.point(self.frame.coordinates((sum / count).into())) } else { self.middle }
    }

    /// The prior of an epicentre per square kilometre, before training. It follows the density of the sensors,
    /// since events are found where sensors are, and falls as the inverse square of the distance outside them.
    pub fn floor_density(&self, point: Point) -> f64 {
        const COUNTED: usize = 8;
        let (count, last) = self
            .index
            .nearest(point)
            .take(COUNTED)
            .fold((0.0, 0.0), |(count, _), near| (count + 1.0, near.1));
        let local = count / (self.points.len() as f64 * (last * last + self.spacing.powi(2)));
        let wide = (distance(point, self.middle).powi(2) + self.radius.powi(2)).recip();
        (0.7 * local + 0.05 * wide) / PI
    }
}
