//! The largest coefficient in a basis that makes events sparse.

use ndarray::{ArrayView2, Axis};
use sparsense_basis::{Ica, Slsa, Stop, TreeWavelets, haar};
use sparsense_core::{Detector, Projection, tail::NullTail};
use sparsense_detect::{ExampleKind, Linear};

use super::{Entry, FitInput, Fitted, Fitter, Key, Spec, input::needs};
use crate::Result;

const ITERATIONS: Key = Key { name: "iterations", help: "the most steps to take" };
const TOLERANCE: Key =
    Key { name: "tolerance", help: "stop once a step gains less than this share; 0 runs every step" };

pub(super) const HAAR: Entry<Fitter> = Entry {
    name: "haar",
    summary: "Haar wavelets on a clustering of the examples, or else the graph or positions",
    keys: &[],
    fit: Fitter::Snapshots(detector),
};

pub(super) const WAVELET: Entry<Fitter> = Entry {
    name: "wavelet",
    summary: "wavelets on a uniformly random spanning tree of the graph",
    keys: &[],
    fit: Fitter::Snapshots(detector),
};

pub(super) const ICA: Entry<Fitter> = Entry {
    name: "ica",
    summary: "an orthonormal basis learned from examples by independent component analysis",
    keys: &[
        Key { name: "contrast", help: "logcosh, gauss or fourth [default: logcosh]" },
        Key {
            name: "units",
            help: "learn this many vectors one by one, which needs no square matrix [default: a whole basis]",
        },
        ITERATIONS,
        TOLERANCE,
    ],
    fit: Fitter::Examples(detector),
};

pub(super) const SLSA: Entry<Fitter> = Entry {
    name: "slsa",
    summary: "an orthonormal basis learned from examples by sparse latent semantic analysis",
    keys: &[
        Key {
            name: "lambda",
            help: "the price of a coefficient, or `validate` to choose it on held-out examples [default: twice the typical nonzero reading]",
        },
        ITERATIONS,
        TOLERANCE,
    ],
    fit: Fitter::Examples(detector),
};

fn stop(spec: &Spec) -> Result<Stop> {
    let usual = Stop::default();
    Ok(Stop {
        iterations: spec.get("iterations")?.unwrap_or(usual.iterations),
        tolerance: spec.get("tolerance")?.unwrap_or(usual.tolerance),
    })
}

/// The lambda whose detector finds the most held-out examples through the noise.
fn validated_slsa(stop: Stop, input: &FitInput<'_>) -> Result<Slsa> {
    /// Snapshots of each kind, and the false-alarm probability up to which recall is averaged.
    const TRIALS: usize = 2000;
    const FALSE_ALARMS: f64 = 0.05;

    let (examples, seed) = (input.examples()?, input.seed);
    let noise = input.noise()?;
    let kind = ExampleKind::of(examples, noise);
    let merit = |basis: ArrayView2<'_, f64>, held_out: ArrayView2<'_, f64>| -> Result<f64> {
        let detector = Linear::basis(Projection::Dense(basis.to_owned()), noise)?;
        let quiet = noise.sample(TRIALS, input.sensors(), seed.derive("quiet validation"))?;
        let null = NullTail::from(detector.score_rows(quiet.view())?.to_vec());
        let scores = match kind {
            ExampleKind::Noisy => detector.score_rows(held_out)?,
            ExampleKind::Clean => {
                let rows: Vec<_> = (0..held_out.nrows()).cycle().take(TRIALS).collect();
                let events = held_out.select(Axis(0), &rows);
                detector
                    .score_rows(noise.corrupt_all(events.view(), seed.derive("event validation"))?.view())?
            }
        };
        let levels = (FALSE_ALARMS * TRIALS as f64) as usize;
        Ok(scores.iter().map(|&score| levels.saturating_sub(null.at_least(score)) as f64).sum())
    };
    let settings = Slsa { lambda: None, stop }.validated(examples, seed, input.progress, merit)?;
    if let Some(lambda) = settings.lambda {
        input.progress.remark(&format!("validation chose lambda={lambda:.3e}"));
    }
    Ok(settings)
}

fn detector(spec: &Spec, input: &FitInput<'_>) -> Result<Fitted> {
    Ok(Linear::basis(basis(spec, input)?, &input.noise_or_unit())?.into())
}

/// The orthonormal basis behind the detector `haar`, `wavelet`, `ica` or `slsa`.
pub fn basis(spec: &Spec, input: &FitInput<'_>) -> Result<Projection> {
    let FitInput { seed, progress, .. } = *input;
    let name = spec.find("basis", &[HAAR, WAVELET, ICA, SLSA])?.name;
    input.check()?;
    Ok(match (name, input.examples, input.network.sensors.positions(), &input.network.graph) {
        ("ica", ..) => {
            let settings = Ica { contrast: spec.get("contrast")?.unwrap_or_default(), stop: stop(spec)? };
            let learned = match spec.get("units")? {
                Some(units) => settings.fit_units(input.examples()?, units, seed, progress),
                None => settings.fit(input.examples()?, seed, progress),
            };
            Projection::Dense(learned?.vectors)
        }
        ("slsa", ..) => {
            let settings = match spec.get::<String>("lambda")? {
                Some(text) if text.eq_ignore_ascii_case("validate") => validated_slsa(stop(spec)?, input)?,
                _ => Slsa { lambda: spec.get("lambda")?, stop: stop(spec)? },
            };
            Projection::Dense(settings.fit(input.examples()?, seed, progress)?.vectors)
        }
        ("haar", Some(examples), ..) => Projection::Tree(haar::from_examples(examples, progress)?),
        ("haar", _, Some(positions), None) => {
            Projection::Tree(haar::from_points(&positions.elevated_points())?)
        }
        ("haar", .., None) => return Err(needs("example events, sensor positions or a graph")),
        _ => Projection::Tree(TreeWavelets::new(&*input.graph()?, seed).dendrogram),
    })
}
