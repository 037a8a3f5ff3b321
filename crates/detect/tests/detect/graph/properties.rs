//! Small random graphs, with ties, weights and several components.

use ndarray::Array1;
use proptest::{prelude::*, test_runner::RngSeed};
use sparsense_core::{Detector, Edge, Graph};
use sparsense_detect::graph::{ExhaustiveScan, FourierScan, Less, PatternClass, SpectralScan};

const VERTICES: usize = 7;

fn graphs(weights: impl Strategy<Value = f64>) -> impl Strategy<Value = Graph> {
    let edge = (0..VERTICES, 0..VERTICES, weights).prop_map(|(from, to, weight)| Edge { from, to, weight });
    prop::collection::vec(edge, 0..16).prop_map(|edges| Graph::new(VERTICES, edges).unwrap())
}

fn usual_graphs() -> impl Strategy<Value = Graph> {
    graphs(prop_oneof![Just(1.0), 0.1..3.0])
}

fn readings() -> impl Strategy<Value = Array1<f64>> {
    let tied = prop::collection::vec((-1..=1).prop_map(f64::from), VERTICES);
    prop_oneof![tied, prop::collection::vec(-2.0..3.0, VERTICES)].prop_map(Array1::from)
}

fn budgets() -> impl Strategy<Value = f64> {
    prop_oneof![(0..4).prop_map(f64::from), 0.0..5.0]
}

fn variation(graph: &Graph, signal: &Array1<f64>) -> f64 {
    graph.edges().map(|edge| edge.weight * (signal[edge.from] - signal[edge.to]).abs()).sum()
}

/// The minimum of a convex function, by ternary search.
fn convex_minimum(mut low: f64, mut high: f64, function: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..60 {
        let (left, right) = (low + 0.49 * (high - low), low + 0.51 * (high - low));
        if function(left) < function(right) { high = right } else { low = left }
    }
    function(low)
}

/// The dual of fixed-size LESS, with every set written out.
fn less_by_brute_force(graph: &Graph, readings: &Array1<f64>, size: f64, cut: f64) -> f64 {
    let sets =
        (0..1 << VERTICES).map(|set| Array1::from_shape_fn(VERTICES, |vertex| f64::from(set >> vertex & 1)));
    let sets: Vec<_> =
        sets.map(|set| (set.dot(readings), size - set.sum(), cut - variation(graph, &set))).collect();
    let dual = |size_price: f64, cut_price: f64| {
        sets.iter()
            .map(|(value, size, cut)| value + size_price * size + cut_price * cut)
            .fold(f64::MIN, f64::max)
    };
    convex_minimum(0.0, 200.0, |cut_price| {
        convex_minimum(-10.0, 10.0, |size_price| dual(size_price, cut_price))
    }) / size.sqrt()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..Default::default() })]

    #[test]
    fn less_equals_its_dual(graph in usual_graphs(), readings in readings(), size in 1..=VERTICES, cut in budgets()) {
        let score = Less::new(&graph, Some(size), cut).unwrap().score(readings.view()).unwrap();
        prop_assert!((score - less_by_brute_force(&graph, &readings, size as f64, cut)).abs() < 1e-7);
    }

    #[test]
    fn the_spectral_scan_lies_between_the_fourier_scan_and_twice_that(
        graph in usual_graphs(), readings in readings(), rho in budgets(),
    ) {
        let scan = SpectralScan::new(&graph, rho).unwrap();
        let spectral = scan.score(readings.view()).unwrap();
        let fourier = FourierScan::new(&graph, rho).unwrap().score(readings.view()).unwrap();
        prop_assert!(fourier <= spectral + 1e-9 && spectral <= 2.0 * fourier + 1e-9);
        let [lower, upper] = scan.bounds(readings.view(), 2).unwrap();
        prop_assert!(lower <= spectral + 1e-9 && spectral <= upper + 1e-9);
        prop_assert!(scan.bounds(readings.view(), 99).unwrap().iter().all(|bound| (bound - spectral).abs() < 1e-7));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 3000, ..Default::default() })]

    #[test]
    fn less_is_feasible_certified_and_no_less_than_the_exhaustive_scan(
        graph in prop_oneof![usual_graphs(), graphs(prop::sample::select(vec![0.0, 1e-12, 1.0, 1e12]))],
        readings in readings(), size in prop::option::of(1..=VERTICES), cut in budgets(),
    ) {
        let found = Less::new(&graph, size, cut).unwrap().solve(readings.view()).unwrap();
        let (members, membership) = (found.size as f64, &found.membership);
        prop_assert!((0.0..1e-8).contains(&(found.upper_bound - found.score)), "{found:?}");
        prop_assert!((membership.dot(&readings) / members.sqrt() - found.score).abs() < 1e-9);
        prop_assert!(membership.sum() < members + 1e-9 && (size.is_none() || membership.sum() > members - 1e-9));
        let rounding = 1e-15 * graph.edges().map(|edge| edge.weight).sum::<f64>();
        prop_assert!(variation(&graph, membership) <= cut + 1e-9 + rounding);
        if let Ok(oracle) = ExhaustiveScan::new(&graph, size, cut) {
            prop_assert!(oracle.score(readings.view()).unwrap() <= found.score + 1e-8);
        }
    }

    #[test]
    fn the_spectral_scan_is_no_less_than_the_exhaustive_scan(
        graph in prop_oneof![usual_graphs(), graphs(prop::sample::select(vec![0.0, 1e-12, 1.0, 1e12]))],
        readings in readings(), size in 1..VERTICES, cut in budgets(),
    ) {
        let scan = SpectralScan::new(&graph, PatternClass { size, cut }.laplacian_budget(VERTICES)).unwrap();
        let score = scan.score(readings.view()).unwrap();
        let centred = &readings - readings.mean().unwrap();
        prop_assert!(score <= centred.dot(&centred) + 1e-9);
        prop_assert!(2 * scan.sensors_behind(readings.view()).unwrap().len() <= VERTICES);
        if let Ok(oracle) = ExhaustiveScan::new(&graph, Some(size), cut) {
            let best = oracle.score(centred.view()).unwrap().powi(2) * VERTICES as f64 / (VERTICES - size) as f64;
            prop_assert!(best <= score + 1e-8);
        }
    }
}
