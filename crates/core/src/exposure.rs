/// What the numbers that accompany a table's values mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// Counts are expected in proportion to these.
    Population,
    /// Counts are expected in proportion to these, and real readings are compared with them.
    Expected,
    /// Each value counts the cases among this many trials.
    Trials,
}
