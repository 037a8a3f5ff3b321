//! The dense routines against their definitions.

use ndarray::{Array2, ArrayView2, array, s};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;
use sparsense_core::Seed;
use sparsense_linalg::{gram, polar, product, product_f32, symmetric_eigen};

fn random(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed(seed).trial(0);
    Array2::from_shape_simple_fn((rows, columns), || rng.random_range(-1.0..1.0))
}

fn distance(first: ArrayView2<'_, f64>, second: ArrayView2<'_, f64>) -> f64 {
    assert_eq!(first.dim(), second.dim());
    (&first - &second).iter().map(|difference| difference * difference).sum::<f64>().sqrt()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn products_match_ndarray(rows in 0..600usize, inner in 0..20usize, columns in 0..20usize, seed: u64) {
        let (left, right) = (random(inner, rows, seed), random(inner, 2 * columns, !seed));
        let (left, right) = (left.t(), right.slice(s![.., ..;2]));
        let expected = left.dot(&right);
        prop_assert!(distance(product(left, right).view(), expected.view()) < 1e-11);
        let single = product_f32(left.mapv(|x| x as f32).view(), right.mapv(|x| x as f32).view());
        prop_assert!(distance(single.mapv(f64::from).view(), expected.view()) < 1e-3);
        prop_assert!(distance(gram(left.t()).view(), left.dot(&left.t()).view()) < 1e-11);
    }

    #[test]
    fn eigenvectors_rebuild_the_matrix(size in 1..150usize, seed: u64) {
        let matrix = gram(random(size / 2 + 1, size, seed).view());
        let eigen = symmetric_eigen(matrix.view()).unwrap();
        prop_assert!(eigen.values.iter().is_sorted());
        let rebuilt = (&eigen.vectors * &eigen.values).dot(&eigen.vectors.t());
        prop_assert!(distance(rebuilt.view(), matrix.view()) < 1e-9);
    }

    #[test]
    fn the_polar_factor_is_orthonormal_and_leaves_a_positive_matrix(
        size in 1..40usize, extra in 0..3usize, weak in 0..12i32, scale in -200..200i32, seed: u64,
    ) {
        let mut matrix = random(size + extra, size, seed);
        matrix.column_mut(0).mapv_inplace(|x| x * 0.1f64.powi(weak));
        let factor = polar((&matrix * 10f64.powi(scale)).view()).unwrap();
        prop_assert!(distance(gram(factor.view()).view(), Array2::eye(size).view()) < 1e-9);
        let rest = factor.t().dot(&matrix);
        prop_assert!(distance(rest.view(), rest.t()) < 1e-8);
        prop_assert!(symmetric_eigen(rest.view()).unwrap().values[0] > -1e-8);
    }
}

#[test]
fn degenerate_matrices_have_a_polar_factor() {
    for matrix in [Array2::zeros((3, 3)), Array2::ones((3, 3)), Array2::ones((3, 5))] {
        let factor = polar(matrix.view()).unwrap();
        assert!(distance(gram(factor.t()).view(), Array2::eye(3).view()) < 1e-12);
    }
}

#[test]
fn bad_matrices_are_refused() {
    assert!(polar(array![[f64::NAN]].view()).is_err());
    assert!(symmetric_eigen(array![[1.0, 2.0]].view()).is_err());
}

#[test]
fn threads_do_not_change_a_bit() {
    let matrix = random(530, 530, 1);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| polar(matrix.view()).unwrap())
    };
    assert_eq!(on(1), on(2));
}
