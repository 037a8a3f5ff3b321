//! The detectors that need no examples and no solver.

use sparsense_core::{Metric, NeighbourIndex, Point, Positive};
use sparsense_detect::{Count, Linear};
use sparsense_models::noise::NoiseKind;

use super::{Entry, FitInput, Fitted, Fitter, Key, Spec, input::needs};
use crate::Result;

/// Sensors in a scan's group, unless it is told otherwise. Prototypes on simulated quakes did well with it.
const GROUP_SIZE: usize = 20;

pub(super) const AVG: Entry<Fitter> = Entry {
    name: "avg",
    summary: "the mean reading",
    keys: &[],
    fit: Fitter::Snapshots(|_, input| Ok(Linear::average(input.sensors())?.into())),
};

pub(super) const MAX: Entry<Fitter> = Entry {
    name: "max",
    summary: "the largest reading",
    keys: &[],
    fit: Fitter::Snapshots(|_, input| Ok(Linear::maximum(input.sensors())?.into())),
};

pub(super) const COUNT: Entry<Fitter> = Entry {
    name: "count",
    summary: "the number of sensors that pick, or that read above a level",
    keys: &[Key { name: "above", help: "the level [default: the noise mean plus one deviation, or 0]" }],
    fit: Fitter::Snapshots(count),
};

pub(super) const SS_K: Entry<Fitter> = Entry {
    name: "ss-k",
    summary: "the best group of a sensor and its nearest others",
    keys: &[Key { name: "k", help: "sensors in a group [default: 20, or a quarter of a small network]" }],
    fit: Fitter::Snapshots(|spec, input| {
        let size = spec.get("k")?.unwrap_or(group_size(input.sensors()));
        match input.network.metric() {
            Metric::Apart(_) => Err(needs("a graph or sensor positions")),
            metric => Ok(Linear::nearest(&metric, size, &input.noise_or_unit())?.into()),
        }
    }),
};

pub(super) const SS_R: Entry<Fitter> = Entry {
    name: "ss-r",
    summary: "the best group of all sensors within a radius of one",
    keys: &[Key {
        name: "radius",
        help: "in km, or the unit of x and y [default: what usually holds ss-k's group]",
    }],
    fit: Fitter::Snapshots(|spec, input| {
        let points =
            input.network.sensors.positions().ok_or_else(|| needs("sensor positions"))?.elevated_points();
        let radius = spec.get("radius")?.unwrap_or_else(|| usual_radius(&points));
        Ok(Linear::within(&points, Positive::new("the radius", radius)?, &input.noise_or_unit())?.into())
    }),
};

pub(super) fn count(spec: &Spec, input: &FitInput<'_>) -> Result<Fitted> {
    let levels = match (spec.get("above")?, input.noise) {
        (None, Some(noise)) if noise.kind() == NoiseKind::Binary => {
            return Ok(Linear::sum(input.sensors())?.into());
        }
        (None, Some(noise)) => {
            (0..input.sensors()).map(|sensor| noise.mean(sensor) + noise.deviation(sensor)).collect()
        }
        (level, _) => vec![level.unwrap_or(0.0); input.sensors()],
    };
    Ok(Count::above(levels)?.into())
}

fn group_size(sensors: usize) -> usize {
    GROUP_SIZE.min(sensors.div_ceil(4))
}

/// The median distance from a sensor to the edge of its group.
fn usual_radius(points: &[Point]) -> f64 {
    NeighbourIndex::new(points).typical_distance(points, group_size(points.len()) - 1).max(f64::MIN_POSITIVE)
}
