//! Planted events are found, and awkward tables are scanned or refused.

use crate::support::{grid, inside, normal, poisson, quick, run};
use ndarray::Array2;
use rand::RngExt;
use sparsense_core::Silent;
use sparsense_scan::{Cap, Direction, Exposure, Model, Search, Settings, Strength, Table, scan};

const BLOCK: [usize; 4] = [6, 7, 11, 12];

#[test]
fn a_bent_line_that_circles_miss_is_found_whole() {
    let line: Vec<_> = (42..56).chain((75..300).step_by(20)).collect();
    let table = grid(20, 1, 1, |rng, _, sensor| 0.5 * normal(rng) + 2.5 * inside(&line, sensor));
    let best = &run(&table, &quick()).clusters[0];
    assert_eq!(best.sensors, line);
    assert!(best.p_value.unwrap() < 0.02 && best.observed > best.expected + 2.0);
    assert!(
        run(&table, &Settings { search: Search::Circles(Cap::default()), ..quick() }).clusters[0]
            .sensors
            .len()
            != line.len()
    );
}

#[test]
fn two_clusters_are_disjoint_and_either_direction_is_seen() {
    let (high, low) = ([0, 1, 10, 11], [77, 78, 87, 88]);
    let table = grid(10, 1, 2, |rng, _, sensor| {
        poisson(rng, 40.0 + 35.0 * (inside(&high, sensor) - inside(&low, sensor)))
    });
    let both = run(&table, &Settings { direction: Direction::Both, replicates: 99, ..quick() }).clusters;
    assert!([low, high].iter().all(|planted| both[..2].iter().any(|found| found.sensors == planted)));
    assert!(both[0].p_value.unwrap() == 0.01 && both[1].p_value.unwrap() <= 0.02);
    assert_eq!(run(&table, &quick()).clusters[0].sensors, high);
}

#[test]
fn an_event_is_placed_in_time_at_any_scale() {
    for scale in [1.0, 1e-9] {
        let table = grid(5, 30, 3, |rng, period, sensor| {
            scale
                * (sensor as f64
                    + normal(rng)
                    + 3.0 * inside(&BLOCK, sensor) * inside(&[10, 11, 12, 13], period))
        });
        let best = &run(&table, &quick()).clusters[0];
        assert_eq!((&best.sensors[..], best.periods.clone()), (&BLOCK[..], 10..14));
        assert!(
            best.p_value.unwrap() < 0.02 && best.recurrence_periods == Some(30.0 / best.p_value.unwrap())
        );
        assert!(
            run(&table, &Settings { latest: true, ..quick() })
                .clusters
                .iter()
                .all(|cluster| cluster.periods.end == 30)
        );
    }
}

#[test]
fn a_strong_event_on_a_quarter_of_a_small_table_is_not_taken_for_baseline() {
    let corner = [0, 1, 4, 5];
    for seed in 0..12 {
        let raised = |period, sensor| inside(&corner, sensor) * inside(&[10, 11, 12, 13], period);
        let table = grid(4, 20, seed, |rng, period, sensor| normal(rng) + 9.0 * raised(period, sensor));
        let best = &run(&table, &quick()).clusters[0];
        assert!(
            best.sensors == corner && best.periods.start.abs_diff(10) + best.periods.end.abs_diff(14) <= 1,
            "{best:?}"
        );
        assert!(best.p_value.unwrap() < 0.02 && best.expected < 3.0, "{best:?}");
    }
}

#[test]
fn the_latest_periods_of_binary_and_counted_series_stand_out() {
    let on = |period: usize, sensor| inside(&BLOCK, sensor) * f64::from(period >= 35);
    let binary = |seed| {
        grid(5, 40, seed, |rng, period, sensor| f64::from(rng.random_bool(0.1)).max(on(period, sensor)))
    };
    let counts = |seed| grid(5, 40, seed, |rng, period, sensor| poisson(rng, 1.0 + 4.0 * on(period, sensor)));
    let is_found = |table: &Table| {
        let best = &run(table, &Settings { latest: true, ..quick() }).clusters[0];
        BLOCK.iter().filter(|sensor| best.sensors.contains(sensor)).count() >= 3
            && best.p_value.unwrap() <= 0.05
    };
    let found = [(0..20).map(binary).filter(is_found).count(), (0..20).map(counts).filter(is_found).count()];
    assert!(found[0] >= 19 && found[1] >= 19, "{found:?}");
}

