//! The detector for streams of readings, which may take its shapes from a snapshot detector.

use sparsense_core::{Projection, SparseRows};
use sparsense_models::noise::Noise;
use sparsense_stream::ShiftSettings;

use super::{Entry, FitInput, FittedStream, Fitter, Key, Spec, StreamInput, baselines, bases};
use crate::{Error, Result};

pub(super) const SHIFT: Entry<Fitter> = Entry {
    name: "shift",
    summary: "steps, drifts and broken relations between sensors (the default for readings)",
    keys: &[Key {
        name: "shapes",
        help: "ss-k, ss-r, haar, wavelet, ica or slsa, whose shapes may step (default: neighbourhoods of every size)",
    }],
    fit: Fitter::Readings(shift),
};

/// The snapshot detectors that are a set of shapes.
const SHAPES: [Entry<Fitter>; 6] =
    [baselines::SS_K, baselines::SS_R, bases::HAAR, bases::WAVELET, bases::ICA, bases::SLSA];

fn shift(spec: &Spec, input: &StreamInput<'_>) -> Result<FittedStream> {
    let StreamInput { network, recording, examples, seed, progress, .. } = *input;
    let sensors = network.sensors.count();
    if let Some(columns) = examples.map(|rows| rows.ncols()).filter(|&columns| columns != sensors) {
        return Err(Error::Columns { what: "examples", sensors, columns });
    }
    let shapes_of = |detector: Spec| {
        let (Fitter::Snapshots(fit) | Fitter::Examples(fit)) = detector.find("set of shapes", &SHAPES)?.fit
        else {
            unreachable!("all take snapshots")
        };
        // Whatever the readings are, the shapes see them whitened.
        let noise = Noise::gaussian(1.0)?;
        let fitted = fit(&detector, &FitInput { network, examples, noise: Some(&noise), seed, progress })?;
        Ok::<_, Error>(responses(fitted.projection()))
    };
    let shapes = spec.get::<Spec>("shapes")?.map(shapes_of).transpose()?;
    Ok(ShiftSettings { shapes: shapes.as_ref(), examples }.train(recording, network, progress)?.into())
}

/// A row of weights for each response.
fn responses(projection: &Projection) -> SparseRows {
    if let Projection::Sparse(by_sensor) = projection {
        return by_sensor.transpose();
    }
    let row = |response| projection.weights(response).into_iter().enumerate().filter(|entry| entry.1 != 0.0);
    SparseRows::from_rows(projection.sensors(), (0..projection.responses()).map(row))
}
