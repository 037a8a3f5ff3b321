/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with the shared types. Each message names the offending value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("{what} must be {expected}, not {value}")]
    OutOfRange { what: &'static str, expected: &'static str, value: f64 },
    #[error("cannot read {text:?} as {expected}")]
    Unreadable { text: String, expected: &'static str },
    #[error("expected {expected} {what}, found {found}")]
    Count { what: &'static str, expected: usize, found: usize },
    #[error("no {what} given")]
    Empty { what: &'static str },
    #[error("sensor {id:?} is listed twice")]
    DuplicateSensor { id: String },
    #[error("{what} {index} does not exist: there are {count}")]
    NoSuchIndex { what: &'static str, index: usize, count: usize },
    #[error("latitude {latitude}, longitude {longitude} is not on Earth; are the two swapped?")]
    OffEarth { latitude: f64, longitude: f64 },
    #[error("the edge from {from} to {to} has weight {weight}; weights must be finite and not negative")]
    EdgeWeight { from: usize, to: usize, weight: f64 },
    #[error("the reading in column {} is {value}, which this detector cannot use", sensor + 1)]
    Reading { sensor: usize, value: f64 },
    #[error("snapshot {}: {cause}", row + 1)]
    InSnapshot { row: usize, cause: Box<Error> },
    #[error("{what} of {size} is past the limit of {limit}")]
    TooLarge { what: &'static str, size: u64, limit: u64 },
    #[error("this job needs another {megabytes} MB of memory, which is more than this process can have")]
    Memory { megabytes: usize },
    #[error("{sensors} sensors are listed, but the snapshots have {columns} columns")]
    ColumnCount { sensors: usize, columns: usize },
    #[error("the snapshots have a column {id:?}, but no such sensor is listed")]
    UnlistedColumn { id: String },
    #[error("inconsistent {what}")]
    Inconsistent { what: &'static str },
    #[error("the solver failed: {cause}")]
    Solver { cause: String },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Fails unless `found` equals `expected`; `what` is a plural noun.
    pub fn check_count(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Self::Count { what, expected, found }) }
    }

    /// Fails if there are none; `what` is a plural noun.
    pub fn check_any(what: &'static str, count: usize) -> Result<()> {
        if count > 0 { Ok(()) } else { Err(Self::Empty { what }) }
    }

    /// Fails unless every reading is finite.
    pub fn check_readings(readings: &[f64]) -> Result<()> {
        let bad = readings.iter().position(|reading| !reading.is_finite());
        bad.map_or(Ok(()), |sensor| Err(Self::Reading { sensor, value: readings[sensor] }))
    }

    /// Fails unless `value` is finite and not negative.
    pub fn check_not_negative(what: &'static str, value: f64) -> Result<()> {
        Self::check_range((0.0..f64::INFINITY).contains(&value), what, "finite and not negative", value)
    }

    /// Fails unless `holds`, which says that `value` is what `expected` describes.
    pub fn check_range(holds: bool, what: &'static str, expected: &'static str, value: f64) -> Result<()> {
        if holds { Ok(()) } else { Err(Self::OutOfRange { what, expected, value }) }
    }

    /// Fails unless `index` is below `count`.
    pub fn check_index(what: &'static str, index: usize, count: usize) -> Result<()> {
        if index < count { Ok(()) } else { Err(Self::NoSuchIndex { what, index, count }) }
    }

    /// Fails if `size` is past `limit`.
    pub fn check_size(what: &'static str, size: u64, limit: u64) -> Result<()> {
        if size <= limit { Ok(()) } else { Err(Self::TooLarge { what, size, limit }) }
    }

    /// Fails unless an invariant of stored data holds.
    pub fn check_consistent(what: &'static str, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(Self::Inconsistent { what }) }
    }
}
