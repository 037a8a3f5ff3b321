//! The mixture against the likelihood ratio written out, and against the limit of detection.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, array};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;
use sparsense_basis::haar;
use sparsense_core::{Detector, Edge, Graph, Metric, Projection, Seed, Silent, SparseRows};
use sparsense_detect::{ExampleKind, Form, Learner, Linear, Mixture, Shapes};
use sparsense_models::{
    graphs,
    latent_tree::LatentTree,
    noise::{Noise, NoiseKind},
};

fn events(count: usize, sensors: usize, mut active: impl FnMut() -> Vec<usize>) -> Array2<f64> {
    let mut events = Array2::zeros((count, sensors));
    for mut event in events.outer_iter_mut() {
        active().into_iter().for_each(|sensor| event[sensor] = 1.0);
    }
    events
}

fn learn(examples: &Array2<f64>, noise: &Noise) -> (Mixture, ExampleKind) {
    let learned = Learner::default().fit(examples.view(), noise, Seed(0), &Silent).unwrap();
    assert!(learned.converged);
    let kind = learned.examples;
    let shapes = learned.backed_by(Shapes::without_layout(examples.ncols(), noise).unwrap()).unwrap();
    (Mixture::new(shapes, noise.clone()).unwrap(), kind)
}

/// The share of events that score above 95% of the noise.
fn power(score: impl Fn(ArrayView1<'_, f64>) -> f64, events: &Array2<f64>, noise: &Noise) -> f64 {
    let mut quiet: Vec<_> =
        noise.sample(2000, events.ncols(), Seed(7)).unwrap().outer_iter().map(&score).collect();
    quiet.sort_by(f64::total_cmp);
    let readings = noise.corrupt_all(events.view(), Seed(8)).unwrap();
    readings.outer_iter().filter(|&row| score(row) > quiet[1900]).count() as f64 / events.nrows() as f64
}

fn power_of(detector: &dyn Detector, events: &Array2<f64>, noise: &Noise) -> f64 {
    power(|row| detector.score(row).unwrap(), events, noise)
}

#[test]
fn it_reaches_the_exact_limit_on_the_latent_tree() {
    let (tree, mut rng) = (LatentTree::paper(), Seed(1).trial(0));
    let [examples, test] = [3000, 1500].map(|count| events(count, tree.sensors(), || tree.sample(&mut rng)));
    for noise in ["gaussian:1", "binary:0.012"].map(|text| text.parse::<Noise>().unwrap()) {
        let (mixture, kind) = learn(&examples, &noise);
        assert_eq!((kind, mixture.shapes().form()), (ExampleKind::Clean, Form::Several));
        let ratio = noise.log_ratio(0, 1.0);
        let exact = |row: ArrayView1<'_, f64>| {
            tree.log_likelihood_ratio(&row.mapv(|reading| ratio.at(reading)).to_vec()).unwrap()
        };
        let (ours, limit) = (power_of(&mixture, &test, &noise), power(exact, &test, &noise));
        assert!(ours > limit - 0.02, "{noise}: {ours} against {limit}");
    }
}

#[test]
fn noisy_examples_with_gaps_teach_nearly_as_well_as_clean_ones() {
    let mut rng = Seed(2).trial(0);
    let mut draw = |count| events(count, 200, || (rng.random_range(0..10)..200).step_by(10).collect());
    let (examples, test) = (draw(1000), draw(1000));
    for noise in ["gaussian:1.3", "binary:0.3", "poisson:1.5"].map(|text| text.parse::<Noise>().unwrap()) {
        let mut noisy = noise.corrupt_all(examples.view(), Seed(3)).unwrap();
        noisy.iter_mut().step_by(23).for_each(|reading| *reading = f64::NAN);
        let ((from_noisy, noisy_kind), (from_clean, clean_kind)) =
            (learn(&noisy, &noise), learn(&examples, &noise));
        assert_eq!((noisy_kind, clean_kind), (ExampleKind::Noisy, ExampleKind::Clean));
        let [noisy, clean] = [from_noisy, from_clean].map(|mixture| power_of(&mixture, &test, &noise));
        assert!(noisy > clean - 0.08 && clean > 0.7, "{noise}: {noisy} against {clean}");
    }
}

