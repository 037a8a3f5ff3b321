//! An analyst's table in, ranked clusters with p-values out.
//!
//! [`Records`] come from a file ([`read`]) or from memory, and are assembled with what is known of
//! the network into a [`Dataset`], which [`scan`] searches.
//!
//! ```
//! use sparsense::tables::{self, Assembly, Dataset, Records};
//! use sparsense::{Edge, Graph, Silent, scan::Settings};
//!
//! let mut records = Records::default();
//! for house in 0..30 {
//!     let calls = if (20..23).contains(&house) { 14 } else { 1 + house % 4 };
//!     records.push(&format!("house {house}"), None, f64::from(calls), None);
//! }
//! let street = Graph::new(30, (1..30).map(|house| Edge::unit(house - 1, house)))?;
//! let dataset = Dataset::assemble(records, &Assembly::default(), &Silent)?.with_graph(street)?;
//!
//! let findings = tables::scan(&dataset, None, Settings::default(), &Silent)?;
//! assert_eq!(findings.clusters[0].sensors, ["house 20", "house 21", "house 22"]);
//! # Ok::<(), sparsense::Error>(())
//! ```

mod calendar;
mod dataset;
mod files;
mod findings;
mod formats;
mod headings;
mod records;
mod satscan;

pub use dataset::{Assembly, Dataset};
pub use files::{Files, read};
pub use findings::{Cluster, Findings, Power, scan};
pub use records::{Census, Records};
pub use sparsense_report::Moment;
