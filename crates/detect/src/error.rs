/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in this crate. Each message names the offending value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sparsense_core::Error),
    #[error(
        "this detector's threshold comes from plain draws of noise, which reach a false-alarm probability of \
         {deepest:.1e} on this network but not {budget:e}; the mixture and the linear detectors reach any depth"
    )]
    TooDeep { budget: f64, deepest: f64 },
    #[error(
        "no threshold could be set reliably for a false-alarm probability of {budget:e}; ask for a larger one"
    )]
    Uncalibrated { budget: f64 },
    #[error(
        "this detector could never alarm at a false-alarm probability of {budget:e}: noise alone reaches its \
         highest score with a probability of about {least:.1e}; allow more than that, or use more sensors or \
         another detector"
    )]
    NeverAlarms { budget: f64, least: f64 },
}