#[test]
fn few_or_noisy_examples_teach_it_more_than_they_teach_the_haar_basis() {
    let (tree, mut rng) = (LatentTree::new(5, 4, 0.5, 0.95).unwrap(), Seed(6).trial(0));
    let [clean, more, test] =
        [60, 200, 1500].map(|count| events(count, tree.sensors(), || tree.sample(&mut rng)));
    for noise in ["gaussian:0.7", "binary:0.15"].map(|text| text.parse::<Noise>().unwrap()) {
        for examples in [&clean, &noise.corrupt_all(more.view(), Seed(9)).unwrap()] {
            let hierarchy = haar::from_examples(examples.view(), &Silent).unwrap();
            let rivals =
                [Linear::basis(Projection::Tree(hierarchy), &noise), Linear::average(tree.sensors())];
            let ours = power_of(&learn(examples, &noise).0, &test, &noise);
            for rival in rivals.map(|rival| power_of(&rival.unwrap(), &test, &noise)) {
                assert!(ours > rival, "{noise}, {} examples: {ours} against {rival}", examples.nrows());
            }
        }
    }
}

#[test]
fn noise_alone_teaches_nothing_and_degenerate_examples_do_no_harm() {
    for noise in
        ["gaussian:1", "binary:0.2", "binary:0.5", "poisson:2"].map(|text| text.parse::<Noise>().unwrap())
    {
        let quiet = noise.sample(100, 40, Seed(1)).unwrap();
        assert!(
            Learner::default().fit(quiet.view(), &noise, Seed(0), &Silent).unwrap().shapes.is_none(),
            "{noise}"
        );
        for (kind, shape) in [ExampleKind::Clean, ExampleKind::Noisy]
            .into_iter()
            .flat_map(|kind| [(1, 1), (2, 3), (7, 1), (7, 9)].map(|shape| (kind, shape)))
        {
            let learner = Learner { examples: Some(kind), shapes: Some(2), ..Learner::default() };
            let learned = learner.fit(Array2::ones(shape).view(), &noise, Seed(0), &Silent).unwrap();
            assert!(learned.shapes.as_ref().is_none_or(|shapes| shapes.count() <= 2));
            let shapes = learned.backed_by(Shapes::without_layout(shape.1, &noise).unwrap()).unwrap();
            assert!(
                Mixture::new(shapes, noise.clone())
                    .unwrap()
                    .score(Array1::ones(shape.1).view())
                    .unwrap()
                    .is_finite()
            );
        }
    }
}

#[test]
fn shapes_that_span_sites_count_no_reading_twice() {
    let noise = Noise::binary(0.2).unwrap();
    let rows = |ranges: &[Range<usize>]| {
        SparseRows::from_rows(6, ranges.iter().map(|range| range.clone().map(|sensor| (sensor, 0.8))))
    };
    let patches = Shapes::new(rows(&[0..3, 3..6, 0..6]), vec![0.4, 0.3, 0.1], Form::Several).unwrap();
    let wholes = Shapes::new(rows(&[1..5, 2..3]), vec![0.5, 0.5], Form::One).unwrap();
    let mixture = Mixture::new(patches.blend(&wholes, 0.3).unwrap(), noise).unwrap();
    let weighted_ratio = |bits: usize| {
        let readings = Array1::from_shape_fn(6, |sensor| (bits >> sensor & 1) as f64);
        readings.mapv(|pick| 0.8 - 0.6 * pick).product() * mixture.score(readings.view()).unwrap().exp()
    };
    // A true likelihood ratio averages 1 under the noise.
    assert!(((0..64).map(weighted_ratio).sum::<f64>() - 1.0).abs() < 1e-12);
    assert_eq!(mixture.sensors_behind(array![1.0, 1.0, 1.0, 0.0, 0.0, 0.0].view()).unwrap(), [0, 1, 2]);
}

#[test]
fn one_example_is_enough_and_other_events_are_still_seen() {
    let noise = Noise::binary(0.05).unwrap();
    let known = events(1, 100, || (10..20).collect());
    let (mixture, _) = learn(&known, &noise);
    assert_eq!(mixture.sensors_behind(known.row(0)).unwrap(), (10..20).collect::<Vec<_>>());
    assert!(power_of(&mixture, &events(200, 100, || (50..100).collect()), &noise) > 0.99);
}

#[test]
fn a_graph_alone_finds_patches_of_any_size_and_names_them() {
    let (graph, mut rng) = (graphs::lattice(24, 24).unwrap(), Seed(4).trial(0));
    let (layout, noise) = (Metric::Hops(&graph), Noise::gaussian(1.0).unwrap());
    let mixture = Mixture::new(Shapes::of_layout(&layout, &noise).unwrap(), noise.clone()).unwrap();
    for size in [2, 20, 150] {
        let patches = events(400, 576, || layout.nearest(rng.random_range(0..576), size))
            * (4.5 / (size as f64).sqrt());
        let told_the_size = power_of(&Linear::nearest(&layout, size, &noise).unwrap(), &patches, &noise);
        let ours = power_of(&mixture, &patches, &noise);
        assert!(ours > f64::max(told_the_size - 0.2, 0.5), "{size}: {ours} against {told_the_size}");
    }
    let patch = events(1, 576, || layout.nearest(300, 30));
    let named =
        mixture.sensors_behind(noise.corrupt_all((&patch * 3.0).view(), Seed(5)).unwrap().row(0)).unwrap();
    let right = named.iter().filter(|&&sensor| patch[[0, sensor]] > 0.0).count();
    assert!(right >= 22 && named.len() <= 40, "{right} of {}", named.len());
}

