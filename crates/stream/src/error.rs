use sparsense_core::{FalseAlarmRate, Span};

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
    Baseline(#[from] sparsense_baseline::Error),
    #[error(
        "{rounds} rounds of readings, {} apart, are too few to learn the noise and test it on others; \
         train on at least {needed}",
        Span::describe(*period_s)
    )]
    TooFewRounds { rounds: usize, needed: usize, period_s: f64 },
    #[error(
        "{messages} messages over {} are too few to measure the noise, so no false-alarm budget can be \
         supported; train on a longer recording",
        Span::describe(*seconds)
    )]
    TooShort { messages: usize, seconds: f64 },
    #[error(
        "the data cannot support a false-alarm budget of {budget} with this detector: its time slides cover \
         only {}, and it has no model of its tail; allow more false alarms or use `wavefront`",
        Span::describe(*slid_seconds)
    )]
    BudgetPastSlides { budget: FalseAlarmRate, slid_seconds: f64 },
    #[error(
        "{sensors} sensors this noisy cannot meet a false-alarm budget of {budget}: noise alone imitates \
         an event on all of them about every {}; allow more false alarms or add sensors",
        Span::describe(*best_interval)
    )]
    BudgetOutOfReach { budget: FalseAlarmRate, sensors: usize, best_interval: f64 },
    #[error(
        "waves cross these sensors at a seismic speed only if x and y are not in kilometres but in {unit}, or give the \
         speed with `wavefront:speed=`"
    )]
    CoordinateUnits { unit: &'static str },
    #[error("the saved state belongs to another model")]
    ForeignState,
    #[error("the saved state is not valid: {cause}")]
    DamagedState { cause: String },
}
