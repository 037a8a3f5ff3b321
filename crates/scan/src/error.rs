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
    #[error("sensor {sensor:?}{} has {value}, {fault}", period.map_or(String::new(), |row| format!(" in period {}", row + 1)))]
    Cell { sensor: String, period: Option<usize>, value: f64, fault: &'static str },
    #[error("{what} needs {needs}")]
    Needs { what: &'static str, needs: &'static str },
    #[error(
        "circles this large make more windows than the {limit} allowed in a table of this length; \
         lower max-share or max-sensors, or use the default search, which reaches every size"
    )]
    TooManyWindows { limit: usize },
}

impl Error {
    /// The same fault in a table from which these rows were taken.
    pub(crate) fn in_rows(mut self, rows: &[usize]) -> Self {
        if let Self::Cell { period: Some(period), .. } = &mut self {
            *period = rows[*period];
        }
        self
    }
}
