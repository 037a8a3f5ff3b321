//! SLSA and ICA.

use ndarray::{Array2, ArrayView2, s};
use rand::RngExt;
use sparsense_basis::{Contrast, Error, Ica, LearnedBasis, Result, Slsa, Stop};
use sparsense_core::{Seed, Silent};
use sparsense_models::noise::Noise;

const GROUP: usize = 12;
const GROUPS: usize = 8;

/// Each example switches on one group of sensors.
fn grouped(count: usize) -> Array2<f64> {
    let mut rng = Seed(1).trial(0);
    let mut examples = Array2::zeros((count, GROUP * GROUPS));
    for mut example in examples.outer_iter_mut() {
        let start = GROUP * rng.random_range(0..GROUPS);
        example.slice_mut(s![start..start + GROUP]).fill(1.0);
    }
    examples
}

fn every_fit(examples: ArrayView2<'_, f64>) -> Vec<LearnedBasis> {
    let ica =
        Contrast::ALL.map(|contrast| Ica { contrast, ..Ica::default() }.fit(examples, Seed(2), &Silent));
    ica.into_iter().chain([Slsa::default().fit(examples, Seed(2), &Silent)]).map(Result::unwrap).collect()
}

/// How closely the worst-served group's indicator is matched by a basis vector: 1 at best.
fn recovery(vectors: ArrayView2<'_, f64>) -> f64 {
    let groups = vectors.axis_chunks_iter(ndarray::Axis(0), GROUP);
    let best = groups.map(|rows| rows.sum_axis(ndarray::Axis(0)).fold(0.0, |best: f64, &sum| best.max(sum)));
    best.fold(f64::INFINITY, f64::min) / (GROUP as f64).sqrt()
}

fn assert_orthonormal(vectors: &Array2<f64>) {
    let error = vectors.t().dot(vectors) - Array2::<f64>::eye(vectors.ncols());
    assert!(error.iter().all(|error| error.abs() < 1e-9));
}

#[test]
fn planted_groups_are_found_in_clean_and_noisy_examples() {
    let clean = grouped(2500);
    let noisy = Noise::gaussian(0.3).unwrap().corrupt_all(clean.view(), Seed(3)).unwrap();
    let mut from_noisy = every_fit(noisy.view());
    // The Gaussian contrast is flat on large coefficients, so it cannot part two groups that start out mixed.
    from_noisy.remove(1);
    for basis in every_fit(clean.view()).into_iter().chain(from_noisy) {
        assert_orthonormal(&basis.vectors);
        assert!(basis.convergence.converged);
        assert!(recovery(basis.vectors.view()) > 0.95, "{:?}", recovery(basis.vectors.view()));
    }
}

#[test]
fn the_one_unit_form_finds_them_too() {
    for contrast in Contrast::ALL {
        let ica = Ica { contrast, ..Ica::default() };
        let basis = ica.fit_units(grouped(300).view(), 3 * GROUPS, Seed(1), &Silent).unwrap();
        assert_orthonormal(&basis.vectors);
        assert!(recovery(basis.vectors.view()) > 0.95);
    }
}

#[test]
fn dead_stuck_and_twin_sensors_and_few_examples_give_an_orthonormal_basis() {
    let mut examples = grouped(5);
    examples.column_mut(0).fill(0.0);
    examples.column_mut(1).fill(1.0);
    for examples in [examples.view(), examples.slice(s![..1, 1..2])] {
        every_fit(examples).iter().for_each(|basis| assert_orthonormal(&basis.vectors));
    }
}

#[test]
fn units_layout_and_threads_change_nothing() {
    let examples = grouped(300);
    let on = |threads, examples: ArrayView2<'_, f64>| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| every_fit(examples))
    };
    let expected = on(1, examples.view());
    assert_eq!(on(2, examples.view()), expected);
    let by_column = examples.t().as_standard_layout().into_owned() * 1e-9;
    for (scaled, expected) in on(2, by_column.t()).iter().zip(&expected) {
        assert!(
            (examples.dot(&scaled.vectors) - examples.dot(&expected.vectors))
                .iter()
                .all(|gap| gap.abs() < 1e-4)
        );
    }
}

#[test]
fn a_fit_that_runs_out_says_so() {
    let slsa = Slsa { lambda: None, stop: Stop { iterations: 3, tolerance: 0.0 } };
    let ending = slsa.fit(grouped(100).view(), Seed(1), &Silent).unwrap().convergence;
    assert_eq!((ending.iterations, ending.converged), (3, false));
}

#[test]
fn validation_keeps_the_lambda_of_most_merit() {
    let mut merits = [0.1, 0.9, 0.3, 0.2].into_iter();
    let chosen = Slsa::default().validated(grouped(100).view(), Seed(1), &Silent, |_, held_out| {
        assert_eq!(held_out.nrows(), 20);
        Ok::<_, Error>(merits.next().unwrap())
    });
    assert_eq!(chosen.unwrap().lambda, Some(1.0));
}

#[test]
fn bad_input_is_named() {
    let fit = |lambda, examples: Array2<f64>| {
        Slsa { lambda, ..Slsa::default() }.fit(examples.view(), Seed(1), &Silent)
    };
    assert!(matches!(fit(None, Array2::zeros((3, 3))), Err(Error::NoActivity)));
    assert!(matches!(fit(None, Array2::from_elem((3, 3), f64::NAN)), Err(Error::NotFinite { .. })));
    assert!(matches!(fit(Some(100.0), grouped(9)), Err(Error::LambdaTooLarge { .. })));
    assert!(fit(Some(f64::NAN), grouped(9)).is_err());
    assert!(fit(None, Array2::ones((1, 100_000))).unwrap_err().to_string().contains("800.0 GB"));
}
