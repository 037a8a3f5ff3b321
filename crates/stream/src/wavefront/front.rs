//! A wavefront: when it reaches each sensor, and how many picks it causes there.

use nalgebra::{Matrix6, Vector6};
use serde::{Deserialize, Serialize};
use sparsense_core::{Point, Time, distance};

use super::{
    Waves,
    gather::Station,
    geometry::Tangent,
    propagation::{Coda, P, Propagation, S},
    sizes::{DetectionCurve, MOST_LIKELY},
    timing::timing_density,
    waves::Path,
};

/// The unknowns of a fit. For a point source they are kilometres east and north, depth, origin seconds, and each
/// wave's slowness. For a plane wave the first two are its slowness east and north, and only the time follows.
pub(crate) type Unknowns = Vector6<f64>;
pub(crate) const DEPTH: usize = 2;
pub(crate) const ORIGIN: usize = 3;
pub(crate) const SLOWNESS: usize = 4;

/// An event may be felt out to this many reaches.
const REACHES_FELT: f64 = 2.5;
/// The chance that a wave which has two paths is picked on the less usual.
pub(crate) const OTHER_PATH_SHARE: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// P and S waves from a hypocentre.
    Point,
    /// One wave from a source too far away for its front to curve.
    Plane,
}

/// The way from a source to a sensor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    /// From the sensor to the epicentre, east and north.
    pub back: [f64; 2],
    /// Zero for a plane wave, which does not fade across the network.
    pub squared_range: f64,
    pub travels: [f64; 2],
    /// Far away, each wave also comes by another path: Pg after Pn, and Sn before Lg.
    pub other_travels: Option<[f64; 2]>,
    squared_distance: f64,
    sensor_depth: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Front {
    pub shape: Shape,
    /// The unknowns are measured from this place and time.
    pub centre: Point,
    pub reference: Time,
    pub unknowns: [f64; 6],
    pub covariance: [[f64; 6]; 6],
    /// The logarithm of the factor by which its timing errors exceed the model's.
    pub log_error: f64,
    /// Its reach is in kilometres.
    pub size: DetectionCurve,
    /// A reach that it is unlikely to exceed.
    pub longest_reach: f64,
}

/// A front's passage over one sensor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Passage {
    pub ray: Ray,
    /// When each wave is expected, in seconds after the front's reference.
    pub expected: [f64; 2],
    /// The chance that the sensor feels the event at all.
    pub chance: f64,
    /// The unit of the coda's time, which grows with the range and with the event's size.
    pub coda_seconds: f64,
}

impl Passage {
    /// How far into the coda a time is.
    #[inline]
    pub fn coda_time(&self, seconds: f64) -> f64 {
        (seconds - self.expected[P]) / self.coda_seconds
    }

    /// When a wave is expected by its other path, if it has one.
    #[inline]
    pub fn other_expected(&self, wave: usize) -> Option<f64> {
        Some(self.expected[wave] + self.ray.other_travels?[wave] - self.ray.travels[wave])
    }

    /// How much later a time is than a wave's nearer path gives.
    pub fn residual(&self, wave: usize, seconds: f64) -> f64 {
        let (first, other) =
            (seconds - self.expected[wave], self.other_expected(wave).map(|expected| seconds - expected));
        other.filter(|other| other.abs() < first.abs()).unwrap_or(first)
    }

    /// The picks per second that the coda adds at a time. A wave that comes by two paths may be picked twice.
    #[inline]
    pub fn coda_rate(&self, model: &Propagation, seconds: f64) -> f64 {
        let diffuse = Coda::stretch(self.coda_time(seconds))
            .map_or(0.0, |stretch| model.coda.0[stretch] / self.coda_seconds);
        let again = |wave: usize| {
            timing_density(self.residual(wave, seconds), 4.0 * model.variance(wave, self.ray.travels[wave]))
        };
        self.chance
            * (diffuse
                + if self.ray.other_travels.is_some() {
                    OTHER_PATH_SHARE * (again(P) + again(S))
                } else {
                    0.0
                })
    }
}

