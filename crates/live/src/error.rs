use std::{io, path::PathBuf};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with a feed, a journal or a server.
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
    #[error("cannot use the SeedLink server at {server}: {cause}")]
    SeedLink { server: String, cause: String },
    #[error("cannot use the webhook: {0}")]
    Webhook(String),
    #[error("cannot use the journal in {}: {source}", folder.display())]
    Journal { folder: PathBuf, source: io::Error },
    #[error("cannot serve {what} on {address}: {source}")]
    Serve { what: &'static str, address: String, source: io::Error },
}
