use std::sync::OnceLock;

use ndarray::{Array1, ArrayView1};
use rayon::prelude::*;
use sparsense_core::{Components, Error, Graph, Result};

use super::reordered::Reordered;

/// Products on fewer rows than this are not worth sharing between threads.
pub(super) const ROWS_PER_TASK: usize = 1 << 15;

/// The Laplacian of a graph, as an operator. It takes O(edges) memory.
///
/// Methods that return no `Result` panic unless their vectors have one entry per vertex.
#[derive(Clone, Debug)]
pub struct Laplacian {
    pub(super) graph: Graph,
    pub(super) components: Components,
    largest_degree: f64,
    /// Made when first needed.
    reordered: OnceLock<Reordered>,
}

impl PartialEq for Laplacian {
    fn eq(&self, other: &Self) -> bool {
        self.graph == other.graph
    }
}

impl Laplacian {
    /// The most vertices for which a whole spectrum takes only seconds.
    pub const QUICK_SPECTRUM: usize = 3000;
    /// The most vertices for which a whole spectrum is computed at all.
    pub const SPECTRUM_LIMIT: usize = 12_000;

    /// Finds the graph's components and degrees.
    pub fn new(graph: Graph) -> Self {
        let degrees = (0..graph.vertices()).map(|vertex| graph.degree(vertex));
        Self {
            largest_degree: degrees.fold(0.0, f64::max),
            components: graph.components(),
            graph,
            reordered: OnceLock::new(),
        }
    }

    /// The graph itself.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The graph's components.
    pub fn components(&self) -> &Components {
        &self.components
    }

    /// The number of vertices.
    pub fn vertices(&self) -> usize {
        self.graph.vertices()
    }

    /// The number of nonzero eigenvalues: the vertices less the components.
    pub fn rank(&self) -> usize {
        self.vertices() - self.components.sizes.len()
    }

    /// The largest total weight at one vertex.
    pub fn largest_degree(&self) -> f64 {
        self.largest_degree
    }

    /// A number that no eigenvalue exceeds.
    pub fn norm_bound(&self) -> f64 {
        2.0 * self.largest_degree
    }

    /// Writes `L vector` to `product`. Differences come first, so heavy edges lose no precision.
    pub fn apply(&self, vector: &[f64], product: &mut [f64]) {
        assert!(vector.len() == self.vertices() && product.len() == self.vertices());
        let fill = |(task, rows): (usize, &mut [f64])| {
            for (vertex, entry) in (task * ROWS_PER_TASK..).zip(rows) {
                let own = vector[vertex];
                *entry =
                    self.graph.neighbours(vertex).map(|(other, weight)| weight * (own - vector[other])).sum();
            }
        };
        if product.len() <= ROWS_PER_TASK {
            fill((0, product));
        } else {
            product.par_chunks_mut(ROWS_PER_TASK).enumerate().for_each(fill);
        }
    }

    /// The roughness `x'Lx` of a signal: the weighted sum of its squared differences along edges.
    pub fn energy(&self, signal: ArrayView1<'_, f64>) -> f64 {
        self.graph.edges().map(|edge| edge.weight * (signal[edge.from] - signal[edge.to]).powi(2)).sum()
    }

    /// Subtracts each component's mean from its entries, and returns the means.
    pub fn remove_means(&self, vector: &mut [f64]) -> Vec<f64> {
        assert_eq!(vector.len(), self.vertices());
        let Components { labels, sizes } = &self.components;
        if let [size] = sizes[..] {
            let mean = ArrayView1::from(&*vector).sum() / size as f64;
            vector.iter_mut().for_each(|entry| *entry -= mean);
            return vec![mean];
        }
        let mut means = vec![0.0; sizes.len()];
        labels.iter().zip(&*vector).for_each(|(&label, entry)| means[label as usize] += entry);
        means.iter_mut().zip(sizes).for_each(|(sum, &size)| *sum /= size as f64);
        labels.iter().zip(vector).for_each(|(&label, entry)| *entry -= means[label as usize]);
        means
    }

    /// `D' √w g` for one `draw` of `g` per edge, where `D` is the incidence matrix.
    /// Its covariance is `L` if the draws are independent with variance 1.
    pub fn edge_noise(&self, mut draw: impl FnMut() -> f64) -> Array1<f64> {
        let mut currents = Array1::zeros(self.vertices());
        for edge in self.graph.edges() {
            let current = edge.weight.sqrt() * draw();
            currents[edge.from] += current;
            currents[edge.to] -= current;
        }
        currents
    }

    pub(super) fn reordered(&self) -> &Reordered {
        self.reordered.get_or_init(|| Reordered::new(&self.graph))
    }

    /// Weights that are each finite can still overflow when added or squared.
    pub(super) fn check_scale(&self) -> Result<()> {
        let degree = self.largest_degree;
        Error::check_range(degree <= 1e150, "a vertex's total weight", "at most 1e150", degree)
    }
}

pub(super) fn dot(first: &[f64], second: &[f64]) -> f64 {
    ArrayView1::from(first).dot(&ArrayView1::from(second))
}

pub(super) fn failure(cause: impl ToString) -> Error {
    Error::Solver { cause: cause.to_string() }
}