impl Ray {
    /// The usual path of a wave from a source at this depth, or its other one.
    #[inline(always)]
    pub fn path(&self, waves: &Waves, source: f64, wave: usize, is_other: bool) -> Path {
        let direct = waves.paths(self.squared_distance, source, self.sensor_depth)[wave];
        waves
            .head_wave(self.squared_distance, source, &direct)
            .filter(|_| (wave == P) != is_other)
            .unwrap_or(direct)
    }
}

impl Shape {
    /// The waves that it has.
    #[inline]
    pub fn waves(self) -> std::ops::Range<usize> {
        P..if self == Self::Point { S + 1 } else { S }
    }

    /// `offsets` are the sensor's from the point that the unknowns are measured from.
    #[inline(always)]
    pub fn ray(self, waves: &Waves, unknowns: &Unknowns, offsets: [f64; 3], depth: f64) -> Ray {
        if self == Self::Plane {
            let (back, travel) =
                ([offsets[0], offsets[1]], unknowns[0] * offsets[0] + unknowns[1] * offsets[1]);
            return Ray {
                back,
                squared_range: 0.0,
                travels: [travel; 2],
                other_travels: None,
                squared_distance: 0.0,
                sensor_depth: depth,
            };
        }
        let back = [unknowns[0] - offsets[0], unknowns[1] - offsets[1]];
        let squared_distance = back[0].powi(2) + back[1].powi(2) + offsets[2].powi(2);
        let direct = waves.paths(squared_distance, unknowns[DEPTH], depth);
        let head = waves.head_wave(squared_distance, unknowns[DEPTH], &direct[P]).map(|head| head.length);
        let times = |p: f64, s: f64| [p * unknowns[SLOWNESS + P], s * unknowns[SLOWNESS + S]];
        Ray {
            back,
            squared_range: squared_distance + (unknowns[DEPTH] - depth).powi(2),
            travels: times(head.unwrap_or(direct[P].length), direct[S].length),
            other_travels: head.map(|head| times(direct[P].length, head)),
            squared_distance,
            sensor_depth: depth,
        }
    }

    /// How an arrival time changes with each unknown. `path` is from [`Ray::path`].
    #[inline(always)]
    pub fn gradient(self, ray: &Ray, path: Path, unknowns: &Unknowns, wave: usize) -> Unknowns {
        if self == Self::Plane {
            return Unknowns::new(ray.back[0], ray.back[1], 0.0, 1.0, 0.0, 0.0);
        }
        let slowness = unknowns[SLOWNESS + wave];
        let [east, north] = ray.back.map(|back| back * path.per_offset * slowness);
        let [p, s] = [P, S].map(|own| if own == wave { path.length } else { 0.0 });
        Unknowns::new(east, north, path.per_depth * slowness, 1.0, p, s)
    }
}

impl Front {
    pub fn origin(&self) -> Time {
        self.reference.plus(self.unknowns[ORIGIN])
    }

    /// For a plane wave, the place that its time is measured at.
    pub fn epicentre(&self, waves: &Waves) -> Point {
        match self.shape {
            Shape::Point => {
                Tangent::at(waves.geometry.frame, self.centre).walk(self.unknowns[0], self.unknowns[1])
            }
            Shape::Plane => self.centre,
        }
    }

    /// The standard error of the epicentre, in kilometres.
    pub fn place_error(&self) -> f64 {
        (self.covariance[0][0] + self.covariance[1][1]).sqrt()
    }

    fn offset(&self) -> f64 {
        if self.shape == Shape::Point { self.unknowns[0].hypot(self.unknowns[1]) } else { 0.0 }
    }

    /// The distance from its centre within which sensors could feel it.
    pub fn extent(&self, waves: &Waves) -> f64 {
        (REACHES_FELT * self.longest_reach + self.offset()).min(waves.geometry.farthest_from(self.centre))
    }

