use ndarray::{Array1, array};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;
use sparsense_core::{Edge, Error, Graph, Progress, Seed, Silent};
use sparsense_models::graphs;
use sparsense_recover::{EdgeLasso, Observations};

const VERTICES: usize = 8;

fn random_graphs(weights: impl Strategy<Value = f64>) -> impl Strategy<Value = Graph> {
    let edge = (0..VERTICES, 0..VERTICES, weights).prop_map(|(from, to, weight)| Edge { from, to, weight });
    prop::collection::vec(edge, 0..18).prop_map(|edges| Graph::new(VERTICES, edges).unwrap())
}

fn vectors(entries: impl Strategy<Value = f64>) -> impl Strategy<Value = Array1<f64>> {
    prop::collection::vec(entries, VERTICES).prop_map(Array1::from)
}

fn readings() -> impl Strategy<Value = Array1<f64>> {
    prop_oneof![vectors((0..3).prop_map(f64::from)), vectors(-3.0..3.0)]
}

/// Coordinate descent on the dual, which is slow and plainly right.
fn by_descent(graph: &Graph, readings: &Array1<f64>, weights: &Array1<f64>, lambda: f64) -> Array1<f64> {
    let (mut values, mut flows) = (readings.clone(), vec![0.0; graph.edge_count()]);
    for _ in 0..3000 {
        for (Edge { from, to, weight }, flow) in graph.edges().zip(&mut flows) {
            let wanted: f64 =
                *flow + (values[from] - values[to]) / (weights[from].recip() + weights[to].recip());
            let moved = wanted.clamp(-lambda * weight, lambda * weight) - *flow;
            *flow += moved;
            values[from] -= moved / weights[from];
            values[to] += moved / weights[to];
        }
    }
    values
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn it_matches_coordinate_descent(
        graph in random_graphs(prop_oneof![Just(1.0), 0.1..3.0, Just(1e-12), Just(1e12)]),
        readings in readings(), weights in vectors(prop_oneof![Just(1.0), 0.3..3.0]),
        lambda in prop_oneof![Just(0.0), Just(0.5), 0.0..2.0],
    ) {
        let observations = Observations::weighted(readings.view(), weights.view()).unwrap();
        let fit = EdgeLasso::new(lambda).unwrap().fit(&graph, &observations, &Silent).unwrap();
        prop_assert!((&fit.values - by_descent(&graph, &readings, &weights, lambda)).iter().all(|error| error.abs() < 1e-8));
        prop_assert!(fit.gap < 1e-10);
    }

    #[test]
    fn with_missing_readings_no_set_of_values_can_move_for_the_better(
        graph in random_graphs(prop_oneof![Just(1.0), 0.1..3.0]), readings in readings(),
        mut weights in vectors((0..2).prop_map(f64::from)), lambda in prop_oneof![Just(0.0), Just(0.5), 0.0..2.0],
    ) {
        weights[3] = 1.0;
        let objective = |values: &Array1<f64>| {
            let variation: f64 = graph.edges().map(|edge| edge.weight * (values[edge.from] - values[edge.to]).abs()).sum();
            (&readings - values).pow2().dot(&weights) / 2.0 + lambda * variation
        };
        let observations = Observations::weighted(readings.view(), weights.view()).unwrap();
        let fit = EdgeLasso::new(lambda).unwrap().fit(&graph, &observations, &Silent).unwrap();
        prop_assert!(fit.gap < 1e-10 && (fit.objective - objective(&fit.values)).abs() < 1e-10);
        prop_assert!(fit.values.iter().all(|value| value.abs() <= 3.0));
        for set in 0..1 << VERTICES {
            let nudge = Array1::from_shape_fn(VERTICES, |vertex| 1e-5 * f64::from(set >> vertex & 1));
            prop_assert!(objective(&(&fit.values + &nudge)).min(objective(&(&fit.values - &nudge))) >= fit.objective - 1e-12);
        }
    }
}

fn noisy_lattice() -> (Graph, Observations) {
    let mut rng = Seed(1).trial(0);
    let readings =
        Array1::from_shape_fn(150 * 150, |cell| f64::from(cell % 150 < 60) + 3.0 * rng.random::<f64>());
    (graphs::lattice(150, 150).unwrap(), Observations::new(readings.view()).unwrap())
}

#[test]
fn a_large_fit_is_certified_and_the_same_on_any_threads() {
    let (graph, observations) = noisy_lattice();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| EdgeLasso::new(0.7).unwrap().fit(&graph, &observations, &Silent).unwrap())
    });
    assert!(one == three && one.gap < 1e-12 * one.objective);
}

#[test]
fn a_fit_can_be_interrupted() {
    struct Stop;
    impl Progress for Stop {
        fn begin(&self, _: &str, _: u64) {}
        fn advance(&self, _: u64) -> Result<(), Error> {
            Err(Error::Interrupted)
        }
        fn remark(&self, _: &str) {}
    }
    let (graph, observations) = noisy_lattice();
    assert_eq!(
        EdgeLasso::new(0.7).unwrap().fit(&graph, &observations, &Stop).unwrap_err().to_string(),
        "interrupted"
    );
}

#[test]
fn with_no_penalty_only_the_missing_values_change() {
    let observations = Observations::new(array![0.1, 5.0, f64::NAN, 5.0, 0.3].view()).unwrap();
    let fit = EdgeLasso::new(0.0).unwrap().fit(&graphs::path(5).unwrap(), &observations, &Silent).unwrap();
    assert!((fit.values - array![0.1, 5.0, 5.0, 5.0, 0.3]).iter().all(|error| error.abs() < 1e-7));
}

#[test]
fn bad_input_is_refused() {
    assert!([-1.0, f64::NAN, f64::INFINITY].iter().all(|&lambda| EdgeLasso::new(lambda).is_err()));
    assert!(
        [f64::NAN, f64::INFINITY].iter().all(|&reading| Observations::new(array![reading].view()).is_err())
    );
    assert!(
        [-1.0, f64::NAN].iter().all(|&weight| Observations::weighted(
            array![1.0].view(),
            array![weight].view()
        )
        .is_err())
    );
    let two = Observations::new(array![1.0, 2.0].view()).unwrap();
    assert!(EdgeLasso::new(1.0).unwrap().fit(&graphs::path(3).unwrap(), &two, &Silent).is_err());
}
