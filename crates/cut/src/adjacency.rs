//! The links at each vertex.

use crate::Link;

/// One direction of a link.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HalfEdge {
    pub head: u32,
    /// Twice the link's index, plus one if the arc runs against it.
    pub slot: u32,
}

/// The arcs that leave each vertex.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjacency {
    starts: Vec<u32>,
    arcs: Vec<HalfEdge>,
}

impl Adjacency {
    pub(crate) fn index(&mut self, vertices: usize, links: &[Link]) {
        self.starts.clear();
        self.starts.resize(vertices + 1, 0);
        self.arcs.resize(2 * links.len(), HalfEdge::default());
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
                arcs[starts[tail as usize] as usize] = HalfEdge { head, slot: 2 * index as u32 + against };
            }
        }
    }

    #[inline(always)]
    pub(crate) fn leaving(&self, vertex: usize) -> &[HalfEdge] {
        &self.arcs[self.starts[vertex] as usize..self.starts[vertex + 1] as usize]
    }
}
