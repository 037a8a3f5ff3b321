//! Winding paths: the likelihood ratio summed over the self-avoiding walks that end at a sensor.
//!
//! A walk's mass is the product over its sensors of their likelihood ratio for a fixed effect,
//! times the chance that a walk which avoids itself takes its turns. This is the forward algorithm with two
//! departures that keep it linear in the sensors: walks whose mass falls below a floor are dropped,
//! which on noise is nearly all within a few steps; and walks of one length that arrive along one
//! edge are merged, the heavier lending its history. The null tables meet the same approximations.

use std::iter::successors;

use sparsense_core::Graph;

use super::{statistic::Peak, sums::Sums, windows::DETECTABLE};
use crate::numeric::log_add;

/// A path can be told from noise only if each sensor's evidence, half its squared effect, pays for the
/// choice of turn. The effect tried is that least one, in standard deviations, but no less than the
/// first of these. Past the second, a little above a square lattice's, shortest paths do as well.
const EFFECTS: (f64, f64) = (1.0, 1.6);
/// At the weakest effect, half as many sensors hold the evidence that a large network asks for.
const LONGEST: usize = 64;
/// A walk lighter than the first of these does better to start afresh. Only a heavy one can stand out
/// in a large network, so the floor rises by 1 for so many sensors, up to the second.
const LEAST_MASSES: (f64, f64) = (0.4, 5.0);
const SENSORS_PER_MASS: f64 = 12_000.0;
const NONE: u32 = u32::MAX;

pub(crate) struct Walks<'a> {
    graph: &'a Graph,
    /// The number of arcs that leave earlier vertices.
    first_arcs: Vec<usize>,
    effect: f64,
    least_mass: f64,
}

/// A sensor on a walk, and the index of the one before.
#[derive(Clone, Copy)]
struct WalkStep {
    sensor: u32,
    before: u32,
}

/// The growing end of some merged walks.
#[derive(Clone, Copy)]
struct Tip {
    last: WalkStep,
    arc: usize,
    /// A bit for each sensor visited, modulo 64: most steps need no look at the history.
    visited: u64,
    mass: f64,
    /// The mass of the heaviest walk among those merged.
    heaviest: f64,
}

/// The walks that end at one sensor.
#[derive(Clone, Copy, Default)]
struct Endings {
    mass: f64,
    heaviest: f64,
    step: u32,
}

impl Endings {
    fn add(&mut self, tip: &Tip, step: u32) {
        self.mass += tip.mass;
        if tip.heaviest > self.heaviest {
            (self.heaviest, self.step) = (tip.heaviest, step);
        }
    }
}

fn bit(sensor: u32) -> u64 {
    1 << (sensor % u64::BITS)
}

fn history(trail: &[WalkStep], last: u32) -> impl Iterator<Item = u32> {
    successors(trail.get(last as usize), |step| trail.get(step.before as usize)).map(|step| step.sensor)
}

impl<'a> Walks<'a> {
    /// `None` if the graph branches too much for walks to find anything that other shapes miss.
    pub fn new(graph: &'a Graph) -> Option<Self> {
        let degrees = (0..graph.vertices()).map(|vertex| graph.neighbours(vertex).len());
        let choice = |degree: usize| degree as f64 * ((degree.max(2) - 1) as f64).ln();
        let entropy = degrees.clone().map(choice).sum::<f64>() / (2 * graph.edge_count()).max(1) as f64;
        let effect = (2.0 * entropy).sqrt().max(EFFECTS.0);
        let first_arcs = degrees.scan(0, |arcs, degree| Some(std::mem::replace(arcs, *arcs + degree)));
        let least_mass = (graph.vertices() as f64 / SENSORS_PER_MASS).clamp(LEAST_MASSES.0, LEAST_MASSES.1);
        (effect <= EFFECTS.1).then(|| Self { graph, first_arcs: first_arcs.collect(), effect, least_mass })
    }

