//! Run-time choice of vector instructions.

/// Runs `work` compiled for the widest vectors this processor has.
///
/// Only code inlined into `work` benefits, so mark the closure and its helpers `#[inline(always)]`.
/// Results do not depend on the instructions chosen, since the compiler never reorders arithmetic.
#[inline]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Adds `scale * row` to `total`.
#[inline]
pub fn add_scaled(total: &mut [f64], scale: f64, row: &[f64]) {
    vectorised(
        #[inline(always)]
        || total.iter_mut().zip(row).for_each(|(total, value)| *total += scale * value),
    );
}
