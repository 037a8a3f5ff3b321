//! A network from its files.

use std::path::Path;

use sparsense_core::{Error as CoreError, Network, Sensors};

use crate::{Result, read_graph, read_sensors};

/// Reads whichever of a table of sensors and a graph are given.
///
/// With the `columns` of some snapshots, as their number and any ids, sensor `i` is column `i`.
pub fn read_network(
    columns: Option<(usize, Option<&[String]>)>,
    sensors: Option<&Path>,
    graph: Option<&Path>,
) -> Result<Network> {
    let graph = graph.map(read_graph).transpose()?;
    let sensors = match (columns, sensors.map(read_sensors).transpose()?, &graph) {
        (Some((count, ids)), listed, _) => Sensors::of_columns(count, ids, listed.as_ref())?,
        (None, Some(listed), _) => listed,
        (None, None, Some(graph)) => Sensors::new(graph.ids(), None)?,
        (None, None, None) => return Err(CoreError::Empty { what: "sensors" }.into()),
    };
    let graph = graph.map(|file| file.aligned(sensors.count(), sensors.names())?.undirected()).transpose()?;
    Ok(Network { sensors, graph })
}
