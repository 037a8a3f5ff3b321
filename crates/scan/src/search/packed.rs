//! One number from each of many null tables, in vector lanes.
//!
//! The loops over lanes are written in explicit vectors, so they do not depend on the optimiser.

use sparsense_core::simd::{
    Simd,
    bytemuck::{Zeroable, bytes_of},
};

/// Null tables are searched this many at a time: two of the widest vectors.
pub(crate) const LANES: usize = 32;

/// `2^power`, exact at whole powers and linear between them (Schraudolph 1999), so up to 6% too large.
/// Real and null tables meet the same error.
#[inline(always)]
pub(super) fn exp2(power: f64) -> f64 {
    f64::from_bits(((power.clamp(-1022.0, 1024.0) + 1023.0) * (1_u64 << 52) as f64) as i64 as u64)
}

/// One number for each of [`LANES`] tables.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Packed(pub [f32; LANES]);

impl Packed {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    fn zip<S: Simd>(mut self, other: &Self, join: impl Fn(S::f32s, S::f32s) -> S::f32s) -> Self {
        for (own, &other) in S::as_mut_simd_f32s(&mut self.0).0.iter_mut().zip(S::as_simd_f32s(&other.0).0) {
            *own = join(*own, other);
        }
        self
    }

    #[inline(always)]
    pub fn plus<S: Simd>(self, simd: S, other: &Self) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.add_f32s(a, b),
        )
    }

    #[inline(always)]
    pub fn max<S: Simd>(self, simd: S, other: &Self) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.max_f32s(a, b),
        )
    }

    #[inline(always)]
    pub fn min<S: Simd>(self, simd: S, other: &Self) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.min_f32s(a, b),
        )
    }

    /// `scale * (self - other)`.
    #[inline(always)]
    pub fn scaled_gain<S: Simd>(self, simd: S, other: &Self, scale: f32) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.mul_f32s(simd.sub_f32s(a, b), simd.splat_f32s(scale)),
        )
    }

    /// `self + exp2(slope * other + offset)`, with the approximation of [`exp2`].
    #[inline(always)]
    pub fn plus_exp2<S: Simd>(self, simd: S, other: &Self, slope: f32, offset: f32) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |total, value| {
                // A float from 256 to 512 holds its biased exponent and fraction eight bits too low, under an odd exponent.
                let power = simd.mul_add_e_f32s(
                    value,
                    simd.splat_f32s(slope),
                    simd.splat_f32s(offset + 256.0 + 127.0),
                );
                let power =
                    simd.min_f32s(simd.max_f32s(power, simd.splat_f32s(257.0)), simd.splat_f32s(511.0));
                let negated = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(power), simd.splat_u32s(8));
                simd.sub_f32s(total, simd.transmute_f32s_u32s(negated))
            },
        )
    }

    #[inline(always)]
    pub fn any_above<S: Simd>(&self, simd: S, limit: f32) -> bool {
        let vectors = S::as_simd_f32s(&self.0).0;
        let highest = vectors[1..].iter().fold(
            vectors[0],
            #[inline(always)]
            |a, &b| simd.max_f32s(a, b),
        );
        any::<S>(simd.greater_than_f32s(highest, simd.splat_f32s(limit)))
    }

    #[inline(always)]
    pub fn any_below<S: Simd>(&self, simd: S, limit: f32) -> bool {
        let vectors = S::as_simd_f32s(&self.0).0;
        let lowest = vectors[1..].iter().fold(
            vectors[0],
            #[inline(always)]
            |a, &b| simd.min_f32s(a, b),
        );
        any::<S>(simd.less_than_f32s(lowest, simd.splat_f32s(limit)))
    }
}

#[inline(always)]
pub(super) fn any<S: Simd>(mask: S::m32s) -> bool {
    bytes_of(&mask) != bytes_of(&S::m32s::zeroed())
}
