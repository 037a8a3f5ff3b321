//! Curves, intervals and shared draws.

use ndarray::array;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rand::RngExt;
use sparsense::{Positive, Probability, Seed, Silent, models::noise::Noise};
use sparsense_eval::{Bootstrap, Contender, DetectionTimes, Experiment, Scores};

fn chance(value: f64) -> Probability {
    value.try_into().unwrap()
}

fn first_sensor() -> Contender<'static> {
    Contender::function("first", |readings| Ok(readings[0]))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn areas_match_a_count_over_pairs(quiet in vec(0..6u8, 1..30), events in vec(0..8u8, 1..30), up_to in 0.01..0.99f64) {
        // An event is found once the false-alarm rate passes a point spread evenly over its ties.
        let area = |end: f64| events.iter().map(|event| {
            let share = |beats: fn(&u8, &u8) -> bool| quiet.iter().filter(|score| beats(score, event)).count() as f64 / quiet.len() as f64;
            let (low, high) = (share(u8::gt), share(u8::ge));
            (0..1000).map(|step| (end - low - (high - low) * (f64::from(step) + 0.5) / 1000.0).max(0.0)).sum::<f64>() / 1000.0
        }).sum::<f64>() / events.len() as f64 / end;
        let floats = |scores: &[u8]| scores.iter().map(|&score| score.into()).collect();
        let roc = Scores::new(floats(&quiet), floats(&events)).unwrap().roc();
        prop_assert!((roc.auc(chance(up_to)) - area(up_to)).abs() < 1e-4);
        prop_assert!((roc.full_auc() - area(1.0)).abs() < 1e-4);
    }
}

#[test]
fn tied_scores_get_chance_and_bad_ones_are_refused() {
    let tied = Scores::new(vec![1.0; 7], vec![1.0; 3]).unwrap();
    assert!((tied.roc().auc(chance(0.05)) - 0.025).abs() < 1e-15);
    assert!(Scores::new(vec![], vec![1.0]).is_err());
    assert!(Scores::new(vec![f64::NAN], vec![1.0]).is_err());
    let broken = Contender::function("mine", |_| Ok(f64::NAN));
    assert!(broken.score_all(array![[1.0]].view()).unwrap_err().to_string().starts_with("mine:"));
}

#[test]
fn contenders_share_draws_and_thresholds_hold_on_fresh_ones() {
    let experiment = Experiment::new(2, |_| vec![0], Seed(1));
    let (contenders, noise) = ([first_sensor(), first_sensor()], Noise::gaussian(1.0).unwrap());
    let scores = experiment.test(&contenders, &noise, 20_000, &Silent).unwrap();
    assert_eq!(scores[0], scores[1]);
    // One standard deviation of shift gives 1 - Phi(1.645 - 1).
    assert!((scores[0].roc().recall(chance(0.05)) - 0.2595).abs() < 0.015);

    let threshold = experiment.thresholds(&contenders, &noise, chance(0.05), 20_000, &Silent).unwrap()[0];
    assert!((threshold - 1.645).abs() < 0.05 && !scores[0].quiet().contains(&threshold));
    assert!(experiment.thresholds(&contenders, &noise, chance(1e-6), 100, &Silent).is_err());
    assert!(Experiment::new(2, |_| vec![2], Seed(1)).examples(1).is_err());
}

#[test]
fn training_and_test_events_differ() {
    let experiment = Experiment::with_signals(1, |rng| vec![(0, rng.random())], Seed(1));
    let scores = experiment.test(&[first_sensor()], &Noise::gaussian(1e-100).unwrap(), 50, &Silent).unwrap();
    assert!(experiment.examples(50).unwrap().iter().all(|example| !scores[0].events().contains(example)));
}

#[test]
fn intervals_cover_a_true_difference_of_zero() {
    let contenders = [first_sensor(), Contender::function("second", |readings| Ok(readings[1]))];
    let bootstrap = Bootstrap { replicates: 200, coverage: chance(0.8), ..Bootstrap::default() };
    let covered = (0..200).filter(|&seed| {
        let experiment = Experiment::new(2, |_| vec![0, 1], Seed(seed));
        let scores = experiment.test(&contenders, &Noise::gaussian(1.0).unwrap(), 150, &Silent).unwrap();
        let interval = bootstrap.auc_difference(&scores[0], &scores[1], chance(0.3)).unwrap();
        (interval.low..interval.high).contains(&0.0)
    });
    assert!((145..175).contains(&covered.count()));
}

#[test]
fn misses_count_and_pairing_cancels_shared_delay() {
    let times = |delays: &[Option<f64>]| {
        DetectionTimes::new(delays.to_vec(), Positive::try_from(10.0).unwrap()).unwrap()
    };
    let patchy = times(&[Some(1.0), None, Some(11.0), Some(3.0)]);
    assert_eq!((patchy.misses(), patchy.mean(), patchy.found_within(2.0)), (2, 6.0, 0.25));
    let (early, late) = (times(&[Some(1.0), Some(7.0)]), times(&[Some(2.0), Some(8.0)]));
    let lead = Bootstrap::default().delay_difference(&early, &late).unwrap();
    assert_eq!([lead.low, lead.estimate, lead.high], [-1.0; 3]);
}
