use serde::{Deserialize, Serialize};

use crate::{Error, Graph, Metric, Result, Sensors};

/// Sensors, where they stand and how they are linked, as far as each is known. Every job takes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Their ids and positions.
    pub sensors: Sensors,
    /// Which are linked to which; vertex `i` is sensor `i`.
    pub graph: Option<Graph>,
}

impl From<Sensors> for Network {
    fn from(sensors: Sensors) -> Self {
        Self { sensors, graph: None }
    }
}

impl From<Graph> for Network {
    /// An unnamed sensor on each vertex.
    fn from(graph: Graph) -> Self {
        let sensors = Sensors::unnamed(graph.vertices(), None).expect("a graph's size is already checked");
        Self { sensors, graph: Some(graph) }
    }
}

impl Network {
    /// A network of which only the size is known.
    pub fn of_size(sensors: usize) -> Result<Self> {
        Sensors::unnamed(sensors, None).map(Self::from)
    }

    /// Fails unless the graph has a vertex for each sensor.
    pub fn check(&self) -> Result<()> {
        let vertices = self.graph.as_ref().map_or(self.sensors.count(), Graph::vertices);
        Error::check_count("vertices in the graph", self.sensors.count(), vertices)
    }

    /// What says which sensors are neighbours: the graph, or without one the distance, elevation included.
    ///
    /// A graph wins because the user has said that events spread along it. Only methods that are defined by
    /// distance, such as circles and wavefronts, use positions beside a graph.
    pub fn metric(&self) -> Metric<'_> {
        match (&self.graph, self.sensors.positions()) {
            (Some(graph), _) => Metric::Hops(graph),
            (None, Some(positions)) => Metric::between(positions.elevated_points()),
            (None, None) => Metric::Apart(self.sensors.count()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Edge, Frame, Positions};

    #[test]
    fn a_graph_wins_over_positions_and_elevation_counts_as_distance() {
        let positions = Positions::new(Frame::Planar, vec![[0.0, 0.0], [0.0, 0.0], [1.0, 0.0], [9.0, 0.0]]);
        let borehole = positions.unwrap().with_elevations(vec![0.0, -2.0, 0.0, 0.0]).unwrap();
        let mut network = Network::from(Sensors::at(borehole).unwrap());
        assert_eq!(network.metric().nearest(0, 3), [0, 2, 1]);
        network.graph = Some(Graph::new(4, [Edge::unit(0, 3)]).unwrap());
        assert_eq!(network.metric().nearest(0, 3), [0, 3]);
    }
}
