use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, Graph, Positions, Sensors};
use sparsense_stream::Layout;

use crate::{Error, Result};

/// The id and coordinates of a sensor that a model was not trained with.
pub(super) type Newcomer = (String, Option<[f64; 2]>);

/// Sensors, and the graph between them if there is one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Their ids, and positions if known.
    pub sensors: Sensors,
    /// Which are tied to which; vertex `i` is sensor `i`.
    pub graph: Option<Graph>,
}

impl From<Sensors> for Network {
    fn from(sensors: Sensors) -> Self {
        Self { sensors, graph: None }
    }
}

impl Network {
    pub(super) fn check(&self) -> Result<()> {
        let vertices = self.graph.as_ref().map_or(self.sensors.count(), Graph::vertices);
        Ok(CoreError::check_count("vertices in the graph", self.sensors.count(), vertices)?)
    }

    /// Calls `work` with the graph as the layout, or failing that the positions.
    pub(super) fn with_layout<T>(&self, work: impl FnOnce(Layout<'_>) -> T) -> T {
        match (&self.graph, self.sensors.positions()) {
            (Some(graph), _) => work(Layout::Graph(graph)),
            (None, Some(positions)) => work(Layout::Points(&positions.points())),
            (None, None) => work(Layout::Unknown),
        }
    }

    /// The sensors from number `first` on.
    pub(super) fn newcomers(sensors: &Sensors, first: usize) -> Vec<Newcomer> {
        let place = |sensor: usize| sensors.positions().map(|positions| positions.coordinates()[sensor]);
        (first..sensors.count()).map(|sensor| (sensors.ids()[sensor].clone(), place(sensor))).collect()
    }

    /// The first `kept` sensors, then those of `newcomers` that are not yet among them.
    pub(super) fn with_newcomers(&self, kept: usize, newcomers: Vec<Newcomer>) -> Result<Self> {
        let mut all = Self::newcomers(&self.sensors, 0);
        all.truncate(kept);
        let mut known: HashSet<String> = all.iter().map(|(id, _)| id.clone()).collect();
        all.extend(newcomers.into_iter().filter(|(id, _)| known.insert(id.clone())));
        let placed = |(id, place): &Newcomer| {
            place.ok_or_else(|| Error::Request(format!("sensor {id:?} cannot join without coordinates")))
        };
        let place_all = |old: &Positions| {
            Ok::<_, Error>(Positions::new(old.frame(), all.iter().map(placed).collect::<Result<_>>()?)?)
        };
        let positions = self.sensors.positions().map(place_all).transpose()?;
        let graph = self.graph.as_ref().map(|graph| Graph::new(all.len(), graph.edges())).transpose()?;
        Ok(Self { sensors: Sensors::new(all.into_iter().map(|(id, _)| id).collect(), positions)?, graph })
    }
}
