//! A fitted baseline whitens fresh noise of the kind that it learned.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView2, Axis, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_baseline::{Baseline, BaselineSettings, Levels, Series};
use sparsense_core::{Seed, robust::mean};

const HOURLY: BaselineSettings<'_> =
    BaselineSettings { period_seconds: Some(3600.0), neighbours: None, wandering_levels: true };

fn white(rows: usize, sensors: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed(seed).trial(0);
    Array2::from_shape_fn((rows, sensors), |_| rng.sample(StandardNormal))
}

/// Levels, a daily cycle, a shared swing, and persistent noise of each sensor's own.
fn weather(rows: usize, sensors: usize) -> Array2<f64> {
    let mut noise = white(rows, sensors + 1, 1);
    noise.accumulate_axis_inplace(Axis(0), |before, value| *value += 0.7 * before);
    Array2::from_shape_fn((rows, sensors), |(row, sensor)| {
        let cycle = 4.0 * (TAU * row as f64 / 24.0).sin();
        280.0 + sensor as f64 + cycle + 3.0 * noise[[row, sensors]] + noise[[row, sensor]]
    })
}

fn numbers(rows: usize) -> Vec<i64> {
    (0..rows as i64).collect()
}

/// Fits the first half, and whitens the second.
fn held_out(values: &Array2<f64>) -> (Baseline, Array2<f64>) {
    let (periods, half) = (numbers(values.nrows()), values.nrows() / 2);
    let first = Series { values: values.slice(s![..half, ..]), periods: &periods[..half] };
    let baseline = Baseline::fit(first, &HOURLY).unwrap();
    let second = Series { values: values.slice(s![half.., ..]), periods: &periods[half..] };
    let scores = baseline.innovations(second).unwrap();
    (baseline, scores)
}

fn mean_product(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> f64 {
    mean(a.iter().zip(b).map(|(a, b)| a * b))
}

fn assert_white(scores: &Array2<f64>) {
    let variance = mean_product(scores.view(), scores.view());
    let in_time = mean_product(scores.slice(s![1.., ..]), scores.slice(s![..-1, ..]));
    let between = mean_product(scores.slice(s![.., 1..]), scores.slice(s![.., ..-1]));
    assert!(
        (variance - 1.0).abs() < 0.12 && in_time.abs() < 0.05 && between.abs() < 0.05,
        "{variance} {in_time} {between}"
    );
}

#[test]
fn white_noise_is_fitted_as_just_that() {
    let (baseline, scores) = held_out(&white(1200, 20, 2));
    assert_eq!(baseline.traits(), [""; 0]);
    assert_white(&scores);
}

#[test]
fn cycles_persistence_and_shared_swings_are_whitened_in_small_and_large_networks() {
    for sensors in [12, 200] {
        let (baseline, scores) = held_out(&weather(1200, sensors));
        assert_eq!(
            baseline.traits(),
            ["a daily cycle", "correlation in time", "correlation between sensors"]
        );
        assert_eq!(baseline.channels() > sensors, sensors == 200);
        assert_white(&scores);
    }
}

#[test]
fn holes_and_a_huge_event_in_training_change_little() {
    let (mut values, mut rng) = (weather(1600, 12), Seed(3).trial(0));
    values.slice_mut(s![300..340, ..4]).mapv_inplace(|value| value + 200.0);
    values.mapv_inplace(|value| if rng.random_bool(0.03) { f64::NAN } else { value });
    let (_, scores) = held_out(&values);
    assert!(
        scores.iter().zip(values.slice(s![800.., ..])).all(|(score, value)| score.is_nan() == value.is_nan())
    );
    let variance = mean_product(scores.view(), scores.view());
    assert!((0.7..1.15).contains(&variance), "{variance}");
}

#[test]
fn dead_stuck_and_identical_sensors_give_finite_scores_in_any_unit() {
    let mut values = white(200, 5, 4);
    values.column_mut(0).fill(f64::NAN);
    values.column_mut(1).fill(7.0);
    let twin = values.column(2).to_owned();
    values.column_mut(3).assign(&twin);
    let ((baseline, scores), (_, tiny)) = (held_out(&values), held_out(&(&values * 1e-9)));
    assert!(!baseline.is_learned(0) && baseline.is_constant(1));
    let (scores, tiny) = (scores.slice(s![.., 1..]), tiny.slice(s![.., 1..]));
    assert!(scores.iter().zip(tiny).all(|(a, b)| a.abs() < 5.0 && (a - b).abs() < 1e-2));
}

#[test]
fn shift_scores_are_the_gradient_of_the_innovations_energy() {
    let (mut values, periods) = (weather(400, 4), numbers(400));
    let baseline = Baseline::fit(Series { values: values.view(), periods: &periods }, &HOURLY).unwrap();
    // Small departures stay where the tails are straight.
    values = baseline.expected(&periods[..30]) + 0.1 * white(30, 4, 5);
    let series = Series { values: values.view(), periods: &periods[..30] };
    let scores = baseline.shift_scores(series).unwrap();
    let energy = |values: &Array2<f64>| {
        baseline.innovations(Series { values: values.view(), periods: series.periods }).unwrap().pow2().sum()
            / 2.0
    };
    let (mut slopes, before) = (scores.clone(), energy(&values));
    for (cell, slope) in slopes.indexed_iter_mut() {
        let mut moved = values.clone();
        moved[cell] += 1e-6;
        *slope = (energy(&moved) - before) / 1e-6;
    }
    let misfit = (&slopes - &scores).pow2().sum() / slopes.pow2().sum();
    assert!(misfit < 0.01, "{misfit}");
}

#[test]
fn drawn_tables_whiten_to_normal_scores_and_share_the_scores_of_the_shortcut() {
    let (values, periods, mut rng) = (weather(800, 10), numbers(800), Seed(6).trial(0));
    let series = Series { values: values.view(), periods: &periods };
    let baseline = Baseline::fit(series, &HOURLY).unwrap();
    let drawn = baseline.draw(series, &mut rng).unwrap();
    let drawn = Series { values: drawn.view(), periods: &periods };
    assert_white(&baseline.innovations(drawn).unwrap());
    let direct = baseline.null_scores(series).unwrap().draw(&mut rng);
    let ratio = direct.pow2().sum() / baseline.shift_scores(drawn).unwrap().pow2().sum();
    assert!((ratio - 1.0).abs() < 0.1, "{ratio}");
}

#[test]
fn a_nightly_spike_is_a_cycle_and_a_trend_is_not() {
    let (mut values, periods) = (white(480, 2, 7), numbers(480));
    values.slice_mut(s![3..;24, 0]).mapv_inplace(|value| value + 30.0);
    values.column_mut(1).indexed_iter_mut().for_each(|(row, value)| *value += 0.5 * row as f64);
    let expected = Levels::fit(Series { values: values.view(), periods: &periods }, Some(3600.0)).unwrap();
    let expected = expected.expected(&periods[..24]);
    assert!((expected[[3, 0]] - 30.0).abs() < 1.0 && expected[[4, 0]].abs() < 1.0);
    assert!(expected.column(1).std(0.0) < 0.5);
}
