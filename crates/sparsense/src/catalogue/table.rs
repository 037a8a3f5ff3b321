//! The list of detectors, and the way from a name and an input to a fitted one.

use sparsense_core::{Network, Progress, Seed};
use sparsense_models::noise::Noise;
use sparsense_scan::Search;

use super::{
    Entry, FitInput, Fitted, FittedStream, Fitter, InputKind, Spec, StreamInput, baselines, bases, graph,
    mixture, searches, shift, spec::names, streams, window,
};
use crate::{Error, Result};

/// Every detector. The first that was made for an input is its default.
///
/// Where two share a name, the earlier one that takes the input is meant.
pub const DETECTORS: &[Entry<Fitter>] = &[
    streams::WAVEFRONT,
    streams::COUNT,
    shift::SHIFT,
    searches::AUTO,
    searches::KULLDORFF,
    searches::NEIGHBOURHOODS,
    searches::SUBSET,
    mixture::MIXTURE,
    baselines::AVG,
    baselines::MAX,
    baselines::COUNT,
    baselines::SS_K,
    baselines::SS_R,
    bases::HAAR,
    bases::WAVELET,
    bases::ICA,
    bases::SLSA,
    graph::HC,
    graph::SSS,
    graph::GFSS,
    graph::LESS,
    graph::BLOCK_SCAN,
    graph::EXHAUSTIVE,
];

/// The detectors that were made for any of these inputs.
pub fn made_for(inputs: &[InputKind]) -> impl Iterator<Item = &'static Entry<Fitter>> + Clone {
    DETECTORS.iter().filter(|entry| inputs.contains(&entry.fit.inputs()[0]))
}

/// The detector to use on an input unless there is a reason not to.
pub fn default_for(input: InputKind) -> Spec {
    Spec::named(made_for(&[input]).next().expect("every input has a detector").name)
}

/// The default for snapshots: the mixture.
pub fn default_detector() -> Spec {
    default_for(InputKind::Snapshots)
}

fn find(spec: &Spec, input: InputKind) -> Result<Fitter> {
    let takers = DETECTORS.iter().filter(|entry| entry.fit.inputs().contains(&input));
    match spec.find("detector", takers.clone()) {
        Err(Error::UnknownMethod { name, .. }) if DETECTORS.iter().any(|entry| entry.name == name) => {
            Err(Error::WrongInput { detector: name, input: input.name(), choices: names(takers) })
        }
        found => Ok(found?.fit),
    }
}

/// Fits the snapshot detector that `spec` names.
pub fn fit(spec: &Spec, input: &FitInput<'_>) -> Result<Fitted> {
    let (Fitter::Snapshots(fit) | Fitter::Examples(fit)) = find(spec, InputKind::Snapshots)? else {
        unreachable!("no other fit takes snapshots")
    };
    input.check()?;
    fit(spec, input)
}

/// Fits the detector that `spec` names to a stream of picks or of readings.
pub(crate) fn fit_stream(spec: &Spec, kind: InputKind, input: &StreamInput<'_>) -> Result<FittedStream> {
    match find(spec, kind)? {
        Fitter::Picks(fit) | Fitter::Readings(fit) => fit(spec, input),
        _ => window::fit(fit, spec, input),
    }
}

/// The search of a scan that `spec` names. A snapshot detector is kept in `fitted`.
pub(crate) fn choose_search<'a>(
    spec: &Spec,
    network: &Network,
    fitted: &'a mut Option<Fitted>,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Search<'a>> {
    if let Fitter::Table(choose) = find(spec, InputKind::Table)? {
        return choose(spec);
    }
    // Whatever the table holds, the detector sees standardised excesses.
    let noise = Noise::gaussian(1.0)?;
    let input = FitInput { noise: Some(&noise), seed, progress, ..FitInput::new(network) };
    Ok(Search::Detector(&**fitted.insert(fit(spec, &input)?)))
}
