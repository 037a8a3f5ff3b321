//! How waves travel and how stations record them: the defaults, and all that training learns.

use serde::{Deserialize, Serialize};

use super::{
    depths::DepthPrior,
    epicentres::EpicentreDensity,
    geometry::ArrayGeometry,
    labels::{LABELS, LabelRatios},
    magnitudes::MagnitudeScale,
    sizes::DetectionCurves,
};

/// Index of the P wave in every pair.
pub(crate) const P: usize = 0;
/// Index of the S wave in every pair.
pub(crate) const S: usize = 1;

/// A typical P speed in the crust, in km/s.
pub(crate) const CRUSTAL_SPEED: f64 = 5.9;
/// A typical crustal Vp/Vs.
pub(crate) const S_SLOWNESS_RATIO: f64 = 1.76;

/// A normal prior.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NormalPrior {
    pub mean: f64,
    pub deviation: f64,
}

/// One station's corrections for each wave.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StationCorrection {
    /// Multiplies its chance of picking.
    pub gain: [f32; 2],
    /// Seconds by which it picks late.
    pub delay: [f32; 2],
}

impl Default for StationCorrection {
    fn default() -> Self {
        Self { gain: [1.0; 2], delay: [0.0; 2] }
    }
}

/// The picks that follow a P wave without being arrivals, per sensor that feels the event and per
/// [unit of the coda's time](super::front::Passage), in each of the stretches between [`Coda::EDGES`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Coda(pub [f64; 4]);

impl Coda {
    pub const EDGES: [f64; 5] = [-0.05, 0.25, 0.5, 1.0, 2.0];

    /// The picks per sensor in each stretch.
    pub fn picks(&self) -> [f64; 4] {
        std::array::from_fn(|stretch| self.0[stretch] * (Self::EDGES[stretch + 1] - Self::EDGES[stretch]))
    }

    /// The stretch that holds a time.
    #[inline]
    pub fn stretch(time: f64) -> Option<usize> {
        Self::EDGES.windows(2).position(|edges| (edges[0]..edges[1]).contains(&time))
    }
}

impl Default for Coda {
    fn default() -> Self {
        Self([0.4, 0.4, 0.2, 0.05])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Propagation {
    /// Seconds per kilometre of each wave at the sensors' mean depth, and how that varies between events.
    pub slowness: [NormalPrior; 2],
    /// The share by which speeds rise with each kilometre of depth.
    #[serde(default)]
    pub gradient: f64,
    /// Whether the first P arrival at a distance is the mantle's head wave.
    pub head_wave: bool,
    pub depth: DepthPrior,
    /// The timing error of a pick of each wave near the source, in seconds.
    #[serde(rename = "jitter")]
    pub pick_error: [f64; 2],
    /// The timing error that each second of travel adds.
    pub path_error: f64,
    /// The standard deviation of the logarithm of the factor by which one event's errors differ from those.
    #[serde(default = "usual_error_spread")]
    pub error_spread: f64,
    /// The seconds within which one onset may be picked again, as on another channel.
    #[serde(default)]
    pub repeat_seconds: f64,
    /// How likely a sensor is to pick each wave, as a share of the event's strength.
    pub shares: [f64; 2],
    pub labels: LabelRatios,
    pub sizes: DetectionCurves,
    #[serde(default)]
    pub coda: Coda,
    #[serde(rename = "places")]
    pub epicentres: EpicentreDensity,
    /// One per sensor, or none before training.
    #[serde(rename = "responses")]
    pub corrections: Vec<StationCorrection>,
    #[serde(default)]
    pub magnitudes: MagnitudeScale,
}

fn usual_error_spread() -> f64 {
    0.5
}

impl Propagation {
    /// A vague model in the network's own units, from which learning starts.
    pub fn vague(geometry: &ArrayGeometry, slowness: [f64; 2], label_shares: &[f64; LABELS]) -> Self {
        let (pick_error, depth) = (0.02 * geometry.neighbourhood * slowness[P], 0.3 * geometry.neighbourhood);
        let is_labelled = label_shares[0] + label_shares[1] < 1.0;
        Self {
            slowness: slowness.map(|mean| NormalPrior { mean, deviation: 0.07 * mean }),
            gradient: 0.0,
            head_wave: false,
            depth: DepthPrior { mean: geometry.datum + depth, deviation: depth, floor: 0.5 },
            pick_error: [pick_error, 1.4 * pick_error],
            path_error: 0.005,
            error_spread: 1.5,
            repeat_seconds: 0.0,
            shares: [1.0, if is_labelled { 0.8 } else { 0.4 }],
            labels: LabelRatios::new(label_shares),
            sizes: DetectionCurves::up_to(3.0 * geometry.radius / geometry.spacing),
            coda: Coda::default(),
            epicentres: EpicentreDensity::default(),
            corrections: Vec::new(),
            magnitudes: MagnitudeScale::default(),
        }
    }

    /// What to believe of a recording that shows no event: quakes in the upper crust, picked automatically.
    /// An array that is too small for those is taken to watch smaller sources.
    pub fn crustal(geometry: &ArrayGeometry, slowness: [f64; 2], label_shares: &[f64; LABELS]) -> Self {
        let depth = (2.0 * geometry.spacing).clamp(4.0, 8.0).min(geometry.radius);
        let pick_error = (0.03 * geometry.spacing).clamp(0.12, 0.3).min(0.15 * geometry.radius * slowness[P]);
        Self {
            slowness: slowness.map(|mean| NormalPrior { mean, deviation: 0.05 * mean }),
            head_wave: true,
            depth: DepthPrior { mean: geometry.datum.max(0.0) + depth, deviation: 0.6 * depth, floor: 0.3 },
            pick_error: [pick_error, 1.4 * pick_error],
            path_error: 0.012,
            error_spread: usual_error_spread(),
            ..Self::vague(geometry, slowness, label_shares)
        }
    }

    /// Whether every number is one that a fit can use.
    pub fn is_valid(&self, sensors: usize) -> bool {
        let priors = self.slowness.iter().flat_map(|prior| [prior.mean, prior.deviation]);
        let mut positive = priors.chain(self.pick_error).chain(self.shares).chain(self.coda.0).chain([
            self.path_error,
            self.error_spread,
            self.depth.deviation,
        ]);
        let correction = |correction: &StationCorrection| {
            correction.gain.iter().all(|gain| (0.0..1e3).contains(gain))
                && correction.delay.iter().all(|delay| delay.abs() < 1e6)
        };
        positive.all(|value| (1e-9..1e9).contains(&value))
            && [self.gradient, self.repeat_seconds].iter().all(|value| (0.0..1e9).contains(value))
            && self.depth.mean.abs() < 1e9
            && (1e-9..=1.0).contains(&self.depth.floor)
            && self.labels.is_valid()
            && self.sizes.is_valid()
            && self.epicentres.is_valid()
            && self.magnitudes.is_valid()
            && self.corrections.len() <= sensors
            && self.corrections.iter().all(correction)
    }

    #[inline]
    pub fn correction(&self, sensor: u32) -> StationCorrection {
        self.corrections.get(sensor as usize).copied().unwrap_or_default()
    }

    /// The squared timing error after `travel` seconds.
    #[inline]
    pub fn variance(&self, wave: usize, travel: f64) -> f64 {
        self.pick_error[wave].powi(2) + (self.path_error * travel).powi(2)
    }
}
