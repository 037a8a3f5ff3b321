//! A network's graph and positions, lined up with the columns of some snapshots.

use std::{collections::HashMap, path::Path};

use sparsense_core::{Graph, Positions, Sensors};
use sparsense_io::{read_graph, read_sensors};

use crate::{Error, Result, catalogue::FitInput};

/// What files say of a network, with sensor `i` being column `i` of the snapshots.
#[derive(Clone, Debug)]
pub struct Network {
    sensors: usize,
    ids: Option<Vec<String>>,
    positions: Option<Positions>,
    graph: Option<Graph>,
}

impl Network {
    /// Reads whichever files are given. Columns with `ids` are matched by name, and others by place.
    pub fn read(
        columns: usize,
        ids: Option<&[String]>,
        sensors: Option<&Path>,
        graph: Option<&Path>,
    ) -> Result<Self> {
        let graph = graph.map(read_graph).transpose()?;
        let listed = sensors.map(read_sensors).transpose()?;
        let positions =
            listed.as_ref().map(|listed| Self::positions_of(listed, columns, ids)).transpose()?.flatten();
        let ids = ids.or(listed.as_ref().map(Sensors::ids));
        let graph = graph.map(|file| file.aligned(columns, ids)?.undirected()).transpose()?;
        Ok(Self { sensors: columns, ids: ids.map(<[_]>::to_vec), positions, graph })
    }

    /// The position of each column's sensor, if the list has positions.
    pub fn positions_of(
        listed: &Sensors,
        columns: usize,
        ids: Option<&[String]>,
    ) -> Result<Option<Positions>> {
        let Some(ids) = ids else {
            return match listed.count() {
                count if count == columns => Ok(listed.positions().cloned()),
                count => Err(Error::Request(format!(
                    "{count} sensors are listed, but the snapshots have {columns} columns"
                ))),
            };
        };
        let Some(positions) = listed.positions() else { return Ok(None) };
        let places: HashMap<_, _> = listed.ids().iter().zip(positions.coordinates()).collect();
        let place = |id| {
            let unlisted = || {
                Error::Request(format!("the snapshots have a column {id:?}, but no such sensor is listed"))
            };
            places.get(id).map(|&&place| place).ok_or_else(unlisted)
        };
        Ok(Some(Positions::new(positions.frame(), ids.iter().map(place).collect::<Result<_>>()?)?))
    }

    /// The sensors' names, from the columns or else from the sensor file.
    pub fn ids(&self) -> Option<&[String]> {
        self.ids.as_deref()
    }

    /// This much of a fit's input. Add the rest with struct update syntax.
    pub fn input(&self) -> FitInput<'_> {
        FitInput {
            positions: self.positions.as_ref(),
            graph: self.graph.as_ref(),
            ..FitInput::new(self.sensors)
        }
    }
}
