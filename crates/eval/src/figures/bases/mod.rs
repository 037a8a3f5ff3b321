//! The figures of Faulkner, Liu and Krause (2013).

use super::Entry;

pub(super) const FIGURES: &[Entry] = &[];
