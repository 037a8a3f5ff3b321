//! One step of the edge lasso: cut a subproblem at its mean, and split it into the connected parts of the sides.
//!
//! A subproblem owns a run of the vertex array and a run of the link array. Splitting sorts both runs by part,
//! so parts stay compact in memory, and threads share nothing.

use sparsense_core::Result;
use sparsense_cut::{FlowNetwork, Link, Workspace};

/// Spreading before the first cut prepares every later one. More rounds than this gain nothing.
const SPREADING_ROUNDS: usize = 4;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WeightedVertex {
    /// Its weight times its reading, less the flow on its links already cut. Once settled, its value.
    pub weighted_sum: f64,
    pub weight: f64,
    /// Its number in the graph.
    pub id: u32,
}

/// Vertices whose values depend on no others. Link ends count from the first of them until the link is cut
/// or the subproblem is settled, and are numbers in the graph from then on.
#[derive(Debug)]
pub(super) struct Subproblem<'a> {
    vertices: &'a mut [WeightedVertex],
    links: &'a mut [Link],
    /// The level of the cut that made it, which is its value if it has no reading.
    fallback: f64,
    /// Rounds of spreading before its cut.
    rounds: usize,
}

/// Buffers that one thread keeps from subproblem to subproblem.
#[derive(Debug, Default)]
pub(super) struct SplitBuffers {
    workspace: Workspace,
    gains: Vec<f64>,
    inside: Vec<bool>,
    sets: DisjointSets,
    /// Each vertex's place within its part.
    places: Vec<u32>,
    /// For each part, where its vertices and its links go.
    offsets: Vec<[u32; 2]>,
    vertices: Vec<WeightedVertex>,
    links: Vec<Link>,
}

impl<'a> Subproblem<'a> {
    pub fn whole(vertices: &'a mut [WeightedVertex], links: &'a mut [Link]) -> Self {
        Self { vertices, links, fallback: 0.0, rounds: SPREADING_ROUNDS }
    }

    pub fn size(&self) -> usize {
        self.vertices.len()
    }

    /// Settles the subproblem or adds its parts to `parts`. Returns the number of vertices settled.
    pub fn step(mut self, scratch: &mut SplitBuffers, parts: &mut Vec<Self>) -> Result<usize> {
        let level = self.mean();
        if self.vertices.iter().all(|vertex| vertex.weight == 0.0) {
            // The last cut left the flow in balance here, and no level changes that.
            return Ok(self.settle(level));
        }
        scratch.gains.clear();
        scratch.gains.extend(self.vertices.iter().map(|vertex| vertex.weighted_sum - vertex.weight * level));
        let mut network = FlowNetwork::new(self.size(), self.links, &mut scratch.workspace)?;
        let cut = network.cut_after_spreading(&scratch.gains, self.rounds)?;
        if !cut.divides {
            return Ok(self.settle(level));
        }
        cut.inside.clone_into(&mut scratch.inside);
        self.sort_by_part(scratch);
        let (mut vertices, mut links, mut start, mut settled) = (self.vertices, self.links, [0, 0], 0);
        for &end in &scratch.offsets[..scratch.offsets.len() - 1] {
            let run = |side: usize| ..(end[side] - start[side]) as usize;
            let part = Self {
                vertices: vertices.split_off_mut(run(0)).expect("the parts add up to the subproblem"),
                links: links.split_off_mut(run(1)).expect("the parts add up to the subproblem"),
                fallback: level,
                rounds: 0,
            };
            if part.size() == 1 {
                let value = part.mean();
                settled += part.settle(value);
            } else {
                parts.push(part);
            }
            start = end;
        }
        Ok(settled)
    }

    fn mean(&self) -> f64 {
        let (weighted_sum, weight) = self
            .vertices
            .iter()
            .fold((0.0, 0.0), |sums, vertex| (sums.0 + vertex.weighted_sum, sums.1 + vertex.weight));
        if weight > 0.0 { weighted_sum / weight } else { self.fallback }
    }

    fn settle(self, value: f64) -> usize {
        for link in self.links {
            (link.from, link.to) = (self.vertices[link.from as usize].id, self.vertices[link.to as usize].id);
        }
        self.vertices.iter_mut().for_each(|vertex| vertex.weighted_sum = value);
        self.vertices.len()
    }

    /// Sorts vertices and links by part, with the cut links last, and leaves each part's end in `offsets`.
    fn sort_by_part(&mut self, scratch: &mut SplitBuffers) {
        let SplitBuffers { inside, sets, places, offsets, vertices, links, .. } = scratch;
        sets.reset(self.size());
        links.clear();
        let mut kept = 0;
        for index in 0..self.links.len() {
            let link = self.links[index];
            let (from, to) = link.ends();
            if inside[from] == inside[to] {
                sets.join(link.from, link.to);
                self.links[kept] = link;
                kept += 1;
            } else {
                self.vertices[from].weighted_sum -= link.flow;
                self.vertices[to].weighted_sum += link.flow;
                links.push(Link { from: self.vertices[from].id, to: self.vertices[to].id, ..link });
            }
        }
        self.links[kept..].copy_from_slice(links);
        let (parts, count) = sets.number();
        offsets.clear();
        offsets.resize(count + 1, [0, 0]);
        places.clear();
        places.extend(parts.iter().map(|&part| next(&mut offsets[part as usize][0]) as u32));
        self.links[..kept].iter().for_each(|link| offsets[parts[link.from as usize] as usize][1] += 1);
        let mut start = [0, 0];
        for offset in offsets.iter_mut() {
            start = [start[0] + offset[0], start[1] + offset[1]];
            *offset = [start[0] - offset[0], start[1] - offset[1]];
        }
        self.vertices[..].clone_into(vertices);
        for (vertex, &part) in vertices.iter().zip(parts) {
            self.vertices[next(&mut offsets[part as usize][0])] = *vertex;
        }
        self.links[..kept].clone_into(links);
        for link in links.iter() {
            let (from, to) = link.ends();
            self.links[next(&mut offsets[parts[from] as usize][1])] =
                Link { from: places[from], to: places[to], ..*link };
        }
    }
}

fn next(counter: &mut u32) -> usize {
    *counter += 1;
    *counter as usize - 1
}

/// Disjoint sets in which every parent is lower than its child (Rem's algorithm; Dijkstra, 1976).
#[derive(Debug, Default)]
pub(super) struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub fn reset(&mut self, size: usize) {
        self.0.clear();
        self.0.extend(0..size as u32);
    }

    #[inline]
    pub fn join(&mut self, mut low: u32, mut high: u32) {
        let parents = &mut self.0[..];
        while parents[low as usize] != parents[high as usize] {
            if parents[low as usize] > parents[high as usize] {
                (low, high) = (high, low);
            }
            let above = parents[high as usize];
            parents[high as usize] = parents[low as usize];
            high = above;
        }
    }

    /// The set of each element, numbered in order of lowest element, and how many there are. Ends the joining.
    pub fn number(&mut self) -> (&[u32], usize) {
        let mut count = 0;
        for element in 0..self.0.len() {
            let parent = self.0[element] as usize;
            self.0[element] = std::hint::select_unpredictable(parent == element, count, self.0[parent]);
            count += u32::from(parent == element);
        }
        (&self.0, count as usize)
    }
}
