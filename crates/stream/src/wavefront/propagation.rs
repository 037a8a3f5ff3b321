//! How waves travel and how stations record them: the defaults, and all that training learns.

use serde::{Deserialize, Serialize};
use sparsense_core::Phase;

use super::{epicentres::EpicentreDensity, geometry::ArrayGeometry, sizes::DetectionCurves};

/// Index of the P wave in every pair.
pub(crate) const P: usize = 0;
/// Index of the S wave in every pair.
pub(crate) const S: usize = 1;

/// A typical P speed in the crust, in km/s.
pub(crate) const CRUSTAL_SPEED: f64 = 5.9;
/// A typical crustal Vp/Vs.
const S_SLOWNESS_RATIO: f64 = 1.76;
/// The head wave Pn, along the top of the mantle: its slowness as a share of the crust's (8 km/s), and the
/// detour to get there, as kilometres of crust. It arrives first beyond 155 km.
const HEAD_WAVE: (f64, f64) = (0.735, 41.0);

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Propagation {
    /// Seconds per kilometre of each wave.
    pub slowness: [NormalPrior; 2],
    /// Whether the first P arrival at a distance is the head wave.
    pub head_wave: bool,
    pub depth: NormalPrior,
    /// The timing error of a pick of each wave near the source, in seconds.
    #[serde(rename = "jitter")]
    pub pick_error: [f64; 2],
    /// The timing error that each second of travel adds.
    pub path_error: f64,
    /// How likely a sensor is to pick each wave, as a share of the event's strength.
    pub shares: [f64; 2],
    /// For each wave and [`Phase`], how much likelier that label is on it than on noise.
    pub labels: [[f64; 3]; 2],
    pub sizes: DetectionCurves,
    #[serde(rename = "places")]
    pub epicentres: EpicentreDensity,
    /// One per sensor, or none before training.
    #[serde(rename = "responses")]
    pub corrections: Vec<StationCorrection>,
}

impl Propagation {
    /// What to believe before training, given the share of picks that carry each label.
    pub fn new(geometry: &ArrayGeometry, speed: f64, label_shares: [f64; 3]) -> Self {
        let slowness =
            |ratio: f64, spread: f64| NormalPrior { mean: ratio / speed, deviation: spread * ratio / speed };
        let [unknown, p_share, s_share] = label_shares;
        let labelled = |right: f64, wrong: f64| {
            (0.8 * (1.0 - unknown) / right.max(0.05), 0.2 * (1.0 - unknown) / wrong.max(0.05))
        };
        let labels = if p_share > 0.0 && s_share > 0.0 {
            let ((p_right, p_wrong), (s_right, s_wrong)) =
                (labelled(p_share, s_share), labelled(s_share, p_share));
            [[1.0, p_right, p_wrong], [1.0, s_wrong, s_right]]
        } else {
            [[1.0; 3]; 2]
        };
        let spacing = geometry.typical_distance(3);
        let depth = (2.0 * spacing).clamp(4.0, 8.0);
        let pick_error = (0.03 * spacing).clamp(0.12, 0.3);
        Self {
            slowness: [slowness(1.0, 0.05), slowness(S_SLOWNESS_RATIO, 0.06)],
            head_wave: true,
            depth: NormalPrior { mean: depth, deviation: 0.6 * depth },
            pick_error: [pick_error, 1.4 * pick_error],
            path_error: 0.012,
            shares: [1.0, if s_share > 0.0 { 0.8 } else { 0.3 }],
            labels,
            sizes: DetectionCurves::between(
                spacing.max(1.0),
                (3.0 * geometry.radius).max(20.0 * spacing).max(60.0),
            ),
            epicentres: EpicentreDensity::default(),
            corrections: Vec::new(),
        }
    }

    /// Whether every number is one that a fit can use.
    pub fn is_valid(&self, sensors: usize) -> bool {
        let priors =
            self.slowness.iter().chain([&self.depth]).flat_map(|prior| [prior.mean, prior.deviation]);
        let mut positive = priors
            .chain(self.pick_error)
            .chain(self.shares)
            .chain(self.labels.concat())
            .chain([self.path_error]);
        let correction = |correction: &StationCorrection| {
            correction.gain.iter().all(|gain| (0.0..1e3).contains(gain))
                && correction.delay.iter().all(|delay| delay.abs() < 1e3)
        };
        positive.all(|value| (1e-9..1e4).contains(&value))
            && self.sizes.is_valid()
            && self.epicentres.is_valid()
            && self.corrections.len() <= sensors
            && self.corrections.iter().all(correction)
    }

    #[inline]
    pub fn correction(&self, sensor: usize) -> StationCorrection {
        self.corrections.get(sensor).copied().unwrap_or_default()
    }

    #[inline]
    pub fn label(&self, wave: usize, phase: Phase) -> f64 {
        self.labels[wave][phase as usize]
    }

    /// The length of crust that takes as long as the first arrival over `range`, and its slope in `range`.
    #[inline]
    pub fn path(&self, wave: usize, range: f64) -> (f64, f64) {
        let head = HEAD_WAVE.0 * range + HEAD_WAVE.1;
        if wave == P && self.head_wave && head < range { (head, HEAD_WAVE.0) } else { (range, 1.0) }
    }

    /// The other way that a wave can go over `range`, if that is long enough to have two.
    pub fn second_path(&self, wave: usize, range: f64) -> Option<f64> {
        let head = HEAD_WAVE.0 * range + HEAD_WAVE.1;
        (self.head_wave && head < range).then_some(if wave == P { range } else { head })
    }

    /// The mean travel time to a sensor `distance` from the epicentre.
    pub fn travel(&self, wave: usize, distance: f64) -> f64 {
        self.path(wave, distance.hypot(self.depth.mean)).0 * self.slowness[wave].mean
    }

    /// The squared timing error after `travel` seconds.
    #[inline]
    pub fn variance(&self, wave: usize, travel: f64) -> f64 {
        self.pick_error[wave].powi(2) + (self.path_error * travel).powi(2)
    }
}

/// The density of a timing error: Student's t with 3 degrees of freedom, since residuals have heavy tails.
#[inline]
pub(crate) fn timing_density(error: f64, variance: f64) -> f64 {
    0.367_55 / (variance.sqrt() * (1.0 + error * error / (3.0 * variance)).powi(2))
}

/// The weight of a timing error in a least-squares step towards the mode of that density.
#[inline]
pub(crate) fn timing_weight(error: f64, variance: f64) -> f64 {
    4.0 / (3.0 * variance + error * error)
}

/// The chance that an arrival expected `overdue` seconds ago has come, to within 0.03.
#[inline]
pub(crate) fn due(overdue: f64, variance: f64) -> f64 {
    0.5 + 0.5 * overdue / (1.7 * variance + overdue * overdue).sqrt()
}
