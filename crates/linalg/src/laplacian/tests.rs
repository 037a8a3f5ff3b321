//! Every sparse route against the dense eigendecomposition.

use std::f64::consts::TAU;

use ndarray::Array1;
use proptest::{prelude::*, test_runner::RngSeed};
use sparsense_core::{Edge, Graph, Seed, Silent};

use super::Laplacian;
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
            (gram(found.vectors.view()) - ndarray::Array2::<f64>::eye(count))
                .iter()
                .all(|error| error.abs() < 1e-10)
        );
    }
}

#[test]
fn the_partial_solver_ends_when_one_eigenvalue_fills_its_block() {
    let star = Laplacian::new(Graph::new(900, (1..800).map(|leaf| Edge::unit(0, leaf))).unwrap());
    assert!(star.lowest(5, &Silent).unwrap().values.iter().all(|value| (value - 1.0).abs() < 1e-9));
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
