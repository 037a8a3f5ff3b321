//! Every detector by name, for snapshots, streams and scans. One table feeds the jobs, the command line's help,
//! Python and the tests.
//!
//! To add a detector, write its [`Entry`] and list it in [`DETECTORS`]. A new type of fitted data
//! also takes a line in [`Fitted`] or [`FittedStream`].
//!
//! ```
//! use ndarray::array;
//! use sparsense::{Network, catalogue::{self, FitInput}};
//!
//! let detector = catalogue::fit(&"count:above=1".parse()?, &FitInput::new(&Network::of_size(3)?))?;
//! assert_eq!(detector.score(array![2.0, 0.5, 3.0].view())?, 2.0);
//! # Ok::<(), sparsense::Error>(())
//! ```

mod baselines;
mod bases;
mod fitted;
mod fitter;
mod graph;
mod input;
mod mixture;
mod searches;
mod shift;
mod spec;
mod streams;
mod table;
#[cfg(test)]
mod tests;
mod window;

pub use bases::basis;
pub use fitted::{Fitted, FittedStream, WindowModel};
pub use fitter::{Fitter, InputKind};
pub use input::{FitInput, StreamInput};
pub use spec::{Entry, Key, Spec, help};
pub use table::{DETECTORS, default_detector, default_for, fit, made_for};
pub(crate) use table::{choose_search, fit_stream};
