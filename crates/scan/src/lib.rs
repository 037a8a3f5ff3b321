//! Scan statistics with honest p-values for tables of readings or counts.
//!
//! [`scan`] learns a baseline from a [`Table`], searches circles, paths and connected patches over
//! every stretch of time, and repeats the same search on null tables. A cluster's p-value is its
//! rank among their best scores, so it covers the whole search.
//!
//! ```
//! use ndarray::Array2;
//! use sparsense_core::{Frame, Positions, Sensors, Silent};
//! use sparsense_scan::{Settings, Table, scan};
//!
//! let places = (0..40).map(|index| [f64::from(index), 0.0]).collect();
//! let sensors = Sensors::at(Positions::new(Frame::Planar, places)?)?;
//! let count = |(_, sensor)| if (10..14).contains(&sensor) { 12.0 } else { (sensor % 5 + 1) as f64 };
//! let table = Table::new(sensors, Array2::from_shape_fn((1, 40), count))?;
//!
//! let outcome = scan(&table, &Settings::default(), &Silent)?;
//! assert_eq!(outcome.clusters[0].sensors, [10, 11, 12, 13]);
//! assert!(outcome.clusters[0].p_value < 0.01);
//! # Ok::<(), sparsense_scan::Error>(())
//! ```

mod baseline;
mod calibration;
mod engine;
mod error;
mod intervals;
mod lanes;
mod likelihood;
mod outcome;
mod power;
mod replicates;
mod run;
mod settings;
mod shapes;
mod table;

pub use error::{Error, Result};
pub use outcome::{Cluster, Outcome};
pub use power::{Power, Strength};
pub use run::scan;
pub use settings::{Cap, Direction, Model, Search, Settings};
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
pub use sparsense_core::Exposure;
pub use table::Table;
