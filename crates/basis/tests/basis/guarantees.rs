//! The theorems and in-network aggregation, against simulation.

use rand::RngExt;
use sparsense_basis::{
    aggregation::RoutingTree,
    haar,
    theory::{RatioBound, Sparsity, hoeffding_threshold},
};
use sparsense_core::{Dendrogram, Edge, Graph, Probability, Seed};
use sparsense_models::{latent_tree::LatentTree, noise::Noise};

const TRIALS: u64 = 4000;

fn largest(coefficients: &[f64]) -> f64 {
    coefficients.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

fn coefficients(hierarchy: &Dendrogram, readings: &[f64]) -> Vec<f64> {
    let mut coefficients = vec![0.0; readings.len()];
    hierarchy.transform(readings, &mut coefficients);
    coefficients
}

/// The share of noisy copies of a pattern whose largest non-constant coefficient exceeds a threshold.
fn alarm_share(hierarchy: &Dendrogram, pattern: &[f64], flip: f64, threshold: f64) -> f64 {
    let alarms = (0..TRIALS).filter(|&trial| {
        let mut readings = pattern.to_vec();
        Noise::binary(flip).unwrap().corrupt(&mut readings, &mut Seed(1).trial(trial));
        largest(&coefficients(hierarchy, &readings)[..pattern.len() - 1]) > threshold
    });
    alarms.count() as f64 / TRIALS as f64
}

#[test]
fn theorem_1_bounds_both_errors() {
    let hierarchy = LatentTree::new(2, 10, 0.5, 1.0).unwrap().hierarchy();
    let pattern: Vec<_> = (0..1024).map(|sensor| f64::from(sensor < 256)).collect();
    for flip in [0.1, 0.2, 0.22] {
        let test = Sparsity::in_haar_basis(&hierarchy, &pattern).unwrap().haar_test(flip).unwrap();
        assert!(test.false_alarm_bound < 0.1 && test.miss_bound < 0.1, "{test:?}");
        assert!(alarm_share(&hierarchy, &[0.0; 1024], flip, test.threshold) <= test.false_alarm_bound);
        assert!(1.0 - alarm_share(&hierarchy, &pattern, flip, test.threshold) <= test.miss_bound);
    }
}

#[test]
fn theorem_2_holds_where_it_says_anything() {
    let slack = Probability::try_from(0.5).unwrap();
    assert_eq!(RatioBound::of_latent_tree(6, 4, 0.5, 0.95, slack).unwrap().probability, 0.0);
    let (tree, bound) = (
        LatentTree::new(2, 14, 0.4, 0.5).unwrap(),
        RatioBound::of_latent_tree(2, 14, 0.4, 0.5, slack).unwrap(),
    );
    let hierarchy = tree.hierarchy();
    let above = (0..200).filter(|&trial| {
        let mut pattern = vec![0.0; tree.sensors()];
        tree.sample(&mut Seed(1).trial(trial)).into_iter().for_each(|sensor| pattern[sensor] = 1.0);
        Sparsity::in_haar_basis(&hierarchy, &pattern).unwrap().ratio() > bound.ratio
    });
    assert!(bound.probability > 0.5 && above.count() as f64 / 200.0 >= bound.probability, "{bound:?}");
}

#[test]
fn the_hoeffding_threshold_keeps_its_budget_under_the_worst_noise() {
    let hierarchy = LatentTree::new(2, 8, 0.5, 1.0).unwrap().hierarchy();
    let threshold = hoeffding_threshold(256, Probability::try_from(0.5).unwrap());
    let share = alarm_share(&hierarchy, &[0.0; 256], 0.5, threshold);
    assert!(share > 0.0 && share < 0.5, "{share}");
}

#[test]
fn aggregation_gives_the_central_answer_for_fewer_messages() {
    let mut rng = Seed(1).trial(0);
    let points: Vec<_> = (0..500).map(|_| [rng.random(), rng.random(), 0.0]).collect();
    let routes = RoutingTree::new(&Graph::nearest_neighbours(&points, 8).unwrap(), 0).unwrap();
    for hierarchy in [routes.hierarchy(), haar::from_points(&points).unwrap()] {
        let plan = routes.plan(&hierarchy).unwrap();
        for share in [0.0, 0.05, 0.3, 1.0] {
            let readings: Vec<_> = (0..500).map(|_| f64::from(rng.random_bool(share))).collect();
            let outcome = plan.run(&readings).unwrap();
            assert!((outcome.score - largest(&coefficients(&hierarchy, &readings))).abs() < 1e-12);
            assert_eq!(outcome.messages < outcome.messages_for_every_pick, share > 0.0);
        }
    }
}

#[test]
fn messages_are_counted_per_link() {
    let path = Graph::new(4, (0..3).map(|from| Edge::unit(from, from + 1))).unwrap();
    let hierarchy = Dendrogram::new(vec![[0, 1], [2, 3], [4, 5]]).unwrap();
    let plan = RoutingTree::new(&path, 0).unwrap().plan(&hierarchy).unwrap();
    let outcome = plan.run(&[0.0, 0.0, 1.0, 1.0]).unwrap();
    assert_eq!((outcome.messages, outcome.messages_for_every_pick), (3, 5));
    assert!(RoutingTree::new(&Graph::new(2, []).unwrap(), 0).is_err());
}
