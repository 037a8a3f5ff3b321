//! Orthonormal bases learned from example events.
//!
//! SLSA and each ICA contrast all come down to maximising `sum f(x'b)` over the examples `x` and the
//! columns `b` of an orthonormal `B`, for some convex `f`. The step `B <- polar(X' f'(X B))` maximises
//! the tangent of that sum (the generalised power method of Journée, Nesterov, Richtárik and Sepulchre, 2010).
//! One loop serves them all; only `f'` differs.

mod ascent;
mod ica;
mod slsa;
mod span;

pub use ascent::{Convergence, LearnedBasis, Stop};
pub use ica::{Contrast, Ica};
pub use slsa::Slsa;
