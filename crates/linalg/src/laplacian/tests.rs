//! Every sparse route against the dense eigendecomposition.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;
use sparsense_core::{Edge, Graph, Seed, Silent};

use super::{Laplacian, partial};
use crate::gram;

const VERTICES: usize = 14;

fn laplacians() -> impl Strategy<Value = Laplacian> {
    let edge = (0..VERTICES, 0..VERTICES, prop_oneof![Just(1.0), 0.01..100.0]);
    let edges = prop::collection::vec(edge.prop_map(|(from, to, weight)| Edge { from, to, weight }), 0..40);
    edges.prop_map(|edges| Laplacian::new(Graph::new(VERTICES, edges).unwrap()))
}

fn torus(rows: usize, columns: usize) -> Laplacian {
    let edges = (0..rows * columns).flat_map(|vertex| {
        let right = vertex - vertex % columns + (vertex + 1) % columns;
        [right, (vertex + columns) % (rows * columns)].map(|next| Edge::unit(vertex, next))
    });
    Laplacian::new(Graph::new(rows * columns, edges).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..Default::default() })]

    #[test]
    fn solves_and_quadrature_match_the_spectrum(
        laplacian in laplacians(),
        vector in prop::collection::vec(-1.0..1.0, VERTICES).prop_map(Array1::from),
        shift in prop_oneof![Just(0.0), 0.01..3.0],
    ) {
        let spectrum = laplacian.spectrum().unwrap();
        let coefficients = vector.dot(&spectrum.vectors);
        let batched = spectrum.coefficients(&[&vector.to_vec()], laplacian.rank());
        prop_assert!((&batched.row(0) - &coefficients).iter().all(|error| error.abs() < 1e-12));
        let expected = spectrum.vectors.dot(&(&coefficients / (&spectrum.values + shift)));
        let solved = laplacian.solver(shift).unwrap().solve(vector.view()).unwrap();
        prop_assert!((solved - &expected).iter().all(|error| error.abs() < 1e-7));

        let form = (coefficients.pow2() / (2.0 * &spectrum.values + 0.5)).sum();
        let mut lanczos = laplacian.lanczos(&vector.to_vec()).unwrap();
        let [lower, upper] = lanczos.run_to(3).unwrap().resolvent_bounds(0.5, 2.0);
        prop_assert!(lower <= form + 1e-10 && form <= upper + 1e-10);
        let rule = lanczos.run_to(60).unwrap();
        prop_assert!(rule.resolvent_bounds(0.5, 2.0).iter().all(|bound| (bound - form).abs() < 1e-9));
        let sum: f64 = rule.quadrature().unwrap().iter().map(|(value, weight)| weight / (2.0 * value + 0.5)).sum();
        prop_assert!((sum - form).abs() < 1e-9);
        let passed = (coefficients.pow2() * spectrum.values.mapv(|value| (1.5 / value).min(1.0))).sum();
        prop_assert!((rule.low_pass(1.5) - passed).abs() <= 3e-6 * passed);
    }

    #[test]
    fn resistances_obey_fosters_theorem(laplacian in laplacians()) {
        let edges = laplacian.graph().edges().zip(laplacian.resistances().unwrap());
        let total: f64 = edges.map(|(edge, resistance)| edge.weight * resistance).sum();
        prop_assert!((total - laplacian.rank() as f64).abs() < 1e-8);
    }
}

#[test]
fn the_partial_solver_finds_every_repeat_on_a_torus_and_a_long_ring() {
    for (rows, columns, count) in [(40, 40, 22), (1, 20_000, 6)] {
        let wave = |index: usize, length: usize| 2.0 - 2.0 * (TAU * index as f64 / length as f64).cos();
        let mut known: Vec<_> = (1..rows * columns)
            .map(|mode| wave(mode / columns, rows) + wave(mode % columns, columns))
            .collect();
        known.sort_by(f64::total_cmp);
        let found = torus(rows, columns).lowest(count, &Silent).unwrap();
        assert_eq!(found.values.len(), count);
        assert!(found.values.iter().zip(known).all(|(found, known)| (found / known - 1.0).abs() < 1e-7));
        assert!(
            (gram(found.vectors.view()) - Array2::<f64>::eye(count)).iter().all(|error| error.abs() < 1e-10)
        );
    }
}

