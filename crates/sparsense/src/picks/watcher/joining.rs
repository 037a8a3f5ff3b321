//! Takes new sensors into a running model. That means building the detector's tables again.

use std::{
    collections::BTreeMap,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use sparsense_core::Frame;
use sparsense_stream::Scorer;

use crate::{Result, picks::StreamModel};

/// Up to this size the tables are built at once, so a newcomer's first message counts. Past it they are
/// built beside the stream, which would otherwise wait.
const SMALL_NETWORK: usize = 5000;
/// No more join once the network has this many sensors more than twice those it was trained on.
const MOST_NEWCOMERS: usize = 10_000;
const LONGEST_NAME_BYTES: usize = 128;
/// Joins may pause the stream for this long, plus this share of the running time.
const PAUSES: (Duration, f64) = (Duration::from_secs(2), 0.02);

type Grown = Result<(StreamModel, Box<dyn Scorer>)>;

#[derive(Default)]
pub(super) struct Joining {
    newcomers: BTreeMap<String, [f64; 2]>,
    building: Option<JoinHandle<Grown>>,
    paused: Duration,
    /// The wall time of the first join.
    began: Option<Duration>,
    /// How many more may join.
    room: Option<usize>,
}

impl Joining {
    /// Queues a sensor, if the model can take it.
    pub fn invite(&mut self, model: &StreamModel, id: &str, (frame, place): (Frame, [f64; 2])) {
        let fits = model.network.sensors.positions().is_none_or(|positions| positions.frame() == frame)
            && frame.check(place).is_ok();
        let room = self.room.get_or_insert_with(|| {
            (MOST_NEWCOMERS + model.network.sensors.count()).saturating_sub(2 * model.joined().len())
        });
        let is_new = !self.newcomers.contains_key(id) && id.len() <= LONGEST_NAME_BYTES;
        if fits && is_new && model.takes_newcomers() && *room > 0 {
            self.newcomers.insert(id.into(), place);
            *room -= 1;
        }
    }

    /// The model with the newcomers, and its scorer, once they are ready.
    pub fn grown(&mut self, model: &Arc<StreamModel>, wall: Duration) -> Option<Grown> {
        if let Some(built) = self.building.take_if(|building| building.is_finished()) {
            let grown = built.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // They went on sending while the tables were built.
            for (id, _) in grown.iter().flat_map(|(model, _)| model.joined()) {
                self.newcomers.remove(&id);
            }
            return Some(grown);
        }
        let is_idle = self.newcomers.is_empty() || self.building.is_some();
        if is_idle
            || self.paused > PAUSES.0 + wall.saturating_sub(*self.began.get_or_insert(wall)).mul_f64(PAUSES.1)
        {
            return None;
        }
        let is_small = model.network.sensors.count() <= SMALL_NETWORK;
        let (model, newcomers) = (model.clone(), std::mem::take(&mut self.newcomers));
        let build = move || {
            let newcomers = newcomers.into_iter().map(|(id, place)| (id, Some(place)));
            let model =
                (*model).clone().with_joined(model.joined().into_iter().chain(newcomers).collect())?;
            model.scorer().map(|scorer| (model, scorer))
        };
        if is_small {
            let (start, grown) = (Instant::now(), build());
            self.paused_for(start.elapsed());
            return Some(grown);
        }
        self.building = Some(thread::spawn(build));
        None
    }

    pub fn is_building(&self) -> bool {
        self.building.is_some()
    }

    pub fn paused_for(&mut self, time: Duration) {
        self.paused += time;
    }
}
