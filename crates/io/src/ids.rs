//! Numbers ids in the order they come.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub(crate) type IdSet = IndexSet<String, FxBuildHasher>;

/// An id's place in the set. Its text is copied only if it is new.
#[inline]
pub(crate) fn index_of(ids: &mut IdSet, id: &str) -> usize {
    ids.get_index_of(id).unwrap_or_else(|| ids.insert_full(id.to_owned()).0)
}
