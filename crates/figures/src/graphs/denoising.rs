//! Theorem 4: the error of the eigenbasis estimator against its bound.

use ndarray::Array1;
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense::{
    Silent, TrialRng,
    basis::laplacian::Eigenbasis,
    linalg::laplacian::Laplacian,
    models::{graphs, patterns},
    recover::{LowPass, NoiseLevel, Observations},
};
use sparsense_eval::Result;

use super::trials::mean_over;
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const DEVIATION: f64 = 1.0;
/// Just short of the coupling at which a lattice orders, so that clusters are large.
const ISING_COUPLING: f64 = 0.85;
const ISING_SWEEPS: usize = 100;
/// The least factor between the numbers of eigenvectors plotted.
const SPACING: f64 = 1.3;

pub(crate) fn draw(context: &FigureRun<'_>) -> Result<Figure> {
    let (levels, trials) = context.size((10, 40), (6, 4));
    let (side, rng) = (1 << (levels / 2), &mut context.seed.derive("signals").trial(0));
    let vertices = side * side;
    let lattice = Laplacian::new(graphs::lattice(side, side)?);
    let kronecker = Laplacian::new(graphs::kronecker(&graphs::path(2)?, levels, 0.4.try_into()?)?);
    let random =
        Laplacian::new(graphs::erdos_renyi(vertices, (vertices as f64).sqrt().recip().try_into()?, rng)?);
    let cases = [
        (
            "Lattice, Ising signal",
            patterns::ising(lattice.graph(), ISING_COUPLING.try_into()?, ISING_SWEEPS, rng)?,
            &lattice,
        ),
        (
            "Kronecker graph, Gaussian field",
            patterns::gaussian_field(&kronecker, 10.0.try_into()?, rng)?,
            &kronecker,
        ),
        (
            "Erdős–Rényi graph, Gaussian field",
            patterns::gaussian_field(&random, 1.0.try_into()?, rng)?,
            &random,
        ),
    ];
    let panels =
        cases.iter().map(|(title, signal, laplacian)| panel(title, signal, laplacian, trials, context));
    Ok(Figure::new("Denoising error stays under its bound (Singh, Theorem 4)", panels.collect::<Result<Vec<_>>>()?).note(format!(
        "One signal on {vertices} vertices in each panel, under {trials} draws of noise of deviation 1. The readings \
         themselves have error 1. The dot is the mean k, and the mean error, when both k and the noise level are \
         taken from the readings."
    )))
}

fn panel(
    title: &str,
    signal: &Array1<f64>,
    laplacian: &Laplacian,
    trials: u64,
    context: &FigureRun<'_>,
) -> Result<Subplot> {
    let vertices = signal.len() as f64;
    let basis = Eigenbasis::at_most(laplacian, signal.len(), context.progress)?;
    // The number of eigenvectors used, and the error per vertex.
    let denoise = |size: Option<usize>, rng: &mut TrialRng| -> Result<[f64; 2]> {
        let readings = signal.mapv(|level| level + DEVIATION * rng.sample::<f64, _>(StandardNormal));
        let observations = Observations::new(readings.view())?;
        let low_pass = LowPass::new(laplacian, &observations, &Silent)?;
        let chosen =
            || low_pass.best_size(&basis, NoiseLevel::estimate(laplacian.graph(), &observations)?.deviation);
        let size = size.map_or_else(chosen, Ok)?;
        Ok([size as f64, (low_pass.estimate(&basis, size)? - signal).pow2().sum() / vertices])
    };
    let mean = |size: Option<usize>, axis: usize| {
        mean_over(trials, context.seed, |rng| Ok(denoise(size, rng)?[axis]))
    };
    let mut sizes = basis.sizes().to_vec();
    sizes.dedup_by(|next, kept| (*next as f64) < SPACING * *kept as f64);
    let (mut errors, mut bounds) = (Vec::new(), Vec::new());
    for size in sizes {
        errors.push([size as f64, mean(Some(size), 1)?]);
        bounds.push([size as f64, basis.error_bound(signal.view(), size, DEVIATION)? / vertices]);
    }
    Ok(Subplot::new(title, Axis::log("eigenvectors, k"), Axis::share("squared error per vertex"))
        .line("error", errors)
        .dashed("bound", bounds)
        .dots("k from the data", [[mean(None, 0)?, mean(None, 1)?]]))
}
