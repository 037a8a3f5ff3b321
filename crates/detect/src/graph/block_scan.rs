use ndarray::ArrayView1;
use serde::Serialize;
use sparsense_core::{
    Dendrogram, Detector, Error, Projection, Result, deserialize_checked,
    order::{first_best, sorted},
};
use sparsense_models::noise::Noise;

use super::higher_criticism::standardised;

/// A scan over nested pieces of a graph, such as those of a spanning tree (Sharpnack, Krishnamurthy and
/// Singh, 2013).
///
/// The score is the largest `y(P) / sqrt|P| - sqrt(2 ln N)` over pieces `P`, where `y` is in deviations of
/// the noise and `N` counts the pieces at `P`'s depth. It is the average at the top of the hierarchy and the
/// maximum at the bottom, and costs O(vertices).
#[derive(Clone, Debug, Serialize)]
pub struct BlockScan {
    hierarchy: Dendrogram,
    /// Each piece's node and depth.
    pieces: Vec<(usize, usize)>,
    noise: Noise,
    #[serde(skip)]
    identity: Projection,
    /// The scale and the penalty of each piece.
    #[serde(skip)]
    terms: Vec<(f64, f64)>,
}

deserialize_checked!(BlockScan, |hierarchy: Dendrogram, pieces: Vec<(usize, usize)>, noise: Noise| {
    Self::new(hierarchy, pieces, &noise)
});

impl BlockScan {
    /// A scan over `pieces`, each given as a node of `hierarchy` and a depth.
    pub fn new(
        hierarchy: Dendrogram,
        pieces: impl IntoIterator<Item = (usize, usize)>,
        noise: &Noise,
    ) -> Result<Self> {
        noise.check_sensors(hierarchy.sensors())?;
        let pieces: Vec<_> = pieces.into_iter().collect();
        Error::check_any("pieces", pieces.len())?;
        let mut counts = vec![0.0; hierarchy.root() + 1];
        for &(node, depth) in &pieces {
            Error::check_index("node", node, counts.len())?;
            Error::check_index("depth", depth, counts.len())?;
            counts[depth] += 1.0;
        }
        let term = |&(node, depth): &(usize, usize)| {
            ((hierarchy.size(node) as f64).sqrt().recip(), (2.0 * f64::ln(counts[depth])).sqrt())
        };
        let identity = Projection::Identity { sensors: hierarchy.sensors() };
        Ok(Self {
            terms: pieces.iter().map(term).collect(),
            hierarchy,
            pieces,
            noise: noise.clone(),
            identity,
        })
    }

    /// The node of the best piece, and its score.
    fn best(&self, readings: &[f64]) -> Result<(usize, f64)> {
        let sums = self.hierarchy.sums(&standardised(&self.noise, readings));
        let pieces = self.pieces.iter().zip(&self.terms);
        let scores = pieces.map(|(&(node, _), (scale, penalty))| (node, sums[node] * scale - penalty));
        first_best(scores).ok_or(Error::Empty { what: "pieces" })
    }
}

impl crate::Calibrate for BlockScan {}

impl Detector for BlockScan {
    fn projection(&self) -> &Projection {
        &self.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        Ok(self.best(responses)?.1)
    }

    /// The best piece.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let (node, _) = self.best(&self.responses_to(readings)?)?;
        Ok(sorted(&self.hierarchy.members(node)))
    }
}
