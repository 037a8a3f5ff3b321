//! A number for each octave band, in a form that compiles to vector instructions.

use std::ops::{Add, Div, Mul, Sub};

pub(super) const BANDS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
pub(super) struct Bands(pub [f32; BANDS]);

impl Bands {
    #[inline(always)]
    pub fn all(value: f32) -> Self {
        Self([value; BANDS])
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for band in 0..BANDS {
            self.0[band] = combine(self.0[band], other.0[band]);
        }
        self
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    pub fn ln(self) -> Self {
        self.zip(self, |value, _| ln(value))
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        let [a, b, c, d, e, f, g, h] = self.0;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }
}

/// The natural logarithm of a positive, normal number, to within 0.0002.
#[inline(always)]
pub(super) fn ln(value: f32) -> f32 {
    let bits = value.to_bits();
    let exponent = ((bits >> 23) as i32 - 127) as f32;
    let x = f32::from_bits(bits & 0x007f_ffff | 0x3f80_0000) - 1.0;
    exponent * std::f32::consts::LN_2 + x * (0.996_796 + x * (-0.467_713 + x * (0.219_728 + x * -0.055_664)))
}

macro_rules! operator {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Bands {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f32::$method)
            }
        }

        impl $name<f32> for Bands {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.zip(Self::all(other), f32::$method)
            }
        }
    )*};
}

operator!(Add add, Sub sub, Mul mul, Div div);
