use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Detector, Error, Graph, Projection, Result};

use super::{
    class::StoredPattern,
    common::{checked, first_best},
};

/// A cut may pass its budget by this share, so that the order of a sum decides nothing.
const ROUNDING: f64 = 1e-12;

/// The likelihood-ratio test itself: the largest `y(C) / sqrt|C|` over every set `C` with a small enough cut.
///
/// It lists all subsets, so it is only for tiny graphs, and for checking the relaxations against.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredPattern", into = "StoredPattern")]
pub struct ExhaustiveScan {
    pattern: StoredPattern,
    identity: Projection,
    /// The admitted sets, one bit per vertex.
    sets: Vec<u32>,
}

impl ExhaustiveScan {
    /// The most vertices that it takes.
    pub const LIMIT: usize = 22;

    /// A scan over the sets of `size` vertices, or of any size, whose cut is at most `cut`. There must be one.
    pub fn new(graph: &Graph, size: Option<usize>, cut: f64) -> Result<Self> {
        StoredPattern { graph: graph.clone(), size, cut }.try_into()
    }

    fn best(&self, readings: &[f64]) -> (u32, f64) {
        let score = |set: u32| {
            members(set).map(|vertex| readings[vertex]).sum::<f64>() / f64::from(set.count_ones()).sqrt()
        };
        first_best(self.sets.iter().map(|&set| (set, score(set)))).expect("there is at least one set")
    }
}

fn members(set: u32) -> impl Iterator<Item = usize> {
    (0..ExhaustiveScan::LIMIT).filter(move |vertex| set >> vertex & 1 == 1)
}

impl crate::Calibrate for ExhaustiveScan {}

impl Detector for ExhaustiveScan {
    fn projection(&self) -> &Projection {
        &self.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        Ok(self.best(responses).1)
    }

    /// The best set.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        Ok(members(self.best(&checked(self.identity.sensors(), readings)?).0).collect())
    }
}

impl TryFrom<StoredPattern> for ExhaustiveScan {
    type Error = Error;

    fn try_from(pattern: StoredPattern) -> Result<Self> {
        pattern.check()?;
        let sensors = pattern.graph.vertices();
        Error::check_size("for an exhaustive scan, a vertex count", sensors as u64, Self::LIMIT as u64)?;
        let edges: Vec<_> = pattern.graph.edges().collect();
        let admitted = |set: &u32| {
            let leaving = edges.iter().filter(|edge| (set >> edge.from ^ set >> edge.to) & 1 == 1);
            pattern.size.is_none_or(|size| size == set.count_ones() as usize)
                && leaving.map(|edge| edge.weight).sum::<f64>() <= pattern.cut * (1.0 + ROUNDING)
        };
        let sets: Vec<u32> = (1..1 << sensors).filter(admitted).collect();
        if sets.is_empty() {
            let expected = "large enough to admit some set of that size";
            return Err(Error::OutOfRange { what: "cut", expected, value: pattern.cut });
        }
        Ok(Self { pattern, identity: Projection::Identity { sensors }, sets })
    }
}

impl From<ExhaustiveScan> for StoredPattern {
    fn from(scan: ExhaustiveScan) -> Self {
        scan.pattern
    }
}