#[test]
fn hubs_and_islands_give_a_bounded_number_of_entries() {
    let star = Graph::new(4000, (1..3000).map(|leaf| Edge::unit(0, leaf))).unwrap();
    let shapes = Shapes::of_layout(&Metric::Hops(&star), &Noise::binary(0.1).unwrap()).unwrap();
    assert!((4000..200 * 4000).contains(&shapes.signals().stored()));
}

#[test]
fn impossible_readings_and_stored_shapes_are_refused() {
    let noise = Noise::binary(0.1).unwrap();
    let mixture = Mixture::new(Shapes::without_layout(2, &noise).unwrap(), noise).unwrap();
    for reading in [0.5, -1.0, f64::INFINITY] {
        assert!(mixture.score_all(array![[1.0, 1.0], [1.0, reading]].view()).is_err());
    }
    let text = serde_json::to_string(&mixture).unwrap();
    assert!(serde_json::from_str::<Mixture>(&text).is_ok());
    for (good, bad) in [("[0.25,", "[-0.25,"), ("[0.1]", "[0.1,0.1,0.1]"), ("[0,1,0,1]", "[0,1,1,1]")] {
        assert!(serde_json::from_str::<Mixture>(&text.replace(good, bad)).is_err(), "{bad}");
    }
}

/// `P(reading | signal)`, up to a factor that does not depend on the signal.
fn likelihood(kind: NoiseKind, level: f64, signal: f64, reading: f64) -> f64 {
    match kind {
        _ if reading.is_nan() => 1.0,
        NoiseKind::Binary => 1.0 - (reading - (signal * (1.0 - level) + (1.0 - signal) * level)).abs(),
        NoiseKind::Gaussian => (-0.5 * ((reading - signal) / level).powi(2)).exp(),
        NoiseKind::Poisson => (level + signal).powf(reading) * (-signal).exp(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn scores_are_the_likelihood_ratio(
        levels in prop::collection::vec(0.2..0.5f64, 1..12), count in 1..20usize, seed: u64,
        kind in prop::sample::select(vec![NoiseKind::Binary, NoiseKind::Gaussian, NoiseKind::Poisson]),
        form in prop::sample::select(vec![Form::One, Form::Several]),
    ) {
        let (mut rng, sensors) = (Seed(seed).trial(0), levels.len());
        // The product form is exact for patches that share no sensor.
        let owned = |shape: usize, sensor: usize| f64::from(form == Form::One || sensor % count == shape);
        let signals = Array2::from_shape_fn((count, sensors), |(shape, sensor)| owned(shape, sensor) * rng.random_range(-0.5..1.2f64).clamp(0.0, 1.0));
        let weights = (0..count).map(|_| rng.random_range(0.01..0.9)).collect();
        let noise = Noise::new(kind, levels.clone()).unwrap();
        let shapes = Shapes::new(SparseRows::from_dense(signals.view()), weights, form).unwrap();
        let mixture = Mixture::new(shapes.clone(), noise.clone()).unwrap();
        let mut snapshots = noise.sample(20, sensors, Seed(seed)).unwrap();
        snapshots[[18, 0]] = f64::NAN;

        let singly: Array1<f64> = snapshots.outer_iter().map(|row| mixture.score(row).unwrap()).collect();
        prop_assert_eq!(&mixture.score_all(snapshots.view()).unwrap(), &singly);
        for (readings, score) in snapshots.outer_iter().zip(singly) {
            let ratios = signals.outer_iter().zip(shapes.weights()).map(|(shape, weight)| {
                let ratio = |i: usize| likelihood(kind, levels[i], shape[i], readings[i]) / likelihood(kind, levels[i], 0.0, readings[i]);
                (weight, (0..sensors).map(ratio).product::<f64>())
            });
            let plain: f64 = match form {
                Form::One => ratios.map(|(weight, ratio)| weight * ratio).sum(),
                Form::Several => ratios.map(|(weight, ratio)| 1.0 - weight + weight * ratio).product(),
            };
            prop_assert!((score - plain.ln()).abs() < 1e-9, "{} against {}", score, plain.ln());
        }
    }
}
