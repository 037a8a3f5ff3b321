//! The kinds of input, and how an entry of the catalogue is fitted to its own.

use sparsense_scan::Search;

use super::{FitInput, Fitted, FittedStream, Spec, StreamInput};
use crate::Result;

/// A kind of data that a detector may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// One reading per sensor at a time, each row judged alone.
    Snapshots,
    /// A stream of times at which sensors felt something.
    Picks,
    /// A stream of real values.
    Readings,
    /// Counts or readings by sensor and period, searched for clusters.
    Table,
}

impl InputKind {
    /// What messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Snapshots => "snapshots",
            Self::Picks => "picks",
            Self::Readings => "real-valued readings",
            Self::Table => "a table to scan",
        }
    }
}

pub(super) type FitSnapshots = fn(&Spec, &FitInput<'_>) -> Result<Fitted>;
type FitStream = fn(&Spec, &StreamInput<'_>) -> Result<FittedStream>;

/// Builds a detector from its settings.
#[derive(Clone, Copy, Debug)]
pub enum Fitter {
    /// For snapshots. It also runs on a sliding window of picks, and as the search of a scan.
    Snapshots(FitSnapshots),
    /// The same, but only from example events. They are simulated for picks, and a scan has none.
    Examples(FitSnapshots),
    /// For a stream of picks.
    Picks(FitStream),
    /// For a stream of readings.
    Readings(FitStream),
    /// A search that only a scan has.
    Table(fn(&Spec) -> Result<Search<'static>>),
}

impl Fitter {
    /// The inputs that it takes, starting with the one that it was made for.
    pub fn inputs(self) -> &'static [InputKind] {
        match self {
            Self::Snapshots(_) => &[InputKind::Snapshots, InputKind::Picks, InputKind::Table],
            Self::Examples(_) => &[InputKind::Snapshots, InputKind::Picks],
            Self::Picks(_) => &[InputKind::Picks],
            Self::Readings(_) => &[InputKind::Readings],
            Self::Table(_) => &[InputKind::Table],
        }
    }
}
