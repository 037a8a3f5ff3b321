//! The saved state of any scorer, ours or a user's.

use std::{any::Any, collections::BTreeMap, fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeOwned},
};
use serde_transcode::{Transcoder, transcode};

use crate::{Error, Result};

/// What a scorer saved, under the name of its kind. It is stored as the map `{kind: value}`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ScorerState(BTreeMap<String, SavedValue>);

#[derive(Clone)]
enum SavedValue {
    /// Encoding waits until the file is written, which need not hold up the stream.
    Live(Arc<dyn Storable>),
    /// MessagePack, since only the scorer that restores it knows its type.
    Encoded(Vec<u8>),
}

trait Storable: erased_serde::Serialize + Any + Send + Sync {}

impl<T: Serialize + Any + Send + Sync> Storable for T {}

impl ScorerState {
    /// Saves `value`. The `kind` tells it from other scorers' states, so it must never change.
    pub fn new(kind: &str, value: impl Serialize + Send + Sync + 'static) -> Self {
        Self([(kind.into(), SavedValue::Live(Arc::new(value)))].into())
    }

    /// Whether it was saved as this kind.
    pub fn is_of(&self, kind: &str) -> bool {
        self.0.contains_key(kind)
    }

    /// The value that was saved, or [`Error::ForeignState`] if it is of another kind.
    pub fn into_value<T>(mut self, kind: &str) -> Result<T>
    where
        T: DeserializeOwned + Clone + Send + Sync + 'static,
    {
        match self.0.remove(kind).ok_or(Error::ForeignState)? {
            SavedValue::Live(value) => {
                let value: Arc<dyn Any + Send + Sync> = value;
                value.downcast().map(Arc::unwrap_or_clone).map_err(|_| Error::ForeignState)
            }
            SavedValue::Encoded(bytes) => rmp_serde::from_slice(&bytes)
                .map_err(|cause| Error::DamagedState { cause: cause.to_string() }),
        }
    }
}

impl fmt::Debug for ScorerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScorerState").field(&self.0.keys()).finish()
    }
}

impl Serialize for SavedValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Live(value) => erased_serde::serialize(&**value, serializer),
            Self::Encoded(bytes) => {
                Transcoder::new(&mut rmp_serde::Deserializer::from_read_ref(bytes)).serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for SavedValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut bytes = Vec::new();
        transcode(deserializer, &mut rmp_serde::Serializer::new(&mut bytes)).map_err(de::Error::custom)?;
        Ok(Self::Encoded(bytes))
    }
}
