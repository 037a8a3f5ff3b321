use sparsense_core::Dendrogram;

/// A hierarchy under construction. Nodes are numbered as in [`Dendrogram`].
pub(crate) struct Merges {
    sensors: u32,
    pairs: Vec<[u32; 2]>,
}

impl Merges {
    pub fn new(sensors: usize) -> Self {
        Self { sensors: sensors as u32, pairs: Vec::with_capacity(sensors) }
    }

    /// Joins two nodes, and returns the new one.
    pub fn join(&mut self, first: u32, second: u32) -> u32 {
        self.pairs.push([first, second]);
        self.sensors + self.pairs.len() as u32 - 1
    }

    /// Joins one or more nodes by cutting their list in half again and again, and returns the top node.
    pub fn join_all(&mut self, nodes: &[u32]) -> u32 {
        if let [node] = nodes {
            return *node;
        }
        let (first, second) = nodes.split_at(nodes.len() / 2);
        let (first, second) = (self.join_all(first), self.join_all(second));
        self.join(first, second)
    }

    pub fn finish(self) -> Dendrogram {
        Dendrogram::new(self.pairs).expect("every node but the last was joined once")
    }
}
