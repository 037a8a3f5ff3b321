//! SaTScan's files, as its user guide describes them (Kulldorff, version 10).

mod cases;
mod dates;
mod files;
mod parameters;
mod places;

pub(super) use cases::{CaseFormat, read_cases};
pub(super) use files::{SatscanFiles, has_extension};
pub(super) use parameters::read_parameters;
pub use parameters::{SatscanAnalysis, TemporalWindow};
pub(super) use places::{PopulationFile, read_coordinates};
