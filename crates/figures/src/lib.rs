//! The figures of the manual, and the plotting that they need. `just figures` draws them.

mod bases;
mod graphs;
mod index;
pub mod plot;
mod run;
mod streams;

pub use index::{FIGURES, Recipe};
pub use run::FigureRun;
pub use streams::recall_and_delay_by_noise;
