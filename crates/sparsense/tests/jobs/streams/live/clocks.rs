//! Wrong clocks and strangers do not move the stream's time, and it recovers when it was wrong.

use super::*;

const YEAR: f64 = 365.0 * DAY;

/// How the messages come: all at once, in real time on a clock with no date, or in real time.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pace {
    AtOnce,
    Undated,
    RealTime,
}

impl Pace {
    fn wall(self, time: Time) -> Duration {
        match self {
            Self::AtOnce => Duration::ZERO,
            Self::Undated => Duration::from_secs_f64(time.since(at(0.0))),
            Self::RealTime => Duration::from_secs_f64(time.seconds() + 0.3),
        }
    }

    /// Sends each pick at its true time, stamped by its sensor's clock.
    fn send(self, watcher: &mut Watcher, picks: &[Observation], error: impl Fn(&Observation) -> f64) {
        for pick in picks {
            let stamped = Observation { time: pick.time.plus(error(pick)), ..*pick };
            watcher.push_observation(stamped, None, self.wall(pick.time)).unwrap();
        }
    }
}

fn long_feed() -> (Vec<Observation>, Vec<f64>) {
    let origins: Vec<f64> = (1..12).map(|number| 300.0 * f64::from(number)).collect();
    let quakes: Vec<_> = origins.iter().map(|&time| quake(time, [100.0, 40.0 + time / 30.0], 3.9)).collect();
    (USUAL.0.picks(HOUR, &quakes, 5), origins)
}

fn found(records: &[Record], origins: &[f64]) -> usize {
    let is_found = |&&origin: &&f64| {
        events(records).iter().any(|event| (0.0..15.0).contains(&event.time.since(at(origin))))
    };
    origins.iter().filter(is_found).count()
}

fn named_clocks(records: &[Record]) -> Vec<u32> {
    let number = |record: &Record| match record {
        Record::Health(health) if health.kind == "clock" => health.sensor.as_ref()?[1..].parse().ok(),
        _ => None,
    };
    records.iter().filter_map(number).collect()
}

