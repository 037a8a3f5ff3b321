/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in this crate. Each message names the offending value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sparsense_core::Error),
    #[error("cannot decompose a matrix that holds {value}")]
    NotFinite { value: f64 },
    #[error("the {decomposition} decomposition did not converge")]
    NoConvergence { decomposition: &'static str },
}

impl Error {
    pub(crate) fn check_finite<'a>(values: impl IntoIterator<Item = &'a f64>) -> Result<()> {
        let bad = values.into_iter().find(|value| !value.is_finite());
        bad.map_or(Ok(()), |&value| Err(Self::NotFinite { value }))
    }
}
