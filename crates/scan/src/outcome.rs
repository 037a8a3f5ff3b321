//! What a scan finds.

use std::ops::Range;

use crate::{Model, Power};

/// Some sensors that differ from their baseline over some periods.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// The columns of the table, ascending.
    pub sensors: Vec<usize>,
    /// The rows of the table.
    pub periods: Range<usize>,
    /// The kind of window: `circle`, `neighbourhood`, `path`, `patch`, `subset`, `sensor` or `detector`.
    pub shape: &'static str,
    /// The log likelihood ratio; in the default search, handicapped by shape and size.
    pub score: f64,
    /// The chance that a table with no event has so high a score anywhere in the search. Never 0.
    pub p_value: f64,
    /// An estimate past the reach of the replicates, for Kulldorff's circles on one period of
    /// Poisson counts. It tends to err on the large side, and stops at 1e-5.
    pub tail_p_value: Option<f64>,
    /// The total of counts, or the mean of readings.
    pub observed: f64,
    /// The same under the baseline.
    pub expected: f64,
    /// How many periods pass, on average, between chance clusters as strong as this.
    pub recurrence_periods: f64,
}

/// The result of a scan.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Best first, sharing no cell: every significant cluster, then others up to ten in all, unless
    /// they score well below every null table. The best is there whatever its p-value, unless no window scores at all.
    pub clusters: Vec<Cluster>,
    /// The model that scored the windows.
    pub model: Model,
    /// What the null allows for, in words.
    pub null: String,
    /// What could be found, if that was asked.
    pub power: Vec<Power>,
}
