//! Random spanning trees.

use std::{cmp::Reverse, collections::BinaryHeap};

use rand::RngExt;
use rand_distr::Exp1;
use sparsense_core::{Edge, Graph, Seed, TrialRng};

/// Walks on grids and nearest-neighbour graphs take a few tens of steps per vertex.
const STEPS_PER_VERTEX: usize = 200;
const SPARE_STEPS: usize = 10_000_000;

/// Draws a spanning tree of each component, with probability in proportion to the product of its weights.
///
/// This is Wilson's (1996) method of loop-erased walks. Walks crawl on long thin graphs and behind
/// very weak edges, so after 200 steps per vertex and ten million more they are given up for the
/// minimum spanning tree under exponential lengths of rate `weight`. That tree has the same distribution on
/// paths, trees and evenly weighted rings, and a different one in general. Edges come back with weight 1.
pub fn spanning_forest(graph: &Graph, seed: Seed) -> Graph {
    let (parents, _) = random_parents(graph, seed);
    let edges = parents.iter().enumerate().map(|(vertex, &parent)| Edge::unit(vertex, parent as usize));
    Graph::new(graph.vertices(), edges).expect("the edges are the graph's")
}

/// Each vertex's parent in a random forest, a root being its own, and whether Wilson's method finished.
pub(crate) fn random_parents(graph: &Graph, seed: Seed) -> (Vec<u32>, bool) {
    let mut rng = seed.derive("spanning tree").trial(0);
    match wilson(graph, &mut rng) {
        Some(parents) => (parents, true),
        None => (random_minimum_forest(graph, &mut rng), false),
    }
}

fn wilson(graph: &Graph, rng: &mut TrialRng) -> Option<Vec<u32>> {
    let vertices = graph.vertices();
    let mut parents: Vec<u32> = (0..vertices as u32).collect();
    let mut in_tree = vec![false; vertices];
    roots(graph).into_iter().for_each(|root| in_tree[root] = true);
    let walk = RandomWalk::new(graph);
    let mut steps_left = STEPS_PER_VERTEX * vertices + SPARE_STEPS;
    for start in 0..vertices {
        // Remembering only the last exit from each vertex erases the loops.
        let mut vertex = start;
        while !in_tree[vertex] {
            steps_left = steps_left.checked_sub(1)?;
            parents[vertex] = walk.step(vertex, rng);
            vertex = parents[vertex] as usize;
        }
        vertex = start;
        while !std::mem::replace(&mut in_tree[vertex], true) {
            vertex = parents[vertex] as usize;
        }
    }
    Some(parents)
}

/// The heaviest vertex of each component. Any root gives the same distribution, and walks find this one soonest.
fn roots(graph: &Graph) -> Vec<usize> {
    let components = graph.components();
    let mut heaviest = vec![(0, -1.0); components.sizes.len()];
    for (vertex, &label) in components.labels.iter().enumerate() {
        let weight = graph.degree(vertex);
        if weight > heaviest[label as usize].1 {
            heaviest[label as usize] = (vertex, weight);
        }
    }
    heaviest.into_iter().map(|(vertex, _)| vertex).collect()
}

/// A random walk that leaves a vertex along each edge in proportion to its weight.
struct RandomWalk {
    starts: Vec<usize>,
    /// Each neighbour, and the chance of leaving for it or an earlier one.
    exits: Vec<(u32, f32)>,
}

impl RandomWalk {
    fn new(graph: &Graph) -> Self {
        let (mut starts, mut exits) = (vec![0], Vec::with_capacity(2 * graph.edge_count()));
        for vertex in 0..graph.vertices() {
            let (total, mut so_far) = (graph.degree(vertex), 0.0);
            exits.extend(graph.neighbours(vertex).map(|(neighbour, weight)| {
                so_far += weight;
                (neighbour as u32, (so_far / total) as f32)
            }));
            starts.push(exits.len());
        }
        Self { starts, exits }
    }

    fn step(&self, vertex: usize, rng: &mut TrialRng) -> u32 {
        let exits = &self.exits[self.starts[vertex]..self.starts[vertex + 1]];
        let draw: f32 = rng.random();
        exits[exits[..exits.len() - 1].partition_point(|&(_, chance)| chance <= draw)].0
    }
}

/// Prim's algorithm, drawing each edge's length when it is first met.
fn random_minimum_forest(graph: &Graph, rng: &mut TrialRng) -> Vec<u32> {
    let mut parents = vec![None; graph.vertices()];
    let mut frontier = BinaryHeap::new();
    for root in 0..graph.vertices() {
        frontier.push((Reverse(0), root, root));
        while let Some((_, vertex, parent)) = frontier.pop() {
            if parents[vertex].is_some() {
                continue;
            }
            parents[vertex] = Some(parent as u32);
            for (next, weight) in graph.neighbours(vertex).filter(|&(next, _)| parents[next].is_none()) {
                // Positive floats order as their bits do.
                frontier.push((Reverse((rng.sample::<f64, _>(Exp1) / weight).to_bits()), next, vertex));
            }
        }
    }
    parents.into_iter().flatten().collect()
}
