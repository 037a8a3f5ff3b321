//! What is found, and what is said about it.

use std::sync::LazyLock;

use ndarray::{Array2, s};
use sparsense::{
    Network, Silent, Time,
    picks::{self, Record, StreamModel, Training},
};

use super::field::*;

const PATCH: [usize; 6] = [0, 1, 2, 7, 8, 9];
const FAR_PATCH: [usize; 4] = [40, 41, 47, 48];
static WEATHER: LazyLock<StreamModel> = LazyLock::new(|| train(square(7), &weather(720, 7, 1), "1/year"));

#[test]
fn a_step_is_raised_at_once_with_its_sensors_size_and_start_and_its_end_is_no_alarm() {
    for (sensors, shift, hours) in
        [(&PATCH[..], 20.0, 24), (&[24], -100.0, 24), (&PATCH, 5.0, 6), (&[3], 1e30, 1)]
    {
        let mut values = weather(300, 7, 2);
        add(&mut values, 100..100 + hours, sensors, shift);
        let records = detect(&WEATHER, &values);
        let [event] = alarms(&records)[..] else { panic!("{shift}: {records:?}") };
        assert_eq!((round_of(event), &named(event)[..]), (100, sensors), "{shift}");
        assert_eq!(event.since, Some(event.time.to_string()));
        assert_eq!(event.direction.as_deref(), Some(if shift > 0.0 { "up" } else { "down" }));
        assert!(shift > 1e9 || event.shifts.iter().all(|size| (size - shift).abs() < 2.0), "{event:?}");
    }
}

#[test]
fn a_lasting_change_hides_no_later_event_and_becomes_normal() {
    let mut values = weather(900, 7, 3);
    add(&mut values, 100..900, &PATCH, 10.0);
    add(&mut values, 105..111, &FAR_PATCH, -10.0);
    add(&mut values, 200..206, &PATCH, 10.0);
    add(&mut values, 800..806, &PATCH, -10.0);
    let records = detect(&WEATHER, &values);
    let found: Vec<_> = alarms(&records).into_iter().map(|event| (round_of(event), named(event))).collect();
    assert_eq!(
        found,
        [(100, PATCH.into()), (105, FAR_PATCH.into()), (200, PATCH.into()), (800, PATCH.into())]
    );
    let before_last =
        records.iter().take_while(|record| record.alarm().is_none_or(|event| round_of(event) < 800));
    assert_eq!(before_last.filter(|record| matches!(record, Record::Update(_))).count(), 3);
}

#[test]
fn distant_events_at_once_are_two_in_a_large_network_and_one_on_all_of_it_is_one() {
    let model = train(square(20), &weather(200, 20, 4), "1/year");
    let (mut values, patches) = (weather(60, 20, 5), [[0, 1, 20, 21], [378, 379, 398, 399]]);
    add(&mut values, 30..40, patches.as_flattened(), 15.0);
    let mut found: Vec<_> = alarms(&detect(&model, &values)).into_iter().map(named).collect();
    found.sort();
    assert_eq!(found, patches);

    let mut values = weather(60, 20, 5);
    add(&mut values, 30..60, &Vec::from_iter(0..400), 15.0);
    let records = detect(&model, &values);
    let [event] = alarms(&records)[..] else { panic!("{}", records.len()) };
    assert!(round_of(event) == 30 && event.sensors.len() > 300, "{event:?}");
}

#[test]
fn a_drift_is_found_and_dated() {
    let model = train(square(5), &white(1000, 25, 6), "1/year");
    let mut values = white(400, 25, 7);
    (100..400).for_each(|round| add(&mut values, round..400, &[0, 1, 5, 6], 0.01));
    let records = detect(&model, &values);
    let first = alarms(&records)[0];
    assert!((120..190).contains(&round_of(first)) && named(first).contains(&0), "{first:?}");
    let since = sparsense::io::parse_time(first.since.as_ref().unwrap()).unwrap();
    assert!((Time(0).plus(80.0 * HOUR)..first.time).contains(&since), "{first:?}");
}

/// A pump's switch, its flow and the pressure that follows, among counts, a constant and unrelated noise.
fn plant(rounds: usize, seed: u64) -> Array2<f64> {
    let mut values = white(rounds, 8, seed);
    let demand = persistent(white(rounds, 1, seed + 1), 0.9);
    for (mut row, demand) in values.rows_mut().into_iter().zip(demand) {
        row[0] = f64::from(demand > 0.0);
        row[1] = row[0] * (30.0 + row[1]);
        row[2] = 50.0 + 0.4 * row[1] + 0.05 * row[2];
        row[3] = (row[3] - 0.5).exp().floor();
        row[4] = 1.0;
    }
    values
}

#[test]
fn a_relation_that_breaks_within_every_sensors_range_is_found_without_a_layout() {
    let model = train(Network::of_size(8).unwrap(), &plant(3000, 8), "1/year");
    let mut values = plant(600, 10);
    let replayed = values.slice(s![100..150, 2]).to_owned();
    values.slice_mut(s![300..350, 2]).assign(&replayed);
    let records = detect(&model, &values);
    let found = alarms(&records);
    assert!(found.iter().all(|event| (300..=350).contains(&round_of(event))), "{found:?}");
    assert!(round_of(found[0]) <= 303 && named(found[0]).iter().all(|&sensor| sensor <= 2), "{found:?}");
}

#[test]
fn stuck_and_dead_sensors_are_health_and_not_events() {
    let mut values = weather(400, 7, 11);
    let last = values[[99, 10]];
    values.slice_mut(s![100.., 10]).fill(last);
    values.slice_mut(s![200.., 30]).fill(f64::NAN);
    let records = detect(&WEATHER, &values);
    assert_eq!((troubles(&records), records.len()), (vec![("stuck", Some("s10")), ("dead", Some("s30"))], 2));
}

#[test]
fn example_events_and_a_basis_learned_from_them_find_a_scattered_pattern_sooner() {
    let pattern: Vec<usize> = (0..64).step_by(4).collect();
    let examples = Array2::from_shape_fn((20, 64), |(row, sensor)| f64::from(sensor % 4 == row % 2));
    let mut values = white(500, 64, 13);
    add(&mut values, 100..500, &pattern, 0.25);
    let delay = |detector: &str, examples: Option<Array2<f64>>| {
        let training = Training { detector: detector.parse().ok(), examples, ..budget("1/year") };
        let model =
            picks::train(square(8), messages(white(1500, 64, 12).view()), &training, &Silent).unwrap();
        round_of(alarms(&detect(&model, &values))[0]).checked_sub(100).unwrap()
    };
    let plain = delay("shift", None);
    assert!(delay("shift:shapes=haar", None) < 400);
    for detector in ["shift", "shift:shapes=slsa"] {
        let sharpened = delay(detector, Some(examples.clone()));
        assert!(3 * sharpened <= 2 * plain, "{detector}: {sharpened} against {plain}");
    }
}
