//! Adds sensors to the end of a trained network.

use std::collections::HashSet;

use sparsense_core::{Graph, Network, Positions, Sensors, robust};

use crate::{Error, Result};

/// The id and coordinates of a sensor that a model was not trained with.
pub(super) type Newcomer = (String, Option<[f64; 2]>);

/// The sensors from number `first` on.
pub(super) fn sensors_from(sensors: &Sensors, first: usize) -> Vec<Newcomer> {
    let place = |sensor: usize| sensors.positions().map(|positions| positions.coordinates()[sensor]);
    (first..sensors.count()).map(|sensor| (sensors.ids()[sensor].clone(), place(sensor))).collect()
}

/// The first `kept` sensors, then those of `newcomers` that are not yet among them, at the median elevation.
pub(super) fn extended(network: &Network, kept: usize, newcomers: Vec<Newcomer>) -> Result<Network> {
    let mut all = sensors_from(&network.sensors, 0);
    all.truncate(kept);
    let mut known: HashSet<String> = all.iter().map(|(id, _)| id.clone()).collect();
    all.extend(newcomers.into_iter().filter(|(id, _)| known.insert(id.clone())));
    let placed = |(id, place): &Newcomer| {
        place.ok_or_else(|| Error::NewSensor { id: id.clone(), obstacle: "cannot join without coordinates" })
    };
    let place_all = |old: &Positions| -> Result<_> {
        let positions = Positions::new(old.frame(), all.iter().map(placed).collect::<Result<_>>()?)?;
        let Some(mut elevations) = old.elevations().map(<[_]>::to_vec) else { return Ok(positions) };
        elevations.truncate(kept);
        elevations.resize(all.len(), robust::median(elevations.clone()).unwrap_or(0.0));
        Ok(positions.with_elevations(elevations)?)
    };
    let positions = network.sensors.positions().map(place_all).transpose()?;
    let graph = network.graph.as_ref().map(|graph| Graph::new(all.len(), graph.edges())).transpose()?;
    Ok(Network { sensors: Sensors::new(all.into_iter().map(|(id, _)| id).collect(), positions)?, graph })
}
