//! A simple earthquake simulator, after section 6.4 of Faulkner et al. (2013).
//!
//! A source is drawn from a [`Prior`]. Its P and S waves travel at constant speeds, and a sensor at
//! distance `r` from the hypocentre of a quake of magnitude `M` picks the P wave with probability
//!
//! ```text
//! reliability / (1 + (r / R)^4),    R = reach * 10^(0.4 (M - 3))
//! ```
//!
//! The paper gives no formula for this; the one here is a logistic curve in the logarithm of
//! amplitude. It is cut off at `4 R`, where it is below 0.4%. A quake costs time in proportion to the
//! sensors within that distance, whatever the size of the network.
//!
//! ```
//! use sparsense_core::{Frame, Positions, Seed};
//! use sparsense_models::quake::{Prior, Recording, Simulator, Waves};
//!
//! let grid = (0..100).map(|at| [5.0 * f64::from(at % 10), 5.0 * f64::from(at / 10)]).collect();
//! let simulator = Simulator::new(&Positions::new(Frame::Planar, grid)?, Waves::default(), Prior::uniform())?;
//! let stream = simulator.stream(&Recording::default(), Seed(1))?;
//! assert!(!stream.quakes().is_empty());
//! assert!(stream.is_sorted_by_key(|pick| pick.time));
//! # Ok::<(), sparsense_core::Error>(())
//! ```

mod prior;
mod stream;

pub use prior::Prior;
use prior::Sources;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use sparsense_core::{
    Error, Frame, NeighbourIndex, Phase, Pick, Point, Positions, Positive, Quake, Result, Time, distance,
};
pub use stream::{PickStream, Recording};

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
        check_within("the timing error", "from 0 to 3600 seconds", 0.0..=3600.0, self.timing_error)?;
        check_within("the reliability", "above 0 and at most 1", f64::MIN_POSITIVE..=1.0, self.reliability)?;
        check_within("the share of S picks", "from 0 to 1", 0.0..=1.0, self.s_share)
    }

    /// `R` of the formula.
    fn reach_of(&self, quake: &Quake) -> f64 {
        let excess = quake.magnitude.unwrap_or(REFERENCE_MAGNITUDE) - REFERENCE_MAGNITUDE;
        self.reach * 10f64.powf(REACH_EXPONENT * excess)
    }
}

fn check_within(
    what: &'static str,
    expected: &'static str,
    range: std::ops::RangeInclusive<f64>,
    value: f64,
) -> Result<()> {
    if range.contains(&value) { Ok(()) } else { Err(Error::OutOfRange { what, expected, value }) }
}

/// Quakes on one network.
#[derive(Debug)]
pub struct Simulator {
    frame: Frame,
    points: Vec<Point>,
    index: NeighbourIndex,
    waves: Waves,
    sources: Sources,
}

impl Simulator {
    /// Checks the settings. A catalogue's coordinates must be in the sensors' frame, and only its
    /// quakes that have a sensor within their reach are kept.
    pub fn new(positions: &Positions, waves: Waves, prior: Prior) -> Result<Self> {
        waves.check()?;
        let points = positions.points();
        let sources = Sources::new(prior, positions)?;
        let index = NeighbourIndex::new(&points);
        let mut simulator =
            Self { frame: positions.frame(), points, index, waves, sources: Sources::Listed(Vec::new()) };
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

    fn is_in_reach(&self, quake: &Quake) -> bool {
        let nearest = quake.epicentre.and_then(|place| self.index.nearest(self.frame.point(place)).next());
        nearest.is_some_and(|(_, distance)| distance <= self.waves.reach_of(quake))
    }
}

#[cfg(test)]
mod tests;
