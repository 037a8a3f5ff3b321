//! A network from its files.

use std::path::Path;

use sparsense_core::{Error as CoreError, Network, Progress, Sensors};

use crate::{AsInput, Messages, Result, read_graph, read_messages, read_messages_and_sensors, read_sensors};

/// Reads whichever of a table of sensors and a graph are given.
///
/// With the `columns` of some snapshots, as their number and any ids, sensor `i` is column `i`.
pub fn read_network(
    columns: Option<(usize, Option<&[String]>)>,
    sensors: Option<&Path>,
    graph: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Network> {
    network_of(columns, sensors.map(|path| read_sensors(path, progress)).transpose()?, graph)
}

/// As [`read_network`], with sensors that have been read.
pub fn network_of(
    columns: Option<(usize, Option<&[String]>)>,
    sensors: Option<Sensors>,
    graph: Option<&Path>,
) -> Result<Network> {
    let graph = graph.map(read_graph).transpose()?;
    let sensors = match (columns, sensors, &graph) {
        (Some((count, ids)), listed, _) => Sensors::of_columns(count, ids, listed.as_ref())?,
        (None, Some(listed), _) => listed,
        (None, None, Some(graph)) => Sensors::new(graph.ids(), None)?,
        (None, None, None) => return Err(CoreError::Empty { what: "sensors" }.into()),
    };
    let graph = graph.map(|file| file.aligned(sensors.count(), sensors.names())?.undirected()).transpose()?;
    Ok(Network { sensors, graph })
}

/// Reads a network and its messages. With neither sensors nor a graph, the sensors are those that the messages name.
pub fn read_stream(
    messages: impl AsInput,
    sensors: Option<&Path>,
    graph: Option<&Path>,
    progress: &dyn Progress,
) -> Result<(Network, Messages)> {
    if sensors.or(graph).is_none() {
        return read_messages_and_sensors(messages, progress)
            .map(|(sensors, messages)| (sensors.into(), messages));
    }
    let network = read_network(None, sensors, graph, progress)?;
    read_messages(messages, &network.sensors, progress).map(|messages| (network, messages))
}
