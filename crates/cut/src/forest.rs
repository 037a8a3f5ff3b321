//! A warm start for the flow on a network with few cycles, where excess has far to go and little choice of way.
//!
//! Each vertex of a spanning forest passes its excess, of either sign, to its parent, as far as their link
//! allows. If there are no cycles that is a maximum flow: a deficit that is left cannot be reached from
//! above, and a surplus that is left cannot go up. The same clears the last traces of excess where a
//! flow has room to spare everywhere.

use std::collections::VecDeque;

use crate::{Link, adjacency::Adjacency};

// Set by hand; it affects only speed.
/// A network is nearly a forest if it has at most one link more than a tree for every so many vertices.
const VERTICES_PER_CYCLE: usize = 32;

/// The buffers of the search.
#[derive(Clone, Debug, Default)]
pub(crate) struct SpanningForest {
    seen: Vec<bool>,
    /// For each vertex but the roots, in the order found, the slot that leads to it from its parent.
    slots: Vec<u32>,
    waiting: VecDeque<u32>,
}

impl SpanningForest {
    pub(crate) fn suits(vertices: usize, links: usize) -> bool {
        links <= vertices + vertices / VERTICES_PER_CYCLE
    }

    /// Improves the flows, and updates each vertex's `excess` to match.
    pub(crate) fn gather(&mut self, arcs: &Adjacency, links: &mut [Link], excess: &mut [f64]) {
        self.span(arcs, excess.len());
        for &slot in self.slots.iter().rev() {
            let link = &mut links[slot as usize / 2];
            let ((from, to), flow) = (link.ends(), link.flow);
            link.carry(flow + [-excess[to], excess[from]][slot as usize % 2]);
            excess[from] -= link.flow - flow;
            excess[to] += link.flow - flow;
        }
    }

    fn span(&mut self, arcs: &Adjacency, vertices: usize) {
        self.seen.clear();
        self.seen.resize(vertices, false);
        self.slots.clear();
        // A root in the middle keeps the branches small.
        for root in (vertices / 2..vertices).chain(0..vertices / 2) {
            if !std::mem::replace(&mut self.seen[root], true) {
                self.waiting.push_back(root as u32);
            }
            while let Some(vertex) = self.waiting.pop_front() {
                for arc in arcs.leaving(vertex as usize) {
                    if !std::mem::replace(&mut self.seen[arc.head as usize], true) {
                        self.slots.push(arc.slot);
                        self.waiting.push_back(arc.head);
                    }
                }
            }
        }
    }
}