#[test]
fn a_lone_wild_sensor_is_a_cluster() {
    let table = grid(12, 1, 5, |rng, _, sensor| normal(rng) + 40.0 * inside(&[50], sensor));
    let best = &run(&table, &quick()).clusters[0];
    assert!(best.sensors == [50] && best.p_value.unwrap() < 0.02, "{best:?}");
}

#[test]
fn one_seed_gives_one_result_on_any_number_of_threads() {
    let table = grid(5, 12, 6, |rng, _, _| normal(rng));
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| run(&table, &quick()))
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn events_of_the_stated_strength_are_found_about_as_often_as_stated() {
    let settings = Settings { search: Search::Circles(Cap::default()), replicates: 319, ..quick() };
    let table = |seed, risk: f64| {
        grid(9, 1, seed, |rng, _, sensor| {
            poisson(rng, if [30, 31, 39, 40].contains(&sensor) { 5.0 * risk } else { 5.0 })
        })
    };
    let power = run(&table(0, 1.0), &Settings { power: true, ..settings.clone() }).power;
    let Some(Strength::RelativeRisk(risk)) = power[1].strength else { panic!("{power:?}") };
    let found = (1..=100)
        .filter(|&seed| run(&table(seed, risk), &settings).clusters[0].p_value.unwrap() <= 0.05)
        .count();
    assert!(power[1].sensors == 4 && (65..=93).contains(&found), "{found} at {risk}");
}

#[test]
fn degenerate_tables_give_finite_results_and_no_alarm() {
    let values: [fn(usize, usize) -> f64; 5] = [
        |_, _| 0.0,
        |_, _| 1.0,
        |_, _| 2.5,
        |_, sensor| sensor as f64 % 2.0 + 0.5,
        |period, sensor| if period + sensor == 0 { 0.5 } else { f64::NAN },
    ];
    for (side, periods) in [(1, 1), (1, 9), (2, 1), (2, 2), (3, 3), (3, 12)] {
        for value in values {
            let table = grid(side, periods, 0, |_, period, sensor| value(period, sensor));
            for cluster in
                run(&table, &Settings { direction: Direction::Both, power: side == 2, ..quick() }).clusters
            {
                assert!(
                    (cluster.score + cluster.expected).is_finite() && cluster.p_value.unwrap() > 0.05,
                    "{side} {periods} {cluster:?}"
                );
            }
        }
    }
}

#[test]
fn refusals_name_the_cause() {
    let counts = || grid(2, 1, 0, |_, _, sensor| sensor as f64 * 2.0);
    let refusal = |table, settings| scan(&table, &settings, &Silent).unwrap_err().to_string();
    let people = |empty: usize| Array2::from_shape_fn((1, 4), |(_, sensor)| f64::from(sensor != empty));
    assert!(
        scan(&counts().with_exposure(Exposure::Population, people(0).view()).unwrap(), &quick(), &Silent)
            .is_ok()
    );
    let unpeopled = counts().with_exposure(Exposure::Population, people(2).view()).unwrap();
    assert_eq!(refusal(unpeopled, quick()), "sensor \"s2\" has 4, but no population");
    assert!(refusal(counts(), Settings { model: Some(Model::Bernoulli), ..quick() }).contains("0 or 1"));
    assert!(
        refusal(counts(), Settings { model: Some(Model::Permutation), ..quick() })
            .contains("several periods")
    );
    assert!(refusal(counts(), Settings { replicates: 0, ..quick() }).contains("replicates"));
    assert!(
        refusal(counts(), Settings { search: Search::Neighbourhoods(Cap::default()), ..quick() })
            .contains("a graph")
    );
}