    /// When the coda has ended on the sensors that felt it, and the S wave has passed all that could.
    pub fn over(&self, waves: &Waves) -> Time {
        let farthest = waves.geometry.farthest_from(self.centre) + self.offset();
        let [near, far] = [self.size.reach, REACHES_FELT * self.longest_reach].map(|distance| {
            let (east, depth) = (self.unknowns[0] + distance.min(farthest), waves.geometry.datum);
            self.passage_at(waves, [east, self.unknowns[1], 0.0], depth)
        });
        let coda_end = near.expected[P].max(self.unknowns[ORIGIN]) + Coda::EDGES[4] * near.coda_seconds;
        self.reference
            .plus(coda_end.max(far.expected[S] + 0.1 * far.coda_seconds) + 3.0 * waves.repeat_seconds())
    }

    #[inline(always)]
    fn passage_at(&self, waves: &Waves, offsets: [f64; 3], depth: f64) -> Passage {
        let ray = self.shape.ray(waves, &self.unknowns.into(), offsets, depth);
        let felt = self.size.reach.min(2.0 * waves.geometry.radius);
        Passage {
            ray,
            expected: ray.travels.map(|travel| self.unknowns[ORIGIN] + travel),
            chance: self.size.chance(ray.squared_range),
            coda_seconds: 0.5 * (ray.squared_range.sqrt() + felt) * self.unknowns[SLOWNESS + S],
        }
    }

    /// When its last phase has passed the farthest sensor that could pick it by luck.
    pub fn gone(&self, waves: &Waves) -> Time {
        let farthest = (3.0 * REACHES_FELT * self.longest_reach)
            .min(waves.geometry.farthest_from(self.centre) + self.offset());
        let passage = self.passage_at(
            waves,
            [self.unknowns[0] + farthest, self.unknowns[1], 0.0],
            waves.geometry.datum,
        );
        self.reference.plus(passage.expected[S] + 0.5 * passage.ray.travels[S].abs())
    }

    #[inline(always)]
    fn delayed(passage: Passage, waves: &Waves, sensor: u32) -> Passage {
        let delay = waves.model.correction(sensor).delay;
        Passage { expected: [P, S].map(|wave| passage.expected[wave] + f64::from(delay[wave])), ..passage }
    }

    /// Its passage over any sensor.
    #[inline]
    pub fn passage(&self, waves: &Waves, sensor: u32) -> Passage {
        let geometry = &waves.geometry;
        let offsets = Tangent::at(geometry.frame, self.centre).offsets(geometry.points[sensor as usize]);
        Self::delayed(self.passage_at(waves, offsets, geometry.depths[sensor as usize]), waves, sensor)
    }

    /// Its passage over a station of the gather that it was fitted to.
    #[inline]
    pub fn passage_over(&self, waves: &Waves, station: &Station) -> Passage {
        Self::delayed(self.passage_at(waves, station.offsets, station.depth), waves, station.sensor)
    }

    /// Whether a sensor is near enough to feel it.
    #[inline]
    pub fn may_reach(&self, waves: &Waves, sensor: u32) -> bool {
        distance(waves.geometry.points[sensor as usize], self.centre)
            <= REACHES_FELT * self.longest_reach + self.offset()
    }

    /// The intensity of a wave's arrival at a sensor that has not picked it yet, allowing for the fit's own error.
    pub fn arrival_intensity(
        &self,
        waves: &Waves,
        sensor: u32,
        passage: &Passage,
        wave: usize,
        seconds: f64,
    ) -> f64 {
        let (model, path) = (&waves.model, passage.ray.path(waves, self.unknowns[DEPTH], wave, false));
        let gradient = self.shape.gradient(&passage.ray, path, &self.unknowns.into(), wave);
        let variance = (2.0 * self.log_error).exp() * model.variance(wave, passage.ray.travels[wave])
            + gradient.dot(&(Matrix6::from(self.covariance) * gradient));
        // How far it reaches is not known until the wave has got there.
        let size = DetectionCurve { reach: (self.size.reach * self.longest_reach).sqrt(), ..self.size };
        let gain = model.shares[wave] * f64::from(model.correction(sensor).gain[wave]);
        let chance = (gain * size.chance(passage.ray.squared_range)).min(MOST_LIKELY);
        chance / (1.0 - 0.5 * chance) * timing_density(seconds - passage.expected[wave], variance)
    }
}
