//! Feeds and metrics for a running monitor: standard input, MQTT and Prometheus.
//!
//! A [`Feed`] reads on a thread of its own into a bounded queue. Standard input waits when the queue is
//! full. A broker cannot be made to wait, so its excess is shed and counted.
//!
//! ```
//! use std::time::Duration;
//! use sparsense_live::{FeedEvent, Feed};
//!
//! let feed = Feed::from_reader("a,1.5\nb,2.0\n".as_bytes());
//! let mut lines = 0;
//! loop {
//!     match feed.receive(Duration::from_secs(1))? {
//!         FeedEvent::Lines(batch) => lines += batch.lines().count(),
//!         FeedEvent::End => break,
//!         _ => {}
//!     }
//! }
//! assert_eq!(lines, 2);
//! # Ok::<(), sparsense_live::Error>(())
//! ```

mod error;
mod event;
mod feed;
mod metrics;
mod mqtt;
mod queue;

pub use error::{Error, Result};
pub use event::{FeedEvent, LineBatch};
pub use feed::Feed;
pub use metrics::{MetricsServer, PrometheusMetric};
pub use mqtt::{Mqtt, Publisher};
