//! Decides which channels of a station are one sensor.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use sparsense_core::{Frame, Point, Sensors, Time, distance};

use crate::{
    Result,
    matcher::{instrument_of, location_of, station_of},
};

/// Channels further apart than this are instruments of an array that shares one station code.
const STATION_RADIUS_KM: f64 = 0.1;
/// A vault is no deeper than this, and the levels of a borehole string are no closer.
const VAULT_DEPTH_KM: f64 = 0.005;

/// What the row that counts says of a sensor. Heights are in kilometres.
#[derive(Clone, Copy)]
pub(super) struct Siting {
    pub line: u64,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub place: Option<[f64; 2]>,
    pub elevation: Option<f64>,
    pub depth: f64,
}

/// Whether points on the map, each with a height, are one site.
fn stand_together(sites: impl Iterator<Item = (Point, f64)> + Clone) -> bool {
    let Some((centre, level)) = sites.clone().next() else { return true };
    sites.into_iter().all(|(point, height)| {
        distance(centre, point) <= STATION_RADIUS_KM && (height - level).abs() <= VAULT_DEPTH_KM
    })
}

/// Whether a channel code is that of a seismometer, an accelerometer or a geophone, or says nothing.
fn senses_ground_motion(channel: &str) -> bool {
    channel.len() < 2 || b"HLNPG".contains(&channel.as_bytes()[1]) && !channel.starts_with(['L', 'V', 'U'])
}

/// The latest siting of each instrument, by station, from a table with location or channel codes.
#[derive(Default)]
pub(super) struct Instruments(FxHashMap<usize, IndexMap<String, Siting>>);

impl Instruments {
    /// `code` is `LOCATION.CHANNEL`.
    pub fn add(&mut self, index: usize, station: &str, code: &str, here: Siting) {
        let id = format!("{station}.{code}");
        let channel = code.rsplit('.').next().unwrap_or_default();
        if station_of(&id) == Some(station) && senses_ground_motion(channel) {
            let id = if channel.is_empty() { location_of(&id) } else { instrument_of(&id) };
            let held = self.0.entry(index).or_default().entry(id.to_owned()).or_insert(here);
            *held = if here.since > held.since { here } else { *held };
        }
    }

    /// Puts its instruments in place of each station whose present ones do not stand together.
    pub fn set_apart(
        mut self,
        ids: Vec<String>,
        sitings: Vec<Siting>,
        frame: Frame,
    ) -> (Vec<String>, Vec<Siting>) {
        if self.0.is_empty() {
            return (ids, sitings);
        }
        let mut sensors = Vec::new();
        for (index, (id, siting)) in ids.into_iter().zip(sitings).enumerate() {
            let mut instruments = self.0.remove(&index).unwrap_or_default();
            let latest = instruments.values().filter_map(|siting| siting.since).max();
            let is_present = |siting: &&Siting| siting.until.is_none() || siting.until > latest;
            if already_allow_for_depth(instruments.values().filter(is_present)) {
                instruments.values_mut().for_each(|siting| siting.depth = 0.0);
            }
            let mut present = instruments.values().filter(is_present);
            let site = |siting: &Siting| {
                (
                    frame.point(siting.place.unwrap_or_default()),
                    siting.elevation.unwrap_or(0.0) - siting.depth,
                )
            };
            if stand_together(present.clone().map(site)) {
                sensors.push((id, present.next().copied().unwrap_or(siting)));
            } else {
                sensors.extend(instruments);
            }
        }
        sensors.into_iter().unzip()
    }
}

/// The FDSN asks for the elevation of the sensor, but many networks give that of the ground. It is the sensor's
/// if it falls as the depth grows.
fn already_allow_for_depth<'a>(mut sitings: impl Iterator<Item = &'a Siting>) -> bool {
    let Some(first) = sitings.next() else { return false };
    sitings.any(|other| {
        let deeper = other.depth - first.depth;
        let lower = first.elevation.zip(other.elevation).map_or(0.0, |(first, other)| first - other);
        deeper != 0.0 && (lower - deeper).abs() < 0.5 * deeper.abs()
    })
}

/// Makes one sensor, `CI.CCC`, of channels such as `CI.CCC..HH` and `CI.CCC..HN` that stand together. Where
/// a station's do not, those of one location or one instrument may. Other sensors keep their ids and their order.
pub(crate) fn merge_channels(mut sensors: Sensors) -> Result<Sensors> {
    let groupings: [fn(&str) -> Option<&str>; 3] = [
        station_of,
        |id| station_of(id).map(|_| location_of(id)),
        |id| station_of(id).map(|_| instrument_of(id)),
    ];
    for group_of in groupings {
        sensors = merge(sensors, group_of)?;
    }
    Ok(sensors)
}

fn merge(sensors: Sensors, group_of: fn(&str) -> Option<&str>) -> Result<Sensors> {
    let mut groups = FxHashMap::<&str, Vec<usize>>::default();
    for (index, id) in sensors.ids().iter().enumerate() {
        if let Some(group) = group_of(id) {
            groups.entry(group).or_default().push(index);
        }
    }
    let site = |&index: &usize| {
        sensors.positions().map_or(([0.0; 3], 0.0), |positions| {
            let height = positions.elevations().map_or(0.0, |heights| heights[index]);
            (positions.frame().point(positions.coordinates()[index]), height)
        })
    };
    groups.retain(|_, group| group.len() > 1 && stand_together(group.iter().map(site)));
    if groups.is_empty() {
        return Ok(sensors);
    }
    let kept = sensors.ids().iter().enumerate().filter_map(|(index, id)| {
        match group_of(id).and_then(|group| groups.get_key_value(group)) {
            Some((&name, group)) => (group[0] == index).then(|| (index, name.to_owned())),
            None => Some((index, id.clone())),
        }
    });
    let (indices, ids): (Vec<_>, Vec<_>) = kept.unzip();
    Ok(Sensors::new(ids, sensors.positions().map(|all| all.select(&indices)))?)
}
