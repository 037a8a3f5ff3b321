//! An analyst's table in, ranked clusters with p-values out.
//!
//! A [`ScanJob`] does it all, as the command line does. Its steps can also be taken one by one: values from files
//! or from memory are assembled with what is known of the network into a [`Dataset`], which [`scan`] searches.
//!
//! ```
//! use sparsense::tables::{self, Dataset, Timing};
//! use sparsense::{Edge, Graph, Silent, io::ScanData, scan::Settings};
//!
//! let mut data = ScanData::default();
//! for house in 0..30 {
//!     let calls = if (20..23).contains(&house) { 14 } else { 1 + house % 4 };
//!     data.values.push(&format!("house {house}"), None, f64::from(calls), None);
//! }
//! let street = Graph::new(30, (1..30).map(|house| Edge::unit(house - 1, house)))?;
//! let dataset = Dataset::assemble(data, &Timing::default(), &Silent)?.with_graph(street)?;
//!
//! let found = tables::scan(&dataset, None, Settings::default(), &Silent)?;
//! assert_eq!(found.clusters[0].sensors, ["house 20", "house 21", "house 22"]);
//! # Ok::<(), sparsense::Error>(())
//! ```

mod calendar;
mod census;
mod clock_change;
mod dataset;
mod gridding;
mod job;
mod records;
mod report;
mod search;
mod standardise;

pub use calendar::Timing;
pub use dataset::Dataset;
pub use job::ScanJob;
pub use records::{ClusterRecord, PowerRecord, ScanResult, Status};
pub use search::{replay, scan};
