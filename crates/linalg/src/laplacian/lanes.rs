//! Several vectors side by side, so that one pass over a graph serves them all.

use std::ops::{Add, Mul, Sub};

/// The number of vectors that are worked on together: one cache line per vertex.
pub const LANES: usize = 8;

/// One entry of each of [`LANES`] vectors.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct BlockRow(pub [f64; LANES]);

/// An entry of one vector or of several. Each lane gets the same arithmetic as a vector alone would.
pub(super) trait Element:
    Copy
    + Default
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Mul<f64, Output = Self>
{
    const COUNT: usize;

    fn from_fn(value: impl FnMut(usize) -> f64) -> Self;

    fn lane(&self, lane: usize) -> f64;
}

impl Element for f64 {
    const COUNT: usize = 1;

    #[inline(always)]
    fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        value(0)
    }

    #[inline(always)]
    fn lane(&self, _: usize) -> f64 {
        *self
    }
}

impl Element for BlockRow {
    const COUNT: usize = LANES;

    #[inline(always)]
    fn from_fn(value: impl FnMut(usize) -> f64) -> Self {
        Self(std::array::from_fn(value))
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> f64 {
        self.0[lane]
    }
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for BlockRow {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for lane in 0..LANES {
                    self.0[lane] = self.0[lane].$method(other.0[lane]);
                }
                self
            }
        }
    )*};
}

lane_by_lane!(Add add, Sub sub, Mul mul);

impl Mul<f64> for BlockRow {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self * Self([factor; LANES])
    }
}
