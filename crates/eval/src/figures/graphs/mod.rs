//! The figures of Singh's report on weak distributed patterns.

use super::Entry;

pub(super) const FIGURES: &[Entry] = &[];