#[test]
fn a_quarter_of_the_clocks_wrong_by_any_amount_hide_no_quake() {
    let (picks, origins) = long_feed();
    for pace in [Pace::AtOnce, Pace::Undated, Pace::RealTime] {
        for size in [2.0, 8.0, 25.0, 55.0, 200.0, 9.0 * HOUR, YEAR] {
            // All ahead, all behind, all ahead from the middle on, and each by its own amount.
            for kind in 0..4 {
                let error = |pick: &Observation| match kind {
                    _ if !pick.sensor.is_multiple_of(4) => 0.0,
                    0 => size,
                    1 => -size,
                    2 => size * f64::from(u8::from(pick.time > at(1000.0))),
                    _ => size * (f64::from(pick.sensor) / 37.0 - 2.0),
                };
                let mut watcher = automatic(None);
                pace.send(&mut watcher, &picks, error);
                let records = finish(watcher);
                assert_eq!(found(&records, &origins), origins.len(), "{pace:?} {size} {kind}");
                if size >= HOUR
                    || size > 50.0 && kind < 3
                    || pace == Pace::RealTime && size > 5.0 && kind == 0
                {
                    let named = named_clocks(&records);
                    assert!((30..=38).contains(&named.len()), "{pace:?} {size} {kind}: {named:?}");
                    assert!(
                        named.iter().all(|sensor| sensor.is_multiple_of(4)),
                        "{pace:?} {size} {kind}: {named:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn right_clocks_are_never_reported_and_an_alarm_waits_a_tenth_of_a_second() {
    let (picks, _) = long_feed();
    let expected = replayed(&picks);
    for pace in [Pace::Undated, Pace::RealTime] {
        let (mut watcher, mut sent, mut records) = (automatic(None), 0, Vec::new());
        for event in &expected {
            let until = picks.partition_point(|pick| pick.time <= event.time);
            pace.send(&mut watcher, &picks[std::mem::replace(&mut sent, until)..until], |_| 0.0);
            watcher.wake(pace.wall(event.time.plus(0.101))).unwrap();
            records.extend(watcher.take_records());
            // A scorer that needs order is given the longest hold until the feed has shown its own.
            assert!(until < 300 || events(&records).last() == Some(event), "{pace:?} {}", event.id);
        }
        pace.send(&mut watcher, &picks[sent..], |_| 0.0);
        records.extend(finish(watcher));
        assert_eq!((events(&records), health(&records, "clock")), (expected.clone(), 0));
    }
}

#[test]
fn senders_that_joined_have_no_say_in_the_time() {
    let ((picks, origins), mut watcher) = (long_feed(), automatic(None).allowing_joins(true));
    for part in picks.chunks(20) {
        for stranger in 0..100 {
            let time = part[0].time.plus(9.0 * HOUR + 7.0 * f64::from(stranger));
            let line = format!(r#"{{"sensor":"x{stranger}","time":"{time}","x":900,"y":{stranger}}}"#);
            watcher.push_line(line.as_bytes(), Duration::ZERO).unwrap();
        }
        Pace::AtOnce.send(&mut watcher, part, |_| 0.0);
    }
    assert!(watcher.now() < Some(at(HOUR + 60.0)));
    assert_eq!(found(&finish(watcher), &origins), origins.len());
}

#[test]
fn a_last_line_stamped_next_year_does_not_reach_the_state() {
    let picks = feed();
    let (before, after) = picks.split_at(picks.partition_point(|pick| pick.time < at(500.0)));
    let mut first = automatic(None);
    push(&mut first, &[before, &[pick(YEAR, 3)]].concat());
    first.drain().unwrap();
    assert_eq!(first.now(), before.last().map(|pick| pick.time));
    let mut second = automatic(Some(first.state()));
    push(&mut second, after);
    assert_eq!(events(&[first.take_records(), finish(second)].concat()), replayed(&picks));
}

#[test]
fn a_stream_that_every_clock_led_astray_comes_back() {
    let (picks, origins) = long_feed();
    for pace in [Pace::AtOnce, Pace::Undated, Pace::RealTime] {
        let (astray, back) = (at(610.0)..at(1100.0), picks.partition_point(|pick| pick.time < at(1100.0)));
        let mut first = automatic(None);
        pace.send(&mut first, &picks[..back], |pick| if astray.contains(&pick.time) { YEAR } else { 0.0 });
        assert!(first.now() > Some(at(YEAR)));
        let mut second = automatic(Some(first.state()));
        pace.send(&mut second, &picks[back..], |_| 0.0);
        let records = finish(second);
        assert_eq!((found(&records, &origins[3..]), health(&records, "rewound")), (8, 1), "{pace:?}");
    }
}

#[test]
fn clocks_that_all_step_back_over_old_ground_are_followed_but_a_replay_is_not() {
    let (picks, origins) = long_feed();
    for (pace, rewinds) in [(Pace::Undated, 1), (Pace::AtOnce, 0)] {
        let mut watcher = automatic(None);
        pace.send(&mut watcher, &picks, |pick| if pick.time > at(1900.0) { -1500.0 } else { 0.0 });
        let records = finish(watcher);
        assert_eq!(health(&records, "rewound"), rewinds);
        assert_eq!(events(&records).len() >= origins.len() - 1, rewinds == 1);
    }
}

#[test]
fn a_gap_in_the_feed_is_crossed_at_any_pace() {
    let (mut picks, _) = long_feed();
    picks.iter_mut().filter(|pick| pick.time > at(1480.0)).for_each(|pick| pick.time = pick.time.plus(DAY));
    for pace in [Pace::AtOnce, Pace::Undated, Pace::RealTime] {
        let mut watcher = automatic(None);
        pace.send(&mut watcher, &picks, |_| 0.0);
        assert_eq!(events(&finish(watcher)), replayed(&picks), "{pace:?}");
    }
}

#[test]
fn the_hold_grows_to_a_feeds_disorder() {
    let ((picks, origins), mut rng) = (long_feed(), Seed(2).trial(0));
    let mut arrivals: Vec<_> =
        picks.iter().map(|pick| (pick.time.plus(rng.random_range(0.0..0.8)), *pick)).collect();
    arrivals.sort_by_key(|arrival| arrival.0);
    let mut watcher = automatic(None);
    for (time, pick) in arrivals {
        watcher.push_observation(pick, None, Pace::RealTime.wall(time)).unwrap();
    }
    assert!((0.6..=1.3).contains(&watcher.hold_seconds()), "{}", watcher.hold_seconds());
    assert_eq!(watcher.counts().dropped, 0);
    assert_eq!(found(&finish(watcher), &origins), origins.len());
}

#[test]
fn picks_on_slow_links_are_used_and_hold_up_no_alarm() {
    let (picks, origins) = long_feed();
    let delay = |pick: &Observation| if pick.sensor.is_multiple_of(3) { 10.0 } else { 0.0 };
    let mut arrivals: Vec<_> = picks.iter().map(|pick| (pick.time.plus(delay(pick)), *pick)).collect();
    arrivals.sort_by_key(|arrival| arrival.0);
    let mut watcher = automatic(None);
    for (time, pick) in arrivals {
        watcher.push_observation(pick, None, Pace::RealTime.wall(time)).unwrap();
    }
    assert!(watcher.counts().dropped == 0 && watcher.counts().late > 100, "{:?}", watcher.counts());
    let records = finish(watcher);
    assert_eq!((found(&records, &origins), health(&records, "clock")), (origins.len(), 0));
    assert!(events(&records).len() <= origins.len() + 1, "{}", events(&records).len());
    let is_slow = |id: &String| id[1..].parse::<u32>().unwrap().is_multiple_of(3);
    let has_slow =
        |record: &&Record| matches!(record, Record::Update(event) if event.sensors.iter().any(is_slow));
    assert!(records.iter().filter(has_slow).count() >= origins.len());
}
