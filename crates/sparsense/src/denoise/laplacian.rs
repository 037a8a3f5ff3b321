//! Denoising by projection, on a basis that all the snapshots share.

use ndarray::Array1;
use rayon::prelude::*;
use sparsense_basis::laplacian::Eigenbasis;
use sparsense_core::Progress;
use sparsense_linalg::laplacian::Laplacian;
use sparsense_recover::{self as recover, LowPass};

use super::request::{Fit, Request, sigma, unwrapped};
use crate::{Result, catalogue::Spec};

/// Up to this many vertices, all eigenvectors cost no more than a search among them.
const FEW_VERTICES: usize = 600;
/// The search for `k` starts with this many eigenvectors,
const FIRST_VECTORS: usize = 32;
/// and goes on to this many,
const MOST_VECTORS: usize = 512;
/// or until they hold this many numbers.
const MOST_ENTRIES: usize = 1 << 24;
/// Snapshots that share a pass over the basis.
const GROUP: usize = 32;

pub(super) fn denoise(spec: &Spec, request: &Request<'_>) -> Result<Vec<(Array1<f64>, Fit)>> {
    let (fixed, sigma, progress) = (spec.get::<usize>("k")?, sigma(spec)?, request.progress);
    let laplacian = Laplacian::new(request.graph.clone());
    let snapshots = request.map(|observations| LowPass::new(&laplacian, observations, progress))?;
    let (basis, sizes, deviations) = match fixed {
        Some(size) => {
            let basis = Eigenbasis::at_least(&laplacian, size, progress)?;
            let used = basis.size();
            if used > size {
                progress.remark(&format!("eigenvalues {size} to {used} are equal, so k is {used}"));
            }
            (basis, vec![used; snapshots.len()], Vec::new())
        }
        None => {
            let deviations = request.map(|observations| Ok(request.noise(observations, sigma)?.deviation))?;
            let (basis, sizes) = best_sizes(&laplacian, &snapshots, &deviations, progress)?;
            (basis, sizes, deviations)
        }
    };
    progress.begin("Denoising", snapshots.len() as u64);
    let estimates = in_groups(&snapshots, &sizes, |group, sizes| {
        progress.advance(group.len() as u64)?;
        LowPass::estimate_all(group, &basis, sizes)
    })?;
    let fits =
        sizes.iter().enumerate().map(|(row, &k)| Fit::Laplacian { k, sigma: deviations.get(row).copied() });
    Ok(estimates.into_iter().zip(fits).collect())
}

/// A basis that reaches well past the best size of every snapshot, if one is affordable, and those sizes.
fn best_sizes<'a>(
    laplacian: &'a Laplacian,
    snapshots: &[LowPass],
    deviations: &[f64],
    progress: &dyn Progress,
) -> Result<(Eigenbasis<'a>, Vec<usize>)> {
    let (vertices, constants) = (laplacian.vertices(), laplacian.components().sizes.len());
    let can_take_all = vertices <= Laplacian::QUICK_SPECTRUM;
    let most = if can_take_all { vertices / 16 } else { MOST_ENTRIES / vertices };
    let most = 1 << most.clamp(FIRST_VECTORS, MOST_VECTORS).ilog2();
    let mut reach = if vertices <= FEW_VERTICES { vertices } else { FIRST_VECTORS };
    loop {
        let basis = Eigenbasis::at_most(laplacian, constants + reach, progress)?;
        let choices = in_groups(snapshots, deviations, |group, deviations| {
            LowPass::choose_sizes(group, &basis, deviations)
        })?;
        let sizes: Vec<usize> = choices.iter().map(|choice| choice.size).collect();
        if choices.iter().all(|choice| choice.settled) {
            return Ok((basis, sizes));
        }
        let far_short = sizes.iter().any(|size| 4 * (size - constants) > 3 * reach);
        let in_long_tie = 4 * (basis.size() - constants) < reach;
        reach = if reach < most && !in_long_tie {
            most.min(reach * if far_short { 4 } else { 2 })
        } else if can_take_all {
            vertices
        } else {
            progress.remark(&format!(
                "k was chosen among the first {} eigenvectors, and more may fit better; give k, or use edge-lasso",
                basis.size()
            ));
            return Ok((basis, sizes));
        };
    }
}

/// Works on groups of snapshots in parallel, each snapshot with its own setting.
fn in_groups<S: Sync, T: Send>(
    snapshots: &[LowPass],
    settings: &[S],
    work: impl Fn(&[LowPass], &[S]) -> recover::Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let groups = snapshots.par_chunks(GROUP).zip(settings.par_chunks(GROUP));
    let results = groups
        .map(|(group, settings)| work(group, settings))
        .collect::<recover::Result<Vec<_>>>()
        .map_err(unwrapped)?;
    Ok(results.into_iter().flatten().collect())
}
