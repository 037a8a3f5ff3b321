//! Alarms from a stream of picks at a stated false-alarm budget.

mod error;
pub mod inspect;
pub mod picker;

pub use error::{Error, Result};
