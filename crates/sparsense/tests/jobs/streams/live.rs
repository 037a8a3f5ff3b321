//! A watcher raises the alarms of a replay, through every fault of a feed.

mod clocks;
mod day_one;

use std::time::Duration;

use rand::RngExt;
use sparsense::{
    Quake, Seed, Silent, Time,
    io::model,
    models::quake::Waves,
    picks::{self, EventRecord, Hold, Record, Training, Watcher, WatcherState},
    stream::Observation,
};

use super::scene::*;

fn feed() -> Vec<Observation> {
    let scene = &USUAL.0;
    scene.picks(1500.0, &[200.0, 700.0, 708.0, 1300.0].map(|time| quake(time, [90.0, 0.1 * time], 3.8)), 3)
}

fn watcher(state: Option<WatcherState>) -> Watcher {
    Watcher::new(USUAL.1.clone(), "3s".parse().unwrap(), state).unwrap()
}

fn automatic(state: Option<WatcherState>) -> Watcher {
    Watcher::new(USUAL.1.clone(), Hold::AsNeeded, state).unwrap()
}

fn push(watcher: &mut Watcher, picks: &[Observation]) {
    for pick in picks {
        watcher.push_line(format!("s{},{}", pick.sensor, pick.time).as_bytes(), Duration::ZERO).unwrap();
    }
}

fn finish(mut watcher: Watcher) -> Vec<Record> {
    watcher.finish().unwrap();
    watcher.take_records()
}

fn watch(picks: &[Observation]) -> Vec<Record> {
    let mut watcher = watcher(None);
    push(&mut watcher, picks);
    finish(watcher)
}

fn events(records: &[Record]) -> Vec<EventRecord> {
    records
        .iter()
        .filter_map(Record::alarm)
        .map(|event| EventRecord { tags: Vec::new(), ..event.clone() })
        .collect()
}

fn replayed(picks: &[Observation]) -> Vec<EventRecord> {
    let replayed = events(&records(&USUAL.1, picks));
    assert!(replayed.len() >= 3);
    replayed
}

#[test]
fn late_and_repeated_messages_within_the_allowance_change_nothing() {
    let (mut rng, mut picks) = (Seed(1).trial(0), [feed(), feed()].concat());
    picks.sort_by_cached_key(|pick| pick.time.plus(rng.random_range(0.0..2.9)));
    assert_eq!(events(&watch(&picks)), replayed(&feed()));
}

#[test]
fn a_feed_that_repeats_its_last_half_minute_is_not_counted_twice() {
    let (before, after): (Vec<Observation>, Vec<_>) = feed().iter().partition(|pick| pick.time < at(225.0));
    let repeated: Vec<_> = before.iter().copied().filter(|pick| pick.time > at(195.0)).collect();
    let found = watch(&[before, repeated, after].concat());
    assert_eq!(events(&found), replayed(&feed()));
    assert!(health(&found, "late") >= 1);
}

#[test]
fn one_clock_far_ahead_does_not_move_the_stream() {
    let wrong = |pick: Observation| {
        if pick.sensor == 7 { Observation { time: pick.time.plus(54.0 * 60.0), ..pick } } else { pick }
    };
    let picks: Vec<_> = feed().into_iter().map(wrong).collect();
    let found = watch(&picks);
    assert_eq!(events(&found), replayed(&picks));
    assert_eq!((health(&found, "late"), health(&found, "clock") > 0), (0, true));
}

#[test]
fn a_quiet_feed_releases_its_alarm_as_wall_time_passes() {
    let first = replayed(&feed()).remove(0);
    let mut watcher = watcher(None);
    for pick in feed().iter().take_while(|pick| pick.time <= first.time) {
        let wall = Duration::from_secs_f64(pick.time.since(at(0.0)));
        watcher.push_line(format!("s{},{}", pick.sensor, pick.time).as_bytes(), wall).unwrap();
    }
    let mut after = |seconds: f64| {
        watcher.wake(Duration::from_secs_f64(first.time.since(at(-seconds)))).unwrap();
        events(&watcher.take_records())
    };
    assert_eq!((after(2.99), after(3.01)), (vec![], vec![first.clone()]));
}

