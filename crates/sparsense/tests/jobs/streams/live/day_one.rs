//! A model without a recording finds quakes within its budget, learns, and knows what it covers.

use std::sync::LazyLock;

use rand_distr::StandardNormal;
use sparsense::{
    Attenuation, Phase, Pick, distance,
    picks::{StreamModel, Survey},
};

use super::*;

const BUDGET_PER_DAY: f64 = 12.0;

/// A town of 60 sensors, and a model of it that has seen nothing.
static TOWN: LazyLock<(Scene, StreamModel)> = LazyLock::new(|| {
    let scene = Scene::scattered(60, 20.0, 30.0, Waves { reach: 7.0, ..Waves::default() });
    let training = Training { budget: "12/day".parse().unwrap(), ..Training::default() };
    let rate = "30/hour".parse().unwrap();
    let model = picks::train_without_recording(scene.network.clone(), rate, &training, &Silent).unwrap();
    (scene, model)
});

/// How many quakes have an alarm, and how many alarms have no quake.
fn tally(alarms: &[EventRecord], origins: &[Time]) -> (usize, usize) {
    let is_of = |alarm: &EventRecord, origin: Time| (0.0..15.0).contains(&alarm.time.since(origin));
    (
        origins.iter().filter(|&&origin| alarms.iter().any(|alarm| is_of(alarm, origin))).count(),
        alarms.iter().filter(|alarm| !origins.iter().any(|&origin| is_of(alarm, origin))).count(),
    )
}

#[test]
fn it_finds_nearly_what_a_trained_model_does_and_keeps_its_budget_while_it_learns() {
    let ((scene, first), days) = (&*TOWN, 4.0);
    let small = |seconds: f64| {
        let quakes = scene.quakes((1..(seconds / 900.0) as u32).map(|number| 900.0 * f64::from(number)));
        let smaller = |quake: Quake| Quake { magnitude: quake.magnitude.map(|size| size - 0.4), ..quake };
        quakes.into_iter().map(smaller).collect::<Vec<_>>()
    };
    let trained = scene.train(&scene.picks(DAY, &small(DAY), 1), "12/day", 14).unwrap();
    let quakes = small(days * DAY);
    let (picks, origins) =
        (scene.picks(days * DAY, &quakes, 2), Vec::from_iter(quakes.iter().map(|q| q.time)));

    // The watch is stopped once, after it has learned.
    let (mut records, mut state, mut thresholds) = (Vec::new(), None, Vec::new());
    for part in picks.chunks(picks.len() * 3 / 4) {
        let mut watcher = Watcher::new(first.clone(), Hold::AsNeeded, state).unwrap();
        thresholds.push(watcher.model().threshold());
        part.iter().for_each(|&pick| watcher.push_observation(pick, None, Duration::ZERO).unwrap());
        thresholds.push(watcher.model().threshold());
        state =
            Some(model::from_bytes(&model::to_bytes("state", &watcher.state()).unwrap(), "state").unwrap());
        records.extend(watcher.take_records());
    }
    assert!(
        health(&records, "learning") >= 2 && thresholds[0] != thresholds[1] && thresholds[1] == thresholds[2]
    );

    let (best, _) = tally(&alarms(&trained, &picks), &origins);
    assert!(best > origins.len() / 3 && best < origins.len(), "{best} of {}", origins.len());
    for alarms in [alarms(first, &picks), events(&records)] {
        let (found, false_alarms) = tally(&alarms, &origins);
        println!("{found} against {best} of {}, with {false_alarms} false", origins.len());
        assert!(found as f64 >= 0.95 * best as f64, "{found} against {best}");
        assert!(false_alarms as f64 <= 1.5 * BUDGET_PER_DAY * days, "{false_alarms}");
    }
}

#[test]
fn every_alarm_of_a_recording_in_order_comes_after_a_pause_of_a_tenth_of_a_second() {
    let (scene, model) = &*TOWN;
    let picks = scene.picks(DAY, &scene.quakes((1..280).map(|number| 300.0 * f64::from(number + 3))), 9);
    let mut watcher = Watcher::new(model.clone(), Hold::AsNeeded, None).unwrap().learning(false).unwrap();
    let (mut sent, mut wall, expected) = (0, Duration::ZERO, events(&records(model, &picks)));
    assert!(expected.len() > 200);
    for event in expected {
        let until = picks.partition_point(|pick| pick.time <= event.time);
        for &pick in &picks[std::mem::replace(&mut sent, until)..until] {
            watcher.push_observation(pick, None, wall).unwrap();
        }
        wall += Duration::from_millis(101);
        watcher.wake(wall).unwrap();
        assert_eq!(events(&watcher.take_records()), [event]);
    }
}

#[test]
fn coverage_agrees_with_quakes_in_a_noisy_stream() {
    const QUAKES: usize = 200;
    let ((scene, model), survey) = (&*TOWN, Survey { cells: 5, ..Survey::default() });
    let (coverage, mut rng) = (model.coverage(survey, &Silent).unwrap(), Seed(4).trial(0));
    let points = scene.network.sensors.positions().unwrap().points();
    let origins: Vec<_> = (1..=QUAKES).map(|number| at(200.0 * number as f64)).collect();
    let noise = scene.picks(200.0 * (QUAKES + 1) as f64, &[], 6);
    let mut share_found = |[x, y]: [f64; 2], magnitude: f64| {
        let mut picks = noise.clone();
        for (origin, (sensor, &point)) in origins.iter().flat_map(|o| (0..).zip(&points).map(move |s| (o, s)))
        {
            let path = distance(point, [x, y, survey.depth_km]);
            for (speed, chance) in [(6.0, 0.8), (3.5, 0.48)] {
                let [scatter, error] = [0.3, 0.15].map(|size| size * rng.sample::<f64, _>(StandardNormal));
                let velocity = 10_f64.powf(Attenuation::log_velocity(magnitude, path) + scatter);
                if velocity > survey.trigger && rng.random_bool(chance) {
                    let time = origin.plus(path / speed + error);
                    picks.push(Pick { phase: Phase::Unknown, ..Pick::new(time, sensor) }.into());
                }
            }
        }
        tally(&alarms(model, &picks), &origins).0 as f64 / QUAKES as f64
    };
    let [corner, edge, middle] = [0, 2, 12].map(|cell| coverage.cells[cell]);
    for cell in [corner, edge, middle] {
        let shares = [-0.2, 0.2].map(|change| share_found(cell.centre, cell.magnitude.unwrap() + change));
        println!("{cell:?}: {shares:?}");
        assert!(shares[0] < 0.9 && shares[1] > 0.9, "{cell:?}: {shares:?}");
    }
    assert!(corner.magnitude > middle.magnitude && corner.delay_s > middle.delay_s);
    assert!((8.0 / 6.0 - 0.3..middle.delay_s.unwrap()).contains(&middle.strong_quake_delay_s.unwrap()));
}
