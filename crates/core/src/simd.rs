//! The one way to write a SIMD kernel: [`vectorised!`](crate::vectorised).

#[doc(hidden)]
pub use pulp::{Arch, Scalar};
pub use pulp::{Simd, bytemuck};

/// Runs a closure compiled for the widest vectors that this processor has.
///
/// `|| body` leaves the vectors to the optimiser, which never reorders arithmetic, so results do not depend
/// on the processor. `|simd| body` also names the [`Simd`] instructions, for loops that the optimiser misses.
/// Only code inlined into the body benefits, so mark its helpers `#[inline(always)]`.
///
/// ```
/// use sparsense_core::{simd::Simd, vectorised};
///
/// let mut values = [1.0, 2.0, 3.0];
/// vectorised!(|| values.iter_mut().for_each(|value| *value *= 2.0));
/// assert_eq!(vectorised!(|simd| simd.reduce_max_f64s(simd.splat_f64s(values[2]))), 6.0);
/// ```
#[macro_export]
macro_rules! vectorised {
    (|| $body:expr $(,)?) => {
        $crate::simd::Arch::new().dispatch($crate::simd::once(#[inline(always)] || $body))
    };
    (|$simd:ident| $body:expr $(,)?) => {
        match $crate::simd::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Arch::V4($simd) => $crate::vectorised!(@with $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Arch::V3($simd) => $crate::vectorised!(@with $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Arch::Neon($simd) => $crate::vectorised!(@with $simd, $body),
            _ => {
                let $simd = $crate::simd::Scalar::new();
                $crate::vectorised!(@with $simd, $body)
            }
        }
    };
    (@with $simd:ident, $body:expr) => {
        $crate::simd::Simd::vectorize($simd, $crate::simd::once(#[inline(always)] || $body))
    };
}

/// Makes a closure `FnOnce` alone. Any other is called through a shim that may not be inlined, and its body
/// is then compiled without the wide vectors.
#[doc(hidden)]
#[inline(always)]
pub fn once<T, F: FnOnce() -> T>(kernel: F) -> F {
    kernel
}

/// Adds `scale * row` to `total`.
#[inline]
pub fn add_scaled(total: &mut [f64], scale: f64, row: &[f64]) {
    vectorised!(|| total.iter_mut().zip(row).for_each(|(total, value)| *total += scale * value));
}
