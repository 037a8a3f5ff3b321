//! Winding paths: the likelihood ratio summed over the self-avoiding walks that end at a sensor.
//!
//! A walk's mass is the product over its sensors of their likelihood ratio for a fixed effect,
//! times the chance that a walk which avoids itself takes its turns. This is the forward algorithm with two
//! departures that keep it linear in the sensors: walks whose mass falls below a floor are dropped,
//! which on noise is nearly all within a few steps; and walks of one length that arrive along one
//! edge are merged, the heavier lending its history. The null tables meet the same approximations.

use std::{borrow::Cow, iter::successors};

use sparsense_core::Graph;

use super::{Role, Shapes, Sink, Snapshot};
use crate::Result;

/// A path can be told from noise only if each sensor's evidence, half its squared effect, pays for
/// the choice of turn. The effect tried is this much above that least one, in standard deviations.
const EFFECT_MARGIN: f64 = 0.13;
const WEAKEST_EFFECT: f64 = 1.0;
/// Among more intervals than this, only a path of the strong effect can stand out.
const FEW_INTERVALS: usize = 16;
const STRONG_EFFECT: f64 = 2.0;
/// A walk counts once an event of its length would hold this much evidence. Shorter ones would
/// only raise the null scores, and circles and shortest paths find them.
const LEAST_EVIDENCE: f64 = 9.0;
const LONGEST: usize = 96;
/// A walk lighter than the first of these does better to start afresh. Only a heavy one can stand out
/// in a large network, so the floor rises by 1 for so many sensors, up to the second.
const LEAST_MASSES: (f64, f64) = (0.4, 5.0);
const SENSORS_PER_MASS: f64 = 12_000.0;
/// No one sensor can carry a walk; circles find those that stand out alone.
const MOST_EVIDENCE: f32 = 4.0;
/// A walk ends at a hub: too many turns share its mass.
const MOST_TURNS: usize = u32::BITS as usize;
/// Walks kept at each length, besides one for every other sensor. Only strong events fill it.
const BEAM: usize = 2048;
const NONE: u32 = u32::MAX;

pub(super) struct Walks<'a> {
    graph: &'a Graph,
    /// The number of arcs that leave earlier vertices.
    first_arcs: Vec<usize>,
    effect: f64,
    /// The fewest sensors in a walk that counts.
    shortest: usize,
    least_mass: f64,
}

/// A sensor on a walk, and the index of the one before.
#[derive(Clone, Copy)]
struct Footprint {
    sensor: u32,
    before: u32,
}

/// The growing end of some merged walks.
#[derive(Clone, Copy)]
struct Tip {
    last: Footprint,
    arc: usize,
    /// A bit for each sensor visited, modulo 64: most steps need no look at the history.
    visited: u64,
    mass: f64,
    /// The mass of the heaviest walk among those merged.
    heaviest: f64,
}

/// The walks that end at one sensor.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    mass: f64,
    heaviest: f64,
    footprint: u32,
}

impl Arrivals {
    fn add(&mut self, tip: &Tip, footprint: u32) {
        self.mass += tip.mass;
        if tip.heaviest > self.heaviest {
            (self.heaviest, self.footprint) = (tip.heaviest, footprint);
        }
    }

    /// The likelihood ratio claimed for the heaviest walk, which must hold half of its logarithm:
    /// a sensor at the edge of an event would otherwise be credited with the event.
    fn ratio(&self) -> f64 {
        self.mass.min(self.heaviest * self.heaviest)
    }
}

fn bit(sensor: u32) -> u64 {
    1 << (sensor % u64::BITS)
}

fn history(trail: &[Footprint], last: u32) -> impl Iterator<Item = u32> {
    successors(trail.get(last as usize), |footprint| trail.get(footprint.before as usize))
        .map(|footprint| footprint.sensor)
}

impl<'a> Walks<'a> {
    pub fn new(graph: &'a Graph, intervals: usize) -> Self {
        let degrees = (0..graph.vertices()).map(|vertex| graph.neighbours(vertex).len());
        let choice = |degree: usize| degree as f64 * ((degree.clamp(2, MOST_TURNS) - 1) as f64).ln();
        let entropy = degrees.clone().map(choice).sum::<f64>() / (2 * graph.edge_count()).max(1) as f64;
        let weakest = if intervals <= FEW_INTERVALS { WEAKEST_EFFECT } else { STRONG_EFFECT };
        let effect = weakest.max((2.0 * entropy).sqrt() + EFFECT_MARGIN);
        let shortest = (2.0 * LEAST_EVIDENCE / (effect * effect)).ceil() as usize;
        let first_arcs = degrees.scan(0, |arcs, degree| Some(std::mem::replace(arcs, *arcs + degree)));
        let least_mass = (graph.vertices() as f64 / SENSORS_PER_MASS).clamp(LEAST_MASSES.0, LEAST_MASSES.1);
        Self { graph, first_arcs: first_arcs.collect(), effect, shortest, least_mass }
    }

