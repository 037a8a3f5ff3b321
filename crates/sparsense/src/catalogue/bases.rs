//! The largest coefficient in a basis that makes events sparse.

use sparsense_basis::{Ica, Slsa, Stop, TreeWavelets, haar};
use sparsense_core::Projection;
use sparsense_detect::Linear;

use super::{Entry, FitInput, Fitted, Key, Spec, input::needs};
use crate::Result;

const ITERATIONS: Key = Key { name: "iterations", help: "the most steps to take" };
const TOLERANCE: Key =
    Key { name: "tolerance", help: "stop once a step gains less than this share; 0 runs every step" };

pub(super) const HAAR: Entry = Entry {
    name: "haar",
    summary: "Haar wavelets on a clustering of the examples, or else the positions or graph",
    keys: &[],
    fit: detector,
};

pub(super) const WAVELET: Entry = Entry {
    name: "wavelet",
    summary: "wavelets on a uniformly random spanning tree of the graph",
    keys: &[],
    fit: detector,
};

pub(super) const ICA: Entry = Entry {
    name: "ica",
    summary: "an orthonormal basis learned from examples by independent component analysis",
    keys: &[
        Key { name: "contrast", help: "logcosh, gauss or fourth [default: logcosh]" },
        ITERATIONS,
        TOLERANCE,
    ],
    fit: detector,
};

pub(super) const SLSA: Entry = Entry {
    name: "slsa",
    summary: "an orthonormal basis learned from examples by sparse latent semantic analysis",
    keys: &[
        Key {
            name: "lambda",
            help: "the price of a coefficient [default: twice the typical nonzero reading]",
        },
        ITERATIONS,
        TOLERANCE,
    ],
    fit: detector,
};

fn stop(spec: &Spec) -> Result<Stop> {
    let usual = Stop::default();
    Ok(Stop {
        iterations: spec.get("iterations")?.unwrap_or(usual.iterations),
        tolerance: spec.get("tolerance")?.unwrap_or(usual.tolerance),
    })
}

fn detector(spec: &Spec, input: &FitInput<'_>) -> Result<Fitted> {
    Ok(Linear::basis(basis(spec, input)?, &input.noise_or_unit())?.into())
}

/// The orthonormal basis behind the detector `haar`, `wavelet`, `ica` or `slsa`.
pub fn basis(spec: &Spec, input: &FitInput<'_>) -> Result<Projection> {
    let FitInput { seed, progress, .. } = *input;
    let name = spec.find("basis", &[HAAR, WAVELET, ICA, SLSA])?.name;
    input.check()?;
    Ok(match (name, input.examples, input.positions, input.graph) {
        ("ica", ..) => {
            let settings = Ica { contrast: spec.get("contrast")?.unwrap_or_default(), stop: stop(spec)? };
            Projection::Dense(settings.fit(input.examples()?, seed, progress)?.vectors)
        }
        ("slsa", ..) => {
            let settings = Slsa { lambda: spec.get("lambda")?, stop: stop(spec)? };
            Projection::Dense(settings.fit(input.examples()?, seed, progress)?.vectors)
        }
        ("haar", Some(examples), ..) => Projection::Tree(haar::from_examples(examples, progress)?),
        ("haar", _, Some(positions), _) => Projection::Tree(haar::from_points(&positions.points())?),
        ("haar", .., None) => return Err(needs("example events, sensor positions or a graph")),
        _ => Projection::Tree(TreeWavelets::new(&*input.graph()?, seed).dendrogram),
    })
}
