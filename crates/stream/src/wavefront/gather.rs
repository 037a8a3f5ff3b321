//! The picks of some sensors over some time, as fits and their rivals see them.

use std::ops::Range;

use sparsense_core::{Marks, Point, Time};

use super::geometry::{ArrayGeometry, Tangent};

/// A gather holds a random share of the sensors in its radius when there are more than this.
const MOST_SENSORS: usize = 3000;

#[derive(Clone, Debug)]
pub(crate) struct Station {
    pub sensor: u32,
    /// East, north and up from the gather's centre, at sea level.
    pub offsets: [f64; 3],
    pub depth: f64,
    /// Its chance picks per second.
    pub rate: f32,
    pub picks: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GatheredPick {
    /// Its number in the history.
    pub number: u64,
    pub seconds: f64,
    pub label: u8,
    pub marks: Marks,
    /// The intensity of such picks if the event in question did not happen.
    pub intensity: f64,
    /// Whether it is neither another event's arrival nor a repeat.
    pub is_free: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Gather {
    pub centre: Point,
    /// Times are in seconds after this.
    pub reference: Time,
    pub now: f64,
    /// Those that have picked come first.
    pub stations: Vec<Station>,
    pub picked: usize,
    pub picks: Vec<GatheredPick>,
}

/// The sensors within `radius` of `centre`, or a sample of them, or of the nearest if they are very many.
pub(crate) fn sensors_near(geometry: &ArrayGeometry, centre: Point, mut radius: f64) -> Vec<u32> {
    let limit = 5 * MOST_SENSORS;
    let within =
        |radius| geometry.index.within(centre, radius).take(limit).map(|sensor| sensor as u32).collect();
    let mut sensors: Vec<u32> = within(radius);
    while sensors.len() == limit && radius > geometry.spacing {
        radius *= 0.5;
        sensors = within(radius);
    }
    let kept = (MOST_SENSORS as f64 / sensors.len() as f64 * f64::from(u32::MAX)) as u32;
    sensors.retain(|&sensor| sensor.wrapping_mul(0x9e37_79b9) <= kept);
    sensors
}

impl Gather {
    /// Gathers `sensors`, each with its chance rate. `add_picks` appends the picks of one, and may correct its rate.
    pub fn new(
        geometry: Option<&ArrayGeometry>,
        (centre, reference, now): (Point, Time, Time),
        sensors: impl Iterator<Item = (u32, f32)>,
        mut add_picks: impl FnMut(u32, &mut f32, &mut Vec<GatheredPick>),
    ) -> Self {
        let map = geometry.map(|geometry| (geometry, Tangent::at(geometry.frame, centre)));
        let room = sensors.size_hint().1.unwrap_or(0);
        let [mut stations, mut silent] = [(); 2].map(|()| Vec::with_capacity(room));
        let mut picks = Vec::with_capacity(room);
        for (rank, (sensor, mut rate)) in sensors.enumerate() {
            let first = picks.len();
            add_picks(sensor, &mut rate, &mut picks);
            // Without positions, the order in which the sensors came stands for their distance.
            let (offsets, depth) = map.map_or(([rank as f64, 0.0, 0.0], 0.0), |(geometry, map)| {
                (map.offsets(geometry.points[sensor as usize]), geometry.depths[sensor as usize])
            });
            let station = Station { sensor, offsets, depth, rate, picks: first..picks.len() };
            if picks.len() > first { stations.push(station) } else { silent.push(station) }
        }
        let picked = stations.len();
        stations.append(&mut silent);
        Self { centre, reference, now: now.since(reference), stations, picked, picks }
    }

    /// Each pick with its station.
    pub fn all_picks(&self) -> impl Iterator<Item = (&Station, &GatheredPick)> {
        let of_station = |station| self.picks_of(station).iter().map(move |pick| (station, pick));
        self.stations[..self.picked].iter().flat_map(of_station)
    }

    #[inline]
    pub fn picks_of(&self, station: &Station) -> &[GatheredPick] {
        &self.picks[station.picks.clone()]
    }
}
