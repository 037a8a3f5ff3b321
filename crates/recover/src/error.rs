/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in this crate. Each message names the offending value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sparsense_core::Error),
    #[error("there are {readings} readings in a snapshot but {vertices} vertices in the graph")]
    Mismatch { readings: usize, vertices: usize },
    #[error("the reading in column {} is {value:e}; readings must be within ±1e100, or NaN if missing", sensor + 1)]
    Reading { sensor: usize, value: f64 },
    #[error("the weight of sensor {} is {weight}; weights must be from 0 to 1e100", sensor + 1)]
    SensorWeight { sensor: usize, weight: f64 },
    #[error("every reading is missing")]
    NothingObserved,
    #[error("a measurement needs energy {needed}, but only {left} of the budget is left")]
    OverBudget { needed: f64, left: f64 },
    #[error("the budget of energy is already spent")]
    BudgetSpent,
    #[error("the instrument failed: {0}")]
    Instrument(#[source] InstrumentError),
}

/// Whatever an [`Instrument`](crate::compressive::Instrument) has to report.
pub type InstrumentError = Box<dyn std::error::Error + Send + Sync>;
