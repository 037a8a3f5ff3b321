//! The linear detectors against their definitions, and the batch kernels against single snapshots.

use ndarray::{Array1, Array2, ShapeBuilder, array};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;
use sparsense_core::{Dendrogram, Detector, Edge, Graph, Metric, Positive, Projection, Seed, SparseRows};
use sparsense_detect::{Count, Linear};
use sparsense_models::noise::Noise;

fn unit() -> Noise {
    Noise::gaussian(1.0).unwrap()
}

fn random_matrix(shape: (usize, usize), density: f64, seed: Seed) -> Array2<f64> {
    let mut rng = seed.trial(0);
    Array2::from_shape_simple_fn(shape, || {
        f64::from(rng.random_bool(density)) * f64::from(rng.random_range(-3..4))
    })
}

#[test]
fn the_baselines_follow_their_definitions() {
    let readings = array![0.0, 3.0, 2.0, -1.0];
    let points = [0.0, 1.0, 1.5, 9.0].map(|x| [x, 0.0, 0.0]);
    let path = Graph::new(4, (0..3).map(|vertex| Edge::unit(vertex, vertex + 1))).unwrap();
    let pair = 5.0 / 2f64.sqrt();
    let cases: [(&dyn Detector, f64, &[usize]); 6] = [
        (&Linear::average(4).unwrap(), 1.0, &[1, 2]),
        (&Linear::maximum(4).unwrap(), 3.0, &[1]),
        (&Count::above(vec![-0.5; 4]).unwrap(), 3.0, &[0, 1, 2]),
        (&Linear::nearest(&Metric::between(points.to_vec()), 2, &unit()).unwrap(), pair, &[1, 2]),
        (&Linear::nearest(&Metric::Hops(&path), 2, &unit()).unwrap(), pair, &[1, 2]),
        (&Linear::within(&points, Positive::try_from(0.6).unwrap(), &unit()).unwrap(), pair, &[1, 2]),
    ];
    for (detector, score, sensors) in cases {
        assert!((detector.score(readings.view()).unwrap() - score).abs() < 1e-12, "{detector:?}");
        assert_eq!(detector.sensors_behind(readings.view()).unwrap(), sensors, "{detector:?}");
    }
}

#[test]
fn a_basis_is_centred_and_sees_an_event_on_every_sensor() {
    let noise = Noise::binary(0.1).unwrap();
    let tree = Projection::Tree(Dendrogram::new(vec![[0, 1], [2, 3], [4, 5]]).unwrap());
    for basis in [tree, Projection::Dense(Array2::eye(4)), Projection::Identity { sensors: 4 }] {
        let detector = Linear::basis(basis, &noise).unwrap();
        assert!(detector.score(Array1::from_elem(4, 0.1).view()).unwrap() < 1e-12);
        assert!((detector.score(Array1::ones(4).view()).unwrap() - 6.0).abs() < 1e-12);
        assert_eq!(detector.sensors_behind(Array1::ones(4).view()).unwrap(), [0, 1, 2, 3]);
    }
}

#[test]
fn a_bad_reading_is_located() {
    let basis = Linear::basis(Projection::Dense(Array2::eye(5)), &unit()).unwrap();
    for (detector, fill) in [(&basis, 0.0), (&basis, 1.0), (&Linear::sum(5).unwrap(), 1.0)] {
        let mut snapshots = Array2::from_elem((2000, 5), fill);
        snapshots[[1500, 3]] = f64::NAN;
        let message = detector.score_all(snapshots.view()).unwrap_err().to_string();
        assert!(message.contains("snapshot 1501") && message.contains("column 4"), "{message}");
    }
}

#[test]
fn stored_detectors_are_checked() {
    let text = serde_json::to_string(&Linear::maximum(2).unwrap()).unwrap();
    assert!(serde_json::from_str::<Linear>(&text).is_ok());
    for (good, bad) in [("\"sensors\":2", "\"sensors\":3"), ("[1.0,1.0]", "[1.0,-1.0]")] {
        assert!(serde_json::from_str::<Linear>(&text.replace(good, bad)).is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn batches_match_single_snapshots_exactly(
        rows in 1..150usize, sensors in 1..80usize, responses in 1..70usize,
        density in prop::sample::select(vec![0.02, 0.2, 1.0]), picks: bool, seed: u64,
    ) {
        let weights = random_matrix((sensors, responses), 0.5, Seed(seed).derive("weights")) / 7.0;
        let snapshots = random_matrix((rows, sensors), density, Seed(seed)).mapv(|x| if picks { f64::from(x > 0.0) } else { x });
        let mut by_column = Array2::<f32>::zeros((rows, sensors).f());
        by_column.zip_mut_with(&snapshots, |narrow, &wide| *narrow = wide as f32);
        for basis in [Projection::Sparse(SparseRows::from_dense(weights.view())), Projection::Dense(weights)] {
            let detector = Linear::basis(basis, &Noise::binary(0.2).unwrap()).unwrap();
            let singly: Array1<f64> = snapshots.outer_iter().map(|row| detector.score(row).unwrap()).collect();
            prop_assert_eq!(&detector.score_all(snapshots.view()).unwrap(), &singly);
            prop_assert_eq!(&detector.score_rows(by_column.view()).unwrap(), &singly);
        }
    }
}
