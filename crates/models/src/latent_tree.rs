//! Events that switch on whole branches of a hidden tree (Faulkner, Liu and Krause 2013, section 3).
//!
//! The sensors are the leaves of a tree of degree `d` and depth `L`. Nodes at level
//! `l0 = round(L alpha / beta)` are on independently with probability `q(l0)`, where
//! `q(l) = 1 / (1 + d^(beta l))`. A node at a deeper level `l` differs from its parent with
//! probability `q(l)`. A draw in which no sensor is active is not an event, and is drawn again.
//!
//! ```
//! use sparsense_core::Seed;
//! use sparsense_models::latent_tree::LatentTree;
//!
//! let tree = LatentTree::paper();
//! let active = tree.sample(&mut Seed(1).trial(0));
//! assert!(!active.is_empty() && active.len() < tree.sensors());
//! ```

use std::collections::{BTreeSet, VecDeque};

use rand::Rng;
use sparsense_core::{Dendrogram, Error, Result, Sensors};

use crate::cascade::BernoulliTrials;

/// The latent tree model. Sensors that are neighbours in index share a branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LatentTree {
    degree: usize,
    depth: u32,
    alpha: f64,
    beta: f64,
}

impl LatentTree {
    /// A tree of `p = degree^depth` sensors. Events reach about `p^(1 - alpha)` of them and have about
    /// `p^(1 - beta)` boundaries. Needs `0 <= alpha <= beta <= 1` and `beta > 0`.
    pub fn new(degree: usize, depth: u32, alpha: f64, beta: f64) -> Result<Self> {
        Error::check_range(degree >= 2, "a tree's degree", "at least 2", degree as f64)?;
        Error::check_range(depth >= 1, "a tree's depth", "at least 1", depth.into())?;
        Error::check_range(beta > 0.0 && beta <= 1.0, "beta", "above 0 and at most 1", beta)?;
        Error::check_range((0.0..=beta).contains(&alpha), "alpha", "from 0 to beta", alpha)?;
        Error::check_size("a sensor count", (degree as u64).saturating_pow(depth), Sensors::LIMIT as u64)?;
        Ok(Self { degree, depth, alpha, beta })
    }

    /// The tree of the paper's experiments: 1,296 sensors, of which an event reaches 51 on average.
    pub fn paper() -> Self {
        Self { degree: 6, depth: 4, alpha: 0.5, beta: 0.95 }
    }

    /// The number of leaves.
    pub fn sensors(&self) -> usize {
        self.degree.pow(self.depth)
    }

    /// The active sensors of one event, ascending. Costs time in proportion to their number.
    pub fn sample(&self, rng: &mut impl Rng) -> Vec<usize> {
        loop {
            let mut active: Vec<usize> = Vec::new();
            for level in self.first_level()..=self.depth {
                let inherited: BTreeSet<_> =
                    active.iter().flat_map(|node| node * self.degree..(node + 1) * self.degree).collect();
                let mut flipped = BTreeSet::new();
                BernoulliTrials::new(self.flip_probability(level), rng).among(
                    self.degree.pow(level),
                    rng,
                    |node| {
                        flipped.insert(node);
                    },
                );
                active = inherited.symmetric_difference(&flipped).copied().collect();
            }
            if !active.is_empty() {
                return active;
            }
        }
    }

    /// The tree as a binary hierarchy, whose Haar basis is the paper's `haar`. Siblings join in pairs.
    pub fn hierarchy(&self) -> Dendrogram {
        let sensors = self.sensors() as u32;
        let mut merges = Vec::with_capacity(self.sensors() - 1);
        let mut level: Vec<u32> = (0..sensors).collect();
        while level.len() > 1 {
            let join = |siblings: &[u32]| {
                let mut waiting = VecDeque::from(siblings.to_vec());
                while waiting.len() > 1 {
                    merges.push([waiting[0], waiting[1]]);
                    waiting.drain(..2);
                    waiting.push_back(sensors + merges.len() as u32 - 1);
                }
                waiting[0]
            };
            level = level.chunks(self.degree).map(join).collect();
        }
        Dendrogram::new(merges).expect("each node is merged once")
    }

    /// The exact log likelihood ratio of an event against none: the most powerful test there is.
    ///
    /// `log_ratios[i]` is `ln p(y_i | active) - ln p(y_i | quiet)`, and 0 for a missing reading.
    /// One upward pass of belief propagation (Pearl, 1988) sums over every event in O(p).
    pub fn log_likelihood_ratio(&self, log_ratios: &[f64]) -> Result<f64> {
        Error::check_count("sensors", self.sensors(), log_ratios.len())?;
        Error::check_readings(log_ratios)?;
        let mut beliefs: Vec<_> = log_ratios.iter().map(|&ratio| Belief::of_sensor(ratio)).collect();
        // With no evidence, a belief is the prior chance of some active sensor, the same across a level.
        let mut prior = Belief::of_sensor(0.0);
        for level in (self.first_level()..=self.depth).rev() {
            let siblings = if level == self.first_level() { beliefs.len() } else { self.degree };
            let flip = self.flip_probability(level);
            beliefs = beliefs.chunks(siblings).map(|nodes| Belief::of_parent(nodes.iter(), flip)).collect();
            prior = Belief::of_parent(std::iter::repeat_n(&prior, siblings), flip);
        }
        Ok(beliefs[0].log_event_while_off() - prior.log_event_while_off())
    }

    fn first_level(&self) -> u32 {
        (self.alpha / self.beta * f64::from(self.depth)).round() as u32
    }

