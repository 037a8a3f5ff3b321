//! P-values on tables with no event.

use crate::support::{grid, normal, p_value, poisson, quick, run};
use ndarray::Array2;
use rand::RngExt;
use sparsense_core::{Positive, Seed};
use sparsense_scan::{Cap, Exposure, Model, Search, Settings, Table};

const TABLES: u64 = 80;

/// A Kolmogorov-Smirnov test at about 0.1%, allowing for the steps between ranks.
fn assert_uniform(settings: &Settings<'_>, table: impl Fn(u64) -> Table) {
    let of_table = |seed| p_value(&run(&table(seed), &Settings { seed: Seed(seed), ..settings.clone() }));
    let mut p_values: Vec<_> = (0..TABLES).map(of_table).collect();
    p_values.sort_by(f64::total_cmp);
    let count = TABLES as f64;
    let gaps = p_values.iter().enumerate().map(|(rank, p_value)| (p_value - (rank + 1) as f64 / count).abs());
    assert!(gaps.fold(0.0, f64::max) < 1.95 / count.sqrt() + 1.0 / 60.0, "{p_values:?}");
    assert!(p_values[0] > 0.0 && p_values[11] > 0.05, "{p_values:?}");
}

fn circles(model: Option<Model>) -> Settings<'static> {
    Settings { search: Search::Circles(Cap::default()), model, ..quick() }
}

fn people(sensor: usize) -> f64 {
    (20 + 15 * (sensor % 7)) as f64
}

fn with_people(table: Table, kind: Exposure) -> Table {
    let amounts = Array2::from_shape_fn((1, table.sensors().count()), |(_, sensor)| people(sensor));
    table.with_exposure(kind, amounts.view()).unwrap()
}

#[test]
fn poisson_counts() {
    let table = |seed| {
        with_people(
            grid(7, 1, seed, |rng, _, sensor| poisson(rng, 0.1 * people(sensor))),
            Exposure::Population,
        )
    };
    assert_uniform(&quick(), table);
    assert_uniform(&Settings { search: Search::Subsets { neighbours: 8 }, ..quick() }, table);
}

#[test]
#[ignore = "fits 80 nulls, so it is left to CI"]
fn overdispersed_counts() {
    let table = |seed| {
        grid(8, 1, seed, |rng, _, sensor| {
            let risk = (0.6 * normal(rng)).exp();
            poisson(rng, 0.2 * risk * people(sensor))
        })
    };
    assert_uniform(&quick(), |seed| with_people(table(seed), Exposure::Population));
}

#[test]
fn cases_among_trials() {
    let table = |seed| {
        grid(6, 1, seed, |rng, _, sensor| {
            (0..people(sensor) as u32).filter(|_| rng.random_bool(0.3)).count() as f64
        })
    };
    assert_uniform(&circles(None), |seed| with_people(table(seed), Exposure::Trials));
}

#[test]
#[ignore = "fits 80 nulls, so it is left to CI"]
fn skewed_readings_with_holes() {
    let reading = |rng: &mut _, _, sensor: usize| if sensor % 9 == 4 { f64::NAN } else { normal(rng).exp() };
    assert_uniform(&quick(), |seed| grid(8, 1, seed, reading));
}

#[test]
#[ignore = "fits 80 nulls, so it is left to CI"]
fn counts_permuted_in_space_and_time() {
    let count =
        |rng: &mut _, period: usize, sensor| poisson(rng, 0.02 * people(sensor) * (1 + period % 3) as f64);
    assert_uniform(&circles(Some(Model::Permutation)), |seed| grid(5, 8, seed, count));
    assert_uniform(&circles(None), |seed| grid(5, 8, seed, count));
}

#[test]
#[ignore = "fits 80 nulls, so it is left to CI"]
fn series_of_plain_readings() {
    assert_uniform(&circles(None), |seed| grid(4, 16, seed, |rng, _, _| normal(rng)));
}

#[test]
#[ignore = "fits 80 nulls, so it is left to CI"]
fn series_with_levels_a_cycle_memory_and_alike_neighbours() {
    let table = |seed| {
        let (mut state, mut tilt) = ([0.0; 25], [0.0; 2]);
        let table = grid(5, 32, seed, |rng, period, sensor| {
            if sensor == 0 {
                tilt = [normal(rng), normal(rng)];
            }
            let news =
                normal(rng) + tilt[0] * ((sensor % 5) as f64).cos() + tilt[1] * ((sensor / 5) as f64).sin();
            state[sensor] = if period == 0 { 1.4 * news } else { 0.7 * state[sensor] + news };
            people(sensor) + 3.0 * (std::f64::consts::TAU * period as f64 / 8.0).sin() + state[sensor]
        });
        table.with_period(Positive::try_from(3.0 * 3600.0).unwrap())
    };
    assert!(run(&table(0), &circles(None)).null.contains("a daily cycle"));
    assert_uniform(&circles(None), table);
}
