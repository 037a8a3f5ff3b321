use either::Either::{self, Left, Right};
use rstar::{RTree, primitives::GeomWithData};

use crate::{Point, robust};

type PointTree<const AXES: usize> = RTree<GeomWithData<[f64; AXES], u32>>;

/// Finds the points near a place in logarithmic time.
#[derive(Debug)]
pub struct NeighbourIndex(Either<PointTree<2>, PointTree<3>>);

fn tree<const AXES: usize>(points: impl Iterator<Item = [f64; AXES]>) -> PointTree<AXES> {
    RTree::bulk_load(points.zip(0..).map(|(point, index)| GeomWithData::new(point, index)).collect())
}

fn found<P: rstar::Point>((entry, squared): (&GeomWithData<P, u32>, f64)) -> (usize, f64) {
    (entry.data as usize, squared)
}

impl NeighbourIndex {
    /// Indexes finite points, such as those of [`Positions::points`](crate::Positions::points).
    pub fn new(points: &[Point]) -> Self {
        // Split along an axis that they do not vary in, points fall into nodes that all overlap.
        if points.iter().all(|point| point[2] == 0.0) {
            Self(Left(tree(points.iter().map(|&[x, y, _]| [x, y]))))
        } else {
            Self(Right(tree(points.iter().copied())))
        }
    }

    /// Every point as `(index, distance)`, nearest first. Take as many as you need.
    pub fn nearest(&self, place: Point) -> impl Iterator<Item = (usize, f64)> {
        let [x, y, z] = place;
        let (near, height) = match &self.0 {
            Left(tree) => (Left(tree.nearest_neighbor_iter_with_distance_2([x, y]).map(found)), z),
            Right(tree) => (Right(tree.nearest_neighbor_iter_with_distance_2(place).map(found)), 0.0),
        };
        near.map(move |(index, squared)| (index, (squared + height * height).sqrt()))
    }

    /// The first of [`nearest`](Self::nearest) or one as near, found sooner.
    pub fn closest(&self, place: Point) -> Option<(usize, f64)> {
        let [x, y, z] = place;
        let ((index, squared), height) = match &self.0 {
            Left(tree) => (found(tree.nearest_neighbor_with_distance_2([x, y])?), z),
            Right(tree) => (found(tree.nearest_neighbor_with_distance_2(place)?), 0.0),
        };
        Some((index, (squared + height * height).sqrt()))
    }

    /// The median distance from one of the indexed `points` to its `count`th nearest other.
    pub fn typical_distance(&self, points: &[Point], count: usize) -> f64 {
        /// Enough to give a median to about a tenth.
        const SAMPLE: usize = 101;
        let sample = points.iter().step_by(points.len().div_ceil(SAMPLE).max(1));
        let reach = |&point: &Point| self.nearest(point).take(count + 1).last().map_or(0.0, |near| near.1);
        robust::quantile(sample.map(reach), 0.5).unwrap_or(0.0)
    }

    /// The indices of the points within `radius`, in no particular order.
    pub fn within(&self, place: Point, radius: f64) -> impl Iterator<Item = usize> {
        let ([x, y, z], squared) = (place, radius * radius);
        match &self.0 {
            Left(tree) => {
                Left(tree.locate_within_distance([x, y], squared - z * z).map(|entry| entry.data as usize))
            }
            Right(tree) => {
                Right(tree.locate_within_distance(place, squared).map(|entry| entry.data as usize))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Seed, distance};

    #[test]
    fn flat_and_solid_layouts_match_a_full_search() {
        for (trial, thickness) in (0..20).zip([0.0, 1.0].into_iter().cycle()) {
            let mut rng = Seed(1).trial(trial);
            let points: Vec<Point> =
                (0..200).map(|_| [rng.random(), rng.random(), thickness * rng.random::<f64>()]).collect();
            let (index, place) = (NeighbourIndex::new(&points), [rng.random(), rng.random(), 0.1]);
            let mut order: Vec<usize> = (0..points.len()).collect();
            order.sort_by(|&a, &b| distance(points[a], place).total_cmp(&distance(points[b], place)));
            assert!(index.nearest(place).map(|near| near.0).eq(order.iter().copied()));
            let (closest, away) = index.closest(place).unwrap();
            assert!(closest == order[0] && (away - distance(points[closest], place)).abs() < 1e-12);
            let inside = points.iter().filter(|&&point| distance(point, place) <= 0.3).count();
            assert_eq!(index.within(place, 0.3).count(), inside);
        }
    }
}