#[test]
fn a_restart_anywhere_loses_no_alarm_and_renames_none() {
    let (picks, folder) = (feed(), tempfile::tempdir().unwrap());
    let expected = replayed(&picks);
    let during_a_quake = picks.partition_point(|pick| pick.time < at(703.0));
    for cut in (during_a_quake..during_a_quake + 90).step_by(9).chain([0, 50, picks.len()]) {
        let mut first = watcher(None);
        push(&mut first, &picks[..cut]);
        first.state().save(folder.path().join("state")).unwrap();
        let mut second = watcher(Some(WatcherState::load(folder.path().join("state")).unwrap()));
        push(&mut second, &picks[cut / 2..]);
        assert_eq!(events(&[first.take_records(), finish(second)].concat()), expected, "cut at {cut}");
    }
}

#[test]
fn malformed_lines_and_unknown_sensors_are_counted_and_survived() {
    let mut watcher = watcher(None);
    for line in [&b"{\"sensor\":"[..], b"s1,yesterday", b"\xff\xfe", b"stranger,1700000000"] {
        watcher.push_line(line, Duration::ZERO).unwrap();
    }
    push(&mut watcher, &feed());
    assert_eq!((watcher.counts().malformed, watcher.counts().unmatched), (3, 1));
    let found = finish(watcher);
    assert_eq!((events(&found), health(&found, "malformed")), (replayed(&feed()), 3));
}

