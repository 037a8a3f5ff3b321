//! The Haar test computed inside the network (Faulkner, Liu and Krause 2013, section 5.2).
//!
//! Messages travel up a routing tree to a sink. Each merge of a hierarchy is computed at the first
//! sensor where the routes of all its members meet. A cluster sends on two numbers, its sum and its
//! largest coefficient so far, and a silent cluster sends nothing.

use std::collections::VecDeque;

use sparsense_core::{Dendrogram, Error as CoreError, Graph};

use crate::{Error, Result, wavelets::decompose};

/// The routes of fewest hops from every sensor to a sink.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoutingTree {
    parents: Vec<u32>,
    hops: Vec<u32>,
}

/// What the sink learns about one snapshot, and what that cost. A message is one transmission over one link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SinkReport {
    /// The largest Haar coefficient in size, the constant one included.
    pub score: f64,
    /// The messages sent.
    pub messages: u64,
    /// The messages that relaying every nonzero reading to the sink would take; never fewer.
    pub messages_for_every_pick: u64,
}

impl RoutingTree {
    /// Routes over the links of a connected graph, by breadth-first search.
    pub fn new(links: &Graph, sink: usize) -> Result<Self> {
        const UNREACHED: u32 = u32::MAX;
        CoreError::check_index("sink", sink, links.vertices())?;
        let (mut parents, mut hops) =
            (vec![sink as u32; links.vertices()], vec![UNREACHED; links.vertices()]);
        hops[sink] = 0;
        let mut queue = VecDeque::from([sink]);
        while let Some(sensor) = queue.pop_front() {
            for (next, _) in links.neighbours(sensor) {
                if hops[next] == UNREACHED {
                    (parents[next], hops[next]) = (sensor as u32, hops[sensor] + 1);
                    queue.push_back(next);
                }
            }
        }
        match hops.iter().position(|&hops| hops == UNREACHED) {
            Some(sensor) => Err(Error::NoRoute { sensor }),
            None => Ok(Self { parents, hops }),
        }
    }

    /// The wavelet hierarchy of the routing tree itself. Its clusters are few hops wide, so their sums merge
    /// early.
    pub fn hierarchy(&self) -> Dendrogram {
        decompose(&self.parents).0
    }

    /// Decides where each merge of a hierarchy over the same sensors is computed.
    pub fn plan<'a>(&self, hierarchy: &'a Dendrogram) -> Result<Aggregation<'a>> {
        CoreError::check_count("sensors", self.parents.len(), hierarchy.sensors())?;
        let mut hosts: Vec<usize> = (0..self.parents.len()).collect();
        for &[first, second] in hierarchy.merges() {
            hosts.push(self.meeting_point(hosts[first as usize], hosts[second as usize]));
        }
        Ok(Aggregation { hierarchy, hops: hosts.into_iter().map(|host| self.hops[host].into()).collect() })
    }

    fn meeting_point(&self, mut one: usize, mut other: usize) -> usize {
        while one != other {
            let further = if self.hops[one] > self.hops[other] { &mut one } else { &mut other };
            *further = self.parents[*further] as usize;
        }
        one
    }
}

/// A hierarchy laid over a routing tree.
#[derive(Clone, Debug)]
pub struct Aggregation<'a> {
    hierarchy: &'a Dendrogram,
    /// How far from the sink each node of the hierarchy is computed.
    hops: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
struct PartialSum {
    sum: f64,
    largest: f64,
}

impl Aggregation<'_> {
    /// Passes one snapshot's messages up to the sink, in O(p).
    pub fn run(&self, readings: &[f64]) -> Result<SinkReport> {
        CoreError::check_count("sensors", self.hierarchy.sensors(), readings.len())?;
        CoreError::check_readings(readings)?;
        let mut outboxes: Vec<_> =
            readings.iter().map(|&sum| (sum != 0.0).then_some(PartialSum { sum, largest: 0.0 })).collect();
        let picks = outboxes.iter().zip(&self.hops).filter(|(message, _)| message.is_some());
        let messages_for_every_pick = picks.map(|(_, hops)| hops).sum();
        let mut messages = 0;
        for pair in self.hierarchy.merges() {
            let children = pair.map(|child| child as usize);
            let senders = children.iter().filter(|&&child| outboxes[child].is_some());
            messages +=
                senders.clone().map(|&child| self.hops[child] - self.hops[outboxes.len()]).sum::<u64>();
            let merged = (senders.count() > 0).then(|| {
                let [first, second] = children.map(|child| outboxes[child].unwrap_or_default());
                let weights =
                    Dendrogram::wavelet(self.hierarchy.size(children[0]), self.hierarchy.size(children[1]));
                let coefficient = weights[0] * first.sum + weights[1] * second.sum;
                PartialSum {
                    sum: first.sum + second.sum,
                    largest: coefficient.abs().max(first.largest).max(second.largest),
                }
            });
            outboxes.push(merged);
        }
        // The sink is itself a sensor, so the last merge is computed there.
        let total = outboxes[self.hierarchy.root()].unwrap_or_default();
        let score = total.largest.max(total.sum.abs() / (readings.len() as f64).sqrt());
        Ok(SinkReport { score, messages, messages_for_every_pick })
    }
}
