//! Values as they come, before they are put on a grid of periods and sensors.

use ndarray::ArrayView2;
use sparsense_core::{Error as CoreError, Exposure, Moment, Sensors, memory};

use crate::{
    Result,
    ids::{IdSet, index_of},
    limits,
};

/// One value of a [`LongTable`].
#[derive(Clone, Copy, Debug)]
pub struct LongRow {
    /// An index into [`LongTable::ids`].
    pub sensor: usize,
    /// Its period, if the table has times.
    pub moment: Option<Moment>,
    /// NaN if missing.
    pub value: f64,
    /// See [`LongTable::exposure`].
    pub exposure: Option<f64>,
}

/// Values by sensor and moment, in any order.
#[derive(Clone, Debug, Default)]
pub struct LongTable {
    /// What the numbers beside the values mean, if there are any.
    pub exposure: Option<Exposure>,
    /// Whether the values count cases. Repeats then add up, and if some row is 1 but none is 0,
    /// the zeros are taken to have been left out.
    pub are_cases: bool,
    /// Whether the format itself says that an absent row is 0.
    pub omits_zeros: bool,
    pub(super) ids: IdSet,
    pub(super) rows: Vec<LongRow>,
}

impl LongTable {
    /// A row per period and a column per sensor. Without `moments`, several rows are numbered from 1.
    pub fn from_wide(
        ids: &[String],
        moments: Option<&[Moment]>,
        values: ArrayView2<'_, f64>,
    ) -> Result<Self> {
        CoreError::check_count("sensor ids", values.ncols(), ids.len())?;
        CoreError::check_count("times", values.nrows(), moments.map_or(values.nrows(), <[_]>::len))?;
        let mut table = Self::of_sensors(ids)?;
        table.make_room(values.len())?;
        let numbered = |row: usize| (values.nrows() > 1).then_some(Moment::Number(row as f64 + 1.0));
        table.rows.extend(values.indexed_iter().map(|((row, sensor), &value)| LongRow {
            sensor,
            moment: moments.map_or(numbered(row), |moments| Some(moments[row])),
            value,
            exposure: None,
        }));
        Ok(table)
    }

    /// No rows yet, for sensors that must all differ.
    pub(super) fn of_sensors(ids: &[String]) -> Result<Self> {
        Sensors::new(ids.to_vec(), None)?;
        Ok(Self { ids: ids.iter().cloned().collect(), ..Self::default() })
    }

    /// Fails unless so many more rows are within the limit and fit in memory.
    pub(super) fn make_room(&mut self, more: usize) -> Result<()> {
        CoreError::check_size("a cell count", (self.rows.len() + more) as u64, limits::SCAN_ROWS)?;
        Ok(memory::reserve(&mut self.rows, more)?)
    }

    /// Adds a value, which is NaN if missing, and returns its sensor's index.
    pub fn push(&mut self, id: &str, moment: Option<Moment>, value: f64, exposure: Option<f64>) -> usize {
        let sensor = index_of(&mut self.ids, id);
        self.rows.push(LongRow { sensor, moment, value, exposure });
        sensor
    }

    /// The sensors' ids, in order of first appearance.
    pub fn ids(&self) -> Vec<String> {
        self.ids.iter().cloned().collect()
    }

    /// The rows, in the order they came.
    pub fn into_rows(self) -> Vec<LongRow> {
        self.rows
    }

    /// Whether a cell with no row holds 0, and is not missing.
    pub fn absent_is_zero(&self) -> bool {
        let has = |count: f64| self.rows.iter().any(|row| row.value == count);
        self.are_cases && self.exposure.is_none() && (self.omits_zeros || has(1.0) && !has(0.0))
    }
}
