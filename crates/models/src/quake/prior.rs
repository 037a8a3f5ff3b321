//! Where quakes happen, and how large they are.

use rand::{Rng, RngExt};
use sparsense_core::{Error, Frame, Positions, Quake, Result, Time, order::range};

/// Uniform sources cover the sensors' bounding box, grown on each side by this share of its size.
const MARGIN: f64 = 0.1;

/// The distribution of sources.
#[derive(Clone, Debug, PartialEq)]
pub enum Prior {
    /// Anywhere in or just outside the network.
    Uniform {
        /// The least and greatest magnitude. Between them each unit is ten times rarer.
        magnitudes: [f64; 2],
        /// The least and greatest depth, in km.
        depths: [f64; 2],
    },
    /// One of these quakes, each as likely as the next.
    Catalogue(Vec<Quake>),
}

impl Prior {
    /// Magnitudes 2.5 to 5, at depths of 2 to 12 km.
    pub fn uniform() -> Self {
        Self::uniform_between([2.5, 5.0])
    }

    /// These magnitudes, at depths of 2 to 12 km.
    pub fn uniform_between(magnitudes: [f64; 2]) -> Self {
        Self::Uniform { magnitudes, depths: [2.0, 12.0] }
    }

    /// Past quakes.
    pub fn catalogue(quakes: &[Quake]) -> Self {
        Self::Catalogue(quakes.to_vec())
    }
}

/// A checked prior, laid over a network.
#[derive(Debug)]
pub(super) enum SourceSampler {
    Boxed { frame: Frame, sides: [[f64; 2]; 2], magnitudes: [f64; 2], depths: [f64; 2] },
    Listed(Vec<Quake>),
}

impl SourceSampler {
    pub fn new(prior: Prior, positions: &Positions) -> Result<Self> {
        Error::check_any("sensors", positions.coordinates().len())?;
        match prior {
            Prior::Uniform { magnitudes, depths } => {
                for (value, range, what, expected) in [
                    (magnitudes[0], -5.0..=10.0, "the least magnitude", "from -5 to 10"),
                    (magnitudes[1], magnitudes[0]..=10.0, "the greatest magnitude", "from the least to 10"),
                    (depths[0], 0.0..=1000.0, "the least depth", "from 0 to 1000 km"),
                    (depths[1], depths[0]..=1000.0, "the greatest depth", "from the least to 1000 km"),
                ] {
                    Error::check_range(range.contains(&value), what, expected, value)?;
                }
                let (frame, sides) = (positions.frame(), bounding_box(positions));
                Ok(Self::Boxed { frame, sides, magnitudes, depths })
            }
            Prior::Catalogue(quakes) => {
                quakes
                    .iter()
                    .filter_map(|quake| quake.epicentre)
                    .try_for_each(|place| positions.frame().check(place))?;
                Ok(Self::Listed(quakes))
            }
        }
    }

    /// Drops the listed quakes that are not wanted.
    pub fn keeping(mut self, is_wanted: impl Fn(&Quake) -> bool) -> Result<Self> {
        if let Self::Listed(quakes) = &mut self {
            quakes.retain(is_wanted);
            Error::check_any("quakes with an epicentre within reach of a sensor", quakes.len())?;
        }
        Ok(self)
    }

    pub fn draw(&self, rng: &mut impl Rng) -> Quake {
        let (frame, [first, second], [least, greatest], depths) = match *self {
            Self::Listed(ref quakes) => return quakes[rng.random_range(0..quakes.len())],
            Self::Boxed { frame, sides, magnitudes, depths } => (frame, sides, magnitudes, depths),
        };
        let mut between = |[low, high]: [f64; 2]| low + (high - low) * rng.random::<f64>();
        let epicentre = match frame {
            Frame::Planar => [between(first), between(second)],
            Frame::Geographic => {
                let sine = between(first.map(|latitude| latitude.clamp(-90.0, 90.0).to_radians().sin()));
                [sine.asin().to_degrees(), around(0.0, between(second))]
            }
        };
        // The law of Gutenberg and Richter (1944), `log10 N = a - b M`, with b = 1, by inversion.
        let magnitude = least - between([1.0, 10f64.powf(least - greatest)]).log10();
        Quake {
            time: Time(0),
            epicentre: Some(epicentre),
            depth: Some(between(depths)),
            magnitude: Some(magnitude),
        }
    }
}

/// The range of each coordinate. Longitudes are taken around the centre's, so the date line is no edge.
fn bounding_box(positions: &Positions) -> [[f64; 2]; 2] {
    let places = positions.coordinates();
    let [_, meridian] = positions.centre(0..places.len()).unwrap_or_default();
    [0, 1].map(|axis| {
        let wraps = axis == 1 && positions.frame() == Frame::Geographic;
        let values = places.iter().map(|place| if wraps { around(meridian, place[1]) } else { place[axis] });
        let (low, high) = range(values);
        [low - MARGIN * (high - low), high + MARGIN * (high - low)]
    })
}

/// The same longitude, within 180 degrees of `meridian`.
fn around(meridian: f64, longitude: f64) -> f64 {
    meridian + (longitude - meridian + 180.0).rem_euclid(360.0) - 180.0
}
