//! Push-relabel in waves.
//!
//! Each vertex holds an excess: its gain less what flows out of it. A wave labels the undecided vertices
//! with their distance to a deficit, then sweeps the excess towards the deficits, farthest first, so that
//! many small amounts travel as one. Vertices that cannot reach a deficit are decided, and drop out.
//! Where deficits outnumber surpluses, signs and arcs are reversed first, so that the many join the few.

use crate::{Cut, Link, spread::spread};

/// The label of a vertex whose side is known.
const DECIDED: u32 = u32::MAX;
/// The label of an undecided vertex with no known way to a deficit.
const UNREACHED: u32 = u32::MAX - 1;
/// The first wave reaches this far from the deficits, and each later one further by `DEPTH_GROWTH`. Nearby
/// excess then fills a narrow way out before distant excess is swept up to it for nothing. Once the depth is
/// unlimited every wave raises a distance, so the solve ends however the arithmetic rounds.
const FIRST_DEPTH: u32 = 2;
const DEPTH_GROWTH: u32 = 3;
/// A wave ends with one local repair for every so many vertices that it reached.
const VERTICES_PER_REPAIR: usize = 2;

/// One direction of a link.
#[derive(Clone, Copy, Debug, Default)]
struct Arc {
    head: u32,
    /// Twice the link's index, plus one if the arc runs against it.
    slot: u32,
}

/// The arcs that leave each vertex.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjacency {
    starts: Vec<u32>,
    arcs: Vec<Arc>,
}

impl Adjacency {
    pub(crate) fn index(&mut self, vertices: usize, links: &[Link]) {
        self.starts.clear();
        self.starts.resize(vertices + 1, 0);
        self.arcs.resize(2 * links.len(), Arc::default());
        let (starts, arcs) = (&mut self.starts[..], &mut self.arcs[..]);
        for link in links {
            starts[link.from as usize] += 1;
            starts[link.to as usize] += 1;
        }
        let mut end = 0;
        for start in starts.iter_mut() {
            end += *start;
            *start = end;
        }
        for (index, link) in links.iter().enumerate().rev() {
            for (tail, head, against) in [(link.from, link.to, 0), (link.to, link.from, 1)] {
                starts[tail as usize] -= 1;
                arcs[starts[tail as usize] as usize] = Arc { head, slot: 2 * index as u32 + against };
            }
        }
    }

    #[inline(always)]
    fn leaving(&self, vertex: usize) -> &[Arc] {
        &self.arcs[self.starts[vertex] as usize..self.starts[vertex + 1] as usize]
    }
}

/// The state of a solve.
#[derive(Clone, Debug, Default)]
pub(crate) struct Waves {
    excess: Vec<f64>,
    labels: Vec<u32>,
    /// Whether each slot has room for more flow.
    open: Vec<bool>,
    inside: Vec<bool>,
    undecided: Vec<u32>,
    /// Vertices in order of distance, with one spare place.
    order: Vec<u32>,
    stuck: Vec<u32>,
    repairing: Vec<u32>,
    /// While set, the excess of undecided vertices is negated and arcs run backwards.
    reversed: bool,
    tolerance: f64,
}

impl Waves {
    /// Takes up new gains, fits the flows to the capacities, and spreads the excess in `rounds` rounds.
    pub(crate) fn load(&mut self, links: &mut [Link], gains: &[f64], rounds: usize) {
        gains.clone_into(&mut self.excess);
        let excess = &mut self.excess[..];
        for link in links.iter_mut() {
            link.carry(link.flow);
            excess[link.from as usize] -= link.flow;
            excess[link.to as usize] += link.flow;
        }
        spread(links, excess, rounds);
    }

