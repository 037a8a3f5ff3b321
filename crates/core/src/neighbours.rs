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

    /// The first of [`nearest`](Self::nearest) or one as near, found several times sooner.
    pub fn closest(&self, place: Point) -> Option<(usize, f64)> {
        let found = self.0.nearest_neighbor_with_distance_2(place);
        found.map(|(entry, squared)| (entry.data as usize, squared.sqrt()))
    }

    /// The median distance from one of the indexed `points` to its `count`th nearest other.
    pub fn typical_distance(&self, points: &[Point], count: usize) -> f64 {
        const SAMPLE: usize = 101;
        let sample = points.iter().step_by(points.len().div_ceil(SAMPLE).max(1));
        let reach = |&point: &Point| self.nearest(point).take(count + 1).last().map_or(0.0, |near| near.1);
        let mut distances: Vec<f64> = sample.map(reach).collect();
        distances.sort_by(f64::total_cmp);
        distances.get(distances.len() / 2).copied().unwrap_or(0.0)
    }

    /// The indices of the points within `radius`, in no particular order.
    pub fn within(&self, place: Point, radius: f64) -> impl Iterator<Item = usize> {
        self.0.locate_within_distance(place, radius * radius).map(|entry| entry.data as usize)
    }
}
