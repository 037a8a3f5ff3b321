use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A binary hierarchy over sensors, and the orthonormal Haar basis that it defines.
///
/// Nodes `0..p` are the sensors, and merge `m` makes node `p + m`. Coefficient `m` is
/// `sqrt(|A||B| / (|A| + |B|)) (mean_A - mean_B)` over the two merged clusters; the last
/// coefficient belongs to the constant vector. Both transforms cost O(p).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<[u32; 2]>", into = "Vec<[u32; 2]>")]
pub struct Dendrogram {
    merges: Vec<[u32; 2]>,
    sizes: Vec<u32>,
    parent_merges: Vec<u32>,
    /// Each merge's basis vector takes one value on its first cluster and one on its second.
    weights: Vec<[f64; 2]>,
}

const NO_PARENT: u32 = u32::MAX;

impl Dendrogram {
    /// Checks that the merges join `merges.len() + 1` sensors into one tree, children first.
    pub fn new(merges: Vec<[u32; 2]>) -> Result<Self> {
        let sensors = merges.len() + 1;
        let mut sizes = vec![1; sensors];
        let mut parent_merges = vec![NO_PARENT; sensors + merges.len()];
        let mut weights = Vec::with_capacity(merges.len());
        for (merge, pair) in (0..).zip(&merges) {
            for child in pair.map(|child| child as usize) {
                Error::check_consistent(
                    "dendrogram",
                    child < sizes.len() && parent_merges[child] == NO_PARENT,
                )?;
                parent_merges[child] = merge;
            }
            let [first, second] = pair.map(|child| sizes[child as usize]);
            sizes.push(first + second);
            weights.push(Self::wavelet(first as usize, second as usize));
        }
        Ok(Self { merges, sizes, parent_merges, weights })
    }

    /// The values of the unit Haar vector on two merged clusters of these sizes.
    pub fn wavelet(first: usize, second: usize) -> [f64; 2] {
        let (first, second) = (first as f64, second as f64);
        let scale = (first * second / (first + second)).sqrt();
        [scale / first, -scale / second]
    }

    /// The number of sensors, which is also the number of coefficients.
    pub fn sensors(&self) -> usize {
        self.merges.len() + 1
    }

    /// The two nodes joined by each merge.
    pub fn merges(&self) -> &[[u32; 2]] {
        &self.merges
    }

    /// The node that holds every sensor.
    pub fn root(&self) -> usize {
        self.sizes.len() - 1
    }

    /// The number of sensors under a node.
    pub fn size(&self, node: usize) -> usize {
        self.sizes[node] as usize
    }

    /// The two halves of a node, or `None` for a sensor.
    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        node.checked_sub(self.sensors()).map(|merge| self.merges[merge].map(|child| child as usize))
    }

    /// The sensors under a node, first half first.
    pub fn members(&self, node: usize) -> Vec<usize> {
        let (mut members, mut stack) = (Vec::with_capacity(self.size(node)), vec![node]);
        while let Some(node) = stack.pop() {
            match self.children(node) {
                Some([first, second]) => stack.extend([second, first]),
                None => members.push(node),
            }
        }
        members
    }

    /// The sum of the readings under every node.
    pub fn sums(&self, readings: &[f64]) -> Vec<f64> {
        let mut sums = Vec::with_capacity(self.sizes.len());
        sums.extend_from_slice(readings);
        for &[first, second] in &self.merges {
            sums.push(sums[first as usize] + sums[second as usize]);
        }
        sums
    }

    /// Writes the Haar coefficients of `readings`. Both slices have one entry per sensor.
    pub fn transform(&self, readings: &[f64], coefficients: &mut [f64]) {
        let sums = self.sums(readings);
        for ((coefficient, pair), weights) in coefficients.iter_mut().zip(&self.merges).zip(&self.weights) {
            *coefficient = weights[0] * sums[pair[0] as usize] + weights[1] * sums[pair[1] as usize];
        }
        coefficients[self.merges.len()] = sums[self.root()] * self.constant();
    }

    /// The readings that have these Haar coefficients.
    pub fn inverse(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut means = vec![0.0; self.sizes.len()];
        means[self.root()] = coefficients[self.merges.len()] * self.constant();
        for (merge, (pair, weights)) in self.merges.iter().zip(&self.weights).enumerate().rev() {
            for side in 0..2 {
                means[pair[side] as usize] =
                    means[self.sensors() + merge] + weights[side] * coefficients[merge];
            }
        }
        means.truncate(self.sensors());
        means
    }

    /// Calls `visit(coefficient, weight)` for each basis vector that is nonzero on `sensor`.
    pub fn for_each_weight(&self, sensor: usize, mut visit: impl FnMut(usize, f64)) {
        let mut node = sensor;
        while self.parent_merges[node] != NO_PARENT {
            let merge = self.parent_merges[node] as usize;
            visit(merge, self.weights[merge][usize::from(self.merges[merge][1] as usize == node)]);
            node = self.sensors() + merge;
        }
        visit(self.merges.len(), self.constant());
    }

    fn constant(&self) -> f64 {
        (self.sensors() as f64).sqrt().recip()
    }
}

impl TryFrom<Vec<[u32; 2]>> for Dendrogram {
    type Error = Error;

    fn try_from(merges: Vec<[u32; 2]>) -> Result<Self> {
        Self::new(merges)
    }
}

impl From<Dendrogram> for Vec<[u32; 2]> {
    fn from(tree: Dendrogram) -> Self {
        tree.merges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transform_is_orthonormal_and_inverts() {
        let tree = Dendrogram::new(vec![[0, 2], [4, 3], [1, 5]]).unwrap();
        let (readings, mut coefficients) = ([1.0, -2.0, 0.5, 3.0], [0.0; 4]);
        tree.transform(&readings, &mut coefficients);
        assert!((coefficients.iter().map(|c| c * c).sum::<f64>() - 14.25).abs() < 1e-12);
        assert!(tree.inverse(&coefficients).iter().zip(readings).all(|(a, b)| (a - b).abs() < 1e-12));
        assert_eq!(tree.members(5), [0, 2, 3]);
    }

    #[test]
    fn merges_that_are_no_tree_are_refused() {
        assert!(Dendrogram::new(vec![[0, 1], [0, 2]]).is_err());
        assert!(Dendrogram::new(vec![[0, 3], [1, 2]]).is_err());
    }
}
