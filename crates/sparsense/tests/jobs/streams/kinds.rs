//! What is not a local quake is not reported as one, and noise that sensors share is learned.

use rand::RngExt;
use sparsense::{Phase, distance, picks::Training};

use super::{
    scene::{DAY, HOUR, health, records},
    site::Site,
};

#[test]
fn teleseisms_are_distant() {
    let mut site = Site::new(25, 50.0, 0.08).quakes(12, 3.0..15.0).noise(10.0);
    let azimuths = [20.0_f64, 140.0, 250.0];
    for (azimuth, seconds) in azimuths.into_iter().zip([600.0, 2400.0, 4800.0]) {
        for (sensor, [east, north, _]) in site.places.clone().into_iter().enumerate() {
            let toward = east * azimuth.to_radians().sin() + north * azimuth.to_radians().cos();
            site.pick(sensor, seconds - toward / 15.0, 0.1, Some(Phase::P));
        }
    }
    let (_, others) = site.split(site.events(&Training::default()));
    let strong: Vec<_> = others.iter().filter(|event| event.sensors.len() > 10).collect();
    assert_eq!(strong.len(), 3);
    for (event, azimuth) in strong.into_iter().zip(azimuths) {
        assert_eq!((event.kind.as_deref(), event.depth_km), (Some("distant"), None));
        assert!(
            (event.back_azimuth.unwrap() - azimuth).abs() < 5.0
                && (event.apparent_speed_km_s.unwrap() - 15.0).abs() < 1.5
        );
    }
}

#[test]
fn thunder_is_a_burst() {
    let mut site = Site::new(150, 16.0, 0.15).quakes(6, 3.0..12.0).noise(30.0);
    for clap in 0..12 {
        let source = [site.rng.random_range(-6.0..6.0), site.rng.random_range(-6.0..6.0), -1.0];
        for (sensor, range) in
            site.places.clone().into_iter().map(|place| distance(place, source)).enumerate()
        {
            if site.rng.random::<f64>() < 0.8 / (1.0 + (range / 4.0).powi(4)) {
                site.pick(
                    sensor,
                    100.0 * f64::from(clap % 2) + 1200.0 * f64::from(clap / 2) + range / 0.34,
                    0.15,
                    None,
                );
            }
        }
    }
    let (_, others) = site.split(site.events(&Training::default()));
    assert!(
        others.len() >= 6
            && others.iter().filter(|event| event.kind.as_deref() != Some("burst")).count() <= 1,
        "{others:#?}"
    );
}

fn town() -> Site {
    Site { seconds: DAY / 2.0, ..Site::new(50, 18.0, 0.15) }
}

/// Makes the first `sensors` pick within `spread` seconds of each of `count` times.
fn together(mut site: Site, sensors: usize, count: u32, spread: f64) -> Site {
    for (firing, sensor) in (0..count).flat_map(|firing| (0..sensors).map(move |sensor| (firing, sensor))) {
        let seconds =
            100.0 + site.seconds * f64::from(firing) / f64::from(count) + spread * site.rng.random::<f64>();
        site.pick(sensor, seconds, 0.0, None);
    }
    site
}

fn assert_learned(site: &Site, groups: usize) {
    let learned = site.train(&Training::default()).unwrap().learned();
    assert_eq!(learned.iter().filter(|line| line.0 == "shared noise").count(), groups, "{learned:#?}");
    site.assert_located([1.0, 2.0]);
}

#[test]
fn a_door_shakes_one_building() {
    let mut site = town();
    (1..8).for_each(|sensor| {
        site.places[sensor] = [site.places[0][0] + 0.004 * sensor as f64, site.places[0][1], 0.0]
    });
    assert_learned(&together(site, 8, 30, 0.15).quakes(6, 3.0..12.0).noise(30.0), 1);
}

#[test]
fn a_scheduled_job() {
    assert_learned(&together(town(), 14, 24, 0.8).quakes(6, 3.0..12.0).noise(30.0), 1);
}

#[test]
fn twin_instruments() {
    let mut site = Site::new(25, 60.0, 0.08).quakes(12, 3.0..15.0).noise(20.0);
    site.places.extend_from_within(..3);
    for pick in site.picks.clone().into_iter().filter(|pick| pick.sensor < 3) {
        site.pick(pick.sensor as usize + 25, pick.time.since(super::scene::at(0.0)), 0.03, pick.phase());
    }
    assert_learned(&site, 3);
}

#[test]
fn a_job_that_starts_after_training_soon_stops_raising_alarms() {
    let model = Site { seconds: 4.0 * HOUR, ..town() }.noise(30.0).train(&Training::default()).unwrap();
    let found = records(&model, &together(town(), 14, 40, 0.8).noise(30.0).picks);
    assert_eq!(health(&found, "shared"), 1);
    assert!((6..=13).contains(&found.iter().filter_map(|record| record.alarm()).count()));
}