    /// Adds a peak for each sensor where a walk above `floor` ends, and returns the statistic of the others.
    pub(super) fn peaks(&self, sums: &Sums<'_>, floor: f64, found: &mut Vec<Peak<'_>>) -> f64 {
        let (signs, sensors) = (sums.direction.signs(), sums.weights.len() as f64);
        let typical = (sums.weights.iter().sum::<f64>() / sensors).max(f64::MIN_POSITIVE);
        // Starts and lengths are equally likely.
        let log_prior = sums.interval.log_prior - (sensors * (LONGEST * signs.len()) as f64).ln();
        let mut rest = f64::NEG_INFINITY;
        for sign in signs {
            let (slope, cost) = sums.likelihood.tilt(sums.likelihood.effect(sign * self.effect, typical));
            let cells = sums.excess.iter().zip(sums.weights);
            let (trail, endings) =
                self.explore(&Vec::from_iter(cells.map(|(excess, weight)| slope * excess - cost * weight)));
            let (least, mut others) = ((floor - log_prior).exp(), 0.0);
            for ending in endings {
                if ending.heaviest <= least {
                    others += ending.mass;
                    continue;
                }
                let walk = Peak::new(
                    "path",
                    ending.mass.ln() + log_prior,
                    history(&trail, ending.step).collect(),
                    sums,
                );
                found.push(Peak { log_posterior: ending.heaviest.ln() + log_prior, log_prior, ..walk });
            }
            rest = log_add(rest, others.ln() + log_prior);
        }
        rest
    }

    fn explore(&self, evidence: &[f64]) -> (Vec<WalkStep>, Vec<Endings>) {
        // A sensor that could be detected alone is left to the circles, and does not carry a walk.
        let most = DETECTABLE * DETECTABLE / 2.0;
        let gains: Vec<_> = evidence.iter().map(|&evidence| (evidence.min(most) as f32).exp()).collect();
        let gain = |sensor: u32| f64::from(gains[sensor as usize]);
        let start = |sensor: u32| {
            let (last, mass) = (WalkStep { sensor, before: NONE }, gain(sensor));
            Tip { last, arc: 0, visited: bit(sensor), mass, heaviest: mass }
        };
        let promising = (0..evidence.len() as u32).filter(|&sensor| gain(sensor) > self.least_mass.max(1.0));
        let mut tips: Vec<_> = promising.map(start).collect();
        let (mut trail, mut next) = (Vec::with_capacity(4 * tips.len()), Vec::<Tip>::new());
        let mut endings = vec![Endings::default(); evidence.len()];
        let mut slots = vec![0_u32; 2 * self.graph.edge_count()];
        for _ in 0..LONGEST.min(evidence.len() / 2) {
            for tip in &tips {
                let (here, step) = (tip.last.sensor as usize, trail.len() as u32);
                trail.push(tip.last);
                endings[here].add(tip, step);
                let neighbours = self.graph.adjacency().row(here).0;
                // A walk ends at a hub, where too many turns share its mass.
                if neighbours.len() > u32::BITS as usize {
                    continue;
                }
                let mut open = 0_u32;
                for (turn, &sensor) in neighbours.iter().enumerate() {
                    let is_visited = tip.visited & bit(sensor) != 0
                        && history(&trail, tip.last.before).any(|seen| seen == sensor);
                    open |= u32::from(!is_visited) << turn;
                }
                let chance = f64::from(open.count_ones()).recip();
                for (turn, &sensor) in neighbours.iter().enumerate() {
                    let (arc, factor) = (self.first_arcs[here] + turn, gain(sensor) * chance);
                    if (open >> turn & 1 == 0) | (tip.mass * factor < self.least_mass) {
                        continue;
                    }
                    let longer = Tip {
                        last: WalkStep { sensor, before: step },
                        arc,
                        visited: tip.visited | bit(sensor),
                        mass: tip.mass * factor,
                        heaviest: tip.heaviest * factor,
                    };
                    match next.get_mut(slots[arc] as usize).filter(|other| other.arc == arc) {
                        Some(other) => {
                            let leader = if longer.heaviest > other.heaviest { longer } else { *other };
                            *other = Tip { mass: other.mass + longer.mass, ..leader };
                        }
                        None => {
                            slots[arc] = next.len() as u32;
                            next.push(longer);
                        }
                    }
                }
            }
            // Only a strong event fills the beam.
            let beam = evidence.len();
            if next.len() > beam {
                next.select_nth_unstable_by(beam, |a, b| b.mass.total_cmp(&a.mass));
                next.truncate(beam);
            }
            std::mem::swap(&mut tips, &mut next);
            next.clear();
            if tips.is_empty() {
                break;
            }
        }
        (trail, endings)
    }
}
