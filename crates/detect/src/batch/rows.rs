use ndarray::ArrayView2;
use sparsense_core::simd::Simd;

/// The rows of a block from [`score_in_blocks`](sparsense_core::score_in_blocks).
pub(super) fn rows_of<'a, T>(block: ArrayView2<'a, T>) -> std::slice::ChunksExact<'a, T> {
    block.to_slice().expect("blocks are in standard layout").chunks_exact(block.ncols().max(1))
}

/// Numbers on whole cache lines, which fill whole vectors of any width.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Strip<const N: usize>(pub [f64; N]);

impl<const N: usize> Strip<N> {
    pub const ZERO: Self = Self([0.0; N]);

    #[inline(always)]
    pub fn vectors<S: Simd>(&self) -> &[S::f64s] {
        S::as_simd_f64s(&self.0).0
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, other: &Self) {
        for (sum, &weight) in S::as_mut_simd_f64s(&mut self.0).0.iter_mut().zip(other.vectors::<S>()) {
            *sum = simd.add_f64s(*sum, weight);
        }
    }

    #[inline(always)]
    pub fn add_scaled<S: Simd>(&mut self, simd: S, scale: f64, other: &Self) {
        let scale = simd.splat_f64s(scale);
        for (sum, &weight) in S::as_mut_simd_f64s(&mut self.0).0.iter_mut().zip(other.vectors::<S>()) {
            *sum = simd.add_f64s(*sum, simd.mul_f64s(scale, weight));
        }
    }
}
