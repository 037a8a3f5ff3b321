//! Writes arrays and tables.

mod arrays;
mod csv;
mod tables;

pub use arrays::{write_npy, write_snapshots, write_snapshots_narrow};
pub use csv::CsvWriter;
pub use tables::{PickWriter, write_catalogue, write_sensors};
