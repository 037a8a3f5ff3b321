//! Which sensors are near which, by coordinates or by hops.

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use sparsense_core::{Edge, Graph, NeighbourIndex, Point, distance};

use crate::{Result, Table};

/// Among this many nearest sensors are nearly all of a sensor's Gabriel neighbours.
const GABRIEL_CANDIDATES: usize = 8;
/// Sorting all sensors beats the tree once more than one in this many is wanted.
const SORTING_SHARE: usize = 16;
/// So few sensors fit in the cache in any order.
const TOUR_LEAF: usize = 64;

/// A way to measure nearness.
pub(crate) enum Metric<'a> {
    Distance(Vec<Point>, NeighbourIndex),
    Hops(&'a Graph),
    /// Nothing is near anything else.
    Apart,
}

impl<'a> Metric<'a> {
    /// Coordinates if the table has them, or else its graph.
    pub fn of(table: &'a Table) -> Self {
        match (table.sensors().positions(), table.graph()) {
            (Some(positions), _) => {
                let points = positions.points();
                let index = NeighbourIndex::new(&points);
                Self::Distance(points, index)
            }
            (None, Some(graph)) => Self::Hops(graph),
            (None, None) => Self::Apart,
        }
    }

    /// All the sensors, in an order that keeps near ones together where their numbers may not. A
    /// search that goes from centre to centre in this order finds most of its sensors in the cache.
    pub fn tour(&self, sensors: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..sensors).collect();
        if let Self::Distance(points, _) = self {
            halve(&mut order, points);
        }
        order
    }

    /// The other sensors within reach of `centre`, nearest first, with their distances.
    pub fn others(&self, centre: usize) -> Box<dyn Iterator<Item = (usize, f64)> + '_> {
        match self {
            Self::Distance(points, index) => {
                Box::new(index.nearest(points[centre]).filter(move |&(other, _)| other != centre))
            }
            Self::Hops(graph) => {
                Box::new(breadth_first(graph, centre).map(|visit| (visit.vertex, f64::from(visit.hops))))
            }
            Self::Apart => Box::new(std::iter::empty()),
        }
    }

    /// `centre` and then the others, nearest first, for a caller that will take about `wanted`.
    pub fn outward(&self, centre: usize, wanted: usize) -> Box<dyn Iterator<Item = usize> + '_> {
        let first = std::iter::once(centre);
        let Self::Distance(points, index) = self else {
            return Box::new(first.chain(self.others(centre).map(|(other, _)| other)));
        };
        // The bits of a distance sort as the distance does, and its last few make way for the index.
        let index_bits = points.len().next_power_of_two() as u64 - 1;
        let key =
            |other: usize| distance(points[centre], points[other]).to_bits() & !index_bits | other as u64;
        let mut near: Vec<_> = if wanted * SORTING_SHARE > points.len() {
            (0..centre).map(key).chain((centre + 1..points.len()).map(key)).collect()
        } else {
            disc(index, points[centre], wanted)
                .into_iter()
                .filter(|&other| other != centre)
                .map(key)
                .collect()
        };
        let (count, mut sorted) = (near.len(), 0);
        let near = (0..count).map(move |rank| {
            if rank == sorted {
                let tail = &mut near[rank..];
                let count = wanted.clamp(1, tail.len());
                tail.select_nth_unstable(count - 1);
                tail[..count].sort_unstable();
                sorted += count;
            }
            (near[rank] & index_bits) as usize
        });
        let far = std::iter::once_with(move || self.others(centre).skip(count)).flatten();
        Box::new(first.chain(near).chain(far.map(|(other, _)| other)))
    }

    /// The distance from one sensor to each of `targets`, which must all be other sensors within reach.
    pub fn distances(&self, from: usize, targets: &[usize]) -> Vec<f64> {
        if let Self::Distance(points, _) = self {
            return targets.iter().map(|&target| distance(points[from], points[target])).collect();
        }
        let mut distances = vec![f64::INFINITY; targets.len()];
        let place = |(other, hops)| Some((targets.iter().position(|&target| target == other)?, hops));
        for (slot, hops) in self.others(from).filter_map(place).take(targets.len()) {
            distances[slot] = hops;
        }
        distances
    }

    /// The links that paths follow: the table's graph, or else the Gabriel graph of its coordinates,
    /// which joins two sensors when no third lies in the disc between them.
    pub fn links(&self, table: &'a Table) -> Result<Option<Cow<'a, Graph>>> {
        let (None, Self::Distance(points, _)) = (table.graph(), self) else {
            return Ok(table.graph().map(Cow::Borrowed));
        };
        let edges_from = |from: usize| {
            let near: Vec<_> = self.others(from).take(GABRIEL_CANDIDATES).collect();
            let is_clear = |&&(to, length): &&(usize, f64)| {
                // The margin makes the corners of a grid's square block its diagonal.
                !near.iter().any(|&(third, first_leg)| {
                    let second_leg = distance(points[third], points[to]);
                    first_leg.min(second_leg) > 0.0 && first_leg.hypot(second_leg) <= length * 1.000_001
                })
            };
            near.iter().filter(is_clear).map(|&(to, _)| Edge::unit(from, to)).collect::<Vec<_>>()
        };
        let edges: Vec<_> = (0..points.len()).into_par_iter().flat_map_iter(edges_from).collect();
        Ok(Some(Cow::Owned(Graph::new(points.len(), edges)?)))
    }
}