    fn explore(&self, evidence: &[f64]) -> (Vec<Footprint>, Vec<Arrivals>) {
        let gains: Vec<_> =
            evidence.iter().map(|&evidence| (evidence as f32).min(MOST_EVIDENCE).exp()).collect();
        let gain = |sensor: u32| f64::from(gains[sensor as usize]);
        let start = |sensor: u32| {
            let (last, mass) = (Footprint { sensor, before: NONE }, gain(sensor));
            Tip { last, arc: 0, visited: bit(sensor), mass, heaviest: mass }
        };
        let promising = (0..evidence.len() as u32).filter(|&sensor| gain(sensor) > self.least_mass.max(1.0));
        let mut tips: Vec<_> = promising.map(start).collect();
        let (mut trail, mut next) = (Vec::with_capacity(4 * tips.len()), Vec::<Tip>::new());
        let mut arrivals = vec![Arrivals::default(); evidence.len()];
        let mut slots = vec![0_u32; 2 * self.graph.edge_count()];
        for length in 1..=LONGEST.min(evidence.len() / 2) {
            for tip in &tips {
                let (here, footprint) = (tip.last.sensor as usize, trail.len() as u32);
                trail.push(tip.last);
                if length >= self.shortest {
                    arrivals[here].add(tip, footprint);
                }
                let neighbours = self.graph.adjacency().row(here).0;
                if neighbours.len() > MOST_TURNS {
                    continue;
                }
                let mut open = 0_u32;
                for (turn, &sensor) in neighbours.iter().enumerate() {
                    let is_trodden = tip.visited & bit(sensor) != 0
                        && history(&trail, tip.last.before).any(|seen| seen == sensor);
                    open |= u32::from(!is_trodden) << turn;
                }
                let chance = f64::from(open.count_ones()).recip();
                for (turn, &sensor) in neighbours.iter().enumerate() {
                    let (arc, factor) = (self.first_arcs[here] + turn, gain(sensor) * chance);
                    if (open >> turn & 1 == 0) | (tip.mass * factor < self.least_mass) {
                        continue;
                    }
                    let step = Tip {
                        last: Footprint { sensor, before: footprint },
                        arc,
                        visited: tip.visited | bit(sensor),
                        mass: tip.mass * factor,
                        heaviest: tip.heaviest * factor,
                    };
                    match next.get_mut(slots[arc] as usize).filter(|other| other.arc == arc) {
                        Some(other) => {
                            let leader = if step.heaviest > other.heaviest { step } else { *other };
                            *other = Tip { mass: other.mass + step.mass, ..leader };
                        }
                        None => {
                            slots[arc] = next.len() as u32;
                            next.push(step);
                        }
                    }
                }
            }
            let beam = BEAM + evidence.len() / 2;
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
        (trail, arrivals)
    }

    fn explorations(&self, snapshot: Snapshot<'_>) -> impl Iterator<Item = (Vec<Footprint>, Vec<Arrivals>)> {
        let signs = snapshot.direction.signs().iter();
        signs.map(move |sign| self.explore(&snapshot.evidence(sign * self.effect)))
    }
}

impl Shapes for Walks<'_> {
    fn name(&self) -> &'static str {
        "path"
    }

    fn role(&self) -> Role {
        Role::Follower
    }

    fn find<'a>(&'a self, snapshot: Snapshot<'_>, sink: &mut Sink<'_, 'a>) -> Result<()> {
        for (trail, arrivals) in self.explorations(snapshot) {
            for arrived in arrivals.iter().filter(|arrived| arrived.ratio() > 1.0) {
                sink(0, arrived.ratio().ln(), &|| Cow::from_iter(history(&trail, arrived.footprint)));
            }
        }
        Ok(())
    }

    fn best(&self, snapshot: Snapshot<'_>) -> Result<f64> {
        let arrivals = self.explorations(snapshot).flat_map(|(_, arrivals)| arrivals);
        Ok(arrivals.map(|arrived| arrived.ratio()).fold(1.0, f64::max).ln())
    }
}
