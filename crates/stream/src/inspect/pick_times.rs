use sparsense_core::{Error, Pick, Result, Time};

use crate::groups::Lists;

/// The chance that a test names any sensor of a healthy network.
pub(super) const SIGNIFICANCE: f64 = 1e-4;

/// The picks, sensor by sensor.
pub(super) struct PickTimes<'a> {
    pub picks: &'a [Pick],
    times: Lists<Time>,
    /// Where each of those times stands in `picks`.
    pub ranks: Lists<u32>,
    pub sensors: usize,
}

impl<'a> PickTimes<'a> {
    pub fn new(picks: &'a [Pick], sensors: usize) -> Result<Self> {
        Error::check_any("picks", picks.len())?;
        Error::check_size("a pick count", picks.len() as u64, u32::MAX.into())?;
        Error::check_consistent("order of picks", picks.is_sorted_by_key(|pick| pick.time))?;
        picks.iter().try_for_each(|pick| Error::check_index("sensor", pick.sensor as usize, sensors))?;
        let owners = picks.iter().map(|pick| pick.sensor as usize);
        let times = Lists::collect(sensors, owners.clone().zip(picks.iter().map(|pick| pick.time)));
        Ok(Self { picks, times, ranks: Lists::collect(sensors, owners.zip(0..)), sensors })
    }

    pub fn count(&self, sensor: usize) -> usize {
        self.times(sensor).len()
    }

    pub fn times(&self, sensor: usize) -> &[Time] {
        self.times.get(sensor)
    }
}
