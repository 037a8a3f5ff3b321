//! A fitted wavefront: when it reaches each sensor, and which later picks are its own.

use nalgebra::{Matrix6, Vector6};
use serde::{Deserialize, Serialize};
use sparsense_core::{Point, Time, distance};

use super::{
    WaveTables,
    geometry::Tangent,
    hypocentre::TrialHypocentre,
    propagation::{P, Propagation, S, timing_density},
    sizes::DetectionCurve,
};
use crate::{Observation, Source, picks::history::RecentPick};

/// The unknowns of a fit: kilometres east, north and down, origin seconds, and each wave's slowness.
pub(crate) type Unknowns = Vector6<f64>;
pub(crate) const DEPTH: usize = 2;
pub(crate) const ORIGIN: usize = 3;
pub(crate) const SLOWNESS: usize = 4;

/// The coda lasts this long after the S wave, plus this share of its travel time.
const CODA: (f64, f64) = (4.0, 0.35);
/// A front is assigned no pick whose time it predicts with more than this many times a pick's own variance.
const VAGUEST: f64 = 9.0;
/// An event may be felt out to this many reaches.
const REACHES_FELT: f64 = 2.5;

/// After this long a wave has taken several paths, and arrives less sharply than a fit assumes.
const FAR_TRAVEL_S: f64 = 15.0;
/// The best far sensors pick an event out to this many reaches, and this often for each wave.
const FAR_PICKS: (f64, f64) = (5.0, 0.7);
/// A far P wave comes within this share of its travel time, plus this many seconds.
const FAR_ERROR: (f64, f64) = (0.1, 2.0);

/// The straight line from a source to a sensor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    /// From the sensor to the source: east, north and down.
    back: [f64; 3],
    pub squared_distance: f64,
    pub range: f64,
}

impl Ray {
    /// `offsets` are the sensor's from the point that the unknowns are measured from.
    #[inline]
    pub fn new(unknowns: &Unknowns, offsets: [f64; 3]) -> Self {
        let back = [unknowns[0] - offsets[0], unknowns[1] - offsets[1], unknowns[DEPTH]];
        let squared_distance = back[0].powi(2) + back[1].powi(2) + offsets[2].powi(2);
        Self { back, squared_distance, range: (squared_distance + back[2].powi(2)).sqrt().max(1e-6) }
    }

    /// The travel time of a wave's first arrival.
    #[inline]
    pub fn travel(&self, model: &Propagation, unknowns: &Unknowns, wave: usize) -> f64 {
        model.path(wave, self.range).0 * unknowns[SLOWNESS + wave]
    }

