//! The positions of a network, and local east, north and up axes.

use nalgebra::Vector3;
use sparsense_core::{Frame, NeighbourIndex, Point, Positions, distance};

/// The sensors' places, and the surface through them.
#[derive(Debug)]
pub(crate) struct ArrayGeometry {
    pub frame: Frame,
    pub points: Vec<Point>,
    pub index: NeighbourIndex,
    /// The surface point in the middle of the network.
    pub middle: Point,
    /// The distance from the middle to the farthest sensor.
    pub radius: f64,
}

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
    pub fn new(positions: &Positions) -> Self {
        let (frame, points) = (positions.frame(), positions.points());
        let middle = frame.point(positions.centre(0..points.len()).unwrap_or_default());
        let radius = points.iter().map(|&point| distance(point, middle)).fold(0.0, f64::max);
        Self { frame, index: NeighbourIndex::new(&points), points, middle, radius }
    }

    /// No sensor is farther than this from `point`.
    pub fn farthest_from(&self, point: Point) -> f64 {
        distance(point, self.middle) + self.radius
    }

    /// The typical distance from a sensor to its `count`th nearest.
    pub fn typical_distance(&self, count: usize) -> f64 {
        self.index.typical_distance(&self.points, count)
    }
}
