//! Quakes are found once and placed well, on networks of any size and shape.

use rand::RngExt;
use sparsense::{Marks, picks::Training};

use super::{
    scene::{DAY, at},
    site::Site,
};

#[test]
fn a_mine() {
    Site { speeds: [5.2, 3.0], ..Site::new(14, 0.3, 0.001) }
        .quakes(15, 0.05..0.25)
        .noise(10.0)
        .assert_located([0.01, 0.02]);
}

#[test]
fn a_glacier() {
    Site { speeds: [3.7, 1.85], ..Site::new(12, 3.0, 0.005) }
        .quakes(15, 0.5..1.2)
        .noise(10.0)
        .assert_located([0.05, 0.1]);
}

#[test]
fn a_volcano_with_quakes_above_sea_level() {
    let mut site = Site { speeds: [3.2, 1.8], ..Site::new(20, 16.0, 0.03) };
    site.places.iter_mut().for_each(|place| place[2] = -(4.0 - 0.4 * place[0].hypot(place[1])).max(0.0));
    Site { width: 4.0, ..site }.quakes(15, -2.0..0.5).noise(10.0).assert_located([0.2, 0.5]);
}

#[test]
fn strings_in_boreholes() {
    let mut site = Site { speeds: [4.2, 2.4], ..Site::new(24, 1.2, 0.003) };
    site.places = (0..24)
        .map(|level| [site.places[level / 6][0], site.places[level / 6][1], 0.8 + 0.2 * (level % 6) as f64])
        .collect();
    site.quakes(15, 1.0..2.2).noise(10.0).assert_located([0.05, 0.05]);
}

#[test]
fn a_slab() {
    Site { speeds: [7.8, 4.4], ..Site::new(25, 120.0, 0.08) }
        .quakes(15, 120.0..250.0)
        .noise(10.0)
        .assert_located([3.0, 6.0]);
}

#[test]
fn a_deep_quake_among_shallow_ones() {
    let mut site = Site::new(30, 80.0, 0.08).quakes(15, 3.0..12.0).noise(10.0);
    site.quake(960.0, [5.0, -10.0, 90.0]);
    site.assert_located([0.5, 1.5]);
}

#[test]
fn quakes_far_outside_a_city() {
    let mut site = Site::new(150, 15.0, 0.15).noise(30.0);
    for step in (1..8).map(f64::from) {
        site.quake(step * 900.0, [120.0 * step.cos(), 120.0 * step.sin(), 10.0]);
    }
    site.assert_located([15.0, 40.0]);
}

#[test]
fn quakes_a_second_apart() {
    let mut site = Site { speeds: [3.3, 1.9], ..Site::new(30, 1.0, 0.003) }.noise(10.0);
    (0..20).for_each(|step| site.quake(1800.0 + 1.1 * f64::from(step), [0.1, 0.0, 0.3]));
    site.assert_located([0.03, 0.06]);
}

#[test]
fn picks_with_no_noise() {
    let mut site =
        Site { seconds: DAY, chances: [0.0, 0.6], ..Site::new(50, 8.0, 0.01) }.quakes(60, 3.0..4.0);
    site.quake(site.quakes[7].0 + 20.0, [0.0, 0.0, 3.5]);
    assert!(site.train(&Training::default()).unwrap().threshold() < 12.0);
    site.assert_located([0.1, 1.0]);
}

#[test]
fn scores_tell_a_few_true_picks_from_many_false_ones() {
    let mut site = Site { chances: [0.3, 0.2], ..Site::new(25, 60.0, 0.08) }.quakes(20, 3.0..15.0);
    let real = site.picks.len();
    site = site.noise(300.0);
    let found = |site: &Site| {
        let events = site.events(&Training::default());
        site.quakes
            .iter()
            .filter(|quake| events.iter().any(|event| (0.0..25.0).contains(&event.time.since(at(quake.0)))))
            .count()
    };
    let without = found(&site);
    for (number, pick) in site.picks.iter_mut().enumerate() {
        pick.marks = Marks::default()
            .with_score(site.rng.random::<f64>() + if number < real || number % 50 == 0 { 0.9 } else { 0.0 });
    }
    let with = found(&site);
    assert!(with >= 17 && with >= without + 5, "{with} {without}");
}

#[test]
fn the_same_events_come_out_at_any_scale() {
    let site = Site::new(20, 40.0, 0.05).quakes(15, 4.0..12.0).noise(20.0);
    let places = |scale: f64| {
        let mut scaled = Site { width: scale * site.width, ..site.clone() };
        scaled.places.as_flattened_mut().iter_mut().for_each(|length| *length *= scale);
        scaled.picks.iter_mut().for_each(|pick| pick.time = at(scale * pick.time.since(at(0.0))));
        scaled
            .quakes
            .iter_mut()
            .for_each(|quake| (quake.0, quake.1) = (scale * quake.0, quake.1.map(|length| scale * length)));
        let budget = (1.0 / (scale * DAY)).try_into().unwrap();
        let (found, others) = scaled.split(scaled.events(&Training { budget, ..Training::default() }));
        assert_eq!(others, []);
        found
            .iter()
            .flat_map(|event| [event.x, event.y, event.depth_km])
            .map(|length| length.unwrap() / scale)
            .collect::<Vec<_>>()
    };
    let usual = places(1.0);
    for scale in [0.01, 10.0] {
        assert!(
            places(scale).iter().zip(&usual).all(|(scaled, usual)| (scaled - usual).abs() < 0.1),
            "{scale}"
        );
    }
}

#[test]
fn coordinates_in_metres_or_degrees_are_refused() {
    let site = Site::new(20, 30.0, 0.05).quakes(10, 4.0..12.0).noise(10.0);
    for (factor, unit) in [(1000.0, "metres"), (1.0 / 111.0, "degrees")] {
        let places = site.places.iter().map(|place| place.map(|length| factor * length)).collect();
        let refusal = Site { places, ..site.clone() }.train(&Training::default()).unwrap_err().to_string();
        assert!(refusal.contains(unit), "{refusal}");
    }
}
