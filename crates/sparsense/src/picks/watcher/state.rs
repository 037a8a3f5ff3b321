//! What a watcher keeps across a restart.

use std::{
    collections::{BTreeMap, VecDeque},
    path::Path,
};

use serde::{Deserialize, Serialize};
use sparsense_io::model;
use sparsense_stream::{Checkpoint, Error as StreamError};

use super::{learning::Experience, pick_ids::PickId, probation::Probation, status::Recent};
use crate::{
    Result,
    picks::{StreamModel, newcomers::Newcomer},
};

/// Everything that a [`Watcher`](super::Watcher) needs to carry on after a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatcherState {
    /// The fingerprint of the model that the watch began with.
    pub(super) model: u64,
    pub(super) joined: Vec<Newcomer>,
    pub(super) monitor: Checkpoint,
    pub(super) next_tag: u64,
    pub(super) ids: VecDeque<PickId>,
    #[serde(default)]
    pub(super) experience: Experience,
    #[serde(default)]
    pub(super) recent: Recent,
    #[serde(default)]
    pub(super) probation: Probation,
    /// The caller's own part, which a watcher leaves empty.
    #[serde(default)]
    pub bookmarks: Bookmarks,
}

/// How far the inputs and outputs of a watch had got. Saved with its state, they can never be out of step with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmarks {
    /// The last message taken from each input, by any numbering of the input's own.
    pub positions: BTreeMap<String, u64>,
    /// The last header line, for an input that will not send it again.
    pub header: Option<String>,
    /// The records that each output has yet to deliver.
    pub undelivered: BTreeMap<String, Vec<String>>,
}

impl WatcherState {
    const KIND: &str = "state";

    /// Reads and checks a state file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        // Not generic, so that the decoder is compiled here and not again in each caller.
        fn load(path: &Path) -> Result<WatcherState> {
            Ok(model::load(path, WatcherState::KIND)?)
        }
        load(path.as_ref())
    }

    /// Writes a state file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(model::save(path, Self::KIND, self)?)
    }

    /// The model to carry on with: the one that was learned last or else `given`, at the budget of `given`.
    pub(super) fn resumed_model(&self, given: StreamModel) -> Result<StreamModel> {
        if self.model != given.fingerprint {
            return Err(StreamError::ForeignState.into());
        }
        // The state's sensors keep their numbers, and any that joined since come after them.
        let joined = [self.joined.clone(), given.joined()].concat();
        self.experience.model(given.budget())?.unwrap_or(given).with_joined(joined)
    }
}
