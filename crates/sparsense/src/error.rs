/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in a job: an error of one of the crates it uses, or a request that cannot be met.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sparsense_core::Error),
    #[error(transparent)]
    Linalg(#[from] sparsense_linalg::Error),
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
    #[error("cannot read {text:?} as name:key=value,...: {cause}")]
    UnreadableSpec { text: String, cause: String },
    #[error("no {what} is called {name:?}; choose from {}", choices.join(", "))]
    UnknownMethod { what: &'static str, name: String, choices: Vec<&'static str> },
    #[error("{method} has no setting {key:?}; it takes {}", if keys.is_empty() { "none".into() } else { keys.join(", ") })]
    UnknownSetting { method: String, key: String, keys: Vec<&'static str> },
    #[error("{method}: cannot use {key}={value}: {cause}")]
    Setting { method: String, key: &'static str, value: String, cause: String },
    #[error("cannot use {detector} on {input}; choose from {}", choices.join(", "))]
    WrongInput { detector: String, input: &'static str, choices: Vec<&'static str> },
    #[error("{what} needs {needs}")]
    Needs { what: &'static str, needs: &'static str },
    #[error("{what} needs to be told the noise, such as binary:0.1")]
    NeedsNoise { what: &'static str },
    #[error("there are {sensors} sensors, but the {what} have {columns} columns")]
    Columns { what: &'static str, sensors: usize, columns: usize },
    #[error("the catalogue needs {} and {}, as the sensors have", frame.names()[0], frame.names()[1])]
    CatalogueFrame { frame: sparsense_core::Frame },
    #[error("{name}: {cause}")]
    Contender { name: String, cause: Box<Error> },
    #[error("sensor {id:?} is new, and {obstacle}")]
    NewSensor { id: String, obstacle: &'static str },
    #[error("sensor {id:?} at {rate:.2} Hz: {cause}")]
    InWaveform { id: String, rate: f64, cause: sparsense_core::Error },
    #[error("{name}: found no miniSEED, SAC or OpenEEW messages, and no table that can be used")]
    NoWaveforms { name: String },
    #[error("no waveform matches a sensor: the waveforms are of {theirs} and the sensors are {ours}")]
    NoWaveformListed { theirs: String, ours: String },
    #[error("snapshot {row}: {cause}")]
    InSnapshot { row: usize, cause: sparsense_recover::Error },
    #[error("the times must be all dates or all numbers, with none missing")]
    MixedTimes,
    #[error(
        "the times make {periods} periods on {sensors} sensors, past the limit of {limit} cells; set a longer period"
    )]
    TooManyPeriods { periods: f64, sensors: usize, limit: u64 },
    #[error("sensor {id:?} has two values{}", moment.map_or(String::new(), |moment| format!(" at {moment}")))]
    TwoValues { id: String, moment: Option<sparsense_core::Moment> },
    #[error("none of the table's sensors, such as {id:?}, is among the network's, such as {example:?}")]
    NoSensorListed { id: String, example: String },
    #[error("the stratum {stratum:?} has cases but no population")]
    EmptyStratum { stratum: String },
    #[error("{what} must lie within the table, whose periods run from {first} to {last}")]
    OutsideTable { what: &'static str, first: sparsense_core::Moment, last: sparsense_core::Moment },
    #[error("sensor {id:?} has cases but is not among the populations")]
    NoPopulation { id: String },
    #[error("{name}: {cause}")]
    InTable { name: String, cause: Box<Error> },
}
