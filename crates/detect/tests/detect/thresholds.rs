//! Thresholds against exact tails and against independent estimates.

use sparsense_core::{Detector, Metric, Probability, Projection, Seed, Silent, SparseRows};
use sparsense_detect::{
    Calibrate, Calibration, Count, Error, Form, Linear, Mixture, Sampling, Shapes, Threshold,
};
use sparsense_models::{graphs, noise::Noise};
use statrs::distribution::{Binomial, ContinuousCDF, Discrete, DiscreteCDF, Normal, Poisson};

fn at(noise: &Noise, budget: f64) -> Calibration<'_> {
    Calibration { noise, budget: Probability::try_from(budget).unwrap(), seed: Seed(1), progress: &Silent }
}

/// `exact` is the true tail at the threshold.
fn assert_holds(found: Threshold, exact: f64) {
    assert!(exact <= 1.1 * found.budget.get(), "{exact:e}: {found}");
    assert!(
        (exact - found.estimate).abs() <= 4.0 * found.standard_error + 0.01 * exact,
        "{exact:e}: {found}"
    );
}

/// Disjoint blocks of sensors, each wholly active in one shape.
fn blocks(count: usize, size: usize, weight: f64, form: Form) -> Shapes {
    let rows = (0..count).map(|block| (0..size).map(move |member| (block * size + member, 1.0)));
    Shapes::new(SparseRows::from_rows(count * size, rows), vec![weight; count], form).unwrap()
}

#[test]
fn the_largest_of_many_normals_at_any_depth_and_scale() {
    for (budget, deviation) in [(0.3, 1.0), (1e-3, 1.0), (1e-8, 1e-9), (1e-25, 3.0)] {
        let noise = Noise::gaussian(deviation).unwrap();
        let found = Linear::maximum(200).unwrap().threshold(&at(&noise, budget)).unwrap();
        let each = Normal::standard().sf(found.level / deviation);
        let exact = -(200.0 * (-each).ln_1p()).exp_m1();
        assert_holds(found, exact);
        assert!(exact > 0.8 * budget, "{found}");
    }
}

#[test]
fn tied_counts_get_the_lowest_threshold_within_the_budget() {
    for (sensors, level) in [(300, 0.1), (12, 0.05), (40, 1e-4)] {
        let noise = Noise::binary(level).unwrap();
        let found = Linear::sum(sensors).unwrap().threshold(&at(&noise, 1e-8)).unwrap();
        let (counts, quiet) = (Binomial::new(level, sensors as u64).unwrap(), found.level as u64);
        assert_holds(found, counts.sf(quiet));
        assert!(counts.sf(quiet - 1) > 0.85e-8, "{found}");
    }
    let noise = Noise::poisson(0.5).unwrap();
    let found = Linear::sum(20).unwrap().threshold(&at(&noise, 1e-8)).unwrap();
    assert_holds(found, Poisson::new(10.0).unwrap().sf(found.level as u64));
}

#[test]
fn a_budget_that_three_sensors_cannot_meet_is_refused_with_the_least_they_can() {
    let noise = Noise::binary(0.1).unwrap();
    let mixture = Mixture::new(blocks(3, 1, 0.1, Form::Several), noise.clone()).unwrap();
    let calibration = at(&noise, 1e-4);
    let sum = Linear::sum(3).unwrap();
    for found in [sum.threshold(&calibration), mixture.threshold(&calibration), calibration.monte_carlo(&sum)]
    {
        let Err(Error::NeverAlarms { least, .. }) = found else { panic!("{found:?}") };
        assert!((least / 1e-3 - 1.0).abs() < 0.15, "{least}");
    }
    let found = sum.threshold(&at(&noise, 1.3e-3)).unwrap();
    assert!(found.alarms(3.0) && !found.alarms(2.0));
}