#[test]
fn sensors_join_without_retraining_and_survive_a_restart() {
    let line = |sensor: usize, seconds: f64| {
        let (x, y) = (400 + sensor % 3 * 4, 400 + sensor / 3 * 4);
        format!(r#"{{"sensor":"new{sensor}","time":"{}","x":{x},"y":{y}}}"#, at(seconds))
    };
    let quake = |watcher: &mut Watcher, seconds: f64| {
        for sensor in 0..9 {
            watcher
                .push_line(line(sensor, seconds + 0.1 * sensor as f64).as_bytes(), Duration::ZERO)
                .unwrap();
        }
    };
    // They pick together before they are proven, then by chance for ten hours, and then together again.
    let (mut first, noise) = (watcher(None).allowing_joins(true), USUAL.0.picks(10.0 * HOUR, &[], 6));
    quake(&mut first, 0.0);
    for (number, part) in noise.chunks(12).enumerate() {
        push(&mut first, part);
        first
            .push_line(line(number % 9, part[part.len() - 1].time.since(at(0.0))).as_bytes(), Duration::ZERO)
            .unwrap();
    }
    let is_theirs = |event: &EventRecord| event.sensors[0].starts_with("new");
    assert!(!events(&first.take_records()).iter().any(is_theirs));
    let mut second = watcher(Some(first.state()));
    quake(&mut second, 10.0 * HOUR + 10.0);
    let found = events(&finish(second));
    assert_eq!(found.len(), 1);
    assert!(found[0].x.unwrap() > 350.0 && found[0].sensors[0].starts_with("new"));
}

#[test]
fn strangers_cannot_raise_an_alarm_unless_joins_are_allowed() {
    let mut watcher = automatic(None);
    for (attempt, sensor) in (0..52).flat_map(|attempt| (0..3).map(move |sensor| (attempt, sensor))) {
        let time = at(f64::from(600 * attempt) + 0.1 * f64::from(sensor));
        let line = format!(r#"{{"sensor":"x{sensor}","time":"{time}","x":{sensor},"y":0}}"#);
        watcher.push_line(line.as_bytes(), Duration::ZERO).unwrap();
    }
    assert_eq!((watcher.counts().unmatched, watcher.model().network().sensors.count()), (156, 150));
    let records = finish(watcher);
    assert!(events(&records).is_empty() && records[0].to_json().contains("joins are not allowed"));
}

#[test]
fn three_newcomers_cannot_raise_alarms_by_picking_together() {
    for apart in [20.0, 600.0] {
        let (mut watcher, noise) =
            (automatic(None).allowing_joins(true), USUAL.0.picks(53.0 * apart, &[], 4));
        let mut noise = noise.chunk_by(|a, b| {
            (a.time.since(at(0.0)) / apart).floor() == (b.time.since(at(0.0)) / apart).floor()
        });
        for attempt in 1..=52 {
            push(&mut watcher, noise.next().unwrap_or_default());
            for sensor in 0..3 {
                let time = at(apart * f64::from(attempt) + 0.1 * f64::from(sensor));
                let line =
                    format!(r#"{{"sensor":"x{sensor}","time":"{time}","x":{},"y":100}}"#, 100 + sensor);
                watcher.push_line(line.as_bytes(), Duration::ZERO).unwrap();
            }
        }
        assert_eq!(watcher.counts().unmatched, 0);
        let mut forged = events(&finish(watcher));
        forged.retain(|event| event.sensors.iter().any(|id| id.starts_with('x')));
        assert!(forged.is_empty(), "{apart} s apart: {forged:?}");
    }
}

#[test]
fn one_senders_ids_fill_only_its_own_room() {
    let (mut watcher, picks) = (automatic(None), feed());
    for number in 0..30_000 {
        let id = "x".repeat(if number % 2 == 0 { 250 } else { 60_000 });
        let flood = Observation { tag: number, ..pick(-100.0 + 1e-3 * number as f64, 149) };
        watcher.push_observation(flood, Some(&id), Duration::ZERO).unwrap();
    }
    for (tag, pick) in (30_000..).zip(picks) {
        watcher.push_observation(Observation { tag, ..pick }, Some("short"), Duration::ZERO).unwrap();
    }
    assert!(model::to_bytes("state", &watcher.state()).unwrap().len() < 5 << 20);
    let records = finish(watcher);
    let last = events(&records).pop().unwrap();
    assert!(health(&records, "ids") > 0 && last.picks.len() + 1 >= last.sensors.len());
}

#[test]
fn a_large_network_takes_on_a_sensor_while_the_stream_goes_on() {
    let scene = Scene::scattered(5100, 500.0, 10.0, Waves::default());
    let training =
        Training { detector: "wavefront:rounds=0".parse().ok(), slides: Some(2), ..Training::default() };
    let model = picks::train(scene.network.clone(), scene.picks(300.0, &[], 0), &training, &Silent).unwrap();
    let mut watcher = Watcher::new(model, "3s".parse().unwrap(), None).unwrap().allowing_joins(true);
    let hello = format!(r#"{{"sensor":"new","time":"{}","x":1,"y":2}}"#, at(0.0));
    while watcher.counts().messages == 0 {
        watcher.push_line(hello.as_bytes(), Duration::ZERO).unwrap();
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(watcher.counts().unmatched > 0);
    assert_eq!(watcher.model().network().sensors.count(), 5101);
    assert_eq!(health(&finish(watcher), "joined"), 1);
}

#[test]
fn heartbeats_tell_absence_sooner_than_silence_does() {
    let offline_reports = |lasting: i32| {
        let mut watcher = watcher(None);
        let beats = (0..30).flat_map(|beat| (0..150).map(move |sensor| (beat, sensor)));
        for (beat, sensor) in beats.filter(|&(beat, sensor)| beat < 10 || sensor < lasting) {
            let time: Time = at(f64::from(beat) * 10.0 + f64::from(sensor) / 15.0);
            let line = format!(r#"{{"type":"heartbeat","sensor":"s{sensor}","time":"{time}"}}"#);
            watcher.push_line(line.as_bytes(), Duration::ZERO).unwrap();
        }
        health(&finish(watcher), "offline")
    };
    assert!(offline_reports(100) >= 1 && offline_reports(150) == 0);
}
