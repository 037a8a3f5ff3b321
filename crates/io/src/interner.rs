//! Looks up ids by their text.

use rustc_hash::FxHashMap;

const INLINE_BYTES: usize = 15;

/// A map from ids. Short ones are held in the table itself, which spares a cache miss per lookup in a
/// large network, and an allocation per sensor.
#[derive(Clone, Debug, Default)]
pub(crate) struct IdMap {
    short: FxHashMap<[u32; 4], u32>,
    long: FxHashMap<Box<str>, u32>,
}

impl IdMap {
    #[inline]
    pub fn get(&self, id: &str) -> Option<u32> {
        inline(id).map_or_else(|| self.long.get(id), |key| self.short.get(&key)).copied()
    }

    pub fn insert(&mut self, id: &str, index: u32) {
        match inline(id) {
            Some(key) => self.short.insert(key, index),
            None => self.long.insert(id.into(), index),
        };
    }
}

/// The id's length, then its bytes.
#[inline]
fn inline(id: &str) -> Option<[u32; 4]> {
    (id.len() <= INLINE_BYTES).then(|| {
        let packed =
            id.bytes().fold(0, |packed, byte| packed << 8 | u128::from(byte)) << 8 | id.len() as u128;
        [0, 32, 64, 96].map(|shift| (packed >> shift) as u32)
    })
}

/// Numbers ids in the order they come.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    indices: IdMap,
    pub ids: Vec<String>,
}

impl Interner {
    #[inline]
    pub fn index(&mut self, id: &str) -> usize {
        self.indices.get(id).map(|index| index as usize).unwrap_or_else(|| {
            self.indices.insert(id, self.ids.len() as u32);
            self.ids.push(id.to_owned());
            self.ids.len() - 1
        })
    }
}
