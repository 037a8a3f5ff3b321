use std::io;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with a feed or the metrics endpoint.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("cannot read the feed: {0}")]
    Read(#[source] io::Error),
    #[error("bad MQTT settings: {0}")]
    Settings(String),
    #[error("cannot use the MQTT broker at {broker}: {cause}")]
    Broker { broker: String, cause: String },
    #[error("cannot serve metrics on {address}: {source}")]
    Metrics { address: String, source: io::Error },
}
