//! Patterns of activation that follow a graph: patches with a small cut, and smooth random fields.

use std::{cmp::Ordering, collections::BinaryHeap};

use ndarray::Array1;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use sparsense_core::{Error, Graph, Positive, Result};
use sparsense_linalg::laplacian::Laplacian;

/// The signal that is `level` on `members` and 0 on the other vertices.
pub fn indicator(vertices: usize, members: &[usize], level: f64) -> Result<Array1<f64>> {
    let mut signal = Array1::zeros(vertices);
    for &member in members {
        Error::check_index("vertex", member, vertices)?;
        signal[member] = level;
    }
    Ok(signal)
}

/// The cells of a `[rows, columns]` block with this top left corner, on a lattice or torus of this shape.
/// A block that passes a side wraps round.
pub fn block(shape: [usize; 2], corner: [usize; 2], size: [usize; 2]) -> Result<Vec<usize>> {
    Error::check_size("a block height", size[0] as u64, shape[0] as u64)?;
    Error::check_size("a block width", size[1] as u64, shape[1] as u64)?;
    let along =
        |axis: usize| (0..size[axis]).map(move |step| (corner[axis] % shape[axis] + step) % shape[axis]);
    Ok(along(0).flat_map(|row| along(1).map(move |column| row * shape[1] + column)).collect())
}

/// A vertex beside a growing patch. The greatest is the most tied to it, and then the first seen.
#[derive(PartialEq)]
struct FrontierVertex {
    tied_share: f64,
    seen: usize,
    vertex: usize,
}

impl Eq for FrontierVertex {}

impl Ord for FrontierVertex {
    fn cmp(&self, other: &Self) -> Ordering {
        self.tied_share.total_cmp(&other.tied_share).then(other.seen.cmp(&self.seen))
    }
}

impl PartialOrd for FrontierVertex {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// `size` vertices round `centre` with a small cut, ascending; fewer if its component is smaller.
///
/// The patch grows by the vertex that has the largest share of its edge weight inside. On a lattice that
/// gives near-squares.
pub fn low_cut_patch(graph: &Graph, centre: usize, size: usize) -> Result<Vec<usize>> {
    Error::check_index("vertex", centre, graph.vertices())?;
    Error::check_size("a patch", size as u64, graph.vertices() as u64)?;
    let mut inside = vec![false; graph.vertices()];
    let mut tied_shares = vec![0.0; graph.vertices()];
    let mut degrees = vec![None; graph.vertices()];
    let mut frontier = BinaryHeap::from([FrontierVertex { tied_share: 0.0, seen: 0, vertex: centre }]);
    let mut members = Vec::with_capacity(size);
    while let Some(FrontierVertex { vertex, .. }) = frontier.pop().filter(|_| members.len() < size) {
        if std::mem::replace(&mut inside[vertex], true) {
            continue;
        }
        members.push(vertex);
        for (next, weight) in graph.neighbours(vertex).filter(|&(next, _)| !inside[next]) {
            tied_shares[next] += weight / *degrees[next].get_or_insert_with(|| graph.degree(next));
            frontier.push(FrontierVertex {
                tied_share: tied_shares[next],
                seen: members.len(),
                vertex: next,
            });
        }
    }
    members.sort_unstable();
    Ok(members)
}

/// The total weight of the edges with exactly one end among `members`, which must be ascending vertices.
pub fn cut_size(graph: &Graph, members: &[usize]) -> f64 {
    let edges = members.iter().flat_map(|&member| graph.neighbours(member));
    edges
        .filter(|(other, _)| members.binary_search(other).is_err())
        .fold(0.0, |cut, (_, weight)| cut + weight)
}

/// A draw of the Gaussian graphical model with density proportional to `exp(-coupling x'Lx / 2)` and mean 0
/// on each component.
///
/// With `D` the incidence matrix and `g` white noise on the edges, `L⁺ D' √w g` has covariance `L⁺`, so
/// a draw costs one sparse solve.
pub fn gaussian_field(laplacian: &Laplacian, coupling: Positive, rng: &mut impl Rng) -> Result<Array1<f64>> {
    let currents = laplacian.edge_noise(|| rng.sample(StandardNormal));
    Ok(laplacian.solver(0.0)?.solve(currents.view())? / coupling.get().sqrt())
}

/// A draw of zeros and ones from the Ising model with probability proportional to `exp(-coupling cut(x))`.
///
/// Runs `sweeps` updates of Swendsen and Wang (1987), each O(edges), from independent coin flips. These flip
/// whole clusters, so a few tens of sweeps do on lattices even where single flips would freeze.
pub fn ising(graph: &Graph, coupling: Positive, sweeps: usize, rng: &mut impl Rng) -> Result<Array1<f64>> {
    let mut active: Vec<bool> = (0..graph.vertices()).map(|_| rng.random()).collect();
    for _ in 0..sweeps {
        let bonds = graph.edges().filter(|edge| {
            active[edge.from] == active[edge.to]
                && rng.random::<f64>() >= (-coupling.get() * edge.weight).exp()
        });
        let clusters = Graph::new(graph.vertices(), bonds)?.components();
        let states: Vec<bool> = clusters.sizes.iter().map(|_| rng.random()).collect();
        active = clusters.labels.iter().map(|&label| states[label as usize]).collect();
    }
    Ok(active.into_iter().map(f64::from).collect())
}

#[cfg(test)]
mod tests {
    use sparsense_core::Seed;

    use super::*;
    use crate::graphs;

    #[test]
    fn patches_are_compact() {
        let torus = graphs::torus(15, 15).unwrap();
        let patch = low_cut_patch(&torus, 112, 16).unwrap();
        assert!(patch.len() == 16 && cut_size(&torus, &patch) <= 18.0);
        assert_eq!(low_cut_patch(&graphs::nested_complete(5).unwrap(), 7, 5).unwrap().len(), 5);
        assert_eq!(block([3, 4], [2, 3], [2, 2]).unwrap(), [11, 8, 3, 0]);
        assert!(block([3, 4], [0, 0], [4, 1]).is_err() && low_cut_patch(&torus, 0, 226).is_err());
    }

    #[test]
    fn a_gaussian_field_has_one_unit_of_energy_per_degree_of_freedom() {
        let laplacian = Laplacian::new(graphs::lattice(40, 50).unwrap());
        let field = gaussian_field(&laplacian, 4.0.try_into().unwrap(), &mut Seed(1).trial(0)).unwrap();
        assert!((4.0 * laplacian.energy(field.view()) / 1999.0 - 1.0).abs() < 0.1);
    }

    #[test]
    fn an_ising_chain_changes_at_the_known_rate() {
        let path = graphs::path(20_000).unwrap();
        let states = ising(&path, 1.5.try_into().unwrap(), 20, &mut Seed(1).trial(0)).unwrap();
        let changes = path.edges().filter(|edge| states[edge.from] != states[edge.to]).count();
        assert!((changes as f64 / 19_999.0 - 1.0 / (1.0 + 1.5_f64.exp())).abs() < 0.01);
    }
}
