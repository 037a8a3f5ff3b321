//! A feed, a restart and a file cut short all give what a replay gives.

use std::{path::Path, time::Duration};

use rand::RngExt;
use sparsense::{
    Seed, Silent,
    io::model,
    picks::{self, Record, StreamModel, Watcher, WatcherState},
    stream::Observation,
};

use super::field::*;

fn watch(model: &StreamModel, state: Option<WatcherState>, messages: &[Observation]) -> Watcher {
    let mut watcher = Watcher::new(model.clone(), "3s".parse().unwrap(), state).unwrap();
    messages.iter().for_each(|&message| watcher.push_observation(message, None, Duration::ZERO).unwrap());
    watcher
}

fn finish(mut watcher: Watcher) -> Vec<Record> {
    watcher.finish().unwrap();
    watcher.take_records()
}

#[test]
fn replay_live_restart_and_truncation_agree() {
    let (mut values, mut rng) = (weather(300, 5, 40), Seed(41).trial(0));
    add(&mut values, 100..130, &[0, 1, 5], 10.0);
    add(&mut values, 110..300, &[18, 19, 24], -6.0);
    values.mapv_inplace(|value| if rng.random_bool(0.02) { f64::NAN } else { value });
    values[[100, 12]] = f64::NAN;
    let model =
        StreamModel::from_bytes(&train(square(5), &weather(700, 5, 42), "1/month").to_bytes().unwrap())
            .unwrap();
    let (all, replayed) = (messages(values.view()), detect(&model, &values));
    assert!(alarms(&replayed).len() >= 2);
    for cut in [0, 1, 2460, 2471, 2700, 3333, all.len()] {
        let mut first = watch(&model, None, &all[..cut]);
        let state = model::from_bytes(&model::to_bytes("state", &first.state()).unwrap(), "state").unwrap();
        assert_eq!(
            [first.take_records(), finish(watch(&model, Some(state), &all[cut..]))].concat(),
            replayed,
            "{cut}"
        );
    }
    for alarm in alarms(&replayed) {
        let before = all.iter().filter(|message| message.time <= alarm.time).copied().collect();
        assert!(alarms(&model.detect(before, &|_| None, &Silent).unwrap()).contains(&alarm));
    }
}

#[test]
fn a_model_and_a_state_of_format_1_carry_on_within_their_budget() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/format-1");
    let model = StreamModel::load(fixtures.join("shift.model")).unwrap();
    let all = picks::read_messages(fixtures.join("readings.csv"), &model.network().sensors, &Silent)
        .unwrap()
        .observations;
    assert_eq!(alarms(&finish(watch(&model, None, &all))).len(), 1);

    // The state was saved two seconds after its alarm, which must be ended and not raised again.
    let state = WatcherState::load(fixtures.join("shift.state")).unwrap();
    let resumed = finish(watch(&model, Some(state), &all[103 * 12..]));
    assert!(
        matches!(&resumed[..], [Record::Update(event)] if event.id == "20231114T221501.000Z-9"),
        "{resumed:?}"
    );

    let seconds = 20 * model.budget().interval() as usize;
    let mut noise = messages(white(seconds, 12, 43).view());
    noise.iter_mut().for_each(|reading| reading.time.0 /= HOUR as i64);
    let saved_again = StreamModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(saved_again.threshold(), model.threshold());
    assert!(alarms(&saved_again.detect(noise, &|_| None, &Silent).unwrap()).len() <= 20);
}
