//! One quake: its source, and the picks of its arrivals.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use sparsense_core::{
    Error, Frame, NeighbourIndex, Phase, Pick, Point, Positions, Positive, Quake, Result, Time, distance,
};

use super::prior::{Prior, SourceSampler};

// These are plausible round values for local crustal quakes, and are not fitted to any catalogue.
const REFERENCE_MAGNITUDE: f64 = 3.0;
/// Tenfold the reach for every 2.5 units of magnitude.
const REACH_EXPONENT: f64 = 0.4;
const CUT_OFF_REACHES: f64 = 4.0;
/// For a catalogued quake that lacks one.
const USUAL_DEPTH_KM: f64 = 8.0;
/// How often a draw that no sensor feels is repeated.
const ATTEMPTS: usize = 1000;

/// How waves travel and how sensors respond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waves {
    /// The speed of the P wave, in km/s.
    pub p_speed: f64,
    /// The speed of the S wave, in km/s.
    pub s_speed: f64,
    /// The standard deviation of a pick's time, in seconds.
    pub timing_error: f64,
    /// The distance in km at which a magnitude 3 quake is picked half as often as at its source.
    pub reach: f64,
    /// The chance that a sensor right at the source picks the P wave.
    pub reliability: f64,
    /// The chance of picking the S wave, as a share of the chance of picking the P wave.
    pub s_share: f64,
}

impl Default for Waves {
    fn default() -> Self {
        Self { p_speed: 6.0, s_speed: 3.5, timing_error: 0.15, reach: 25.0, reliability: 0.8, s_share: 0.6 }
    }
}

impl Waves {
    fn check(&self) -> Result<()> {
        Positive::new("the P wave speed", self.p_speed)?;
        Positive::new("the S wave speed", self.s_speed)?;
        Positive::new("the reach", self.reach)?;
        let Self { timing_error: error, reliability, s_share, .. } = *self;
        let inside = (0.0..=3600.0).contains(&error);
        Error::check_range(inside, "the timing error", "from 0 to 3600 seconds", error)?;
        let is_chance = (f64::MIN_POSITIVE..=1.0).contains(&reliability);
        Error::check_range(is_chance, "the reliability", "above 0 and at most 1", reliability)?;
        Error::check_range((0.0..=1.0).contains(&s_share), "the share of S picks", "from 0 to 1", s_share)
    }

    /// `R` of the formula.
    fn reach_of(&self, quake: &Quake) -> f64 {
        let excess = quake.magnitude.unwrap_or(REFERENCE_MAGNITUDE) - REFERENCE_MAGNITUDE;
        self.reach * 10f64.powf(REACH_EXPONENT * excess)
    }
}

/// Quakes on one network.
#[derive(Debug)]
pub struct Simulator {
    frame: Frame,
    points: Vec<Point>,
    index: NeighbourIndex,
    waves: Waves,
    sources: SourceSampler,
}

impl Simulator {
    /// Checks the settings. A catalogue's coordinates must be in the sensors' frame, and only its
    /// quakes that have a sensor within their reach are kept.
    pub fn new(positions: &Positions, waves: Waves, prior: Prior) -> Result<Self> {
        waves.check()?;
        let points = positions.points();
        let sources = SourceSampler::new(prior, positions)?;
        let index = NeighbourIndex::new(&points);
        let mut simulator = Self {
            frame: positions.frame(),
            points,
            index,
            waves,
            sources: SourceSampler::Listed(Vec::new()),
        };
        simulator.sources = sources.keeping(|quake| simulator.is_in_reach(quake))?;
        Ok(simulator)
    }

    /// The number of sensors.
    pub fn sensors(&self) -> usize {
        self.points.len()
    }

    /// Draws a quake at time 0. Its epicentre is within reach of a sensor, unless the prior all but
    /// rules that out.
    pub fn source(&self, rng: &mut impl Rng) -> Quake {
        let mut quake = self.sources.draw(rng);
        for _ in 0..ATTEMPTS {
            if self.is_in_reach(&quake) {
                break;
            }
            quake = self.sources.draw(rng);
        }
        Quake { time: Time(0), ..quake }
    }

    /// The P and S picks of one quake, in order of time. None comes before the origin.
    pub fn arrivals(&self, quake: &Quake, rng: &mut impl Rng) -> Vec<Pick> {
        let Some(epicentre) = quake.epicentre.map(|place| self.frame.point(place)) else { return Vec::new() };
        let Waves { p_speed, s_speed, timing_error, reliability, s_share, .. } = self.waves;
        let (reach, depth) = (self.waves.reach_of(quake), quake.depth.unwrap_or(USUAL_DEPTH_KM));
        let mut picks = Vec::new();
        for sensor in self.index.within(epicentre, CUT_OFF_REACHES * reach) {
            let path = distance(self.points[sensor], epicentre).hypot(depth);
            let chance = reliability / (1.0 + (path / reach).powi(4));
            for (phase, speed, chance) in [(Phase::P, p_speed, chance), (Phase::S, s_speed, chance * s_share)]
            {
                if rng.random::<f64>() < chance {
                    let delay = path / speed + timing_error * rng.sample::<f64, _>(StandardNormal);
                    picks.push(Pick { phase, ..Pick::new(quake.time.plus(delay.max(0.0)), sensor as u32) });
                }
            }
        }
        picks.sort_unstable();
        picks
    }

    /// Draws a quake that some sensor picks, and returns the sensors, ascending, that have picked by
    /// `seconds` after the first did.
    pub fn pattern(&self, seconds: f64, rng: &mut impl Rng) -> Vec<usize> {
        let mut draws = (0..ATTEMPTS).map(|_| self.arrivals(&self.source(rng), rng));
        let picks = draws.find(|picks| !picks.is_empty()).unwrap_or_default();
        let early = picks.iter().take_while(|pick| pick.time.since(picks[0].time) <= seconds);
        let mut sensors: Vec<_> = early.map(|pick| pick.sensor as usize).collect();
        sensors.sort_unstable();
        sensors.dedup();
        sensors
    }

    /// The kilometres from a quake to a sensor at some height, and the quake's magnitude.
    pub(super) fn path(&self, sensor: usize, height: f64, quake: &Quake) -> Option<(f64, f64)> {
        let across = distance(self.points[sensor], self.frame.point(quake.epicentre?));
        let path = across.hypot(quake.depth.unwrap_or(USUAL_DEPTH_KM) + height);
        Some((path, quake.magnitude.unwrap_or(REFERENCE_MAGNITUDE)))
    }

    pub(super) fn speeds(&self) -> [f64; 2] {
        [self.waves.p_speed, self.waves.s_speed]
    }

    fn is_in_reach(&self, quake: &Quake) -> bool {
        let nearest = quake.epicentre.and_then(|place| self.index.nearest(self.frame.point(place)).next());
        nearest.is_some_and(|(_, distance)| distance <= self.waves.reach_of(quake))
    }
}
