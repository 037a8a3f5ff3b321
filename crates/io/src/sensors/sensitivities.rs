//! What a channel's counts mean.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use sparsense_core::{Motion, Time};

use super::ChannelColumns;
use crate::{Result, Row, SensorColumn, TableReader, units};

const SCALE: &[&str] = &["scale", "sensitivity"];
const SCALE_UNITS: &[&str] = &["scaleunits", "sensitivityunits", "inputunits", "units", "unit"];

#[derive(Clone, Copy, Debug)]
struct Epoch {
    since: Option<Time>,
    until: Option<Time>,
    per_count: (f64, Motion),
}

/// The ground motion in one count of each channel that a list of sensors describes.
#[derive(Clone, Debug, Default)]
pub struct Sensitivities(Arc<FxHashMap<String, Vec<Epoch>>>);

impl Sensitivities {
    /// The metres a second, or metres a second squared, in one count of a channel such as `CI.CCC..HHZ`.
    ///
    /// A row without a channel speaks for its whole station.
    pub fn of(&self, channel: &str, time: Time) -> Option<(f64, Motion)> {
        if self.0.is_empty() {
            return None;
        }
        let (_, without_network) = channel.split_once('.')?;
        let station = |id: &str| Some(format!("{}..", id.rsplitn(3, '.').nth(2)?));
        let epochs = [channel, without_network]
            .iter()
            .find_map(|&id| self.0.get(id).or_else(|| self.0.get(&station(id)?)))?;
        let holds =
            |epoch: &&Epoch| epoch.since <= Some(time) && epoch.until.is_none_or(|until| time <= until);
        epochs.iter().filter(holds).max_by_key(|epoch| epoch.since).map(|epoch| epoch.per_count)
    }

    /// Whether no channel has one.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Counts per unit of ground motion, and that unit.
pub(super) struct SensitivityColumns {
    sensor: SensorColumn,
    details: ChannelColumns,
    scale: usize,
    units: usize,
}

impl SensitivityColumns {
    pub fn of(table: &TableReader) -> Result<Option<Self>> {
        let Some(scale) = table.column(SCALE)? else { return Ok(None) };
        let Some(units) = table.column(SCALE_UNITS)? else { return Ok(None) };
        Ok(Some(Self { sensor: SensorColumn::of(table)?, details: ChannelColumns::of(table)?, scale, units }))
    }

    pub fn used(&self) -> Vec<usize> {
        vec![self.scale, self.units]
    }

    /// Channels that measure neither velocity nor acceleration are passed over.
    pub fn add(&self, row: &Row<'_>, sensitivities: &mut Sensitivities) {
        let scale = row.as_number(self.scale).map(f64::abs).filter(|scale| scale.is_normal());
        let unit = units::of_motion(row.text(self.units)).filter(|&(_, motion)| motion != Motion::Counts);
        if let (Some(scale), Some((factor, motion)), Ok(sensor)) = (scale, unit, self.sensor.read(row)) {
            let [since, until] = [self.details.start, self.details.end].map(|column| row.time(column?).ok());
            let is_whole = sensor.matches('.').count() == 3;
            let id =
                if is_whole { sensor.into_owned() } else { format!("{sensor}.{}", self.details.code(row)) };
            Arc::make_mut(&mut sensitivities.0).entry(id).or_default().push(Epoch {
                since,
                until,
                per_count: (factor / scale, motion),
            });
        }
    }
}
