use serde::{Deserialize, Serialize};
use sparsense_core::{Point, Time};

use super::sizes::DetectionCurve;

/// The hypocentre and origin time at which a fit starts, and how far it may go.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct TrialHypocentre {
    pub centre: Point,
    pub width: f64,
    pub origin: Time,
    /// How far off its arrival times may be, in seconds.
    #[serde(rename = "blur")]
    pub time_error: f64,
    /// The distance out to which its sensors lie.
    #[serde(rename = "hearing")]
    pub max_distance: f64,
    pub size: DetectionCurve,
    /// The prior per square kilometre here, before training.
    pub floor: f64,
}
