//! Graphs to test on. Every edge has weight 1 unless its function says otherwise.
//!
//! For nearest-neighbour graphs, give [`uniform_points`] to [`Graph::nearest_neighbours`].

use rand::{Rng, RngExt};
use sparsense_core::{Edge, Error, Graph, NeighbourIndex, Point, Positive, Probability, Result, Sensors};

/// The most edges that a generated graph may have.
pub const EDGE_LIMIT: u64 = 500_000_000;

/// Refuses impossible sizes before anything is allocated. Floats cannot overflow on the way here.
fn check_size(vertices: f64, edges: f64) -> Result<usize> {
    Error::check_size("a vertex count", vertices as u64, Sensors::LIMIT as u64)?;
    Error::check_size("an edge count", edges as u64, EDGE_LIMIT)?;
    if vertices < 1.0 { Err(Error::Empty { what: "vertices" }) } else { Ok(vertices as usize) }
}

/// A line of vertices.
pub fn path(vertices: usize) -> Result<Graph> {
    lattice(1, vertices)
}

/// A closed line of vertices.
pub fn ring(vertices: usize) -> Result<Graph> {
    torus(1, vertices)
}

/// A grid whose vertex `row * columns + column` is joined to the four beside it.
pub fn lattice(rows: usize, columns: usize) -> Result<Graph> {
    grid(rows, columns, false)
}

/// A [`lattice`] whose opposite sides are joined.
pub fn torus(rows: usize, columns: usize) -> Result<Graph> {
    grid(rows, columns, true)
}

fn grid(rows: usize, columns: usize, wraps: bool) -> Result<Graph> {
    let cells = rows as f64 * columns as f64;
    let vertices = check_size(cells, 2.0 * cells)?;
    let edges = (0..vertices).flat_map(|vertex| {
        let (row, column) = (vertex / columns, vertex % columns);
        let right = (wraps || column + 1 < columns).then_some(row * columns + (column + 1) % columns);
        let below = (wraps || row + 1 < rows).then_some((row + 1) % rows * columns + column);
        right.into_iter().chain(below).map(move |next| Edge::unit(vertex, next))
    });
    Graph::new(vertices, edges)
}

/// Points drawn uniformly from the unit square.
pub fn uniform_points(count: usize, rng: &mut impl Rng) -> Result<Vec<Point>> {
    Ok((0..check_size(count as f64, 0.0)?).map(|_| [rng.random(), rng.random(), 0.0]).collect())
}

/// Joins every two points that lie within `radius` of each other.
pub fn epsilon(points: &[Point], radius: Positive) -> Result<Graph> {
    let (index, mut edges) = (NeighbourIndex::new(points), Vec::new());
    for (from, &point) in points.iter().enumerate() {
        edges
            .extend(index.within(point, radius.get()).filter(|&to| from < to).map(|to| Edge::unit(from, to)));
        check_size(points.len() as f64, edges.len() as f64)?;
    }
    Graph::new(points.len(), edges)
}

/// A graph with groups at several scales: the Kronecker sum of `levels` copies of `base`.
///
/// A vertex is a string of `levels` base vertices, the last digit finest. Two strings are joined if they
/// differ in one digit, along an edge of `base`. Each coarser digit multiplies the weight by `weakening`.
pub fn kronecker(base: &Graph, levels: u32, weakening: Positive) -> Result<Graph> {
    let size = base.vertices();
    let count = (size as f64).powf(f64::from(levels)).round();
    let vertices = check_size(count, count / size as f64 * base.edge_count() as f64 * f64::from(levels))?;
    let mut edges = Vec::new();
    let (mut stride, mut scale) = (1, 1.0);
    while stride < vertices {
        for from in 0..vertices {
            let digit = from / stride % size;
            edges.extend(base.neighbours(digit).filter(|&(other, _)| other > digit).map(
                |(other, weight)| Edge { from, to: from + (other - digit) * stride, weight: scale * weight },
            ));
        }
        (stride, scale) = (stride * size, scale * weakening.get());
    }
    Graph::new(vertices, edges)
}

/// Joins each pair independently, skipping from edge to edge in O(vertices + edges) (Batagelj and Brandes, 2005).
pub fn erdos_renyi(vertices: usize, probability: Probability, rng: &mut impl Rng) -> Result<Graph> {
    check_size(vertices as f64, (vertices as f64).powi(2) * probability.get() / 2.0)?;
    let log_absent = (-probability.get()).ln_1p();
    let mut edges = Vec::new();
    for from in 0..vertices {
        let mut to = from;
        loop {
            let skipped = (-rng.random::<f64>()).ln_1p() / log_absent;
            to = (to + 1).saturating_add(skipped as usize);
            if to >= vertices {
                break;
            }
            edges.push(Edge::unit(from, to));
        }
    }
    Graph::new(vertices, edges)
}

/// `size + 1` cliques of `size` consecutive vertices, with one edge between each two cliques and one
/// outside edge at each vertex (Sharpnack, Rinaldo and Singh, 2012).
pub fn nested_complete(size: usize) -> Result<Graph> {
    let count = size as f64 * (size as f64 + 1.0);
    let vertices = check_size(count, count * size as f64 / 2.0)?;
    let within = (0..vertices).flat_map(|to| (to - to % size..to).map(move |from| Edge::unit(from, to)));
    let between = (0..=size).flat_map(|later| {
        (0..later).map(move |earlier| Edge::unit(earlier * size + later - 1, later * size + earlier))
    });
    Graph::new(vertices, within.chain(between))
}

#[cfg(test)]
mod tests {
    use sparsense_core::{Seed, distance};

    use super::*;

    fn counts(graph: Result<Graph>) -> (usize, usize) {
        graph.map(|graph| (graph.vertices(), graph.edge_count())).unwrap()
    }

    #[test]
    fn regular_graphs_have_their_known_sizes() {
        assert_eq!(counts(path(5)), (5, 4));
        assert_eq!(counts(ring(5)), (5, 5));
        assert_eq!(counts(lattice(3, 4)), (12, 17));
        assert_eq!(counts(torus(3, 4)), (12, 24));
        let nested = nested_complete(4).unwrap();
        assert!(nested.vertices() == 20 && (0..20).all(|vertex| nested.neighbours(vertex).len() == 4));
    }

    #[test]
    fn coarse_kronecker_edges_are_weaker() {
        let cube = kronecker(&path(2).unwrap(), 3, 0.5.try_into().unwrap()).unwrap();
        assert_eq!(cube.neighbours(0).collect::<Vec<_>>(), [(1, 1.0), (2, 0.5), (4, 0.25)]);
        assert_eq!(cube.edge_count(), 12);
    }

    #[test]
    fn random_graphs_follow_their_definitions() {
        let rng = &mut Seed(1).trial(0);
        let (_, edges) = counts(erdos_renyi(1000, 0.02.try_into().unwrap(), rng));
        assert!(edges.abs_diff(9990) < 400, "{edges}");
        let points = uniform_points(60, rng).unwrap();
        let near = |to: usize| points[..to].iter().filter(|&&from| distance(from, points[to]) <= 0.2).count();
        assert_eq!(counts(epsilon(&points, 0.2.try_into().unwrap())), (60, (0..60).map(near).sum()));
    }

    #[test]
    fn impossible_sizes_are_refused() {
        for graph in [path(0), torus(usize::MAX, 2), nested_complete(5000)] {
            assert!(graph.is_err());
        }
    }
}
