//! An analyst's table in, ranked clusters with p-values out.
//!
//! Values come from a file ([`read`]) or from memory, and are assembled with what is known of
//! the network into a [`Dataset`], which [`scan`] searches.
//!
//! ```
//! use sparsense::tables::{self, Dataset};
//! use sparsense::{Edge, Graph, Silent, io::ScanData, scan::Settings};
//!
//! let mut data = ScanData::default();
//! for house in 0..30 {
//!     let calls = if (20..23).contains(&house) { 14 } else { 1 + house % 4 };
//!     data.values.push(&format!("house {house}"), None, f64::from(calls), None);
//! }
//! let street = Graph::new(30, (1..30).map(|house| Edge::unit(house - 1, house)))?;
//! let dataset = Dataset::assemble(data, None, false, &Silent)?.with_graph(street)?;
//!
//! let findings = tables::scan(&dataset, None, Settings::default(), &Silent)?;
//! assert_eq!(findings.clusters[0].sensors, ["house 20", "house 21", "house 22"]);
//! # Ok::<(), sparsense::Error>(())
//! ```

mod calendar;
mod dataset;
mod findings;

pub use dataset::{Dataset, read};
pub use findings::{ClusterRecord, PowerRecord, ScanResult, scan};
