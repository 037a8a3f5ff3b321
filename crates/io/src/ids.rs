//! Numbers ids in the order they come.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

/// Short ids lie in the set itself, which spares a cache miss per lookup in a large network.
pub(crate) type IdSet = IndexSet<SmolStr, FxBuildHasher>;

/// An id's place in the set. Its text is copied only if it is new.
#[inline]
pub(crate) fn index_of(ids: &mut IdSet, id: &str) -> usize {
    ids.get_index_of(id).unwrap_or_else(|| ids.insert_full(id.into()).0)
}

pub(crate) fn to_strings(ids: &IdSet) -> Vec<String> {
    ids.iter().map(|id| id.as_str().to_owned()).collect()
}
