//! Average linkage by the nearest-neighbour chain (Murtagh, 1983), reading the matrix only along its rows.
//! A merge of `A` and `B` sets `s(A ∪ B, C) = (|A| s(A, C) + |B| s(B, C)) / (|A| + |B|)`.
//!
//! The textbook update rewrites a column after each merge, at a cache miss per entry. Here a row is
//! copied when the chain first reaches it, and catches up on the merges it missed at each visit.

use ndarray::ArrayView2;
use sparsense_core::{Dendrogram, vectorised};

use crate::merges::Merges;

/// Stands for the similarity of a cluster to itself, or to one that is gone.
const EXCLUDED: f64 = f64::NEG_INFINITY;

/// A cluster, kept in the slot of one of its sensors.
#[derive(Default)]
struct ActiveCluster {
    node: u32,
    size: usize,
    in_chain: bool,
    /// Mean similarity to the cluster in each slot, as of `merges_seen` merges. Empty until needed.
    row: Vec<f64>,
    merges_seen: usize,
}

#[derive(Clone, Copy)]
struct Merge {
    kept: u32,
    gone: u32,
    kept_share: f64,
}

impl Merge {
    #[inline(always)]
    fn blend(self, kept: f64, gone: f64) -> f64 {
        self.kept_share * kept + (1.0 - self.kept_share) * gone
    }
}

struct Linkage<'a> {
    similarity: ArrayView2<'a, f64>,
    clusters: Vec<ActiveCluster>,
    log: Vec<Merge>,
    merges: Merges,
}

/// The matrix is square, not empty, symmetric up to rounding and finite off the diagonal.
pub(super) fn average(similarity: ArrayView2<'_, f64>) -> Dendrogram {
    let sensors = similarity.nrows();
    let clusters =
        (0..sensors as u32).map(|node| ActiveCluster { node, size: 1, ..ActiveCluster::default() }).collect();
    let mut linkage = Linkage { similarity, clusters, log: Vec::new(), merges: Merges::new(sensors) };
    let (mut chain, mut next) = (Vec::new(), 0);
    while linkage.log.len() + 1 < sensors {
        linkage.clusters[next].in_chain = true;
        let row = linkage.current_row(next);
        let nearest = place_of_largest(row);
        let is_mutual = chain.last().is_some_and(|&previous: &usize| row[previous] >= row[nearest]);
        // Only rounding can point further back along the chain, and then the last two are as good as tied.
        if is_mutual || linkage.clusters[nearest].in_chain {
            let previous = chain.pop().expect("the chain holds another cluster");
            linkage.merge(previous, next);
            next = chain.pop().unwrap_or(previous);
        } else {
            chain.push(std::mem::replace(&mut next, nearest));
        }
    }
    linkage.merges.finish()
}

impl Linkage<'_> {
    fn current_row(&mut self, slot: usize) -> &[f64] {
        let ActiveCluster { row, merges_seen, .. } = &mut self.clusters[slot];
        if row.is_empty() {
            *row = self.similarity.row(slot).to_vec();
            row[slot] = EXCLUDED;
        }
        for merge in &self.log[std::mem::replace(merges_seen, self.log.len())..] {
            let gone = std::mem::replace(&mut row[merge.gone as usize], EXCLUDED);
            row[merge.kept as usize] = merge.blend(row[merge.kept as usize], gone);
        }
        row
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        self.current_row(kept);
        let absorbed = std::mem::take(&mut self.clusters[gone]);
        let cluster = &mut self.clusters[kept];
        let size = cluster.size + absorbed.size;
        let merge =
            Merge { kept: kept as u32, gone: gone as u32, kept_share: cluster.size as f64 / size as f64 };
        let mut row = std::mem::take(&mut cluster.row);
        vectorised!(|| row
            .iter_mut()
            .zip(&absorbed.row)
            .for_each(|(kept, &gone)| *kept = merge.blend(*kept, gone)),);
        self.log.push(merge);
        let node = self.merges.join(cluster.node, absorbed.node);
        *cluster = ActiveCluster { node, size, in_chain: false, row, merges_seen: self.log.len() };
    }
}

fn place_of_largest(row: &[f64]) -> usize {
    // One running maximum does not vectorise, but one per lane does.
    const LANES: usize = 32;
    let (blocks, rest) = row.as_chunks::<LANES>();
    let maxima = vectorised!(|| {
        let mut maxima = [EXCLUDED; LANES];
        for block in blocks {
            for lane in 0..LANES {
                maxima[lane] = if block[lane] > maxima[lane] { block[lane] } else { maxima[lane] };
            }
        }
        maxima
    });
    let largest = maxima.iter().chain(rest).copied().fold(EXCLUDED, f64::max);
    let lane = maxima.iter().position(|&maximum| maximum == largest);
    let (start, stride) = lane.map_or((row.len() - rest.len(), 1), |lane| (lane, LANES));
    (start..row.len()).step_by(stride).find(|&index| row[index] == largest).expect("the maximum is an entry")
}