    /// Completes the flow for the gains last loaded. Excess within `tolerance` of zero stays where it is.
    pub(crate) fn solve(&mut self, arcs: &Adjacency, links: &mut [Link], tolerance: f64) -> Cut<'_> {
        self.start(links, tolerance);
        let mut depth = FIRST_DEPTH;
        loop {
            let (any_source, sinks) = self.find_terminals();
            if !any_source || sinks == 0 {
                self.decide(|_| true, any_source);
                break;
            }
            let (reached, exhausted) = self.label(arcs, sinks, depth);
            depth = depth.saturating_mul(DEPTH_GROWTH);
            if exhausted {
                self.decide(|label| label == UNREACHED, true);
            }
            self.sweep(arcs, links, reached);
            self.repair(arcs, links, reached);
        }
        let (mut value, mut surplus, mut deficit) = (0.0, false, false);
        for &excess in &self.excess {
            value += excess.max(0.0);
            surplus |= excess > tolerance;
            deficit |= excess < -tolerance;
        }
        Cut { inside: &self.inside, value, divides: surplus && deficit }
    }

    fn start(&mut self, links: &[Link], tolerance: f64) {
        let vertices = self.excess.len();
        let balance: i64 = self
            .excess
            .iter()
            .map(|&excess| i64::from(excess > tolerance) - i64::from(excess < -tolerance))
            .sum();
        (self.reversed, self.tolerance) = (balance < 0, tolerance);
        if self.reversed {
            self.excess.iter_mut().for_each(|excess| *excess = -*excess);
        }
        self.labels.resize(vertices, 0);
        self.inside.resize(vertices, false);
        self.order.resize(vertices + 1, 0);
        self.undecided.clear();
        self.undecided.extend(0..vertices as u32);
        self.open.resize(2 * links.len(), false);
        for (link, open) in links.iter().zip(self.open.as_chunks_mut().0) {
            *open = [link.flow < link.capacity, link.flow > -link.capacity];
        }
    }

    /// Puts the deficits first in `order`, and returns whether any surplus is left and how many deficits are.
    fn find_terminals(&mut self) -> (bool, usize) {
        let (excess, labels, order) = (&self.excess[..], &mut self.labels[..], &mut self.order[..]);
        let (mut any_source, mut sinks) = (false, 0);
        for &vertex in &self.undecided {
            let is_sink = excess[vertex as usize] < -self.tolerance;
            labels[vertex as usize] = UNREACHED * u32::from(!is_sink);
            order[sinks] = vertex;
            sinks += usize::from(is_sink);
            any_source |= excess[vertex as usize] > self.tolerance;
        }
        (any_source, sinks)
    }

    /// Searches breadth first from the deficits as far as `depth`. Returns how many vertices it
    /// passed, and whether those are all that can reach a deficit.
    fn label(&mut self, arcs: &Adjacency, sinks: usize, depth: u32) -> (usize, bool) {
        let (labels, order, open) = (&mut self.labels[..], &mut self.order[..], &self.open[..]);
        let inward = u32::from(!self.reversed);
        let (mut passed, mut found) = (0, sinks);
        while passed < found && labels[order[passed] as usize] <= depth {
            let vertex = order[passed] as usize;
            passed += 1;
            let next = labels[vertex] + 1;
            // No branch here could be predicted, so there is none.
            for arc in arcs.leaving(vertex) {
                let label = &mut labels[arc.head as usize];
                let fresh = (*label == UNREACHED) & open[(arc.slot ^ inward) as usize];
                *label = std::hint::select_unpredictable(fresh, next, *label);
                order[found] = arc.head;
                found += usize::from(fresh);
            }
        }
        (passed, passed == found)
    }

    /// Puts the undecided vertices with a chosen label on the side of the sources or of the deficits.
    fn decide(&mut self, chosen: impl Fn(u32) -> bool, with_sources: bool) {
        let sign = if self.reversed { -1.0 } else { 1.0 };
        self.undecided.retain(|&vertex| {
            let vertex = vertex as usize;
            let leaves = chosen(self.labels[vertex]);
            if leaves {
                self.labels[vertex] = DECIDED;
                self.excess[vertex] *= sign;
                self.inside[vertex] = with_sources != self.reversed;
            }
            !leaves
        });
    }

    fn sweep(&mut self, arcs: &Adjacency, links: &mut [Link], reached: usize) {
        self.stuck.clear();
        for place in (0..reached).rev() {
            let vertex = self.order[place] as usize;
            if self.excess[vertex] > self.tolerance {
                self.discharge::<false>(arcs, links, vertex);
            }
        }
    }

    /// Moves stuck excess round small obstacles, which is cheaper than another wave.
    fn repair(&mut self, arcs: &Adjacency, links: &mut [Link], reached: usize) {
        let mut allowance = reached / VERTICES_PER_REPAIR;
        while (1..=allowance).contains(&self.stuck.len()) {
            allowance -= self.stuck.len();
            std::mem::swap(&mut self.stuck, &mut self.repairing);
            self.stuck.clear();
            for place in 0..self.repairing.len() {
                self.discharge::<true>(arcs, links, self.repairing[place] as usize);
            }
        }
    }

    /// Pushes a vertex's excess to neighbours with lower labels, and relabels it if some is left.
    /// `FOLLOW` queues the neighbours that this makes sources.
    #[inline(always)]
    fn discharge<const FOLLOW: bool>(&mut self, arcs: &Adjacency, links: &mut [Link], vertex: usize) {
        let (excess, labels, open) = (&mut self.excess[..], &mut self.labels[..], &mut self.open[..]);
        let (label, mut held, mut lowest) = (labels[vertex], excess[vertex], UNREACHED);
        for arc in arcs.leaving(vertex) {
            let (head, slot) = (arc.head as usize, (arc.slot ^ u32::from(self.reversed)) as usize);
            let height = std::hint::select_unpredictable(open[slot], labels[head], UNREACHED);
            if height >= label {
                lowest = lowest.min(height);
                continue;
            }
            let link = &mut links[slot / 2];
            let sign = [1.0, -1.0][slot % 2];
            let space = link.capacity - sign * link.flow;
            let fills = held >= space;
            let amount = if held < space { held } else { space };
            link.flow =
                std::hint::select_unpredictable(fills, sign * link.capacity, link.flow + sign * amount);
            (open[slot], open[slot ^ 1]) = (!fills, true);
            let before = excess[head];
            excess[head] = before + amount;
            if FOLLOW && before <= self.tolerance && before + amount > self.tolerance {
                self.stuck.push(arc.head);
            }
            held -= amount;
            if held <= self.tolerance {
                excess[vertex] = held;
                return;
            }
        }
        excess[vertex] = held;
        labels[vertex] = (lowest + 1).min(UNREACHED);
        if lowest < UNREACHED {
            self.stuck.push(vertex as u32);
        }
    }
}
