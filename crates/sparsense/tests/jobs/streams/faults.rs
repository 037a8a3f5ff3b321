//! One record per event, whatever the event looks like.

use rand::RngExt;
use sparsense::{
    NeighbourIndex, Seed, TrialRng, models::quake::Waves, picks::EventRecord, stream::Observation,
};

use super::scene::*;

/// The alarms in ten minutes of noise with `planted` added.
fn alarms_with(planted: impl IntoIterator<Item = Observation>) -> Vec<EventRecord> {
    let (scene, model) = &*USUAL;
    alarms(model, &scene.picks(600.0, &[], 1).into_iter().chain(planted).collect::<Vec<_>>())
}

fn nearest(place: [f64; 2], count: usize) -> Vec<usize> {
    let points = USUAL.0.network.sensors.positions().unwrap().points();
    NeighbourIndex::new(&points).nearest([place[0], place[1], 0.0]).take(count).map(|near| near.0).collect()
}

#[test]
fn one_sensor_alone_raises_nothing() {
    let three_channels = [0.0, 0.01, 0.03].map(|lag| pick(100.0 + lag, 5));
    let stutter = (0..200).map(|step| pick(300.0 + 0.4 * f64::from(step), 9));
    assert_eq!(alarms_with(three_channels.into_iter().chain(stutter)), []);
}

/// How many of eight draws of an event give exactly one alarm.
fn single_alarms(event: impl Fn(&mut TrialRng) -> Vec<Observation>) -> usize {
    (0..8).filter(|&trial| alarms_with(event(&mut Seed(0).trial(trial))).len() == 1).count()
}

#[test]
fn a_long_event_with_a_lull_is_one_event() {
    let shapes = [(15, 18), (40, 18), (150, 18), (150, 3), (15, 6), (40, 4), (60, 1)];
    let singles = shapes.map(|(sensors, picks_each)| {
        single_alarms(|rng| {
            let each =
                nearest([100.0, 100.0], sensors).into_iter().flat_map(|sensor| vec![sensor; picks_each]);
            each.map(|sensor| {
                pick(if rng.random() { 300.0 } else { 311.0 } + rng.random_range(0.0..9.0), sensor)
            })
            .collect()
        })
    });
    assert_eq!(singles, [8; 7]);
}

#[test]
fn regular_pulses_are_one_event() {
    let singles = [0.5, 1.0, 2.0].map(|period| {
        single_alarms(|rng| {
            let pulses = (0..(20.0 / period) as u32)
                .map(|step| f64::from(step) * period)
                .filter(|time| !(9.0..11.0).contains(time));
            let each = pulses
                .flat_map(|pulse| nearest([60.0, 60.0], 25).into_iter().map(move |sensor| (pulse, sensor)));
            each.map(|(pulse, sensor)| pick(300.0 + pulse + rng.random_range(0.0..0.3), sensor)).collect()
        })
    });
    assert_eq!(singles, [8; 3]);
}

#[test]
fn a_short_burst_of_any_width_is_one_event() {
    let singles = [(15, 1.5), (40, 0.5), (40, 3.0), (150, 1.0), (150, 6.0)].map(|(sensors, seconds)| {
        single_alarms(|rng| {
            nearest([35.0, 35.0], sensors)
                .into_iter()
                .map(|sensor| pick(300.0 + rng.random_range(0.0..seconds), sensor))
                .collect()
        })
    });
    assert_eq!(singles, [8; 5]);
}

#[test]
fn two_distant_events_at_once_are_two() {
    let (scene, model) = &*USUAL;
    let places = [[35.0, 35.0], [165.0, 165.0]];
    let mut rng = Seed(4).trial(0);
    let bursts: Vec<_> = places
        .iter()
        .flat_map(|&place| nearest(place, 15))
        .map(|sensor| pick(300.0 + rng.random_range(0.0..1.5), sensor))
        .collect();
    for found in [
        alarms(model, &scene.picks(600.0, &places.map(|place| quake(300.0, place, 3.4)), 1)),
        alarms_with(bursts),
    ] {
        let mut sides: Vec<bool> = found.iter().map(|event| event.x.unwrap() < 100.0).collect();
        sides.sort_unstable();
        assert_eq!(sides, [false, true]);
    }
}

#[test]
fn a_quake_of_any_size_is_one_event_at_its_epicentre() {
    let (scene, model) = &*USUAL;
    for (seed, magnitude) in (0..12).zip([3.3, 4.0, 5.0, 6.5].into_iter().cycle()) {
        let found = alarms(model, &scene.picks(600.0, &[quake(300.0, [80.0, 110.0], magnitude)], seed));
        assert_eq!(found.len(), 1, "magnitude {magnitude}, seed {seed}");
        assert!(
            (found[0].x.unwrap() - 80.0).hypot(found[0].y.unwrap() - 110.0) < 20.0 && !found[0].likely_glitch
        );
    }
}

#[test]
fn far_sensors_that_feel_a_quake_late_raise_no_second_event() {
    let scene =
        Scene::scattered(400, 1500.0, 4.0, Waves { reach: 150.0, timing_error: 0.3, ..Waves::default() });
    let model = scene.train(&scene.picks(2.0 * HOUR, &[], 0), "4/day", 60).unwrap();
    let points = scene.network.sensors.positions().unwrap().points();
    let (index, source) = (NeighbourIndex::new(&points), [400.0, 750.0]);
    let alarms_for = |seed: u64| {
        let mut picks = scene.picks(900.0, &[quake(300.0, source, 3.0)], seed);
        // A quiet province, which hears the wave along the mantle a few seconds off the model's time.
        for (sensor, _) in index.nearest([950.0, 550.0 + 50.0 * seed as f64, 0.0]).take(6) {
            let away = sparsense::distance(points[sensor], [source[0], source[1], 0.0]);
            picks.push(pick(312.0 + away / 8.0, sensor));
        }
        alarms(&model, &picks).len()
    };
    assert_eq!((0..8).map(alarms_for).collect::<Vec<_>>(), [1; 8]);
}

#[test]
fn an_event_on_every_sensor_is_reported_and_an_instant_one_is_marked() {
    for (spread, is_glitch) in [(0.0, true), (0.003, true), (1.0, false), (6.0, false)] {
        let mut rng = Seed(5).trial(0);
        let found = alarms_with((0..150).map(|sensor| pick(300.0 + spread * rng.random::<f64>(), sensor)));
        assert_eq!(
            found.iter().map(|event| event.likely_glitch).collect::<Vec<_>>(),
            [is_glitch],
            "over {spread} s"
        );
    }
}

#[test]
fn cutting_the_file_just_after_an_alarm_leaves_it_unchanged() {
    let (scene, model) = &*USUAL;
    let picks = scene.picks(1200.0, &scene.quakes([200.0, 500.0, 510.0, 900.0]), 2);
    let whole = alarms(model, &picks);
    assert!(whole.len() >= 2);
    for (count, alarm) in (1..).zip(&whole) {
        let cut: Vec<_> = picks.iter().copied().filter(|pick| pick.time <= alarm.time).collect();
        assert_eq!(alarms(model, &cut), whole[..count]);
    }
}

#[test]
fn three_sensors_are_told_what_they_cannot_meet() {
    let scene = Scene::scattered(3, 20.0, 200.0, Waves::default());
    let refusal = scene.train(&scene.picks(2.0 * HOUR, &[], 0), "1/year", 100).unwrap_err().to_string();
    assert!(refusal.contains("3 sensors") && refusal.contains("cannot meet"), "{refusal}");
}
