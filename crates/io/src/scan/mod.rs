//! The inputs of a scan: values by sensor and period, with the sensors' positions, populations and links.

mod census;
mod dates;
mod formats;
mod headings;
mod inputs;
mod long_table;
mod periods;
mod satscan;

pub use dates::{DateRange, StudyDate, nearest_year, start_of_day, year_and_month};
pub use inputs::{ScanData, ScanInputs, read_scan};
pub use long_table::{LongRow, LongTable};
pub use satscan::{SatscanAnalysis, TemporalWindow};
