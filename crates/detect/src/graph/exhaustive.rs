use ndarray::ArrayView1;
use serde::Serialize;
use sparsense_core::{Detector, Error, Graph, Projection, Result, deserialize_checked, order::first_best};

use super::class::check_pattern;

/// A cut may pass its budget by this share, so that the order of a sum decides nothing.
const ROUNDING: f64 = 1e-12;

/// The likelihood-ratio test itself: the largest `y(C) / sqrt|C|` over every set `C` with a small enough cut.
///
/// It lists all subsets, so it is only for tiny graphs, and for checking the relaxations against.
#[derive(Clone, Debug, Serialize)]
pub struct ExhaustiveScan {
    graph: Graph,
    /// Absent for sets of any size.
    size: Option<usize>,
    cut: f64,
    #[serde(skip)]
    identity: Projection,
    /// The admitted sets, one bit per vertex.
    #[serde(skip)]
    sets: Vec<u32>,
}

deserialize_checked!(ExhaustiveScan, |graph: Graph, size: Option<usize>, cut: f64| Self::new(
    &graph, size, cut
));

impl ExhaustiveScan {
    /// The most vertices that it takes.
    pub const LIMIT: usize = 22;

    /// A scan over the sets of `size` vertices, or of any size, whose cut is at most `cut`. There must be one.
    pub fn new(graph: &Graph, size: Option<usize>, cut: f64) -> Result<Self> {
        let sensors = graph.vertices();
        check_pattern(sensors, size, cut)?;
        Error::check_size("for an exhaustive scan, a vertex count", sensors as u64, Self::LIMIT as u64)?;
        let edges: Vec<_> = graph.edges().collect();
        let admitted = |set: &u32| {
            let leaving = edges.iter().filter(|edge| (set >> edge.from ^ set >> edge.to) & 1 == 1);
            size.is_none_or(|size| size == set.count_ones() as usize)
                && leaving.map(|edge| edge.weight).sum::<f64>() <= cut * (1.0 + ROUNDING)
        };
        let sets: Vec<u32> = (1..1 << sensors).filter(admitted).collect();
        Error::check_range(!sets.is_empty(), "cut", "large enough to admit some set of that size", cut)?;
        Ok(Self { graph: graph.clone(), size, cut, identity: Projection::Identity { sensors }, sets })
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
        Ok(members(self.best(&self.responses_to(readings)?).0).collect())
    }
}
