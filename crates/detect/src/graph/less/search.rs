//! Cutting planes (Kelley, 1960) on the dual of LESS: `min a c + b cut + max_S (y(S) - a |S| - b cut(S))`.
//!
//! The best convex combination of the sets found so far is a lower bound. Its prices for size and cut define
//! a minimum cut problem, whose value bounds the score from above at every size, and whose set joins the
//! pool.

use ndarray::Array1;
use sparsense_core::{Result, order::first_best};
use sparsense_cut::{FlowNetwork, Workspace};

use super::{
    Less, Relaxation,
    simplex::{self, BasicSolution, LpColumn},
};

/// The search ends when its bounds are within this share of each other.
const TOLERANCE: f64 = 1e-10;
const ROUND_LIMIT: usize = 1000;

/// A size that may hold the score.
struct SizeBound {
    size: usize,
    upper_bound: f64,
    /// Set when rounding stops its bound from falling further.
    stalled: bool,
}

pub(super) struct CuttingPlanes<'a> {
    less: &'a Less,
    readings: &'a [f64],
    columns: Vec<LpColumn>,
    /// The members of each column; none for a slack.
    sets: Vec<Vec<bool>>,
    candidates: Vec<SizeBound>,
}

impl<'a> CuttingPlanes<'a> {
    pub fn new(less: &'a Less, readings: &'a [f64]) -> Self {
        let candidates = match less.size {
            Some(size) => vec![SizeBound { size, upper_bound: f64::INFINITY, stalled: false }],
            None => unconstrained_bounds(readings),
        };
        let mut search =
            Self { less, readings, columns: vec![LpColumn::CUT_SLACK], sets: vec![Vec::new()], candidates };
        search.add(&vec![false; readings.len()]);
        search.add(&vec![true; readings.len()]);
        if less.size.is_none() {
            search.columns.push(LpColumn::SIZE_SLACK);
            search.sets.push(Vec::new());
        }
        search
    }

    /// Sizes that are shown to score no more than `floor` are given up, and left out of the upper bound.
    pub fn run(mut self, floor: f64) -> Result<Relaxation> {
        let (less, edges) = (self.less, &self.less.links);
        let (mut links, mut workspace) = (edges.clone(), Workspace::default());
        let mut network = FlowNetwork::new(self.readings.len(), &mut links, &mut workspace)?;
        let mut gains = vec![0.0; self.readings.len()];
        let mut size = self.most_promising().expect("every graph has a size").size;
        let mut best = (self.solution(size), size);
        let score = |(solution, size): (BasicSolution, usize)| solution.value / (size as f64).sqrt();
        for _ in 0..ROUND_LIMIT {
            let solution = self.solution(size);
            if score((solution, size)) > score(best) {
                best = (solution, size);
            }
            let size_price =
                if less.size.is_some() { solution.prices[1] } else { solution.prices[1].max(0.0) };
            let cut_price = solution.prices[2].max(0.0);
            // With no budget no edge may be cut, and no finite price says so for every weight.
            let cut_penalty = if less.cut > 0.0 { cut_price } else { f64::INFINITY };
            gains.iter_mut().zip(self.readings).for_each(|(gain, reading)| *gain = reading - size_price);
            network.set_capacities(edges.iter().map(|edge| cut_penalty * edge.capacity))?;
            let cut = network.cut(&gains)?;
            let (fresh, constant) = (self.add(cut.inside), cut.value + cut_price * less.cut);
            let beaten = score(best).max(floor);
            self.candidates.retain_mut(|candidate| {
                let members = candidate.size as f64;
                candidate.upper_bound =
                    candidate.upper_bound.min((constant + size_price * members) / members.sqrt());
                candidate.stalled |= !fresh && candidate.size == size;
                candidate.upper_bound > beaten
            });
            match self.most_promising() {
                Some(next) if next.upper_bound - score(best) > TOLERANCE * score(best).abs() => {
                    size = next.size
                }
                _ => break,
            }
        }
        let upper_bound =
            self.candidates.iter().map(|candidate| candidate.upper_bound).fold(score(best), f64::max);
        Ok(Relaxation { score: score(best), upper_bound, membership: self.membership(&best.0), size: best.1 })
    }

    fn most_promising(&self) -> Option<&SizeBound> {
        let open = self.candidates.iter().filter(|candidate| !candidate.stalled);
        first_best(open.map(|candidate| (candidate, candidate.upper_bound))).map(|(candidate, _)| candidate)
    }

    fn solution(&self, size: usize) -> BasicSolution {
        simplex::best(&self.columns, [1.0, size as f64, self.less.cut])
    }

    /// Puts a set in the pool, and says whether it is new.
    fn add(&mut self, inside: &[bool]) -> bool {
        let (mut size, mut value, mut cut) = (0_u32, 0.0, 0.0);
        for (&member, reading) in inside.iter().zip(self.readings) {
            size += u32::from(member);
            value += f64::from(member) * reading;
        }
        for link in &self.less.links {
            cut += f64::from(inside[link.from as usize] != inside[link.to as usize]) * link.capacity;
        }
        let column = LpColumn { rows: [1.0, f64::from(size), cut], value };
        let fresh = !self.columns.contains(&column);
        if fresh {
            self.columns.push(column);
            self.sets.push(inside.to_vec());
        }
        fresh
    }

    fn membership(&self, solution: &BasicSolution) -> Array1<f64> {
        let mut membership = Array1::zeros(self.readings.len());
        for (&column, share) in solution.columns.iter().zip(solution.shares) {
            for (total, &member) in membership.iter_mut().zip(&self.sets[column]) {
                *total = f64::min(*total + f64::from(member) * share, 1.0);
            }
        }
        membership
    }
}

/// Every size, bounded by what its highest readings would score with no limit on the cut.
fn unconstrained_bounds(readings: &[f64]) -> Vec<SizeBound> {
    let mut highest: Vec<f64> = readings.iter().map(|reading| reading.max(0.0)).collect();
    highest.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut sum = 0.0;
    let bound = |(reading, size): (f64, usize)| {
        sum += reading;
        SizeBound { size, upper_bound: sum / (size as f64).sqrt(), stalled: false }
    };
    highest.into_iter().zip(1..).map(bound).collect()
}
