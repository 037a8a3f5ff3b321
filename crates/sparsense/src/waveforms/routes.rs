//! Finds the sensor that a channel or device belongs to.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use sparsense_core::{Progress, Sensors};
use sparsense_io::Matcher;

use crate::{Error, Result};

/// Gives each channel its sensor: one of a list, or else a new one named after its station.
#[derive(Debug, Default)]
pub struct Routes {
    matcher: Option<Matcher>,
    ids: Vec<String>,
    known: FxHashMap<String, Option<u32>>,
    unlisted: BTreeSet<String>,
}

/// `CI.CCC` of `CI.CCC..HHZ`. Any other id is a device's, and is its own station.
fn station_of(id: &str) -> &str {
    match id.match_indices('.').nth(1) {
        Some((end, _)) if id.matches('.').count() == 3 => id[..end].trim_start_matches('.'),
        _ => id,
    }
}

/// A few names, for a message.
pub(super) fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 4;
    let mut names: Vec<_> =
        names.into_iter().take(SHOWN + 1).map(|name| format!("{:?}", name.to_string())).collect();
    names.iter_mut().skip(SHOWN).for_each(|name| *name = "...".into());
    names.join(", ")
}

impl Routes {
    /// Channels of stations that are not among any `sensors` are left out.
    pub fn new(sensors: Option<&Sensors>) -> Self {
        let ids = sensors.map_or_else(Vec::new, |sensors| sensors.ids().to_vec());
        Self { matcher: sensors.map(Matcher::new), ids, ..Self::default() }
    }

    /// The sensors' ids so far.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// The sensor of the channel or device with this id.
    pub fn sensor_of(&mut self, id: &str) -> Option<u32> {
        self.route(id, station_of)
    }

    /// As [`sensor_of`](Self::sensor_of), but a new sensor keeps the whole id, as a table gives it.
    pub(super) fn sensor_called(&mut self, id: &str) -> Option<u32> {
        self.route(id, if self.matcher.is_some() { station_of } else { |id| id })
    }

    fn route(&mut self, id: &str, station_of: fn(&str) -> &str) -> Option<u32> {
        if let Some(&sensor) = self.known.get(id) {
            return sensor;
        }
        let station = station_of(id);
        let sensor = match &mut self.matcher {
            // Codes that are too long or odd for SEED are still matched as a whole.
            Some(matcher) => {
                let code =
                    station.split_once('.').filter(|_| station != id).map_or(station, |(_, code)| code);
                let is_listed = |&name: &&str| {
                    matcher
                        .find(name)
                        .is_some_and(|at| name != code || self.ids[at as usize] == code || code == station)
                };
                [id, station, code].into_iter().find(is_listed).and_then(|name| matcher.resolve(name))
            }
            None => *self.known.entry(station.to_owned()).or_insert_with(|| {
                self.ids.push(station.to_owned());
                Some(self.ids.len() as u32 - 1)
            }),
        };
        if sensor.is_none() {
            self.unlisted.insert(station.to_owned());
        }
        self.known.insert(id.to_owned(), sensor);
        sensor
    }

    /// Remarks on the stations that were left out, and fails if all were.
    pub fn report(&self, progress: &dyn Progress) -> Result<()> {
        self.matcher.iter().try_for_each(Matcher::check_networks)?;
        let theirs = some_of(&self.unlisted);
        match self.unlisted.len() {
            0 => {}
            _ if self.known.values().all(Option::is_none) => {
                return Err(Error::NoWaveformListed { theirs, ours: some_of(&self.ids) });
            }
            1 => progress
                .remark(&format!("left out the waveforms of {theirs}, which match none of the sensors")),
            count => progress.remark(&format!(
                "left out the waveforms of {count} stations that match none of the sensors: {theirs}"
            )),
        }
        Ok(())
    }
}
