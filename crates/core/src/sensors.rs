use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{Error, Positions, Result};

/// A network's sensors: distinct text ids, and positions if they are known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Sensors {
    ids: Vec<String>,
    positions: Option<Positions>,
}

#[derive(Deserialize)]
struct Unchecked {
    ids: Vec<String>,
    positions: Option<Positions>,
}

impl TryFrom<Unchecked> for Sensors {
    type Error = Error;

    fn try_from(stored: Unchecked) -> Result<Self> {
        Self::new(stored.ids, stored.positions)
    }
}

impl Sensors {
    /// The most sensors, or vertices of a graph, that sparsense takes.
    pub const LIMIT: usize = 50_000_000;

    /// Checks that there are sensors, that their ids differ, and that each has a position if any has.
    pub fn new(ids: Vec<String>, positions: Option<Positions>) -> Result<Self> {
        if ids.is_empty() {
            return Err(Error::Empty { what: "sensors" });
        }
        Error::check_size("a sensor count", ids.len() as u64, Self::LIMIT as u64)?;
        let mut seen = HashSet::with_capacity(ids.len());
        if let Some(id) = ids.iter().find(|id| !seen.insert(id.as_str())) {
            return Err(Error::DuplicateSensor { id: id.clone() });
        }
        if let Some(positions) = &positions {
            Error::check_count("positions", ids.len(), positions.coordinates().len())?;
        }
        Ok(Self { ids, positions })
    }

    /// Sensors at these positions, named `s0`, `s1` and so on.
    pub fn at(positions: Positions) -> Result<Self> {
        let ids = (0..positions.coordinates().len()).map(|index| format!("s{index}")).collect();
        Self::new(ids, Some(positions))
    }

    /// How many there are; never zero.
    pub fn count(&self) -> usize {
        self.ids.len()
    }

    /// The ids, in index order.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// Where they stand, if known.
    pub fn positions(&self) -> Option<&Positions> {
        self.positions.as_ref()
    }
}
