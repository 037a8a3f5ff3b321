//! The inputs of a scan: values by sensor and period, with the sensors' positions, populations and links.

mod census;
mod formats;
mod headings;
mod inputs;
mod long_table;
mod satscan;

pub use census::Census;
pub use inputs::{ScanData, ScanInputs, read_scan};
pub use long_table::{LongRow, LongTable};
