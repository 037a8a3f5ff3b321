use std::num::NonZeroUsize;

use ndarray::Array2;
use rand::RngExt;
use sparsense_core::{Detector, Graph, Progress, Result, Seed, order::descending};
use sparsense_linalg::laplacian::Laplacian;

use super::{FourierScan, PatternClass, class::check_pattern};

/// Random vectors behind each estimate on a graph too large for its spectrum.
const DRAWS: NonZeroUsize = NonZeroUsize::new(128).unwrap();
const TRACE_DRAWS: usize = 8;

/// How strong an event must be, as its level on each active vertex over the noise's deviation.
///
/// These are the rates of Theorems 1 to 3 in Singh (2013), and the lower bound that it cites. They leave out
/// constants, so they compare graphs and classes, and are not thresholds. Below, `n` counts the vertices, `d`
/// is the largest degree, `c` the size and `ρ` the cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SnrRates {
    /// Enough for the spectral scan: `sqrt(Σ min(1, ρ / (c λ)) / c)` over all eigenvalues but the first.
    pub spectral_scan: f64,
    /// Enough for LESS: `sqrt(max(r, ln n) ln n / c)`.
    pub less: f64,
    /// Enough for spanning-tree wavelets: `sqrt(r ln d ln² n / c)`, with `d` at least 2.
    pub wavelet: f64,
    /// Needed by any test: `sqrt(min(ρ/d ln(n d² / ρ²), sqrt n) / c)`, or 0 where that says nothing.
    pub lower_bound: f64,
    /// The `r` above: the most effective resistance that any edges of total weight `ρ` have. It bounds the
    /// resistance of every cut in the class, and meets it where all edges are alike, as on a torus.
    pub cut_resistance: f64,
}

impl SnrRates {
    /// The rates for a class of events on a graph. Past [`Laplacian::QUICK_SPECTRUM`] vertices the
    /// resistances and the sum over eigenvalues are estimated from random vectors.
    pub fn new(graph: &Graph, class: PatternClass, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        check_pattern(graph.vertices(), Some(class.size), class.cut)?;
        let laplacian = Laplacian::new(graph.clone());
        let (vertices, size) = (graph.vertices() as f64, class.size as f64);
        let rho = class.cut / size;
        let (passed, resistances) = if graph.vertices() <= Laplacian::QUICK_SPECTRUM {
            let passed = laplacian.spectrum()?.values.mapv(|value| (rho / value).min(1.0)).sum();
            (passed + laplacian.components().sizes.len() as f64 - 1.0, laplacian.resistances()?)
        } else {
            let resistances = laplacian.sketched_resistances(DRAWS, seed.derive("resistance"), progress)?;
            (mean_score(&FourierScan::new(graph, rho)?, seed.derive("trace"))?, resistances)
        };
        let cut_resistance = most_resistance(graph, &resistances.to_vec(), class.cut);
        let most_neighbours =
            (0..graph.vertices()).map(|vertex| graph.neighbours(vertex).len()).fold(2, usize::max);
        let (log_vertices, reach) = (vertices.ln(), class.cut / laplacian.largest_degree());
        let needed = if reach > 0.0 { reach * (vertices / (reach * reach)).ln() } else { 0.0 };
        let per_vertex = |energy: f64| (energy.max(0.0) / size).sqrt();
        Ok(Self {
            spectral_scan: per_vertex(passed),
            less: per_vertex(cut_resistance.max(log_vertices) * log_vertices),
            wavelet: per_vertex(cut_resistance * (most_neighbours as f64).ln() * log_vertices.powi(2)),
            lower_bound: per_vertex(needed.min(vertices.sqrt())),
            cut_resistance,
        })
    }
}

/// The mean score of random signs, which estimates the trace of the scan's filter.
fn mean_score(scan: &FourierScan, seed: Seed) -> Result<f64> {
    let mut signs = Array2::zeros((TRACE_DRAWS, scan.projection().sensors()));
    for (mut row, draw) in signs.rows_mut().into_iter().zip(0..) {
        let mut rng = seed.trial(draw);
        row.map_inplace(|sign| *sign = if rng.random() { 1.0 } else { -1.0 });
    }
    Ok(scan.score_all(signs.view())?.sum() / TRACE_DRAWS as f64)
}

/// Spends a budget of weight on the most resistant edges.
fn most_resistance(graph: &Graph, resistances: &[f64], mut budget: f64) -> f64 {
    let weights: Vec<f64> = graph.edges().map(|edge| edge.weight).collect();
    descending(resistances).into_iter().fold(0.0, |total, edge| {
        let taken = weights[edge].min(budget);
        budget -= taken;
        total + taken * resistances[edge]
    })
}
