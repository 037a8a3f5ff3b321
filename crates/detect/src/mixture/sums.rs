//! Sums of exponentials that neither overflow nor leave the vector units idle.

use std::f64::consts::{LN_2, LOG2_E};

use sparsense_core::{order::larger, vectorised};

const LANES: usize = 8;

/// Terms computed at a time.
const BUFFER: usize = 32 * LANES;

/// Two factors of `exp` of this size or less multiply without overflow, with room for their sums.
const SAFE_EXPONENT: f64 = 300.0;

/// `exp(x)` for `x <= 700`, to 1e-13, in plain arithmetic that vectorises. Stops falling at `exp(-700)`.
#[inline(always)]
fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUND: f64 = 1.5 * (1u64 << 52) as f64;
    const INVERSE_FACTORIALS: [f64; 12] = {
        let (mut terms, mut n) = ([1.0; 12], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };
    let x = if x < -700.0 { -700.0 } else { x };
    let shifted = x * LOG2_E + ROUND;
    let rest = x - (shifted - ROUND) * LN_2;
    let c = INVERSE_FACTORIALS;
    let square = rest * rest;
    let even = c[0] + square * (c[2] + square * (c[4] + square * (c[6] + square * (c[8] + square * c[10]))));
    let odd = c[1] + square * (c[3] + square * (c[5] + square * (c[7] + square * (c[9] + square * c[11]))));
    f64::from_bits((even + rest * odd).to_bits().wrapping_add(shifted.to_bits() << 52))
}

/// Folds `term(a + b)` over two slices in a fixed number of lanes, so that every processor gets the same bits.
#[inline(always)]
fn fold_lanes(
    first: &[f64],
    second: &[f64],
    start: f64,
    term: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (mut lanes, mut terms) = ([start; LANES], [start; BUFFER]);
    for (first, second) in first.chunks(BUFFER).zip(second.chunks(BUFFER)) {
        for ((slot, a), b) in terms.iter_mut().zip(first).zip(second) {
            *slot = term(a + b);
        }
        let used = first.len().next_multiple_of(LANES);
        terms[first.len()..used].fill(start);
        for run in terms[..used].as_chunks::<LANES>().0 {
            for lane in 0..LANES {
                lanes[lane] = join(lanes[lane], run[lane]);
            }
        }
    }
    lanes.into_iter().fold(start, join)
}

/// `max_k (a_k + b_k)`.
pub(crate) fn largest(first: &[f64], second: &[f64]) -> f64 {
    vectorised!(|| fold_lanes(first, second, f64::NEG_INFINITY, |x| x, larger),)
}

/// `log sum_k exp(a_k + b_k)`.
pub(crate) fn log_sum_exp(first: &[f64], second: &[f64]) -> f64 {
    let top = largest(first, second);
    if top.is_infinite() {
        return top;
    }
    let sum = vectorised!(|| {
        fold_lanes(
            first,
            second,
            0.0,
            #[inline(always)]
            |x| exp(x - top),
            |a, b| a + b,
        )
    });
    top + sum.ln()
}

/// For each of `count` sites, `log(1 + sum_k exp(a_k + b_k))` over the terms with `sites[k]` equal to it.
/// One more entry follows, without the 1, for the terms that have no site.
pub(crate) fn log_site_sums(first: &[f64], second: &[f64], sites: &[u32], count: usize) -> Vec<f64> {
    let terms =
        || first.iter().zip(second).zip(sites).map(|((a, b), &site)| (count.min(site as usize), a + b));
    let mut tops = vec![0.0; count + 1];
    terms().for_each(|(site, term)| tops[site] = larger(tops[site], term));
    let mut sums: Vec<_> = tops[..count].iter().map(|top| (-top).exp()).chain([0.0]).collect();
    terms().for_each(|(site, term)| sums[site] += exp(term - tops[site]));
    tops.iter().zip(sums).map(|(top, sum)| top + sum.ln()).collect()
}

/// The log of the product of the sites' sums plus the sum without a site, with few logarithms.
pub(crate) fn total_log_site_sums(first: &[f64], second: &[f64], sites: &[u32], count: usize) -> f64 {
    let log_add = |a: f64, b: f64| larger(a, b) + (-(a - b).abs()).exp().ln_1p();
    if largest(first, second) > SAFE_EXPONENT {
        let by_site = log_site_sums(first, second, sites, count);
        return log_add(by_site[..count].iter().sum(), by_site[count]);
    }
    let (mut sums, mut terms) = (vec![1.0; count + 1], [0.0; BUFFER]);
    sums[count] = 0.0;
    vectorised!(|| {
        for ((first, second), sites) in
            first.chunks(BUFFER).zip(second.chunks(BUFFER)).zip(sites.chunks(BUFFER))
        {
            for ((term, a), b) in terms.iter_mut().zip(first).zip(second) {
                *term = exp(a + b);
            }
            sites.iter().zip(&terms).for_each(|(&site, term)| sums[count.min(site as usize)] += term);
        }
    });
    let (mut total, mut product, full) = (0.0, 1.0, exp(SAFE_EXPONENT));
    for sum in &sums[..count] {
        product *= sum;
        if product > full {
            total += std::mem::replace(&mut product, 1.0).ln();
        }
    }
    log_add(total + product.ln(), sums[count].ln())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 50, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn sums_match_the_plain_formulas(terms in prop::collection::vec(-1.0..1.0f64, 1..2500), scale in 0.0..300.0f64) {
            let halves: Vec<_> = terms.iter().map(|term| term * scale).collect();
            let exponentials = halves.iter().map(|half| (2.0 * half).exp());
            prop_assert!((log_sum_exp(&halves, &halves) - exponentials.clone().sum::<f64>().ln()).abs() < 1e-10);
            let sites: Vec<_> = (0..halves.len() as u32).map(|term| term / 3).collect();
            let plain: f64 = exponentials.collect::<Vec<_>>().chunks(3).map(|site| site.iter().sum::<f64>().ln_1p()).sum();
            let found = total_log_site_sums(&halves, &halves, &sites, halves.len().div_ceil(3));
            prop_assert!((found - plain).abs() < 1e-10 * (1.0 + plain));
            let without_sites = total_log_site_sums(&halves, &halves, &sites, 0);
            prop_assert!((without_sites - log_sum_exp(&halves, &halves).exp().ln_1p()).abs() < 1e-10);
        }
    }

    #[test]
    fn huge_terms_do_not_overflow() {
        assert_eq!(log_sum_exp(&[1e300, -1e300], &[0.0, 0.0]), 1e300);
        assert_eq!(total_log_site_sums(&[1e300, -1e300], &[0.0, 0.0], &[0, 1], 2), 1e300);
    }
}
