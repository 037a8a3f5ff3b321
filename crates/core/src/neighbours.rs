use rstar::{RTree, primitives::GeomWithData};

use crate::Point;

/// Finds the points near a place in logarithmic time.
#[derive(Debug)]
pub struct NeighbourIndex(RTree<GeomWithData<Point, u32>>);

impl NeighbourIndex {
    /// Indexes finite points, such as those of [`Positions::points`](crate::Positions::points).
    pub fn new(points: &[Point]) -> Self {
        let entries = points.iter().zip(0..).map(|(&point, index)| GeomWithData::new(point, index));
        Self(RTree::bulk_load(entries.collect()))
    }

    /// Every point as `(index, distance)`, nearest first. Take as many as you need.
    pub fn nearest(&self, place: Point) -> impl Iterator<Item = (usize, f64)> {
        let found = self.0.nearest_neighbor_iter_with_distance_2(place);
        found.map(|(entry, squared)| (entry.data as usize, squared.sqrt()))
    }

    /// The indices of the points within `radius`, in no particular order.
    pub fn within(&self, place: Point, radius: f64) -> impl Iterator<Item = usize> {
        self.0.locate_within_distance(place, radius * radius).map(|entry| entry.data as usize)
    }
}
