mod blend;
mod calibration;
mod screen;
mod search;

use ndarray::{Array1, ArrayView1};
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Error, Graph, Projection, Result};
use sparsense_cut::Link;

use self::search::Search;
use super::{checked, class::StoredPattern};

/// A score is refused if its bounds are further apart than this share of it, or of the largest reading.
const ACCEPTED_GAP: f64 = 1e-7;

/// The Lovász extended scan statistic (Sharpnack, Krishnamurthy and Singh, 2013).
///
/// With a size `c`, the score is the largest `z'y / sqrt(c)` over `z` in `[0, 1]ⁿ` that sum to `c` and have
/// total variation at most `cut`. This is the form in Singh (2013). With no size it is the form of the
/// original paper: the largest such value over every `c`, with `z` summing to at most `c`. Both see raised
/// sets only, and the readings are not centred.
///
/// It is solved exactly, by cutting planes on the dual. That takes a few tens of minimum cuts, each of which
/// starts from the flow of the last. To calibrate it, use [`threshold`](Self::threshold).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredPattern", into = "StoredPattern")]
pub struct Less {
    pattern: StoredPattern,
    identity: Projection,
    /// The edges, with their weights as capacities.
    links: Vec<Link>,
}

/// A solution of the relaxed scan, with the proof that it is the best.
#[derive(Clone, Debug, PartialEq)]
pub struct Relaxation {
    /// The score that `membership` attains.
    pub score: f64,
    /// No feasible vector scores more than this, by duality.
    pub upper_bound: f64,
    /// The maximiser `z`: a blend of at most three sets.
    pub membership: Array1<f64>,
    /// The `c` that the score belongs to.
    pub size: usize,
    /// How many minimum cuts it took.
    pub cuts: usize,
}

impl Less {
    /// A scan for sets of `size` vertices, or of any size, whose cut is at most `cut`.
    pub fn new(graph: &Graph, size: Option<usize>, cut: f64) -> Result<Self> {
        StoredPattern { graph: graph.clone(), size, cut }.try_into()
    }

    /// The score of a snapshot with its maximiser and certificate.
    pub fn solve(&self, readings: ArrayView1<'_, f64>) -> Result<Relaxation> {
        Search::new(self, &checked(self.identity.sensors(), readings)?).run(f64::NEG_INFINITY)
    }

    /// The score, or `floor` if that is higher. A high floor takes fewer cuts.
    fn score_above(&self, readings: &[f64], floor: f64) -> Result<f64> {
        let Relaxation { score, upper_bound, .. } = Search::new(self, readings).run(floor)?;
        let (score, scale) =
            (score.max(floor), readings.iter().fold(score.abs(), |scale, reading| scale.max(reading.abs())));
        if upper_bound - score <= ACCEPTED_GAP * scale {
            return Ok(score);
        }
        let cause =
            format!("less is only known to lie from {score} to {upper_bound}; are the weights extreme?");
        Err(Error::Solver { cause })
    }
}

impl Detector for Less {
    fn projection(&self) -> &Projection {
        &self.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        self.score_above(responses, f64::NEG_INFINITY)
    }

    /// The sensors with at least half the maximiser's highest value.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let membership = self.solve(readings)?.membership;
        let half = membership.iter().copied().fold(f64::MIN_POSITIVE, f64::max) / 2.0;
        Ok((0..membership.len()).filter(|&sensor| membership[sensor] >= half).collect())
    }
}

impl TryFrom<StoredPattern> for Less {
    type Error = Error;

    fn try_from(pattern: StoredPattern) -> Result<Self> {
        pattern.check()?;
        let identity = Projection::Identity { sensors: pattern.graph.vertices() };
        Ok(Self { links: Link::all(&pattern.graph, 1.0), identity, pattern })
    }
}

impl From<Less> for StoredPattern {
    fn from(less: Less) -> Self {
        less.pattern
    }
}
