//! A picker for each station of a network.

use std::collections::{BTreeMap, BTreeSet};

use sparsense_core::{Observation, Progress};
use sparsense_io::{Chunk, Sensitivities};
use sparsense_picker::{PickOptions, Samples, StationPicker};

use super::routes::some_of;
use crate::{Error, Result};

/// Picks a network's waveforms as they come. A sample plays no part in any message that is already out.
#[derive(Clone, Debug)]
pub struct Picking {
    options: PickOptions,
    sensitivities: Sensitivities,
    /// By sensor, and then by id for the devices and tables whose chunks hold all their channels.
    stations: BTreeMap<u32, BTreeMap<String, StationPicker>>,
    pub(super) shortfalls: Shortfalls,
}

/// The channels that gave less than a user may expect.
#[derive(Clone, Debug, Default)]
pub(super) struct Shortfalls {
    passed_over: BTreeSet<String>,
    uncalibrated: BTreeSet<String>,
}

impl Shortfalls {
    pub fn add(&mut self, mut other: Self) {
        self.passed_over.append(&mut other.passed_over);
        self.uncalibrated.append(&mut other.uncalibrated);
    }

    pub fn remark(&self, progress: &dyn Progress) {
        for (channels, trouble) in [
            (&self.passed_over, "channels passed over for their station's faster ones of ground motion"),
            (
                &self.uncalibrated,
                "channels with no sensitivity to velocity or acceleration, whose amplitudes stay in counts",
            ),
        ] {
            if !channels.is_empty() {
                progress.remark(&format!("{trouble} ({}): {}", channels.len(), some_of(channels)));
            }
        }
    }
}

impl Picking {
    /// With no sensitivities, amplitudes are in counts unless the format gives their unit.
    pub fn new(options: PickOptions, sensitivities: Sensitivities) -> Self {
        Self { options, sensitivities, stations: BTreeMap::new(), shortfalls: Shortfalls::default() }
    }

    /// Takes samples of a sensor, and appends the picks and heartbeats that they complete, in order of time.
    pub fn feed(&mut self, sensor: u32, chunk: &Chunk<'_>, messages: &mut Vec<Observation>) -> Result<()> {
        let &Chunk { id, instrument, components, start, jitter, rate, values, unit, .. } = chunk;
        let unit = unit.or_else(|| self.sensitivities.of(id, start));
        let (pickers, key) =
            (self.stations.entry(sensor).or_default(), if instrument.is_empty() { id } else { "" });
        let station = match pickers.get_mut(key) {
            Some(station) => station,
            None => pickers.entry(key.to_owned()).or_insert(StationPicker::new(sensor, self.options)),
        };
        let samples = Samples { instrument, components, start, jitter, rate, values, unit };
        let shortfall = match unit {
            _ if !station.uses(&samples) => Some(&mut self.shortfalls.passed_over),
            None if !self.sensitivities.is_empty() => Some(&mut self.shortfalls.uncalibrated),
            _ => None,
        };
        shortfall.filter(|channels| !channels.contains(id)).map(|channels| channels.insert(id.to_owned()));
        station.feed(&samples, messages).map_err(|cause| Error::InWaveform { id: id.to_owned(), rate, cause })
    }

    /// Appends what the end of the samples completes.
    pub fn finish(&mut self, messages: &mut Vec<Observation>) {
        std::mem::take(&mut self.stations)
            .into_values()
            .flat_map(BTreeMap::into_values)
            .for_each(|mut station| station.finish(messages));
    }
}
