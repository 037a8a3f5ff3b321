use rand::RngExt;
use rand_distr::{StandardNormal, StudentT};
use sparsense_core::Seed;

use super::*;

const RATE: f64 = 20.0;
const HOUR: usize = 72_000;

fn noise(samples: usize) -> Vec<f64> {
    Seed(1).trial(0).sample_iter(StandardNormal).take(samples).collect()
}

fn picks(settings: PickerSettings, values: &[f64]) -> Vec<Time> {
    Picker::new(settings, RATE, 1).unwrap().feed(Time(0), values).collect()
}

#[test]
fn the_pick_rate_follows_the_target_in_any_noise() {
    let spiky: Vec<f64> = Seed(2).trial(0).sample_iter(StudentT::new(3.0).unwrap()).take(24 * HOUR).collect();
    for values in [noise(24 * HOUR), spiky] {
        for per_hour in [10.0, 30.0, 120.0] {
            let settings =
                PickerSettings { threshold: Trigger::Rate(per_hour / 3600.0), ..PickerSettings::default() };
            let settled =
                picks(settings, &values).iter().filter(|time| time.seconds() >= 4.0 * 3600.0).count();
            assert!(
                (settled as f64 / (20.0 * per_hour) - 1.0).abs() < 0.1,
                "{settled} at {per_hour} an hour"
            );
        }
    }
}

#[test]
fn scale_offset_and_chunk_size_change_nothing() {
    let values = noise(2 * HOUR);
    let whole = picks(PickerSettings::default(), &values);
    assert!(whole.len() > 20);
    let moved: Vec<_> = values.iter().map(|value| (value + 981.0) * 1e-9).collect();
    assert_eq!(picks(PickerSettings::default(), &moved), whole);
    let mut picker = Picker::new(PickerSettings::default(), RATE, 1).unwrap();
    let mut chunked = Vec::new();
    for (index, chunk) in values.chunks(40).enumerate() {
        chunked.extend(picker.feed(Time(0).plus(2.0 * index as f64), chunk));
    }
    assert_eq!(chunked, whole);
}

#[test]
fn gaps_flat_lines_and_bad_values_make_no_picks_and_do_no_harm() {
    let settings = PickerSettings { threshold: Trigger::Fixed(6.0), ..PickerSettings::default() };
    let mut picker = Picker::new(settings, RATE, 1).unwrap();
    let mut values = [vec![5.0; 1000], noise(2000)].concat();
    (values[1500], values[1600]) = (f64::NAN, 1e200);
    assert_eq!(picker.feed(Time(0), &values).count(), 0);
    let mut louder: Vec<_> = noise(2000).iter().map(|value| 50.0 * value + 1e4).collect();
    louder[1000] += 1e4;
    assert_eq!(picker.feed(Time(0).plus(1000.0), &louder).collect::<Vec<_>>(), [Time(0).plus(1050.0)]);
}

#[test]
fn impossible_settings_are_refused() {
    let usual = PickerSettings::default();
    for settings in [
        PickerSettings { short: 0.01, ..usual },
        PickerSettings { long: f64::NAN, ..usual },
        PickerSettings { high_pass: 15.0, ..usual },
        PickerSettings { threshold: Trigger::Fixed(25.0), ..usual },
        PickerSettings { threshold: Trigger::Rate(1.0), ..usual },
    ] {
        assert!(Picker::new(settings, RATE, 1).is_err(), "{settings:?}");
    }
}
