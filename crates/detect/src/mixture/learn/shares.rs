//! The weights of a mixture of fixed parts, by iterating `w_k ∝ pseudocount_k + Σ_i w_k L_ik / Σ_j w_j L_ij`.

use sparsense_core::SparseRows;

const ROUNDS: usize = 100;

/// The likelihoods of one row, as `(part, ratio)` pairs scaled so that the largest is 1.
pub(super) fn likelihoods(log_ratios: impl Iterator<Item = (usize, f64)> + Clone) -> Vec<(usize, f64)> {
    /// Parts this much less likely than the best, on a log scale, are left out.
    const NEGLIGIBLE: f64 = 12.0;

    let top = log_ratios.clone().fold(f64::MIN, |top, entry| top.max(entry.1));
    log_ratios
        .filter(|entry| entry.1 > top - NEGLIGIBLE)
        .map(|(part, ratio)| (part, (ratio - top).exp()))
        .collect()
}

/// The weights under which rows of [`likelihoods`] are likeliest, by EM.
///
/// Each part starts with `pseudocounts` rows, which keeps its weight above 0.
pub(super) fn likeliest_weights(rows: &SparseRows, pseudocounts: &[f64]) -> Vec<f64> {
    let normalised = |counts: Vec<f64>| {
        let total: f64 = counts.iter().sum();
        counts.into_iter().map(|count| count / total).collect::<Vec<_>>()
    };
    let round = |weights: Vec<f64>, _| {
        let mut counts = pseudocounts.to_vec();
        for row in 0..rows.rows() {
            let joint = || rows.entries(row).map(|(part, ratio)| (part, weights[part] * ratio));
            let scale = joint().map(|entry| entry.1).sum::<f64>().recip();
            joint().for_each(|(part, chance)| counts[part] += chance * scale);
        }
        normalised(counts)
    };
    (0..ROUNDS).fold(normalised(pseudocounts.to_vec()), round)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_name_their_part_are_counted_and_others_change_nothing() {
        let rows = [[0.0, -50.0], [900.0, 0.0], [7.0, -70.0], [-50.0, 0.0], [3.0, 3.0]];
        let rows = SparseRows::from_rows(2, rows.map(|row| likelihoods(row.into_iter().enumerate())));
        assert!((likeliest_weights(&rows, &[1.0, 1.0])[0] - 4.0 / 6.0).abs() < 1e-9);
    }
}
