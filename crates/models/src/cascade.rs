//! Outbreaks that spread along the arcs of a directed graph (Faulkner, Liu and Krause 2013, section 6.2).
//!
//! One vertex is infected at random. Each newly infected vertex then has one chance to infect the head
//! of each of its arcs, with probability `first_hop * decay^h` if it is `h` hops into the outbreak.
//! Arc weights play no part.
//!
//! ```
//! use sparsense_core::{Digraph, Edge, Seed};
//! use sparsense_models::cascade::Cascade;
//!
//! let chain = Digraph::new(3, [Edge::unit(0, 1), Edge::unit(1, 2)])?;
//! let certain = Cascade::new(&chain, 1.0, 1.0)?;
//! assert_eq!(certain.spread_from(1, &mut Seed(1).trial(0))?, [1, 2]);
//! # Ok::<(), sparsense_core::Error>(())
//! ```

use rand::{Rng, RngExt};
use rand_distr::Exp1;
use sparsense_core::{Digraph, Error, Result};

/// The independent cascade model (Kempe, Kleinberg and Tardos, 2003) on one graph.
#[derive(Clone, Copy, Debug)]
pub struct Cascade<'a> {
    graph: &'a Digraph,
    first_hop: f64,
    decay: f64,
}

impl<'a> Cascade<'a> {
    /// Both numbers lie from 0 to 1. A `decay` of 1 gives the classical model.
    pub fn new(graph: &'a Digraph, first_hop: f64, decay: f64) -> Result<Self> {
        for (what, value) in [("an infection probability", first_hop), ("the decay per hop", decay)] {
            Error::check_range((0.0..=1.0).contains(&value), what, "from 0 to 1", value)?;
        }
        Ok(Self { graph, first_hop, decay })
    }

    /// The vertices of one outbreak from a random source, in order of infection.
    pub fn sample(&self, rng: &mut impl Rng) -> Vec<usize> {
        self.spread(rng.random_range(0..self.graph.vertices()), rng)
    }

    /// The vertices of one outbreak from `source`, in order of infection.
    pub fn spread_from(&self, source: usize, rng: &mut impl Rng) -> Result<Vec<usize>> {
        Error::check_index("vertex", source, self.graph.vertices())?;
        Ok(self.spread(source, rng))
    }

    fn spread(&self, source: usize, rng: &mut impl Rng) -> Vec<usize> {
        let mut seen = vec![0u64; self.graph.vertices().div_ceil(64)];
        let mut is_new = |vertex: usize| {
            let (word, bit) = (&mut seen[vertex / 64], 1 << (vertex % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        is_new(source);
        let (mut infected, mut spent, mut probability) = (vec![source], 0, self.first_hop);
        while spent < infected.len() {
            let mut successes = BernoulliTrials::new(probability, rng);
            for index in std::mem::replace(&mut spent, infected.len())..infected.len() {
                let (heads, _) = self.graph.adjacency().row(infected[index]);
                successes.among(heads.len(), rng, |arc| {
                    if is_new(heads[arc] as usize) {
                        infected.push(heads[arc] as usize);
                    }
                });
            }
            probability *= self.decay;
        }
        infected
    }
}

/// A run of Bernoulli trials that draws the gaps between successes, so failures cost nothing.
pub(crate) struct BernoulliTrials {
    gap_scale: f64,
    failures_left: usize,
}

impl BernoulliTrials {
    pub(crate) fn new(probability: f64, rng: &mut impl Rng) -> Self {
        let mut run = Self { gap_scale: (-probability).ln_1p().abs().recip(), failures_left: 0 };
        run.failures_left = run.gap(rng);
        run
    }

    /// Makes the next `trials` trials, and calls `visit` with the index of each success among them.
    #[inline]
    pub(crate) fn among(&mut self, trials: usize, rng: &mut impl Rng, mut visit: impl FnMut(usize)) {
        while self.failures_left < trials {
            visit(self.failures_left);
            self.failures_left = self.gap(rng).saturating_add(self.failures_left + 1);
        }
        self.failures_left -= trials;
    }

    #[inline]
    fn gap(&self, rng: &mut impl Rng) -> usize {
        (rng.sample::<f64, _>(Exp1) * self.gap_scale) as usize
    }
}

#[cfg(test)]
mod tests {
    use sparsense_core::{Edge, Seed};

    use super::*;

    #[test]
    fn infection_chances_match_the_exact_ones_on_a_diamond() {
        let arcs = [(0, 1), (0, 2), (1, 3), (2, 3), (4, 0)].map(|(from, to)| Edge::unit(from, to));
        let graph = Digraph::new(5, arcs).unwrap();
        let (cascade, mut rng) = (Cascade::new(&graph, 0.8, 0.5).unwrap(), Seed(1).trial(0));
        let mut shares = [0.0; 5];
        for _ in 0..40_000 {
            cascade
                .spread_from(0, &mut rng)
                .unwrap()
                .iter()
                .for_each(|&vertex| shares[vertex] += 1.0 / 40_000.0);
        }
        let exact = [1.0, 0.8, 0.8, 1.0 - (1.0 - 0.8 * 0.4f64).powi(2), 0.0];
        assert!(shares.iter().zip(exact).all(|(share, chance)| (share - chance).abs() < 0.008), "{shares:?}");
    }

    #[test]
    fn certain_and_impossible_infection_end() {
        let ring = Digraph::new(1000, (0..1000).map(|from| Edge::unit(from, (from + 1) % 1000))).unwrap();
        let size =
            |first_hop| Cascade::new(&ring, first_hop, 1.0).unwrap().sample(&mut Seed(1).trial(0)).len();
        assert_eq!([size(0.0), size(1.0)], [1, 1000]);
        assert!(Cascade::new(&ring, f64::NAN, 1.0).is_err());
    }
}
