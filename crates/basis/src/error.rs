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
    #[error("row {}, column {} of the {what} is {value}, not a finite number", row + 1, column + 1)]
    NotFinite { what: &'static str, row: usize, column: usize, value: f64 },
    #[error("the similarity of sensor {first} to sensor {second} differs from that of {second} to {first}")]
    Asymmetric { first: usize, second: usize },
    #[error("every example is zero, so there is nothing to learn from")]
    NoActivity,
    #[error("lambda = {lambda} removes every coefficient of these examples; it must be below {limit:.3e}")]
    LambdaTooLarge { lambda: f64, limit: f64 },
    #[error("sensor {sensor} has no route to the sink")]
    NoRoute { sensor: usize },
    #[error(
        "learning from {sensors} sensors with dense matrices needs about {gigabytes:.1} GB, {reason}; \
         a Haar basis from coordinates, or tree wavelets from a graph, needs no such matrix"
    )]
    TooLargeForMemory { sensors: usize, gigabytes: f64, reason: &'static str },
}

impl Error {
    /// Fails unless this many square matrices of `f64` are within the limit and can be allocated.
    pub(crate) fn check_memory(sensors: usize, matrices: usize) -> Result<()> {
        Self::check_columns(sensors, sensors.saturating_mul(matrices))
    }

    /// The same for this many columns with an entry per sensor.
    pub(crate) fn check_columns(sensors: usize, columns: usize) -> Result<()> {
        const LIMIT_GIGABYTES: f64 = 16.0;
        let bytes = sensors as f64 * columns as f64 * size_of::<f64>() as f64;
        let gigabytes = bytes / 1e9;
        let refuse = |reason| Self::TooLargeForMemory { sensors, gigabytes, reason };
        if gigabytes > LIMIT_GIGABYTES {
            return Err(refuse("past the limit of 16 GB"));
        }
        sparsense_core::memory::check(bytes as usize).map_err(|_| refuse("more than this process can have"))
    }
}
