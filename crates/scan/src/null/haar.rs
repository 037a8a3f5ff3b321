//! The orthonormal Haar transform of any number of values, by repeated halving.
//!
//! It nearly decorrelates a stationary process, so the energy at each level is all that a likelihood
//! needs (Wornell and Oppenheim 1992), and that takes one pass.

use std::ops::Range;

/// Level 0 is the mean, level 1 the contrast between the halves, and so on.
pub(super) struct Haar {
    /// Each stretch that is halved, before any that holds it, with the sine and cosine of its rotation.
    stretches: Vec<(Range<usize>, [f64; 2])>,
    /// The level of the coefficient that ends up in each place.
    pub levels: Vec<usize>,
    /// The number of coefficients at each level.
    pub counts: Vec<f64>,
}

fn middle(stretch: &Range<usize>) -> usize {
    stretch.start + stretch.len() / 2
}

impl Haar {
    pub fn new(length: usize) -> Self {
        let (mut stretches, mut levels, mut waiting) = (Vec::new(), vec![0; length], vec![(0..length, 1)]);
        while let Some((stretch, level)) = waiting.pop() {
            if stretch.len() > 1 {
                let (middle, first) = (middle(&stretch), (stretch.len() / 2) as f64 / stretch.len() as f64);
                levels[middle] = level;
                waiting.extend([(stretch.start..middle, level + 1), (middle..stretch.end, level + 1)]);
                stretches.push((stretch, [first.sqrt(), (1.0 - first).sqrt()]));
            }
        }
        stretches.reverse();
        let mut counts = vec![0.0; levels.iter().max().map_or(0, |deepest| deepest + 1)];
        levels.iter().for_each(|&level| counts[level] += 1.0);
        Self { stretches, levels, counts }
    }

    /// Transforms each column of `cells`, which holds rows of `width`.
    pub fn transform(&self, cells: &mut [f64], width: usize) {
        for (stretch, [first, second]) in &self.stretches {
            let (before, after) = cells.split_at_mut(middle(stretch) * width);
            for (a, b) in before[stretch.start * width..].iter_mut().zip(&mut after[..width]) {
                (*a, *b) = (first * *a + second * *b, second * *a - first * *b);
            }
        }
    }

    /// Each level's sum of squares, in every column of such cells together.
    pub fn energies(&self, cells: &mut [f64], width: usize) -> Vec<f64> {
        self.transform(cells, width);
        let mut energies = vec![0.0; self.counts.len()];
        for (row, &level) in cells.chunks(width).zip(&self.levels) {
            energies[level] += row.iter().map(|value| value * value).sum::<f64>();
        }
        energies
    }

    /// The mean variance of each level's coefficients, for a process whose sum of `k` values has the `variance` given.
    pub fn spectrum(&self, variance: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut spectrum = vec![0.0; self.counts.len()];
        let of_mean = |length: usize| variance(length) / length as f64;
        spectrum[0] = of_mean(self.levels.len());
        for (stretch, _) in &self.stretches {
            // A rotation keeps the sum of the two variances.
            let (level, half) = (self.levels[middle(stretch)], stretch.len() / 2);
            let contrast = of_mean(half) + of_mean(stretch.len() - half) - of_mean(stretch.len());
            spectrum[level] += contrast.max(0.0) / self.counts[level];
        }
        spectrum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transform_is_orthonormal_and_a_constant_is_all_mean() {
        let haar = Haar::new(11);
        let mut identity: Vec<_> = (0..121).map(|cell| f64::from(cell % 12 == 0)).collect();
        let energies = haar.energies(&mut identity, 11);
        assert!(energies.iter().zip(&haar.counts).all(|(energy, count)| (energy - count).abs() < 1e-12));
        let constant = haar.energies(&mut [2.0; 11], 1);
        assert!((constant[0] - 44.0).abs() < 1e-12 && constant[1..].iter().all(|&energy| energy < 1e-24));
    }

    #[test]
    fn the_spectrum_of_a_moving_sum_is_the_energy_of_its_kernels() {
        let haar = Haar::new(11);
        // Value `i` is the sum of noises `i` and `i + 1`, so a sum of `k` has the variance `4k - 2`.
        let mut kernels: Vec<_> =
            (0..11 * 12_usize).map(|cell| f64::from((cell % 12).wrapping_sub(cell / 12) < 2)).collect();
        let (energies, spectrum) =
            (haar.energies(&mut kernels, 12), haar.spectrum(|length| 4.0 * length as f64 - 2.0));
        assert!(
            (0..energies.len())
                .all(|level| (energies[level] / haar.counts[level] - spectrum[level]).abs() < 1e-12)
        );
    }
}
