use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::{Error, NeighbourIndex, Point, Result, SparseRows, digraph::distinct};

/// A weighted link between two vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// One end, or the tail of an arc.
    pub from: usize,
    /// The other end, or the head of an arc.
    pub to: usize,
    /// How strongly the two are tied.
    pub weight: f64,
}

impl Edge {
    /// An edge of weight 1.
    pub fn unit(from: usize, to: usize) -> Self {
        Self { from, to, weight: 1.0 }
    }
}

/// An undirected graph with positive weights, on the vertices `0..n`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Graph {
    adjacency: SparseRows,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    vertices: usize,
    edges: Vec<(usize, usize, f64)>,
}

impl TryFrom<Stored> for Graph {
    type Error = Error;

    fn try_from(Stored { vertices, edges }: Stored) -> Result<Self> {
        Self::new(vertices, edges.into_iter().map(|(from, to, weight)| Edge { from, to, weight }))
    }
}

impl From<Graph> for Stored {
    fn from(graph: Graph) -> Self {
        Self {
            vertices: graph.vertices(),
            edges: graph.edges().map(|edge| (edge.from, edge.to, edge.weight)).collect(),
        }
    }
}

/// The connected components of a graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Components {
    /// Each vertex's component, numbered in order of lowest vertex.
    pub labels: Vec<u32>,
    /// Each component's number of vertices.
    pub sizes: Vec<usize>,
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

    /// Every edge once, with `from < to`, in sorted order.
    pub fn edges(&self) -> impl Iterator<Item = Edge> + Clone {
        (0..self.vertices()).flat_map(|from| {
            self.neighbours(from).filter(move |&(to, _)| from < to).map(move |(to, weight)| Edge {
                from,
                to,
                weight,
            })
        })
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

    /// Up to `count` vertices as `(vertex, hops)` in breadth-first order, starting with `centre`.
    pub fn ball(&self, centre: usize, count: usize) -> Vec<(usize, u32)> {
        let mut seen = FxHashSet::with_capacity_and_hasher(count.min(256), FxBuildHasher);
        seen.insert(centre);
        let mut found = vec![(centre, 0)];
        let mut next = 0;
        while next < found.len() && found.len() < count {
            let (vertex, hops) = found[next];
            let fresh = self.neighbours(vertex).filter(|&(other, _)| seen.insert(other));
            found.extend(fresh.take(count - found.len()).map(|(other, _)| (other, hops + 1)));
            next += 1;
        }
        found.truncate(count);
        found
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
