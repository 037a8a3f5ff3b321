//! The likelihood ratio over event shapes.

mod detector;
mod generic;
mod learn;
mod shapes;
pub(crate) mod sites;
pub(crate) mod sums;

pub use detector::Mixture;
pub use learn::{ExampleKind, Learned, Learner};
pub use shapes::{Form, Shapes};
