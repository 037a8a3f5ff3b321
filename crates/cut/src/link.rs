use sparsense_core::{
    Graph,
    order::{larger, smaller},
};

/// An undirected edge that carries up to `capacity` either way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Link {
    /// One end.
    pub from: u32,
    /// The other end.
    pub to: u32,
    /// The cost of cutting it: not negative, and infinite if it must not be cut.
    pub capacity: f64,
    /// What it carries from `from` to `to`; negative the other way.
    pub flow: f64,
}

impl Link {
    /// A link that carries nothing yet.
    pub fn new(from: u32, to: u32, capacity: f64) -> Self {
        Self { from, to, capacity, flow: 0.0 }
    }

    /// One link for each of [`Graph::edges`], in that order, with `scale` times its weight as capacity.
    pub fn all(graph: &Graph, scale: f64) -> Vec<Self> {
        let mut links = Vec::with_capacity(graph.edge_count());
        graph.edges().for_each(|edge| {
            links.push(Self::new(edge.from as u32, edge.to as u32, scale * edge.weight));
        });
        links
    }

    /// The two ends, as indices.
    #[inline]
    pub fn ends(&self) -> (usize, usize) {
        (self.from as usize, self.to as usize)
    }

    /// Sets the flow, or as much of it as fits.
    #[inline]
    pub fn carry(&mut self, flow: f64) {
        self.flow = larger(-self.capacity, smaller(self.capacity, flow));
    }
}
