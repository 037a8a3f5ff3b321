//! The connections of a running monitor: feeds, a journal, delivery of records, and servers.
//!
//! A [`Feed`] reads on a thread of its own into a bounded queue, and its source waits when the queue is full.
//! An [`Outbox`] delivers records on another, so a receiver that is away holds nothing up.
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
mod journal;
mod metrics;
mod mqtt;
mod outbox;
mod queue;
mod seedlink;
mod server;
mod tls;
mod webhook;

pub use error::{Error, Result};
pub use event::{FeedEvent, LineBatch, wall_time};
pub use feed::Feed;
pub use journal::Journal;
pub use metrics::{MetricsServer, PrometheusMetric};
pub use mqtt::Mqtt;
pub use outbox::{Outbox, Shorten};
pub use seedlink::{ResumeTime, SeedLink, SeedLinkPacket};
pub use server::serve_pages;
pub use webhook::webhook;
