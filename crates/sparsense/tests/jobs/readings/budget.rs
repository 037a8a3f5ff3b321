//! False alarms on noise of many kinds, and what training says about them.

use ndarray::{Array2, Axis, s};
use rand::RngExt;
use rand_distr::{Poisson, StudentT};
use sparsense::{Network, Seed, Silent, picks};

use super::field::*;

#[test]
fn the_budget_holds_on_fresh_noise_of_every_kind_and_on_the_training_data() {
    const SHAPE: (usize, usize) = (15_000, 16);
    const TRAINING: usize = 3000;
    let mut rng = Seed(20).trial(0);
    let heavy = Array2::from_shape_fn(SHAPE, |_| rng.sample(StudentT::new(2.5).unwrap()));
    let counts = Array2::from_shape_fn(SHAPE, |(_, sensor)| {
        rng.sample(Poisson::new(0.05 * 1.5_f64.powi(sensor as i32)).unwrap())
    });
    let mut switches = Array2::from_shape_fn(SHAPE, |_| f64::from(rng.random_bool(0.05)));
    switches.accumulate_axis_inplace(Axis(0), |before, value| *value = (*value + before) % 2.0);
    let holed = weather(SHAPE.0, 4, 21).mapv(|value| if rng.random_bool(0.2) { f64::NAN } else { value });
    let wandering = 0.2 * persistent(white(SHAPE.0, 16, 22), 1.0) + white(SHAPE.0, 16, 23);
    let stormy = white(SHAPE.0, 16, 24) * (0.1 * persistent(white(SHAPE.0, 1, 25), 0.95)).exp();
    let kinds =
        [white(SHAPE.0, 16, 26), weather(SHAPE.0, 4, 27), heavy, counts, switches, holed, wandering, stormy];
    let alarms_per_allowed = kinds.map(|values| {
        let model = train(square(4), &values.slice(s![..TRAINING, ..]).to_owned(), "1/month");
        let records = detect(&model, &values);
        let own = alarms(&records).into_iter().filter(|event| round_of(event) < TRAINING).count();
        assert!(own <= 6, "{own} alarms in four months of training data");
        alarms(&records).len() as f64 / (SHAPE.0 as f64 / 730.0)
    });
    assert!(alarms_per_allowed.iter().all(|&ratio| ratio <= 1.5), "{alarms_per_allowed:?}");
    assert!(alarms_per_allowed[0] >= 0.2, "{alarms_per_allowed:?}");
}

#[test]
fn a_few_events_in_training_are_set_aside_aloud_and_found() {
    let (mut values, remarks) = (weather(1500, 5, 30), Remarks::default());
    let events = [(200, [0, 1, 5]), (700, [12, 13, 17]), (1200, [0, 1, 5])];
    events.iter().for_each(|(start, sensors)| add(&mut values, *start..start + 20, sensors, 12.0));
    let model = picks::train(square(5), messages(values.view()), &budget("1/year"), &remarks).unwrap();
    let said = remarks.0.lock().unwrap();
    assert!(said.contains("for events") && said.contains("too short for the budget"), "{said}");
    assert_eq!(
        alarms(&detect(&model, &values)).into_iter().map(round_of).collect::<Vec<_>>(),
        [200, 700, 1200]
    );
}

#[test]
fn noise_that_changes_is_said_to_and_soon_stops_alarming() {
    let (model, remarks) = (train(square(4), &white(1000, 16, 31), "1/year"), Remarks::default());
    let mut values = white(2000, 16, 32);
    values.slice_mut(s![200.., ..]).mapv_inplace(|value| 2.0 * value);
    let records = model.detect(messages(values.view()), &|_| None, &remarks).unwrap();
    assert_eq!(troubles(&records), [("noise", None)]);
    assert!(remarks.0.lock().unwrap().contains("the noise has changed"));
    let rounds: Vec<_> = alarms(&records).into_iter().map(round_of).collect();
    assert!(rounds.len() <= 4 && (200..205).contains(&rounds[0]), "{rounds:?}");
}

#[test]
fn sensors_may_report_at_their_own_times_and_rates() {
    let scattered = |values: &Array2<f64>, seed| {
        let (mut rng, mut readings) = (Seed(seed).trial(0), messages(values.view()));
        readings.retain(|reading| reading.sensor % 5 != 0 || reading.time.seconds() % (3.0 * HOUR) == 0.0);
        for reading in &mut readings {
            reading.time = reading.time.plus(137.0 * f64::from(reading.sensor) + rng.random_range(0.0..60.0));
        }
        readings
    };
    let model =
        picks::train(square(5), scattered(&weather(1500, 5, 33), 1), &budget("1/year"), &Silent).unwrap();
    let mut values = weather(1000, 5, 34);
    add(&mut values, 500..512, &[6, 7, 11, 12], 8.0);
    let records = model.detect(scattered(&values, 2), &|_| None, &Silent).unwrap();
    let [event] = alarms(&records)[..] else { panic!("{records:?}") };
    assert!((500..=501).contains(&round_of(event)) && named(event) == [6, 7, 11, 12], "{event:?}");

    let monthly = model.with_budget("1/month".parse().unwrap(), &Silent).unwrap();
    let records = monthly.detect(scattered(&weather(20 * 730, 5, 36), 3), &|_| None, &Silent).unwrap();
    assert!(alarms(&records).len() <= 30, "{} false alarms in 20 months", alarms(&records).len());
}

#[test]
fn too_few_rounds_are_refused_with_the_number_needed() {
    let refused = picks::train(
        Network::of_size(3).unwrap(),
        messages(white(20, 3, 35).view()),
        &budget("1/day"),
        &Silent,
    );
    assert!(refused.unwrap_err().to_string().contains("at least 32"));
}
