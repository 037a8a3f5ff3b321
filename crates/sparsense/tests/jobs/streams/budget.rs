//! The budget holds on fresh noise, however badly the sensors behave.

use rand::RngExt;
use sparsense::{Seed, Silent, Time, models::quake::Waves, picks::Evaluation, stream::Observation};

use super::scene::*;

#[test]
fn the_budget_holds_on_fresh_noise_and_is_not_wasted() {
    let scene = Scene::scattered(30, 60.0, 30.0, Waves::default());
    let model = scene.train(&scene.picks(0.5 * DAY, &[], 0), "10/day", 30).unwrap();
    let found = alarms(&model, &scene.picks(10.0 * DAY, &[], 1));
    assert!((50..=125).contains(&found.len()), "{} of 100", found.len());
    let rare = found.iter().filter(|alarm| alarm.false_alarm_interval_s > DAY).count();
    assert!((2..=20).contains(&rare), "{rare} of 10");
}

#[test]
fn gaps_are_not_quiet_time() {
    let scene = Scene::scattered(30, 60.0, 60.0, Waves::default());
    let in_windows = |picks: Vec<Observation>| -> Vec<Observation> {
        let moved = |time: Time| time.plus((time.since(at(0.0)) / 1800.0).floor() * 3.0 * DAY);
        picks.into_iter().map(|pick| Observation { time: moved(pick.time), ..pick }).collect()
    };
    let model = scene.train(&in_windows(scene.picks(6.0 * HOUR, &[], 0)), "20/day", 24).unwrap();
    let found = records(&model, &in_windows(scene.picks(2.0 * DAY, &[], 1)));
    assert!((15..=56).contains(&found.iter().filter_map(|record| record.alarm()).count()));
    assert_eq!(health(&found, "gap"), 95);
}

#[test]
fn a_month_of_faults_keeps_the_budget_and_finds_its_quakes() {
    let mut scene = Scene::scattered(60, 80.0, 12.0, Waves::default());
    let model = scene.train(&scene.picks(DAY, &[], 0), "2/day", 40).unwrap();
    scene.recording.daily_cycle = 5.0;
    let quakes: Vec<_> = (0..30)
        .map(|day| quake((f64::from(day) * 1.013 + 0.3) * DAY % (30.0 * DAY), [40.0, 40.0], 3.5))
        .collect();
    let mut picks = scene.picks(30.0 * DAY, &quakes, 1);
    let mut rng = Seed(2).trial(0);
    picks.extend((0..1200 * 24 * 10).map(|_| pick(rng.random_range(5.0..15.0) * DAY, 3)));
    for _ in 0..3000 {
        let start = rng.random_range(0.0..30.0) * DAY;
        picks.extend((0..12).map(|_| pick(start + rng.random_range(0.0..6.0), 4)));
    }
    picks.retain(|pick| pick.sensor < 42 || !(at(20.0 * DAY)..at(21.0 * DAY)).contains(&pick.time));
    let found = records(&model, &picks);
    let times: Vec<_> = found.iter().filter_map(|record| Some(record.alarm()?.time)).collect();
    let evaluation = Evaluation::of_times(&times, &quakes, 15.0);
    assert!(
        evaluation.found >= 29 && evaluation.unmatched_alarms <= 90,
        "{} {}",
        evaluation.found,
        evaluation.unmatched_alarms
    );
    assert!(health(&found, "chatty") >= 1 && health(&found, "offline") >= 2);
}

#[test]
fn a_storm_over_one_region_is_soon_taken_for_noise() {
    let (scene, model) = &*USUAL;
    let places = scene.network.sensors.positions().unwrap().coordinates();
    let (mut picks, mut rng) = (scene.picks(4.0 * HOUR, &[], 1), Seed(3).trial(0));
    for sensor in (0..scene.sensors()).filter(|&sensor| places[sensor][0] < 90.0 && places[sensor][1] < 90.0)
    {
        picks.extend((0..200).map(|_| pick(rng.random_range(1.0..3.0) * HOUR, sensor)));
    }
    assert!(alarms(model, &picks).len() <= 3, "{}", alarms(model, &picks).len());
}

#[test]
fn one_seed_gives_one_model_on_any_threads_and_slides_merge() {
    let scene = Scene::scattered(30, 60.0, 30.0, Waves::default());
    let picks = scene.picks(2.0 * HOUR, &scene.quakes((1..30).map(|step| f64::from(step) * 200.0)), 0);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| scene.train(&picks, "100/day", 6).unwrap())
    };
    let model = on(1);
    assert_eq!(model.to_bytes().unwrap(), on(3).to_bytes().unwrap());
    let slides = |range| model.slide(picks.clone(), Seed(0), range, &Silent).unwrap();
    assert_eq!(slides(0..2).merge(slides(2..5)), slides(0..5));
}
