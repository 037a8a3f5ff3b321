//! Haar hierarchies, spanning trees and tree wavelets.

use ndarray::{Array2, array};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;
use sparsense_basis::{Error, TreeWavelets, haar, spanning_forest, theory::Sparsity};
use sparsense_core::{Dendrogram, Edge, Graph, Seed, Silent};

fn clusters(hierarchy: &Dendrogram) -> Vec<Vec<usize>> {
    let mut clusters: Vec<_> = (0..=hierarchy.root()).map(|node| hierarchy.members(node)).collect();
    clusters.iter_mut().for_each(|cluster| cluster.sort_unstable());
    clusters.sort();
    clusters
}

fn random_symmetric(size: usize, seed: u64, value: impl Fn(f64) -> f64) -> Array2<f64> {
    let mut rng = Seed(seed).trial(0);
    let half = Array2::from_shape_simple_fn((size, size), || value(rng.random()));
    &half + &half.t()
}

fn induced(graph: &Graph, members: &[usize]) -> Graph {
    let place = |vertex| members.iter().position(|&member| member == vertex);
    let edges = graph.edges().filter_map(|edge| Some(Edge::unit(place(edge.from)?, place(edge.to)?)));
    Graph::new(members.len(), edges).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn linkage_matches_kodama(size in 1..200usize, seed: u64) {
        let distances = random_symmetric(size, seed, |draw| draw);
        let upper = distances.indexed_iter().filter(|((row, column), _)| row < column);
        let mut condensed: Vec<_> = upper.map(|(_, &distance)| distance).collect();
        let oracle = kodama::linkage(&mut condensed, size, kodama::Method::Average);
        let merges = oracle.steps().iter().map(|step| [step.cluster1 as u32, step.cluster2 as u32]).collect();
        let ours = haar::from_similarity((-distances).view()).unwrap();
        prop_assert_eq!(clusters(&ours), clusters(&Dendrogram::new(merges).unwrap()));
    }

    #[test]
    fn with_ties_no_merge_is_more_alike_than_one_inside_it(size in 2..60usize, seed: u64) {
        let similarity = random_symmetric(size, seed, f64::round);
        let tree = haar::from_similarity(similarity.view()).unwrap();
        let level = |node| tree.children(node).map_or(f64::INFINITY, |[first, second]| {
            let block = similarity.select(ndarray::Axis(0), &tree.members(first));
            block.select(ndarray::Axis(1), &tree.members(second)).mean().unwrap()
        });
        for node in size..=tree.root() {
            prop_assert!(tree.children(node).unwrap().iter().all(|&child| level(node) <= level(child) + 1e-9));
        }
    }

    #[test]
    fn pieces_are_connected_and_shallow_and_a_cut_costs_few_coefficients(size in 2..120usize, hubs in 1..120usize, seed: u64) {
        let mut rng = Seed(seed).trial(0);
        let edges = (1..size).map(|vertex| Edge::unit(vertex, rng.random_range(0..vertex.min(hubs))));
        let tree = Graph::new(size, edges).unwrap();
        let wavelets = TreeWavelets::new(&tree, Seed(seed));
        let log = |count: usize| count.max(2).next_power_of_two().ilog2() as usize;
        for piece in &wavelets.pieces {
            prop_assert!(piece.depth <= log(size));
            prop_assert_eq!(induced(&tree, &wavelets.dendrogram.members(piece.node)).components().sizes.len(), 1);
        }
        let dropped = tree.edges().nth(rng.random_range(0..size - 1));
        let sides = Graph::new(size, tree.edges().filter(|&edge| Some(edge) != dropped)).unwrap().components();
        let pattern: Vec<_> = sides.labels.into_iter().map(f64::from).collect();
        let degree = (0..size).map(|vertex| tree.neighbours(vertex).len()).max().unwrap();
        let sparsity = Sparsity::in_haar_basis(&wavelets.dendrogram, &pattern).unwrap();
        prop_assert!(sparsity.coefficients <= 1 + log(degree) * log(size));
    }
}

#[test]
fn edges_appear_in_proportion_to_weight_times_resistance() {
    let edges = [(0, 1, 1.0), (0, 2, 2.0), (1, 2, 3.0)].map(|(from, to, weight)| Edge { from, to, weight });
    let triangle = Graph::new(3, edges).unwrap();
    let mut shares = [0.0; 3];
    for seed in 0..8000 {
        let tree = spanning_forest(&triangle, Seed(seed));
        tree.edges().for_each(|edge| shares[edge.from + edge.to - 1] += 1.0 / 8000.0);
    }
    assert!(
        shares
            .iter()
            .zip([5.0, 8.0, 9.0])
            .all(|(share, elevenths)| (share - elevenths / 11.0f64).abs() < 0.02)
    );
}

#[test]
fn components_are_the_first_pieces() {
    let graph = Graph::new(6, [Edge::unit(0, 3), Edge::unit(1, 4), Edge::unit(4, 5)]).unwrap();
    let wavelets = TreeWavelets::new(&graph, Seed(1));
    let first = wavelets.pieces.iter().filter(|piece| piece.depth == 1);
    assert_eq!(first.map(|piece| wavelets.dendrogram.size(piece.node)).collect::<Vec<_>>(), [2, 1, 3]);
}

#[test]
fn a_long_ring_and_wild_weights_end() {
    let ring = Graph::new(100_000, (0..100_000).map(|from| Edge::unit(from, (from + 1) % 100_000))).unwrap();
    let edges =
        [(0, 1, 1e12), (1, 2, 1e-12), (2, 3, 1e12)].map(|(from, to, weight)| Edge { from, to, weight });
    for graph in [ring, Graph::new(4, edges).unwrap()] {
        let tree = spanning_forest(&graph, Seed(1));
        assert_eq!((tree.edge_count(), tree.components().sizes.len()), (graph.vertices() - 1, 1));
    }
}

#[test]
fn towns_become_clusters_and_coincident_points_stay_shallow() {
    let mut rng = Seed(1).trial(0);
    let mut town =
        |x: f64, count| (0..count).map(|_| [x + rng.random::<f64>(), rng.random(), 0.0]).collect::<Vec<_>>();
    let found =
        clusters(&haar::from_points(&[town(0.0, 30), town(10.0, 100), town(50.0, 20)].concat()).unwrap());
    assert!([0..30, 30..130, 130..150].into_iter().all(|town| found.contains(&town.collect())));

    let mut vectors = 0;
    haar::from_points(&[[1.0; 3]; 4096]).unwrap().for_each_weight(0, |_, _| vectors += 1);
    assert_eq!(vectors, 13);
}

#[test]
fn sensors_that_fire_together_are_clustered() {
    let examples =
        array![[1., 0., 1., 0., 0.], [0., 1., 0., 0., 1.], [1., 0., 1., 0., 1.], [0., 0., 0., 0., 0.]];
    let found = clusters(&haar::from_examples(examples.view(), &Silent).unwrap());
    assert!(found.contains(&vec![0, 2]) && found.contains(&vec![1, 4]));
}

#[test]
fn bad_input_is_named() {
    assert!(haar::from_points(&[]).is_err());
    assert!(matches!(haar::from_points(&[[0.0, f64::NAN, 0.0]]), Err(Error::NotFinite { column: 1, .. })));
    let with = |entry| haar::from_similarity(array![[0.0, 1.0], [entry, 0.0]].view());
    assert!(matches!(with(2.0), Err(Error::Asymmetric { .. })));
    assert!(matches!(with(f64::INFINITY), Err(Error::NotFinite { row: 1, .. })));
}
