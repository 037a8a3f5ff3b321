use ndarray::Array1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Error, Projection, Result};
use sparsense_cut::Link;

use crate::graph::class::StoredPattern;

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
    pub(super) pattern: StoredPattern,
    pub(super) identity: Projection,
    /// The edges, with their weights as capacities.
    pub(super) links: Vec<Link>,
}

/// A solution of the relaxed scan, with the proof that it is the best.
#[derive(Clone, Debug, PartialEq)]
pub struct Relaxation {
    /// The score that `membership` attains.
    pub score: f64,
    /// No feasible vector scores more than this, by duality.
    pub upper_bound: f64,
    /// The maximiser `z`: a convex combination of at most three sets.
    pub membership: Array1<f64>,
    /// The `c` that the score belongs to.
    pub size: usize,
    /// How many minimum cuts it took.
    pub cuts: usize,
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
