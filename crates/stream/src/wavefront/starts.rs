//! Where else a fit might start. The likelihood has several modes: a deep source imitates a shallow one with
//! faster waves, and a far one imitates a plane wave, until the S wave tells them apart.

use nalgebra::{Matrix3, Vector3};
use sparsense_core::robust::median;

use super::{
    Waves,
    fit::Start,
    front::{DEPTH, ORIGIN, Shape},
    gather::{Gather, GatheredPick, Station},
    propagation::{P, S},
    sizes::DetectionCurve,
};

/// The first pick of each sensor that an event is known by.
pub(crate) struct Onsets<'a> {
    waves: &'a Waves,
    picks: Vec<(&'a Station, f64)>,
    /// The mean place of their sensors: east, north and depth.
    middle: [f64; 3],
    /// The root mean square distance from there, or the spacing if that is more.
    pub radius: f64,
}

impl<'a> Onsets<'a> {
    /// Takes the picks with these numbers, ascending. `None` if there are none.
    pub fn new(waves: &'a Waves, gather: &'a Gather, numbers: &[u64]) -> Option<Self> {
        Self::among(waves, gather, |_, pick| numbers.binary_search(&pick.number).is_ok())
    }

    /// Takes the picks that are `known`. `None` if there are none.
    pub fn among(
        waves: &'a Waves,
        gather: &'a Gather,
        known: impl Fn(&Station, &GatheredPick) -> bool,
    ) -> Option<Self> {
        let first = |station: &'a Station| {
            let own = gather.picks_of(station).iter().filter(|pick| known(station, pick));
            Some((station, own.map(|pick| pick.seconds).reduce(f64::min)?))
        };
        let picks: Vec<_> = gather.stations[..gather.picked].iter().filter_map(first).collect();
        let middle = middle_of(&picks)?;
        let squared = |(station, _): &(&Station, f64)| {
            (Vector3::from(place(station)) - Vector3::from(middle)).norm_squared()
        };
        let radius = (picks.iter().map(squared).sum::<f64>() / picks.len() as f64).sqrt();
        Some(Self { waves, picks, middle, radius: radius.max(waves.geometry.spacing) })
    }

    /// A start whose origin time and tolerance suit the picks as P waves.
    fn timed(&self, mut start: Start) -> Start {
        let origins = || {
            self.picks.iter().map(|(station, seconds)| {
                seconds
                    - start.shape.ray(self.waves, &start.unknowns, station.offsets, station.depth).travels[P]
            })
        };
        let origin = median(origins()).unwrap_or(0.0);
        let scatter = median(origins().map(|each| (each - origin).abs())).unwrap_or(0.0);
        start.time_error = (2.0 * scatter).max(self.waves.model.pick_error[P]);
        start.unknowns[ORIGIN] = origin;
        start
    }

    fn point(&self, [east, north, depth]: [f64; 3]) -> Start {
        let (geometry, range) =
            (&self.waves.geometry, Vector3::from([east, north, depth]) - Vector3::from(self.middle));
        let size = DetectionCurve { strength: 0.7, reach: 2.0 * range.norm().hypot(self.radius) };
        let depth = depth.max(geometry.ceiling + 0.1 * geometry.spacing);
        self.timed(Start::at(self.waves, [east, north, depth], 0.0, 0.0, size))
    }

    fn earliest(&self) -> [f64; 3] {
        let mut earliest = self.picks.clone();
        earliest.sort_by(|a, b| a.1.total_cmp(&b.1));
        middle_of(&earliest[..earliest.len().div_ceil(3)]).unwrap_or(self.middle)
    }

    /// Sources under the earliest picks: at the usual depth, shallow and deep.
    pub fn below(&self) -> [Start; 3] {
        let [east, north, top] = self.earliest();
        [self.waves.model.depth.mean, top + 0.2 * self.radius, top + 2.0 * self.radius]
            .map(|depth| self.point([east, north, depth]))
    }

    /// Sources on each side of the earliest picks. Sensors along a line cannot tell a source from its mirror image.
    pub fn around(&self) -> [Start; 4] {
        let ([east, north, _], depth) = (self.earliest(), self.waves.model.depth.mean);
        [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(right, up)| {
            self.point([east + 0.6 * right * self.radius, north + 0.6 * up * self.radius, depth])
        })
    }

    /// The least-squares plane wave.
    pub fn plane(&self) -> Start {
        let damping = (0.1 * self.radius).powi(2);
        let (mut normal, mut right_side) =
            (Matrix3::from_diagonal(&Vector3::new(damping, damping, 0.0)), Vector3::zeros());
        for &(station, seconds) in &self.picks {
            let row = Vector3::new(station.offsets[0], station.offsets[1], 1.0);
            (normal, right_side) = (normal + row * row.transpose(), right_side + row * seconds);
        }
        let slowness = normal.cholesky().map_or_else(Vector3::zeros, |factor| factor.solve(&right_side));
        let size = DetectionCurve { strength: 0.7, reach: self.radius };
        self.timed(Start {
            shape: Shape::Plane,
            ..Start::at(self.waves, [slowness[0], slowness[1], 0.0], 0.0, 0.0, size)
        })
    }

    /// The source from which S would come `lag` seconds after P, in the direction that the picks came from.
    pub fn with_s_after(&self, lag: f64) -> Start {
        let [p, s] = [P, S].map(|wave| self.waves.model.slowness[wave].mean);
        let (range, plane) = (lag / (s - p).max(0.1 * p), self.plane().unknowns);
        let across = (plane[0].hypot(plane[1]) / p).max(1e-9);
        // A shallow source looks level whatever its depth, so the direction cannot tell how shallow.
        let (level, down) = (across.min(1.0), (1.0 - across * across).max(0.01).sqrt());
        let [east, north] = [0, 1].map(|axis| self.middle[axis] - range * level * plane[axis] / (across * p));
        self.point([east, north, self.middle[DEPTH] + range * down])
    }

    /// The source for which each sensor's next free pick is its S wave.
    pub fn with_s_next(&self, gather: &Gather) -> Option<Start> {
        let lag = |&(station, onset): &(&Station, f64)| {
            let later = gather.picks_of(station).iter().filter(|pick| pick.is_free && pick.seconds > onset);
            later.map(|pick| pick.seconds - onset).reduce(f64::min)
        };
        median(self.picks.iter().filter_map(lag)).map(|lag| self.with_s_after(lag))
    }

    /// The median time by which these picks follow the onsets on their own sensors, or failing that on any.
    pub fn lag_of(&self, later: impl Iterator<Item = (u32, f64)>) -> Option<f64> {
        let usual = median(self.picks.iter().map(|pick| pick.1))?;
        let onset =
            |sensor: u32| self.picks.iter().find(|pick| pick.0.sensor == sensor).map_or(usual, |pick| pick.1);
        median(later.take(self.picks.len().min(64)).map(|(sensor, seconds)| seconds - onset(sensor)))
            .filter(|&lag| lag > 0.0)
    }
}

fn place(station: &Station) -> [f64; 3] {
    [station.offsets[0], station.offsets[1], station.depth]
}

fn middle_of(picks: &[(&Station, f64)]) -> Option<[f64; 3]> {
    let sum = picks.iter().map(|pick| Vector3::from(place(pick.0))).reduce(|sum, place| sum + place)?;
    Some((sum / picks.len() as f64).into())
}