#[test]
fn mixtures_match_the_tail_found_by_enumeration() {
    const SIZE: usize = 12;
    let noise = Noise::binary(0.15).unwrap();
    let picks = Binomial::new(0.15, SIZE as u64).unwrap();
    for form in [Form::One, Form::Several] {
        let mixture = Mixture::new(blocks(4, SIZE, 0.1, form), noise.clone()).unwrap();
        let found = mixture.threshold(&at(&noise, 1e-8)).unwrap();
        let alarm_chance = |index: usize| {
            let counts = [0, 1, 2, 3].map(|block| index / (SIZE + 1).pow(block) % (SIZE + 1));
            let readings = ndarray::Array1::from_shape_fn(4 * SIZE, |sensor| {
                f64::from(sensor % SIZE < counts[sensor / SIZE])
            });
            let alarms = found.alarms(mixture.score(readings.view()).unwrap());
            f64::from(alarms) * counts.iter().map(|&count| picks.pmf(count as u64)).product::<f64>()
        };
        let exact: f64 = (0..(SIZE + 1).pow(4)).map(alarm_chance).sum();
        assert_holds(found, exact);
        // With one shape at a time the scores tie in steps, and only a whole block is rare enough.
        let least = if form == Form::One { 3.99 * picks.pmf(SIZE as u64) } else { 0.5e-8 };
        assert!(exact > least, "{found}");
    }
}

#[test]
fn tilting_and_splitting_agree_on_overlapping_shapes() {
    let graph = graphs::lattice(8, 8).unwrap();
    for noise in ["gaussian:2", "binary:0.2", "poisson:0.5"].map(|text| text.parse::<Noise>().unwrap()) {
        let mixture =
            Mixture::new(Shapes::of_layout(&Metric::Hops(&graph), &noise).unwrap(), noise.clone()).unwrap();
        let tilted = mixture.threshold(&at(&noise, 1e-8)).unwrap();
        let split = at(&noise, 1e-8).splitting(&mixture).unwrap();
        assert_eq!(tilted.sampling, Sampling::Tilting);
        // The tail of a log likelihood ratio falls by about e for each unit.
        let ratio = tilted.estimate / split.estimate * (tilted.level - split.level).exp();
        assert!((0.6..1.6).contains(&ratio), "{tilted}; {split}");
        assert!(tilted.estimate <= (-tilted.level).exp());
    }
}

#[test]
fn a_dense_basis_keeps_its_budget_on_fresh_binary_noise() {
    let noise = Noise::binary(0.05).unwrap();
    let vectors =
        Noise::gaussian(1.0).unwrap().sample(80, 80, Seed(2)).unwrap().mapv(|weight| weight.powi(3));
    let detector = Linear::basis(Projection::Dense(vectors), &noise).unwrap();
    let found = detector.threshold(&at(&noise, 2e-3)).unwrap();
    let scores = detector.score_all(noise.sample(150_000, 80, Seed(3)).unwrap().view()).unwrap();
    let alarms = scores.iter().filter(|&&score| found.alarms(score)).count();
    assert!((220..=340).contains(&alarms), "{alarms}: {found}");
}

#[test]
fn tilting_copes_with_weights_of_mixed_sign_and_size() {
    // Each vector has a core of like weights, one far larger, and a few of the other sign among the core's.
    let weight = |(sensor, vector): (usize, usize)| match (sensor + 7 * vector) % 400 {
        0 => 3.0,
        place @ 1..120 => (1.0 - place as f64 / 1e3) * if place % (vector + 2) == 0 { -1.0 } else { 1.0 },
        place => 0.01 * (place as f64).sin(),
    };
    let noise = Noise::binary(0.1).unwrap();
    let basis = Projection::Dense(ndarray::Array2::from_shape_fn((400, 40), weight));
    let found = Linear::basis(basis, &noise).unwrap().threshold(&at(&noise, 1e-8)).unwrap();
    assert!(found.sampling == Sampling::Tilting && found.standard_error < 0.06 * found.estimate, "{found}");
}

#[test]
fn plain_draws_serve_any_detector_and_refuse_a_depth_out_of_reach() {
    let (noise, count) = (Noise::gaussian(1.0).unwrap(), Count::above(vec![0.0; 30]).unwrap());
    let found = at(&noise, 0.01).monte_carlo(&count).unwrap();
    assert_holds(found, Binomial::new(0.5, 30).unwrap().sf(found.level as u64));
    assert!(matches!(at(&noise, 1e-8).monte_carlo(&count), Err(Error::TooDeep { .. })));
}
