use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use sparsense_core::{Dendrogram, Detector, Error, Projection, Result};
use sparsense_models::noise::Noise;

use super::{
    common::{checked, first_best, sorted},
    higher_criticism::standardised,
};

/// A scan over nested pieces of a graph, such as those of a spanning tree (Sharpnack, Krishnamurthy and
/// Singh, 2013).
///
/// The score is the largest `y(P) / sqrt|P| - sqrt(2 ln N)` over pieces `P`, where `y` is in deviations of
/// the noise and `N` counts the pieces at `P`'s depth. It is the average at the top of the hierarchy and the
/// maximum at the bottom, and costs O(vertices).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredBlockScan", into = "StoredBlockScan")]
pub struct BlockScan {
    stored: StoredBlockScan,
    identity: Projection,
    /// The scale and the penalty of each piece.
    terms: Vec<(f64, f64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredBlockScan {
    hierarchy: Dendrogram,
    /// Each piece's node and depth.
    pieces: Vec<(usize, usize)>,
    noise: Noise,
}

impl BlockScan {
    /// A scan over `pieces`, each given as a node of `hierarchy` and a depth.
    pub fn new(
        hierarchy: Dendrogram,
        pieces: impl IntoIterator<Item = (usize, usize)>,
        noise: &Noise,
    ) -> Result<Self> {
        StoredBlockScan { hierarchy, pieces: pieces.into_iter().collect(), noise: noise.clone() }.try_into()
    }

    /// The node of the best piece, and its score.
    fn best(&self, readings: &[f64]) -> Result<(usize, f64)> {
        let sums = self.stored.hierarchy.sums(&standardised(&self.stored.noise, readings));
        let pieces = self.stored.pieces.iter().zip(&self.terms);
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
        let (node, _) = self.best(&checked(self.identity.sensors(), readings)?)?;
        Ok(sorted(&self.stored.hierarchy.members(node)))
    }
}

impl TryFrom<StoredBlockScan> for BlockScan {
    type Error = Error;

    fn try_from(stored: StoredBlockScan) -> Result<Self> {
        let StoredBlockScan { hierarchy, pieces, noise } = &stored;
        noise.check_sensors(hierarchy.sensors())?;
        if pieces.is_empty() {
            return Err(Error::Empty { what: "pieces" });
        }
        let mut counts = vec![0.0; hierarchy.root() + 1];
        for &(node, depth) in pieces {
            Error::check_index("node", node, counts.len())?;
            Error::check_index("depth", depth, counts.len())?;
            counts[depth] += 1.0;
        }
        let term = |&(node, depth): &(usize, usize)| {
            ((hierarchy.size(node) as f64).sqrt().recip(), (2.0 * f64::ln(counts[depth])).sqrt())
        };
        let (identity, terms) =
            (Projection::Identity { sensors: hierarchy.sensors() }, pieces.iter().map(term).collect());
        Ok(Self { stored, identity, terms })
    }
}

impl From<BlockScan> for StoredBlockScan {
    fn from(scan: BlockScan) -> Self {
        scan.stored
    }
}
