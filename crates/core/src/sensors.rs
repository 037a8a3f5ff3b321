use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use serde::{Serialize, Serializer, ser::SerializeStruct};

use crate::{Error, Positions, Result, deserialize_checked};

/// A network's sensors: distinct text ids, and positions if they are known.
#[derive(Clone, Debug)]
pub struct Sensors {
    count: usize,
    is_named: bool,
    /// Numbering a million unnamed sensors takes longer than some jobs on them, so it waits until asked for.
    ids: OnceLock<Vec<String>>,
    positions: Option<Positions>,
}

impl Serialize for Sensors {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut stored = serializer.serialize_struct("Sensors", 2)?;
        stored.serialize_field("ids", self.ids())?;
        stored.serialize_field("positions", &self.positions)?;
        stored.end()
    }
}

deserialize_checked!(Sensors, |ids: Vec<String>, positions: Option<Positions>| Self::new(ids, positions));

impl PartialEq for Sensors {
    fn eq(&self, other: &Self) -> bool {
        self.ids() == other.ids() && self.positions == other.positions
    }
}

impl Sensors {
    /// The most sensors, or vertices of a graph, that sparsense takes.
    pub const LIMIT: usize = 50_000_000;

    /// Fails unless a network can have this many sensors.
    pub fn check_count(count: usize) -> Result<()> {
        Error::check_any("sensors", count)?;
        Error::check_size("a sensor count", count as u64, Self::LIMIT as u64)
    }

    /// Checks that there are sensors, that their ids differ, and that each has a position if any has.
    pub fn new(ids: Vec<String>, positions: Option<Positions>) -> Result<Self> {
        let unnamed = Self::unnamed(ids.len(), positions)?;
        let mut seen = HashSet::with_capacity(ids.len());
        if let Some(id) = ids.iter().find(|id| !seen.insert(id.as_str())) {
            return Err(Error::DuplicateSensor { id: id.clone() });
        }
        Ok(Self { is_named: true, ids: ids.into(), ..unnamed })
    }

    /// Sensors known only by their order, such as the columns of an array. Their ids are `0`, `1` and so on.
    pub fn unnamed(count: usize, positions: Option<Positions>) -> Result<Self> {
        Self::check_count(count)?;
        if let Some(positions) = &positions {
            Error::check_count("positions", count, positions.coordinates().len())?;
        }
        Ok(Self { count, is_named: false, ids: OnceLock::new(), positions })
    }

    /// Sensors at these positions, named `s0`, `s1` and so on.
    pub fn at(positions: Positions) -> Result<Self> {
        let ids = (0..positions.coordinates().len()).map(|index| format!("s{index}")).collect();
        Self::new(ids, Some(positions))
    }

    /// The sensors of some columns of snapshots, with what is `listed` of them.
    /// Columns with `ids` are matched by name, and others by place.
    pub fn of_columns(columns: usize, ids: Option<&[String]>, listed: Option<&Self>) -> Result<Self> {
        let Some(ids) = ids else {
            return match listed {
                None => Self::unnamed(columns, None),
                Some(listed) if listed.count == columns => Ok(listed.clone()),
                Some(listed) => Err(Error::ColumnCount { sensors: listed.count, columns }),
            };
        };
        let select = |(listed, positions): (&Self, &Positions)| {
            let places: HashMap<_, _> = listed.ids().iter().zip(0..).collect();
            let place =
                |id| places.get(id).copied().ok_or_else(|| Error::UnlistedColumn { id: String::clone(id) });
            Ok(positions.select(&ids.iter().map(place).collect::<Result<Vec<_>>>()?))
        };
        Self::new(ids.to_vec(), listed.zip(listed.and_then(Self::positions)).map(select).transpose()?)
    }

    /// How many there are; never zero.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The ids, in index order.
    pub fn ids(&self) -> &[String] {
        self.ids.get_or_init(|| (0..self.count).map(|index| index.to_string()).collect())
    }

    /// The ids, unless the sensors are [`unnamed`](Self::unnamed).
    pub fn names(&self) -> Option<&[String]> {
        self.is_named.then(|| self.ids())
    }

    /// Where they stand, if known.
    pub fn positions(&self) -> Option<&Positions> {
        self.positions.as_ref()
    }
}
