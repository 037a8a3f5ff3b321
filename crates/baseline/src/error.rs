/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in this crate. Each message names the offending value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sparsense_core::Error),
    #[error(transparent)]
    Linalg(#[from] sparsense_linalg::Error),
    #[error("no sensor has the {needed} readings that it takes to learn what is usual; the most is {found}")]
    TooFewReadings { needed: usize, found: usize },
}
