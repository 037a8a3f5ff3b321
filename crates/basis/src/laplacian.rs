//! The graph's own Fourier basis: the eigenvectors of its Laplacian, smoothest first.

use ndarray::{Array1, Array2, ArrayView1, s};
use sparsense_core::{Error, Progress, Result};
use sparsense_linalg::{
    laplacian::{Laplacian, Spectrum},
    product,
};

/// Eigenvalues are tied if they differ by less than this share of themselves,
const TIE: f64 = 1e-9;
/// plus this share of the Laplacian's norm.
const ROUNDING: f64 = 1e-14;
/// At most this many spare eigenvalues are computed in the hope of seeing where a tie ends.
const LOOKAHEAD: usize = 8;
/// On a large graph, a tie is followed to at most this many vectors past twice the size wanted.
const LONGEST_TIE: usize = 128;

/// The lowest eigenvectors of a Laplacian, in which smooth signals are sparse (Sharpnack and Singh, 2010).
///
/// It starts with one constant vector per component, which are not stored. It never ends inside a run of
/// equal eigenvalues, where the choice of vectors would be arbitrary.
#[derive(Clone, Debug)]
pub struct Eigenbasis<'a> {
    laplacian: &'a Laplacian,
    /// The vectors that are not constant, and some more.
    spectrum: Spectrum,
    /// Each number of vectors after which the eigenvalue rises; the last is the size of the basis.
    sizes: Vec<usize>,
}

impl<'a> Eigenbasis<'a> {
    /// The lowest `size` vectors, and any others tied with the last of them.
    pub fn at_least(laplacian: &'a Laplacian, size: usize, progress: &dyn Progress) -> Result<Self> {
        Error::check_range(size > 0, "a number of eigenvectors", "at least 1", 0.0)?;
        Error::check_size("a number of eigenvectors", size as u64, laplacian.vertices() as u64)?;
        let mut reach = if size <= laplacian.components().sizes.len() {
            size
        } else {
            size + LOOKAHEAD.min(size / 3 + 1)
        };
        loop {
            let mut basis = Self::at_most(laplacian, reach, progress)?;
            if let Some(place) = basis.sizes.iter().position(|&found| found >= size) {
                basis.sizes.truncate(place + 1);
                return Ok(basis);
            }
            reach *= 2;
            if laplacian.vertices() > Laplacian::QUICK_SPECTRUM && reach > 2 * (size + LONGEST_TIE) {
                let cause = format!(
                    "eigenvalues {} to at least {} of this graph are equal, so its first {size} eigenvectors are not \
                     defined; take {}",
                    basis.size() + 1,
                    reach / 2,
                    basis.size()
                );
                return Err(Error::Solver { cause });
            }
        }
    }

    /// The lowest `size` vectors, less any tied with the next. The constant vectors are always there.
    pub fn at_most(laplacian: &'a Laplacian, size: usize, progress: &dyn Progress) -> Result<Self> {
        let constants = laplacian.components().sizes.len();
        let varying = size.saturating_sub(constants).min(laplacian.rank());
        let spectrum = laplacian.lowest(if varying == 0 { 0 } else { varying + 1 }, progress)?;
        let values = &spectrum.values;
        let rises_after = |&count: &usize| {
            count == 0
                || count == laplacian.rank()
                || values[count] - values[count - 1] > TIE * values[count] + ROUNDING * laplacian.norm_bound()
        };
        let sizes = (0..=varying).filter(rises_after).map(|count| constants + count).collect();
        Ok(Self { laplacian, spectrum, sizes })
    }

    /// The number of vectors.
    pub fn size(&self) -> usize {
        self.sizes[self.sizes.len() - 1]
    }

