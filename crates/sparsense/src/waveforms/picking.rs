//! A picker for each station of a network.

use sparsense_core::Observation;
use sparsense_io::{Chunk, Sensitivities};
use sparsense_picker::{PickOptions, Samples, StationPicker};

use crate::{Error, Result};

/// Picks a network's waveforms as they come. A sample plays no part in any message that is already out.
#[derive(Clone, Debug)]
pub struct Picking {
    options: PickOptions,
    sensitivities: Sensitivities,
    stations: std::collections::BTreeMap<u32, StationPicker>,
}

impl Picking {
    /// With no sensitivities, amplitudes are in counts unless the format gives their unit.
    pub fn new(options: PickOptions, sensitivities: Sensitivities) -> Self {
        Self { options, sensitivities, stations: Default::default() }
    }

    /// Takes samples of a sensor, and appends the picks and heartbeats that they complete, in order of time.
    pub fn feed(&mut self, sensor: u32, chunk: &Chunk<'_>, messages: &mut Vec<Observation>) -> Result<()> {
        let &Chunk { id, instrument, components, start, jitter, rate, values, unit, .. } = chunk;
        let unit = unit.or_else(|| self.sensitivities.of(id, start));
        let station = self.stations.entry(sensor).or_insert_with(|| StationPicker::new(sensor, self.options));
        station
            .feed(&Samples { instrument, components, start, jitter, rate, values, unit }, messages)
            .map_err(|cause| Error::InWaveform { id: id.to_owned(), rate, cause })
    }

    /// Appends what the end of the samples completes.
    pub fn finish(&mut self, messages: &mut Vec<Observation>) {
        std::mem::take(&mut self.stations).into_values().for_each(|mut station| station.finish(messages));
    }
}