    /// How the arrival time changes with each unknown.
    #[inline]
    pub fn gradient(&self, model: &Propagation, unknowns: &Unknowns, wave: usize) -> Unknowns {
        let (length, slope) = model.path(wave, self.range);
        let [east, north, down] = self.back.map(|back| back * slope * unknowns[SLOWNESS + wave] / self.range);
        Unknowns::new(
            east,
            north,
            down,
            1.0,
            if wave == P { length } else { 0.0 },
            if wave == S { length } else { 0.0 },
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Front {
    /// The unknowns are measured from this hypocentre's centre and origin.
    #[serde(rename = "seed")]
    pub trial: TrialHypocentre,
    pub unknowns: [f64; 6],
    pub covariance: [[f64; 6]; 6],
    pub size: DetectionCurve,
    pub longest_reach: f64,
}

/// What a front makes of a later pick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    Unrelated,
    /// It came between the P wave and the end of the coda.
    InCoda,
    /// It is one of the front's arrivals.
    Arrival,
}

impl Front {
    pub fn origin(&self) -> Time {
        self.trial.origin.plus(self.unknowns[ORIGIN])
    }

    pub fn epicentre(&self, waves: &WaveTables) -> Point {
        Tangent::at(waves.geometry.frame, self.trial.centre).walk(self.unknowns[0], self.unknowns[1])
    }

    pub fn source(&self, waves: &WaveTables) -> Source {
        Source { epicentre: self.epicentre(waves), depth: self.unknowns[DEPTH], origin: self.origin() }
    }

    /// The standard error of the epicentre, in kilometres.
    pub fn place_error(&self) -> f64 {
        (self.covariance[0][0] + self.covariance[1][1]).sqrt()
    }

    fn extent(&self, waves: &WaveTables) -> f64 {
        (REACHES_FELT * self.longest_reach)
            .min(waves.geometry.farthest_from(self.trial.centre) + self.trial.width)
    }

    /// When the coda ends on the farthest sensor that could feel it.
    pub fn over(&self, waves: &WaveTables) -> Time {
        self.origin().plus(CODA.0 + (1.0 + CODA.1) * waves.model.travel(S, self.extent(waves)))
    }

    /// A start for fitting again, with all the sensors that could feel it.
    pub fn as_trial(&self, waves: &WaveTables) -> TrialHypocentre {
        let time_error = 0.5 * self.place_error().min(self.trial.width) * waves.model.slowness[P].mean;
        let (centre, origin, max_distance) = (self.epicentre(waves), self.origin(), self.extent(waves));
        TrialHypocentre { centre, origin, time_error, max_distance, size: self.size, ..self.trial }
    }

    /// The picks per second that its waves add on a far sensor, at the time of a pick there.
    pub fn far_field_rate(&self, waves: &WaveTables, pick: &Observation) -> f64 {
        let away = distance(waves.geometry.points[pick.sensor as usize], self.trial.centre);
        let (elapsed, reach) = (pick.time.since(self.origin()), FAR_PICKS.0 * self.longest_reach);
        let [p, s] = [P, S].map(|wave| waves.model.travel(wave, away));
        let (error, coda_end) = (FAR_ERROR.0 * p + FAR_ERROR.1, CODA.0 + (1.0 + CODA.1) * s);
        if p < FAR_TRAVEL_S || !(p - error..coda_end).contains(&elapsed) {
            return 0.0;
        }
        let seconds = if elapsed < p + error { 2.0 * error } else { 0.5 * (coda_end - p) };
        DetectionCurve { strength: FAR_PICKS.1, reach }.chance(away * away) / seconds
    }

    /// `last_assigned` is the time of the sensor's last pick that is assigned to this front.
    pub fn relation(&self, waves: &WaveTables, entry: &RecentPick, last_assigned: Option<Time>) -> Relation {
        let (model, sensor, unknowns) =
            (&waves.model, entry.pick.sensor as usize, Unknowns::from(self.unknowns));
        let (point, extent) = (waves.geometry.points[sensor], REACHES_FELT * self.longest_reach);
        if distance(point, self.trial.centre) > extent + self.trial.width {
            return Relation::Unrelated;
        }
        let ray = Ray::new(&unknowns, Tangent::at(waves.geometry.frame, self.trial.centre).offsets(point));
        let (elapsed, correction) = (entry.pick.time.since(self.origin()), model.correction(sensor));
        let travels = [P, S].map(|wave| ray.travel(model, &unknowns, wave));
        if elapsed < 0.7 * travels[P] - CODA.0 || elapsed > CODA.0 + (1.0 + CODA.1) * travels[S] {
            return Relation::Unrelated;
        }
        let chance = DetectionCurve { reach: self.longest_reach, ..self.size }.chance(ray.squared_distance);
        let is_arrival = |wave: usize| {
            let gradient = ray.gradient(model, &unknowns, wave);
            let variance = model.variance(wave, travels[wave])
                + gradient.dot(&(Matrix6::from(self.covariance) * gradient));
            let second = model.second_path(wave, ray.range).map(|length| length * unknowns[SLOWNESS + wave]);
            [travels[wave]].into_iter().chain(second).any(|travel| {
                let error = elapsed - f64::from(correction.delay[wave]) - travel;
                let odds =
                    chance * model.shares[wave] * timing_density(error, variance) / f64::from(entry.rate);
                let is_taken = last_assigned.is_some_and(|time| {
                    time.since(self.origin()) > 0.5 * (travels[P] + travel) || travel == travels[P]
                });
                !is_taken
                    && error * error < 12.0 * variance
                    && odds > 0.3
                    && variance < VAGUEST * model.variance(wave, travel)
            })
        };
        if is_arrival(P) || is_arrival(S) {
            Relation::Arrival
        } else if elapsed > 0.9 * travels[P] - 0.5 {
            Relation::InCoda
        } else {
            Relation::Unrelated
        }
    }
}
