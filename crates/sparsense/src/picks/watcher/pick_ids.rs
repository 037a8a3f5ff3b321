//! The own ids of recent picks, which events hand back.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sparsense_core::{Observation, Time};

/// Ids are kept for longer than any event lasts.
const KEPT_S: f64 = 2000.0;
pub(super) const LONGEST_ID_BYTES: usize = 256;
const MOST_BYTES_PER_SENSOR: usize = 2 << 20;
const MOST_BYTES: usize = 256 << 20;
/// What an id costs besides its text.
const ENTRY_BYTES: usize = 48;
/// An id from the future is forgotten once this many more have come than are waiting.
const FUTURE_GRACE: usize = 1000;

/// The pick's tag and time, its id, and its sensor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PickId(u64, Time, Box<str>, #[serde(default)] u32);

#[derive(Debug, Default)]
pub(super) struct PickIds {
    /// In order of tag.
    ids: VecDeque<PickId>,
    bytes: usize,
    bytes_of: FxHashMap<u32, usize>,
}

impl PickId {
    fn bytes(&self) -> usize {
        ENTRY_BYTES + self.2.len()
    }
}

impl PickIds {
    pub fn from_saved(saved: VecDeque<PickId>) -> Self {
        let mut ids = Self::default();
        saved.into_iter().for_each(|id| ids.add(id));
        ids
    }

    pub fn save(&self) -> VecDeque<PickId> {
        self.ids.clone()
    }

    /// Keeps a pick's id. False if it is too long, or its sensor has used up its room.
    pub fn keep(&mut self, pick: &Observation, id: &str, now: Option<Time>, waiting: usize) -> bool {
        while let Some(oldest) = self.ids.front() {
            let age = now.map_or(0.0, |now| now.since(oldest.1));
            let is_stranded = age < -KEPT_S && self.ids.len() > waiting + FUTURE_GRACE;
            if age <= KEPT_S && !is_stranded && self.bytes < MOST_BYTES {
                break;
            }
            self.bytes -= oldest.bytes();
            *self.bytes_of.entry(oldest.3).or_default() -= oldest.bytes();
            self.ids.pop_front();
        }
        let has_room = self.bytes_of.get(&pick.sensor).is_none_or(|&bytes| bytes < MOST_BYTES_PER_SENSOR);
        let fits = has_room && id.len() <= LONGEST_ID_BYTES;
        if fits {
            self.add(PickId(pick.tag, pick.time, id.into(), pick.sensor));
        }
        fits
    }

    fn add(&mut self, id: PickId) {
        self.bytes += id.bytes();
        *self.bytes_of.entry(id.3).or_default() += id.bytes();
        self.ids.push_back(id);
    }

    pub fn get(&self, tag: u64) -> Option<String> {
        Some(self.ids[self.ids.binary_search_by_key(&tag, |id| id.0).ok()?].2.to_string())
    }
}