    /// The sizes at which it can be cut short without splitting a tie, ascending. The first is the number of
    /// constant vectors.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// One row for each signal: its coefficients on the vectors that are not constant, in O(vertices size).
    pub fn transform_all(&self, signals: &[ArrayView1<'_, f64>]) -> Result<Array2<f64>> {
        Ok(self.analyse(signals, self.size())?.1)
    }

    /// The projection of a signal on the first `size` vectors, where `size` is one of [`sizes`](Self::sizes).
    pub fn project(&self, signal: ArrayView1<'_, f64>, size: usize) -> Result<Array1<f64>> {
        Ok(self.project_all(&[signal], &[size])?.remove(0))
    }

    /// The projection of each signal, with a size for each. Several cost little more than one.
    pub fn project_all(&self, signals: &[ArrayView1<'_, f64>], sizes: &[usize]) -> Result<Vec<Array1<f64>>> {
        Error::check_count("sizes", signals.len(), sizes.len())?;
        let (means, mut coefficients) =
            self.analyse(signals, sizes.iter().copied().fold(self.sizes[0], usize::max))?;
        for ((mut row, &signal), &size) in coefficients.rows_mut().into_iter().zip(signals).zip(sizes) {
            row.slice_mut(s![self.check(signal, size)?..]).fill(0.0);
        }
        let varying = product(self.spectrum.vectors.slice(s![.., ..coefficients.ncols()]), coefficients.t());
        let labels = &self.laplacian.components().labels;
        let whole = |(column, means): (ArrayView1<'_, f64>, Vec<f64>)| {
            column.iter().zip(labels).map(|(value, &label)| value + means[label as usize]).collect()
        };
        Ok(varying.columns().into_iter().zip(means).map(whole).collect())
    }

    /// Theorem 4 of Singh (2013): a bound on the expected squared error, summed over the vertices, of
    /// projecting a noisy `signal` on the first `size` vectors.
    ///
    /// The bound is `min(‖x‖², x'Lx / λ) + size deviation²`, with `λ` the next eigenvalue. The report has the
    /// number of vertices for `‖x‖²`, which is right only for signals within ±1.
    pub fn error_bound(&self, signal: ArrayView1<'_, f64>, size: usize, deviation: f64) -> Result<f64> {
        let varying = self.check(signal, size)?;
        let lost = match self.spectrum.values.get(varying) {
            Some(next) => signal.dot(&signal).min(self.laplacian.energy(signal) / next),
            None if size == signal.len() => 0.0,
            None => signal.dot(&signal),
        };
        Ok(lost + size as f64 * deviation * deviation)
    }

    /// The number of vectors among the first `size` that are not constant.
    fn check(&self, signal: ArrayView1<'_, f64>, size: usize) -> Result<usize> {
        Error::check_count("readings", self.laplacian.vertices(), signal.len())?;
        let expected = "one at which the basis can be cut";
        let refused =
            |_| Error::OutOfRange { what: "a number of eigenvectors", expected, value: size as f64 };
        self.sizes.binary_search(&size).map(|_| size - self.sizes[0]).map_err(refused)
    }

    /// For each signal, the component means, and the other coefficients among the first `size`.
    fn analyse(&self, signals: &[ArrayView1<'_, f64>], size: usize) -> Result<(Vec<Vec<f64>>, Array2<f64>)> {
        let varying = signals.iter().try_fold(0, |_, &signal| self.check(signal, size))?;
        let mut centred: Vec<Vec<f64>> = signals.iter().map(|signal| signal.to_vec()).collect();
        let means = centred.iter_mut().map(|signal| self.laplacian.remove_means(signal)).collect();
        let centred: Vec<&[f64]> = centred.iter().map(Vec::as_slice).collect();
        Ok((means, self.spectrum.coefficients(&centred, varying)))
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use sparsense_core::{Edge, Graph, Silent};
    use sparsense_models::graphs;

    use super::*;

    #[test]
    fn on_a_ring_it_is_a_low_pass_filter_that_keeps_ties_whole() {
        for vertices in [40, 2000] {
            let laplacian = Laplacian::new(graphs::ring(vertices).unwrap());
            let wave = |mode: f64| {
                Array1::from_shape_fn(vertices, |at| (TAU * mode * at as f64 / vertices as f64 + 1.0).sin())
            };
            let basis = Eigenbasis::at_least(&laplacian, 4, &Silent).unwrap();
            assert_eq!(basis.sizes(), [1, 3, 5]);
            let (low, high) = (wave(2.0) + 3.0, wave(3.0));
            assert!(
                (basis.project((&low + &high).view(), 5).unwrap() - &low)
                    .iter()
                    .all(|error| error.abs() < 1e-6)
            );
            assert!(basis.project(low.view(), 4).is_err());
            // The next eigenvector is the worst case, which meets the bound.
            let bound = basis.error_bound(high.view(), 5, 2.0).unwrap();
            assert!((bound - vertices as f64 / 2.0 - 20.0).abs() < 1e-4);
        }
    }

    #[test]
    fn the_constant_vectors_of_all_components_are_tied() {
        let laplacian = Laplacian::new(Graph::new(3, [Edge::unit(0, 1)]).unwrap());
        let basis = Eigenbasis::at_least(&laplacian, 1, &Silent).unwrap();
        assert_eq!(
            basis.project(ndarray::array![1.0, 3.0, 7.0].view(), basis.size()).unwrap().to_vec(),
            [2.0, 2.0, 7.0]
        );
        assert_eq!(Eigenbasis::at_least(&laplacian, 3, &Silent).unwrap().size(), 3);
        assert!([0, 4].iter().all(|&size| Eigenbasis::at_least(&laplacian, size, &Silent).is_err()));
    }

    #[test]
    fn a_tie_of_thousands_is_refused() {
        let star = Laplacian::new(Graph::new(3100, (1..3100).map(|leaf| Edge::unit(0, leaf))).unwrap());
        assert!(Eigenbasis::at_least(&star, 5, &Silent).unwrap_err().to_string().contains("take 1"));
    }
}