/// All the points in a disc that holds `wanted` or somewhat more; or none, if no such disc is soon
/// found. Sorting these is several times quicker than asking the index for one point after another.
fn disc(index: &NeighbourIndex, centre: Point, wanted: usize) -> Vec<usize> {
    const GAUGE: usize = 6;
    const ATTEMPTS: usize = 4;
    const SPARE: f64 = 1.4;
    const CROWDED: usize = 8;
    let Some((_, mut radius)) = index.nearest(centre).nth(GAUGE) else { return Vec::new() };
    let mut count = GAUGE;
    for _ in 0..ATTEMPTS {
        radius *= (SPARE * wanted as f64 / count.max(1) as f64).sqrt();
        let inside: Vec<_> = index.within(centre, radius).take(CROWDED * wanted).collect();
        count = inside.len();
        if (wanted..CROWDED * wanted).contains(&count) {
            return inside;
        }
    }
    Vec::new()
}

/// Orders sensors as the leaves of a k-d tree.
fn halve(order: &mut [usize], points: &[Point]) {
    if order.len() <= TOUR_LEAF {
        return;
    }
    let extent = |axis: usize| {
        let along = || order.iter().map(|&sensor| points[sensor][axis]);
        along().fold(f64::MIN, f64::max) - along().fold(f64::MAX, f64::min)
    };
    let extents = [0, 1, 2].map(extent);
    let axis = (1..3).fold(0, |widest, axis| if extents[axis] > extents[widest] { axis } else { widest });
    let (below, _, above) =
        order.select_nth_unstable_by(order.len() / 2, |&a, &b| points[a][axis].total_cmp(&points[b][axis]));
    halve(below, points);
    halve(above, points);
}

/// A vertex reached by [`breadth_first`].
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub vertex: usize,
    pub hops: u32,
    /// The rank of the vertex it was reached from; the root's rank is 0.
    pub parent: usize,
}

/// The vertices after `root` in breadth-first order, found only as they are asked for.
pub(crate) fn breadth_first(graph: &Graph, root: usize) -> impl Iterator<Item = Visit> {
    let mut seen = FxHashSet::from_iter([root as u32]);
    let mut queue = vec![(root, 0)];
    let (mut parent, mut untried) = (0, graph.adjacency().row(root).0.iter());
    std::iter::from_fn(move || {
        loop {
            if let Some(&vertex) = untried.find(|&&vertex| seen.insert(vertex)) {
                let visit = Visit { vertex: vertex as usize, hops: queue[parent].1 + 1, parent };
                queue.push((visit.vertex, visit.hops));
                return Some(visit);
            }
            parent += 1;
            untried = graph.adjacency().row(queue.get(parent)?.0).0.iter();
        }
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use sparsense_core::Seed;

    use super::*;

    #[test]
    fn every_way_outward_meets_each_sensor_once_and_in_order() {
        let mut rng = Seed(1).trial(0);
        // A crowded corner on a coarse lattice, so that ties and shared places abound.
        let mut along = || (40.0 * rng.random::<f64>().powi(3)).floor();
        let points: Vec<_> = (0..600).map(|_| [along(), along(), 0.0]).collect();
        let metric = Metric::Distance(points.clone(), NeighbourIndex::new(&points));
        for (centre, wanted) in (0..60).zip([1, 10, 30, 200].into_iter().cycle()) {
            let mut order: Vec<_> = metric.outward(centre, wanted).collect();
            assert!(
                order[0] == centre
                    && order.is_sorted_by_key(|&other| distance(points[centre], points[other]))
            );
            order.sort_unstable();
            assert!(order.into_iter().eq(0..points.len()));
        }
    }
}
