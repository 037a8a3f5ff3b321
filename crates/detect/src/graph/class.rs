use sparsense_core::{Error, Graph, Result, robust::quantile};
use sparsense_models::patterns::{cut_size, low_cut_patch};

/// How many patches are grown to find a typical cut.
const PATCHES: usize = 15;

/// The events to look for: sets of `size` vertices whose boundary edges weigh at most `cut` in all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PatternClass {
    /// The number of active vertices.
    pub size: usize,
    /// The largest total weight of the edges that leave them.
    pub cut: f64,
}

impl PatternClass {
    /// The class of compact patches of this size on this graph, by default the square root of its own size.
    ///
    /// The cut is the median over patches grown from evenly numbered vertices. Patches that swallow a small
    /// component have no cut, and do not count.
    pub fn typical(graph: &Graph, size: Option<usize>) -> Result<Self> {
        let vertices = graph.vertices();
        let size = size.unwrap_or_else(|| (vertices as f64).sqrt().round() as usize);
        check_pattern(vertices, Some(size), 0.0)?;
        let linked: Vec<usize> = (0..vertices).filter(|&vertex| graph.neighbours(vertex).len() > 0).collect();
        let centres =
            (0..PATCHES).filter_map(|patch| linked.get((2 * patch + 1) * linked.len() / (2 * PATCHES)));
        let cuts = centres.map(|&centre| Ok(cut_size(graph, &low_cut_patch(graph, centre, size)?)));
        let cuts = cuts.collect::<Result<Vec<_>>>()?.into_iter().filter(|&cut| cut > 0.0);
        Ok(Self { size, cut: quantile(cuts, 0.5).unwrap_or(0.0) })
    }

    /// The `rho` at which the spectral scans admit this class: `cut n / (size (n - size))`, the roughness
    /// of a member's indicator once it is centred and has length 1.
    pub fn laplacian_budget(&self, vertices: usize) -> f64 {
        let outside = vertices.saturating_sub(self.size).max(1);
        self.cut * vertices as f64 / (self.size as f64 * outside as f64)
    }
}

pub(super) fn check_pattern(vertices: usize, size: Option<usize>, cut: f64) -> Result<()> {
    if let Some(size) = size {
        Error::check_range(size > 0, "a pattern size", "at least 1", 0.0)?;
        Error::check_size("a pattern size", size as u64, vertices as u64)?;
    }
    Error::check_not_negative("cut", cut)
}
