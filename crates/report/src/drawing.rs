//! Places for the vertices of a graph that has no coordinates.
//!
//! Pivot MDS (Brandes and Pich 2006): hop distances to a few far-apart vertices, projected on their
//! two main axes. It costs one traversal per pivot. Components are drawn apart and set in rows.

use sparsense_core::Graph;

const PIVOTS: usize = 24;
const POWER_ITERATIONS: usize = 100;
/// Turns by this angle never repeat, so vertices that would coincide spread out evenly.
const GOLDEN_ANGLE: f64 = 2.399_963;

/// A place for each vertex, with neighbours about one unit apart.
pub(crate) fn draw(graph: &Graph) -> Vec<[f64; 2]> {
    let components = graph.components();
    let mut members = vec![Vec::new(); components.sizes.len()];
    components.labels.iter().enumerate().for_each(|(vertex, &label)| members[label as usize].push(vertex));
    members.sort_by_key(|members| std::cmp::Reverse(members.len()));

    let row_width = 1.5 * (graph.vertices() as f64).sqrt();
    let (mut places, mut hops) = (vec![[0.0; 2]; graph.vertices()], vec![0.0; graph.vertices()]);
    let (mut left, mut top, mut row_height) = (0.0, 0.0, 0.0_f64);
    for members in &members {
        let side = (members.len() as f64).sqrt();
        if left + side > row_width {
            (left, top, row_height) = (0.0, top - row_height - 1.0, 0.0);
        }
        let [across, down] = main_axes(&pivot_distances(graph, members, &mut hops)).map(from_zero);
        let scale =
            (side - 1.0) / across.iter().chain(&down).fold(f64::MIN_POSITIVE, |most, &at| at.max(most));
        for (index, &vertex) in members.iter().enumerate() {
            let (sin, cos) = (GOLDEN_ANGLE * index as f64).sin_cos();
            places[vertex] =
                [left + scale * across[index] + 0.1 * cos, top - scale * down[index] + 0.1 * sin];
        }
        (left, row_height) = (left + side + 1.0, row_height.max(side));
    }
    places
}

fn from_zero(values: Vec<f64>) -> Vec<f64> {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    values.into_iter().map(|value| value - least).collect()
}

/// For each pivot, the doubly centred squared distances to a component's members.
fn pivot_distances(graph: &Graph, members: &[usize], hops: &mut [f64]) -> Vec<Vec<f64>> {
    let mut to_nearest_pivot = vec![f64::INFINITY; members.len()];
    let mut columns = Vec::new();
    for _ in 0..PIVOTS.min(members.len()) {
        let furthest =
            (0..members.len()).max_by(|&a, &b| to_nearest_pivot[a].total_cmp(&to_nearest_pivot[b]));
        for (vertex, distance) in graph.ball(members[furthest.unwrap_or(0)], members.len()) {
            hops[vertex] = f64::from(distance);
        }
        to_nearest_pivot
            .iter_mut()
            .zip(members)
            .for_each(|(nearest, &vertex)| *nearest = nearest.min(hops[vertex]));
        let mean = members.iter().map(|&vertex| hops[vertex].powi(2)).sum::<f64>() / members.len() as f64;
        columns.push(members.iter().map(|&vertex| hops[vertex].powi(2) - mean).collect::<Vec<_>>());
    }
    for index in 0..members.len() {
        let mean = columns.iter().map(|column| column[index]).sum::<f64>() / columns.len() as f64;
        columns.iter_mut().for_each(|column| column[index] -= mean);
    }
    columns
}

fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

/// Each member's place along the two leading singular directions, by power iteration with deflation.
fn main_axes(columns: &[Vec<f64>]) -> [Vec<f64>; 2] {
    let mut gram: Vec<Vec<f64>> =
        columns.iter().map(|a| columns.iter().map(|b| dot(a, b)).collect()).collect();
    [1.0, 2.0].map(|pace| {
        let mut axis: Vec<_> = (1..=columns.len()).map(|index| (pace * index as f64).sin()).collect();
        let mut eigenvalue = 0.0;
        for _ in 0..POWER_ITERATIONS {
            axis = gram.iter().map(|row| dot(row, &axis)).collect();
            eigenvalue = dot(&axis, &axis).sqrt().max(1e-9);
            axis.iter_mut().for_each(|entry| *entry /= eigenvalue);
        }
        for (row, along) in gram.iter_mut().zip(&axis) {
            row.iter_mut().zip(&axis).for_each(|(entry, across)| *entry -= eigenvalue * along * across);
        }
        // Squared distances stretch an axis by the square of its length.
        let place = |index: usize| {
            columns.iter().zip(&axis).map(|(column, weight)| column[index] * weight).sum::<f64>()
        };
        (0..columns[0].len()).map(|index| place(index) / eigenvalue.powf(0.25)).collect()
    })
}

#[cfg(test)]
mod tests {
    use sparsense_core::Edge;

    use super::*;

    #[test]
    fn a_lattice_unfolds_and_loose_vertices_stand_clear() {
        let across = (0..100).filter(|vertex| vertex % 10 < 9).map(|vertex| Edge::unit(vertex, vertex + 1));
        let graph =
            Graph::new(103, across.chain((0..90).map(|vertex| Edge::unit(vertex, vertex + 10)))).unwrap();
        let places = draw(&graph);
        let apart = |a: usize, b: usize| (places[a][0] - places[b][0]).hypot(places[a][1] - places[b][1]);
        assert!(graph.edges().all(|edge| apart(edge.from, edge.to) < 2.0));
        assert!(apart(0, 99) > 7.0 && apart(9, 90) > 7.0);
        assert!((0..102).all(|vertex| apart(vertex, 102) > 0.7));
    }
}
