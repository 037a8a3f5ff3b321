use crate::{Error, Result, Sensors};

/// A weighted link between two vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// One end, or the tail of an arc.
    pub from: usize,
    /// The other end, or the head of an arc.
    pub to: usize,
    /// How strongly the two are tied.
    pub weight: f64,
}

impl Edge {
    /// An edge of weight 1.
    pub fn unit(from: usize, to: usize) -> Self {
        Self { from, to, weight: 1.0 }
    }
}

/// Checks and sorts arcs, dropping loops, zero weights and all but the heaviest of each repeat.
pub(crate) fn distinct(vertices: usize, mut arcs: Vec<Edge>) -> Result<Vec<Edge>> {
    Error::check_any("vertices", vertices)?;
    Error::check_size("a vertex count", vertices as u64, Sensors::LIMIT as u64)?;
    for &Edge { from, to, weight } in &arcs {
        Error::check_index("vertex", from.max(to), vertices)?;
        if !(0.0..f64::INFINITY).contains(&weight) {
            return Err(Error::EdgeWeight { from, to, weight });
        }
    }
    arcs.retain(|arc| arc.from != arc.to && arc.weight > 0.0);
    arcs.sort_unstable_by(|a, b| (a.from, a.to).cmp(&(b.from, b.to)).then(b.weight.total_cmp(&a.weight)));
    arcs.dedup_by_key(|arc| (arc.from, arc.to));
    Ok(arcs)
}
