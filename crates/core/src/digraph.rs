use crate::{Edge, Graph, Result, SparseRows, edge::distinct};

/// A directed graph, as a file states it: the form that cascades spread on.
#[derive(Clone, Debug, PartialEq)]
pub struct Digraph {
    arcs: SparseRows,
}

impl Digraph {
    /// Checks the arcs. Loops and arcs of weight 0 are dropped, and a repeated arc keeps its largest weight.
    pub fn new(vertices: usize, arcs: impl IntoIterator<Item = Edge>) -> Result<Self> {
        let arcs = distinct(vertices, arcs.into_iter().collect())?;
        let entries = arcs.iter().map(|arc| (arc.from, arc.to, arc.weight));
        Ok(Self { arcs: SparseRows::from_entries(vertices, vertices, entries) })
    }

    /// The number of vertices.
    pub fn vertices(&self) -> usize {
        self.arcs.rows()
    }

    /// Row `v` holds the heads and weights of the arcs leaving `v`.
    pub fn adjacency(&self) -> &SparseRows {
        &self.arcs
    }

    /// Every arc, ordered by tail and then head.
    pub fn arcs(&self) -> impl Iterator<Item = Edge> + Clone {
        self.arcs.triplets().map(|(from, to, weight)| Edge { from, to, weight })
    }

    /// The graph that joins two vertices if an arc runs either way, with the larger weight.
    pub fn undirected(&self) -> Graph {
        Graph::new(self.vertices(), self.arcs()).expect("the arcs are already checked")
    }
}

impl From<&Graph> for Digraph {
    /// An arc each way for every edge.
    fn from(graph: &Graph) -> Self {
        Self { arcs: graph.adjacency().clone() }
    }
}
