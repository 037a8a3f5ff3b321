/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in a job: an error of one of the crates it uses, or a request that cannot be met.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant wraps the error of the crate it names")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sparsense_core::Error),
    #[error(transparent)]
    Linalg(#[from] sparsense_linalg::Error),
    #[error(transparent)]
    Models(#[from] sparsense_models::Error),
    #[error(transparent)]
    Basis(#[from] sparsense_basis::Error),
    #[error(transparent)]
    Detect(#[from] sparsense_detect::Error),
    #[error(transparent)]
    Recover(#[from] sparsense_recover::Error),
    #[error(transparent)]
    Scan(#[from] sparsense_scan::Error),
    #[error(transparent)]
    Stream(#[from] sparsense_stream::Error),
    #[error(transparent)]
    Io(#[from] sparsense_io::Error),
    #[error(transparent)]
    Report(#[from] sparsense_report::Error),
    /// The settings or inputs do not fit together; the message says how.
    #[error("{0}")]
    Request(String),
}
