//! Every snapshot detector by name. One table feeds the command line's help, Python and the tests.
//!
//! To add a detector, write its [`Entry`] and list it in [`DETECTORS`]. A new type of fitted data
//! also takes a line in [`Fitted`].
//!
//! ```
//! use ndarray::array;
//! use sparsense::catalogue::{self, FitInput};
//!
//! let detector = catalogue::fit(&"count:above=1".parse()?, &FitInput::new(3))?;
//! assert_eq!(detector.score(array![2.0, 0.5, 3.0].view())?, 2.0);
//! # Ok::<(), sparsense::Error>(())
//! ```

mod baselines;
mod bases;
mod fitted;
mod graph;
mod input;
mod mixture;
mod spec;
#[cfg(test)]
mod tests;

pub use bases::basis;
pub use fitted::Fitted;
pub use input::FitInput;
pub use spec::{Entry, Key, Spec, help};

use crate::Result;

/// Fits a detector from its settings and what is known of the network.
pub type Fit = fn(&Spec, &FitInput<'_>) -> Result<Fitted>;

/// The snapshot detectors.
pub const DETECTORS: &[Entry] = &[
    mixture::MIXTURE,
    baselines::AVG,
    baselines::MAX,
    baselines::COUNT,
    baselines::SS_K,
    baselines::SS_R,
    bases::HAAR,
    bases::WAVELET,
    bases::ICA,
    bases::SLSA,
    graph::HC,
    graph::SSS,
    graph::GFSS,
    graph::LESS,
    graph::BLOCK_SCAN,
    graph::EXHAUSTIVE,
];

/// The detector to use unless there is a reason not to: the mixture.
pub fn default_detector() -> Spec {
    Spec::named(mixture::MIXTURE.name)
}

/// Fits the detector that `spec` names.
pub fn fit(spec: &Spec, input: &FitInput<'_>) -> Result<Fitted> {
    let entry = spec.find("detector", DETECTORS)?;
    input.check()?;
    (entry.fit)(spec, input)
}
