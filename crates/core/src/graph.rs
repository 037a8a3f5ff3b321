use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Serialize, Serializer, ser::SerializeStruct};

use crate::{Edge, NeighbourIndex, Point, Result, SparseRows, deserialize_checked, edge::distinct};

/// An undirected graph with positive weights, on the vertices `0..n`.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    adjacency: SparseRows,
}

impl Serialize for Graph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let edges: Vec<_> = self.edges().map(|edge| (edge.from, edge.to, edge.weight)).collect();
        let mut stored = serializer.serialize_struct("Graph", 2)?;
        stored.serialize_field("vertices", &self.vertices())?;
        stored.serialize_field("edges", &edges)?;
        stored.end()
    }
}

deserialize_checked!(Graph, |vertices: usize, edges: Vec<(usize, usize, f64)>| {
    Self::new(vertices, edges.into_iter().map(|(from, to, weight)| Edge { from, to, weight }))
});

/// The connected components of a graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Components {
    /// Each vertex's component, numbered in order of lowest vertex.
    pub labels: Vec<u32>,
    /// Each component's number of vertices.
    pub sizes: Vec<usize>,
}

/// A vertex that [`Graph::breadth_first`] has reached.
#[derive(Clone, Copy, Debug)]
pub struct Reached {
    /// Which vertex.
    pub vertex: usize,
    /// Its distance from the root.
    pub hops: u32,
    /// The rank of the vertex that it was reached from; the root's rank is 0.
    pub parent: usize,
}

impl Graph {
    /// Checks the edges. Loops and edges of weight 0 are dropped; a pair listed more than once, in
    /// either direction, is one edge with its largest weight.
    pub fn new(vertices: usize, edges: impl IntoIterator<Item = Edge>) -> Result<Self> {
        let ordered = |edge: Edge| Edge { from: edge.from.min(edge.to), to: edge.from.max(edge.to), ..edge };
        let edges = distinct(vertices, edges.into_iter().map(ordered).collect())?;
        let both_ways = edges
            .iter()
            .flat_map(|edge| [(edge.from, edge.to, edge.weight), (edge.to, edge.from, edge.weight)]);
        Ok(Self { adjacency: SparseRows::from_entries(vertices, vertices, both_ways) })
    }

    /// Joins each point to its `k` nearest others.
    pub fn nearest_neighbours(points: &[Point], k: usize) -> Result<Self> {
        use rayon::prelude::*;
        let index = NeighbourIndex::new(points);
        let links = |(from, &point): (usize, &Point)| {
            index
                .nearest(point)
                .filter(move |&(to, _)| to != from)
                .take(k)
                .map(move |(to, _)| Edge::unit(from, to))
        };
        Self::new(points.len(), points.par_iter().enumerate().flat_map_iter(links).collect::<Vec<_>>())
    }

    /// The number of vertices; never zero.
    pub fn vertices(&self) -> usize {
        self.adjacency.rows()
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.adjacency.stored() / 2
    }

    /// Row `v` holds the neighbours of `v`, ascending, and the weights of the edges to them.
    pub fn adjacency(&self) -> &SparseRows {
        &self.adjacency
    }

    /// The `(neighbour, weight)` pairs of a vertex, ascending.
    #[inline]
    pub fn neighbours(&self, vertex: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + use<'_> {
        self.adjacency.entries(vertex)
    }

    /// The total weight of the edges at a vertex.
    pub fn degree(&self, vertex: usize) -> f64 {
        self.adjacency.row(vertex).1.iter().sum()
    }

    /// Every edge once, with `from < to`, in sorted order.
    pub fn edges(&self) -> impl Iterator<Item = Edge> + Clone {
        let once = self.adjacency.triplets().filter(|&(from, to, _)| from < to);
        once.map(|(from, to, weight)| Edge { from, to, weight })
    }

    /// The connected components, found by traversal.
    pub fn components(&self) -> Components {
        let mut labels = vec![u32::MAX; self.vertices()];
        let (mut sizes, mut stack) = (Vec::new(), Vec::new());
        for start in 0..self.vertices() {
            if labels[start] != u32::MAX {
                continue;
            }
            let (label, mut size) = (sizes.len() as u32, 0);
            labels[start] = label;
            stack.push(start);
            while let Some(vertex) = stack.pop() {
                size += 1;
                for (next, _) in self.neighbours(vertex) {
                    if std::mem::replace(&mut labels[next], label) == u32::MAX {
                        stack.push(next);
                    }
                }
            }
            sizes.push(size);
        }
        Components { labels, sizes }
    }

    /// The vertices after `root` in breadth-first order, found only as they are asked for.
    pub fn breadth_first(&self, root: usize) -> impl Iterator<Item = Reached> {
        let mut seen = FxHashSet::with_capacity_and_hasher(32, FxBuildHasher);
        seen.insert(root as u32);
        let mut queue = vec![(root, 0)];
        let (mut parent, mut untried) = (0, self.adjacency.row(root).0.iter());
        std::iter::from_fn(move || {
            loop {
                if let Some(&vertex) = untried.find(|&&vertex| seen.insert(vertex)) {
                    let reached = Reached { vertex: vertex as usize, hops: queue[parent].1 + 1, parent };
                    queue.push((reached.vertex, reached.hops));
                    return Some(reached);
                }
                parent += 1;
                untried = self.adjacency.row(queue.get(parent)?.0).0.iter();
            }
        })
    }

    /// Up to `count` vertices as `(vertex, hops)` in breadth-first order, starting with `centre`.
    pub fn ball(&self, centre: usize, count: usize) -> Vec<(usize, u32)> {
        let others = self.breadth_first(centre).map(|reached| (reached.vertex, reached.hops));
        std::iter::once((centre, 0)).chain(others).take(count).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_merge_and_loops_vanish() {
        let heavy = Edge { from: 1, to: 0, weight: 3.0 };
        let graph = Graph::new(4, [Edge::unit(0, 1), heavy, Edge::unit(2, 2), Edge::unit(3, 1)]).unwrap();
        assert_eq!(graph.neighbours(1).collect::<Vec<_>>(), [(0, 3.0), (3, 1.0)]);
        assert_eq!(graph.components(), Components { labels: vec![0, 0, 1, 0], sizes: vec![3, 1] });
        assert_eq!(graph.ball(0, 9), [(0, 0), (1, 1), (3, 2)]);
    }

    #[test]
    fn bad_edges_are_refused() {
        for (to, weight) in [(1, -1.0), (1, f64::NAN), (2, 1.0)] {
            assert!(Graph::new(2, [Edge { from: 0, to, weight }]).is_err());
        }
    }
}
