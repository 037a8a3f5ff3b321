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
    summary: "Haar wavelets on a clustering of the examples, or else of the positions, or else of the graph",
    keys: &[],
    fit: |_, input| {
        let tree = match (input.examples, input.positions, input.graph) {
            (Some(examples), ..) => haar::from_examples(examples, input.progress)?,
            (_, Some(positions), _) => haar::from_points(&positions.points())?,
            (.., Some(graph)) => TreeWavelets::new(graph, input.seed).dendrogram,
            _ => return Err(needs("example events, sensor positions or a graph")),
        };
        detector(Projection::Tree(tree), input)
    },
};

pub(super) const WAVELET: Entry = Entry {
    name: "wavelet",
    summary: "wavelets on a uniformly random spanning tree of the graph",
    keys: &[],
    fit: |_, input| {
        detector(Projection::Tree(TreeWavelets::new(&*input.graph()?, input.seed).dendrogram), input)
    },
};

pub(super) const ICA: Entry = Entry {
    name: "ica",
    summary: "an orthonormal basis learned from examples by independent component analysis",
    keys: &[
        Key { name: "contrast", help: "logcosh, gauss or fourth [default: logcosh]" },
        ITERATIONS,
        TOLERANCE,
    ],
    fit: |spec, input| {
        let settings = Ica { contrast: spec.get("contrast")?.unwrap_or_default(), stop: stop(spec)? };
        detector(
            Projection::Dense(settings.fit(input.examples()?, input.seed, input.progress)?.vectors),
            input,
        )
    },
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
    fit: |spec, input| {
        let settings = Slsa { lambda: spec.get("lambda")?, stop: stop(spec)? };
        detector(
            Projection::Dense(settings.fit(input.examples()?, input.seed, input.progress)?.vectors),
            input,
        )
    },
};

fn stop(spec: &Spec) -> Result<Stop> {
    let usual = Stop::default();
    Ok(Stop {
        iterations: spec.get("iterations")?.unwrap_or(usual.iterations),
        tolerance: spec.get("tolerance")?.unwrap_or(usual.tolerance),
    })
}

fn detector(basis: Projection, input: &FitInput<'_>) -> Result<Fitted> {
    Ok(Linear::basis(basis, &input.noise_or_unit())?.into())
}
