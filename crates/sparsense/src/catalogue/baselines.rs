//! The detectors that need no examples and no solver.

use sparsense_core::{NeighbourIndex, Point, Positive};
use sparsense_detect::{Count, Linear};
use sparsense_models::noise::NoiseKind;

use super::{Entry, FitInput, Fitted, Key, Spec, input::needs};
use crate::Result;

/// Sensors in a scan's group, unless it is told otherwise.
const GROUP_SIZE: usize = 20;

/// Sensors sampled to find the usual spacing.
const SPACING_SAMPLE: usize = 500;

pub(super) const AVG: Entry = Entry {
    name: "avg",
    summary: "the mean reading",
    keys: &[],
    fit: |_, input| Ok(Linear::average(input.sensors)?.into()),
};

pub(super) const MAX: Entry = Entry {
    name: "max",
    summary: "the largest reading",
    keys: &[],
    fit: |_, input| Ok(Linear::maximum(input.sensors)?.into()),
};

pub(super) const COUNT: Entry = Entry {
    name: "count",
    summary: "the number of sensors that pick, or that read above a level",
    keys: &[Key { name: "above", help: "the level [default: the noise mean plus one deviation, or 0]" }],
    fit: count,
};

pub(super) const SS_K: Entry = Entry {
    name: "ss-k",
    summary: "the best group of a sensor and its nearest others",
    keys: &[Key { name: "k", help: "sensors in a group [default: 20, or a quarter of a small network]" }],
    fit: |spec, input| {
        let size = spec.get("k")?.unwrap_or(group_size(input.sensors));
        input.with_layout(|layout| {
            let layout = layout.ok_or_else(|| needs("a graph or sensor positions"))?;
            Ok(Linear::nearest(layout, size, &input.noise_or_unit())?.into())
        })
    },
};

pub(super) const SS_R: Entry = Entry {
    name: "ss-r",
    summary: "the best group of all sensors within a radius of one",
    keys: &[Key {
        name: "radius",
        help: "in km, or the unit of x and y [default: what usually holds ss-k's group]",
    }],
    fit: |spec, input| {
        let points = input.positions.ok_or_else(|| needs("sensor positions"))?.points();
        let radius = spec.get("radius")?.unwrap_or_else(|| usual_radius(&points));
        Ok(Linear::within(&points, Positive::new("the radius", radius)?, &input.noise_or_unit())?.into())
    },
};

fn count(spec: &Spec, input: &FitInput<'_>) -> Result<Fitted> {
    let levels = match (spec.get("above")?, input.noise) {
        (None, Some(noise)) if noise.kind() == NoiseKind::Binary => {
            return Ok(Linear::sum(input.sensors)?.into());
        }
        (None, Some(noise)) => {
            (0..input.sensors).map(|sensor| noise.mean(sensor) + noise.deviation(sensor)).collect()
        }
        (level, _) => vec![level.unwrap_or(0.0); input.sensors],
    };
    Ok(Count::above(levels)?.into())
}

fn group_size(sensors: usize) -> usize {
    GROUP_SIZE.min(sensors.div_ceil(4))
}

/// The median distance from a sensor to the edge of its group.
fn usual_radius(points: &[Point]) -> f64 {
    let (index, size) = (NeighbourIndex::new(points), group_size(points.len()));
    let sample = points.iter().step_by(points.len().div_ceil(SPACING_SAMPLE));
    let mut radii: Vec<_> = sample.filter_map(|&point| Some(index.nearest(point).nth(size - 1)?.1)).collect();
    radii.sort_by(f64::total_cmp);
    radii[radii.len() / 2].max(f64::MIN_POSITIVE)
}
