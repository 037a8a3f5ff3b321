//! Which sensors are near which, by coordinates or by hops.

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use sparsense_core::{Edge, Graph, NeighbourIndex, Point, distance};

use crate::{Result, Table};

/// Among this many nearest sensors are nearly all of a sensor's Gabriel neighbours.
const GABRIEL_CANDIDATES: usize = 8;
/// Sorting all sensors beats the tree once more than one in this many is wanted.
const SORTING_SHARE: usize = 24;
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
        match self {
            Self::Distance(points, _) if wanted * SORTING_SHARE > points.len() => {
                // The bits of a distance sort as the distance does, and its last few make way for the index.
                let index_bits = points.len().next_power_of_two() as u64 - 1;
                let key = |(other, &point): (u64, &Point)| {
                    distance(points[centre], point).to_bits() & !index_bits | other
                };
                let mut rest: Vec<_> = (0..points.len() as u32).map(u64::from).zip(points).map(key).collect();
                rest.swap_remove(centre);
                let mut sorted = 0;
                Box::new(first.chain((0..rest.len()).map(move |rank| {
                    if rank == sorted {
                        let tail = &mut rest[rank..];
                        let count = wanted.clamp(1, tail.len());
                        tail.select_nth_unstable(count - 1);
                        tail[..count].sort_unstable();
                        sorted += count;
                    }
                    (rest[rank] & index_bits) as usize
                })))
            }
            _ => Box::new(first.chain(self.others(centre).map(|(other, _)| other))),
        }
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