#[test]
fn the_partial_solver_ends_when_one_eigenvalue_fills_its_block() {
    let star = Laplacian::new(Graph::new(900, (1..800).map(|leaf| Edge::unit(0, leaf))).unwrap());
    assert!(star.lowest(5, &Silent).unwrap().values.iter().all(|value| (value - 1.0).abs() < 1e-9));
}

#[test]
fn the_partial_solver_matches_the_dense_one_on_every_kind_of_graph() {
    let rng = &mut Seed(1).trial(0);
    let (vertices, lattice) = (700, torus(25, 28));
    let random = (0..4 * vertices).map(|edge| Edge::unit(edge / 4, rng.random_range(0..vertices))).collect();
    let tree = (1..vertices).map(|child| Edge::unit((child - 1) / 4, child)).collect();
    let spider = (1..vertices - 9).map(|joint| Edge::unit(joint.saturating_sub(30), joint)).collect();
    let halves =
        |edge: Edge| Edge { weight: if edge.from / 350 == edge.to / 350 { 1.0 } else { 1e-9 }, ..edge };
    let uneven = |edge: Edge| Edge { weight: if edge.from.is_multiple_of(7) { 1e5 } else { 1.0 }, ..edge };
    let edges = lattice.graph().edges();
    let graphs: [Vec<Edge>; 5] =
        [random, tree, spider, edges.clone().map(halves).collect(), edges.map(uneven).collect()];
    for (kind, edges) in graphs.into_iter().enumerate() {
        let laplacian = Laplacian::new(Graph::new(vertices, edges).unwrap());
        let whole = laplacian.spectrum().unwrap();
        for count in [1, 40] {
            let found = partial::lowest(&laplacian, count, &Silent).unwrap();
            for (pair, vector) in found.vectors.columns().into_iter().enumerate() {
                let (value, mut image) = (whole.values[pair], vec![0.0; vertices]);
                laplacian.apply(&vector.to_vec(), &mut image);
                let residual = (Array1::from(image) - value * &vector).pow2().sum().sqrt();
                assert!((found.values[pair] - value).abs() < 1e-9, "graph {kind}, pair {pair}");
                assert!(residual < 1e-8 * laplacian.norm_bound(), "graph {kind}, pair {pair}: {residual}");
            }
            assert!(
                (gram(found.vectors.view()) - Array2::<f64>::eye(count))
                    .iter()
                    .all(|error| error.abs() < 1e-10)
            );
        }
    }
}

#[test]
fn starts_that_run_together_get_the_rules_they_would_alone() {
    let (laplacian, rng) = (torus(9, 7), &mut Seed(1).trial(0));
    let starts = [(0..63).map(|_| rng.random()).collect(), vec![2.0; 63], (0..63).map(f64::from).collect()];
    let mut together = laplacian.lanczos_all(&starts.each_ref().map(Vec::as_slice)).unwrap();
    for (start, rule) in starts.iter().zip(together.run_all_to(20).unwrap()) {
        assert_eq!(laplacian.lanczos(start).unwrap().run_to(20).unwrap(), rule);
    }
}

#[test]
fn a_solve_copes_with_very_uneven_weights() {
    let weights = [1.0, 1e-6, 1e6, 1.0, 1.0];
    let even = torus(30, 30);
    let edges =
        even.graph().edges().zip(weights.into_iter().cycle()).map(|(edge, weight)| Edge { weight, ..edge });
    let laplacian = Laplacian::new(Graph::new(900, edges).unwrap());
    let right = Array1::from_shape_fn(900, |vertex| if vertex < 450 { 1.0 } else { -1.0 });
    let solved = laplacian.solver(0.0).unwrap().solve(right.view()).unwrap();
    assert!((laplacian.energy(solved.view()) / solved.dot(&right) - 1.0).abs() < 1e-8);
}

#[test]
fn sketched_resistances_are_near_the_known_value() {
    let sketch = torus(10, 10).sketched_resistances(400.try_into().unwrap(), Seed(1), &Silent).unwrap();
    assert!((sketch.mean().unwrap() / 0.495 - 1.0).abs() < 0.02);
    assert!(sketch.iter().all(|resistance| (resistance / 0.495 - 1.0).abs() < 0.3));
}
