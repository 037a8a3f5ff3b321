//! Example events, held in the form that makes learning from them cheap.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;
use sparsense_core::{Error as CoreError, SparseRows, simd::Simd, vectorised};
use sparsense_linalg::{gram, product_f32, sparse_gram};

use crate::{Error, Result};

// These constants were set by hand, and affect only speed.
/// Above this share of nonzero readings, dense products are the faster.
const DENSE_SHARE: f64 = 0.25;
/// Examples per dense product, which bounds the memory that their coefficients take.
const BATCH: usize = 2048;
/// Basis vectors per sparse task: a few registers wide, and a strip of the basis fits the L2 cache.
const STRIP: usize = 64;

/// One sensor's weights in a strip of basis vectors, on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct BasisStrip([f32; STRIP]);

/// The matrix `X` of examples, divided by its typical nonzero reading so that units do not matter.
pub(crate) struct Examples<'a> {
    readings: ArrayView2<'a, f64>,
    /// The root mean square of the nonzero readings: 1 for binary examples.
    scale: f64,
    /// `X`, if it is sparse.
    sparse: Option<SparseRows>,
}

/// A learner's `f'`, applied to each coefficient. Implementations are inlined, so that they vectorise.
pub(crate) trait Nonlinearity: Copy + Sync {
    fn apply(self, coefficient: f32) -> f32;
}

impl<'a> Examples<'a> {
    pub fn new(readings: ArrayView2<'a, f64>) -> Result<Self> {
        CoreError::check_any("examples", readings.len())?;
        let (largest, nonzero) = readings.fold((0f64, 0), |(largest, count), &value| {
            (largest.max(value.abs()), count + usize::from(value != 0.0))
        });
        let energy = readings
            .fold(0.0, |sum, &value| if value == 0.0 { sum } else { sum + (value / largest).powi(2) });
        if !energy.is_finite() {
            let bad = readings.indexed_iter().find(|(_, value)| !value.is_finite());
            let ((row, column), &value) = bad.expect("finite readings have finite energy");
            return Err(Error::NotFinite { what: "examples", row, column, value });
        }
        if nonzero == 0 {
            return Err(Error::NoActivity);
        }
        let scale = largest * (energy / nonzero as f64).sqrt();
        let sparse = (nonzero as f64 <= DENSE_SHARE * readings.len() as f64).then(|| {
            let rows = readings.outer_iter().map(|row| {
                let entries = row.into_iter().enumerate().filter(|(_, value)| **value != 0.0);
                entries.map(|(sensor, value)| (sensor, value / scale))
            });
            SparseRows::from_rows(readings.ncols(), rows)
        });
        Ok(Self { readings, scale, sparse })
    }

    pub fn count(&self) -> usize {
        self.readings.nrows()
    }

    pub fn sensors(&self) -> usize {
        self.readings.ncols()
    }

    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// One row of `X`.
    pub fn row(&self, example: usize) -> Array1<f64> {
        &self.readings.row(example) / self.scale
    }

    /// The mean row of `X`.
    pub fn means(&self) -> Array1<f64> {
        let add = |sum: Array1<f64>, row: ArrayView1<'_, f64>| sum + row;
        self.readings.outer_iter().fold(Array1::zeros(self.sensors()), add) / self.scale / self.count() as f64
    }

    /// `X'X / n`.
    pub fn second_moments(&self) -> Array2<f64> {
        if let Some(rows) = &self.sparse {
            return sparse_gram(rows) / self.count() as f64;
        }
        let mut moments = Array2::zeros((self.sensors(), self.sensors()));
        for batch in self.readings.axis_chunks_iter(Axis(0), BATCH) {
            moments += &gram((&batch / self.scale).view());
        }
        moments / self.count() as f64
    }

    /// `X' shrink(X B)`, in single precision. The n-by-p coefficients are never held at once.
    pub fn gradient(&self, basis: ArrayView2<'_, f64>, shrink: impl Nonlinearity) -> Array2<f64> {
        let mut gradient = Array2::zeros(basis.dim());
        if let Some(rows) = &self.sparse {
            let strips = basis.axis_chunks_iter(Axis(1), STRIP).into_par_iter();
            strips.zip(gradient.axis_chunks_iter_mut(Axis(1), STRIP)).for_each(|(strip, mut gradient)| {
                let sums = gradient_strip(rows, strip, shrink);
                for (row, sums) in gradient.outer_iter_mut().zip(sums) {
                    row.into_iter().zip(sums.0).for_each(|(entry, sum)| *entry = sum.into());
                }
            });
        } else {
            let basis = basis.mapv(|weight| weight as f32);
            for batch in self.readings.axis_chunks_iter(Axis(0), BATCH) {
                let batch = batch.mapv(|reading| (reading / self.scale) as f32);
                let mut coefficients = product_f32(batch.view(), basis.view());
                let values = coefficients.as_slice_mut().expect("a product is contiguous");
                vectorised!(|| values.iter_mut().for_each(|value| *value = shrink.apply(*value)),);
                let sums = product_f32(batch.t(), coefficients.view());
                gradient.zip_mut_with(&sums, |entry, &sum| *entry += f64::from(sum));
            }
        }
        gradient
    }
}

fn gradient_strip(
    rows: &SparseRows,
    strip: ArrayView2<'_, f64>,
    shrink: impl Nonlinearity,
) -> Vec<BasisStrip> {
    let zeros = || vec![BasisStrip([0.0; STRIP]); strip.nrows()];
    let (mut weights, mut sums) = (zeros(), zeros());
    for (sensor, lanes) in weights.iter_mut().enumerate() {
        lanes.0.iter_mut().zip(strip.slice(s![sensor, ..])).for_each(|(lane, &weight)| *lane = weight as f32);
    }
    vectorised!(|simd| add_examples(simd, rows, &weights, &mut sums, shrink));
    sums
}

#[inline(always)]
fn add_examples<S: Simd>(
    simd: S,
    rows: &SparseRows,
    weights: &[BasisStrip],
    sums: &mut [BasisStrip],
    shrink: impl Nonlinearity,
) {
    for example in 0..rows.rows() {
        let mut responses = BasisStrip([0.0; STRIP]);
        for (sensor, reading) in rows.entries(example) {
            responses.add_scaled(simd, reading as f32, &weights[sensor]);
        }
        // Through memory, so that the compiler sees a plain loop here and whole registers on either side.
        let mut shrunk = responses;
        let mut survivors = 0;
        for value in std::hint::black_box(&mut shrunk.0[..]) {
            *value = shrink.apply(*value);
            survivors += u32::from(*value != 0.0);
        }
        if survivors > 0 {
            let coefficients = shrunk;
            for (sensor, reading) in rows.entries(example) {
                sums[sensor].add_scaled(simd, reading as f32, &coefficients);
            }
        }
    }
}

impl BasisStrip {
    #[inline(always)]
    fn add_scaled<S: Simd>(&mut self, simd: S, scale: f32, other: &Self) {
        let scale = simd.splat_f32s(scale);
        for (sum, &weight) in S::as_mut_simd_f32s(&mut self.0).0.iter_mut().zip(S::as_simd_f32s(&other.0).0) {
            *sum = simd.add_f32s(*sum, simd.mul_f32s(scale, weight));
        }
    }
}