    fn flip_probability(&self, level: u32) -> f64 {
        (1.0 + (self.degree as f64).powf(self.beta * f64::from(level))).recip()
    }
}

/// The likelihood ratio of the readings under a node, given that it is off (index 0) or on (index 1).
///
/// Patterns with no active sensor are summed apart, since subtracting them later would cancel digits.
#[derive(Clone, Copy)]
struct Belief {
    empty: [f64; 2],
    event: [f64; 2],
    log_scale: f64,
}

impl Belief {
    const RESCALE_BELOW: f64 = 1e-50;

    fn of_sensor(log_ratio: f64) -> Self {
        let smaller = (-log_ratio.abs()).exp();
        let (quiet, active) = if log_ratio > 0.0 { (smaller, 1.0) } else { (1.0, smaller) };
        Self { empty: [quiet, 0.0], event: [0.0, active], log_scale: log_ratio.max(0.0) }
    }

    fn of_parent<'a>(children: impl Iterator<Item = &'a Self>, flip: f64) -> Self {
        let mut parent = Self { empty: [1.0; 2], event: [0.0; 2], log_scale: 0.0 };
        for child in children {
            for state in 0..2 {
                let passed = |mass: [f64; 2]| (1.0 - flip) * mass[state] + flip * mass[1 - state];
                let (empty, event) = (passed(child.empty), passed(child.event));
                parent.event[state] = parent.event[state] * (empty + event) + parent.empty[state] * event;
                parent.empty[state] *= empty;
            }
            parent.log_scale += child.log_scale;
            let total = parent.empty[0] + parent.empty[1] + parent.event[0] + parent.event[1];
            if total < Self::RESCALE_BELOW {
                parent.empty.iter_mut().chain(&mut parent.event).for_each(|mass| *mass /= total);
                parent.log_scale += total.ln();
            }
        }
        parent
    }

    fn log_event_while_off(&self) -> f64 {
        self.event[0].max(f64::MIN_POSITIVE).ln() + self.log_scale
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use sparsense_core::Seed;

    use super::*;

    /// The chance of each leaf pattern of a binary tree of depth 3 with l0 = 2, given that it is not empty.
    fn enumerate(tree: &LatentTree) -> Vec<f64> {
        let chance = |flipped: bool, level| {
            if flipped { tree.flip_probability(level) } else { 1.0 - tree.flip_probability(level) }
        };
        let bit = |bits: usize, index: usize| bits >> index & 1 == 1;
        let joint = |leaves, parents| {
            let top: f64 = (0..4).map(|node| chance(bit(parents, node), 2)).product();
            top * (0..8).map(|leaf| chance(bit(leaves, leaf) != bit(parents, leaf / 2), 3)).product::<f64>()
        };
        let mut chances: Vec<f64> =
            (0..256).map(|leaves| (0..16).map(|parents| joint(leaves, parents)).sum()).collect();
        let empty = std::mem::take(&mut chances[0]);
        chances.iter().map(|chance| chance / (1.0 - empty)).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_ratio_matches_enumeration(ratios in prop::array::uniform8(-4.0..4.0f64), shift in -60.0..20.0f64) {
            let (tree, ratios) = (LatentTree::new(2, 3, 0.6, 0.9).unwrap(), ratios.map(|ratio| ratio + shift));
            let evidence = |leaves: usize| (0..8).map(|leaf| (leaves >> leaf & 1) as f64 * ratios[leaf]).sum::<f64>();
            let total: f64 = enumerate(&tree).iter().enumerate().map(|(leaves, chance)| chance * evidence(leaves).exp()).sum();
            prop_assert!((tree.log_likelihood_ratio(&ratios).unwrap() - total.ln()).abs() < 1e-9);
        }
    }

    #[test]
    fn samples_follow_the_model() {
        let (tree, mut rng) = (LatentTree::new(2, 3, 0.6, 0.9).unwrap(), Seed(1).trial(0));
        let mut shares = [0.0; 256];
        for _ in 0..50_000 {
            shares[tree.sample(&mut rng).iter().map(|leaf| 1 << leaf).sum::<usize>()] += 1.0 / 50_000.0;
        }
        assert!(shares.iter().zip(enumerate(&tree)).all(|(share, chance)| (share - chance).abs() < 0.003));
    }

    #[test]
    fn the_papers_tree_has_its_size_and_branches() {
        let (tree, mut rng) = (LatentTree::paper(), Seed(1).trial(0));
        let mean = (0..5000).map(|_| tree.sample(&mut rng).len()).sum::<usize>() as f64 / 5000.0;
        assert!((mean - 51.0).abs() < 2.5, "{mean}");
        let hierarchy = tree.hierarchy();
        let blocks = (0..hierarchy.root()).filter(|&node| hierarchy.size(node) == 36);
        let blocks: Vec<_> = blocks.map(|node| hierarchy.members(node)).collect();
        assert_eq!(blocks.len(), 36);
        assert!(blocks.iter().all(|block| block.iter().all(|sensor| sensor / 36 == block[0] / 36)));
        assert!(tree.log_likelihood_ratio(&[500.0; 1296]).unwrap() > 600_000.0);
    }

    #[test]
    fn impossible_trees_are_refused() {
        assert!(LatentTree::new(1, 4, 0.5, 0.9).is_err());
        assert!(LatentTree::new(6, 40, 0.5, 0.9).is_err());
        assert!(LatentTree::new(6, 4, f64::NAN, 0.9).is_err());
    }
}
