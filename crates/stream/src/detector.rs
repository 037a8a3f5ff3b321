//! What training leaves, and a scorer is built from.

use std::fmt::Debug;

use sparsense_core::{Network, Pick, Time};

use crate::{Background, Observation, Recording, Result, Scorer};

/// A trained detector for streams: plain data from which a [`Scorer`] is built.
pub trait StreamDetector: Debug + Send + Sync {
    /// A scorer at the start of a stream, on the network that it was trained on.
    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>>;

    /// Whether it takes real-valued readings rather than picks.
    fn takes_readings(&self) -> bool {
        false
    }

    /// The scores that held-out data reached in training, if time slides would not keep this detector's noise.
    fn held_out(&self) -> Option<&Background> {
        None
    }

    /// What of a recording should be slid to set the threshold of its `scorer`, if not all of it as it is.
    fn noise_of(&self, _scorer: &dyn Scorer, _recording: &Recording) -> Result<Option<Recording>> {
        Ok(None)
    }

    /// What training learned, as names and phrases for people to read.
    fn learned(&self, _network: &Network) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Whether sensors may be added to the end of the network without training again.
    fn takes_new_sensors(&self) -> bool {
        false
    }

    /// Events so plain that a threshold above them all can find nothing. By default, every sensor picks at once.
    fn plainest_events(&self, network: &Network) -> Vec<Vec<Observation>> {
        if self.takes_readings() { Vec::new() } else { vec![all_at_once(network)] }
    }

    /// A threshold in the user's terms.
    fn describe(&self, threshold: f64) -> String {
        format!("threshold {threshold:.2}")
    }
}

/// A pick on every sensor, or on the first thousand, which no budget asks for.
pub(crate) fn all_at_once(network: &Network) -> Vec<Observation> {
    (0..network.sensors.count().min(1000) as u32).map(|sensor| Pick::new(Time(0), sensor).into()).collect()
}
