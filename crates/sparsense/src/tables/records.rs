//! Values as they come, before they are put on a grid of periods and sensors.

use ndarray::ArrayView2;
use rustc_hash::FxHashMap;
use sparsense_core::{Error as CoreError, Sensors, Time};
use sparsense_scan::{Exposure, Table};

use super::Moment;
use crate::Result;

#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub sensor: usize,
    pub moment: Option<Moment>,
    pub value: f64,
    pub exposure: Option<f64>,
}

/// Values by sensor and moment, in any order.
#[derive(Clone, Debug, Default)]
pub struct Records {
    /// What the numbers beside the values mean, if there are any.
    pub exposure: Option<Exposure>,
    /// Whether the values count cases. Repeats then add up, and if some record is 1 but none is 0,
    /// the zeros are taken to have been left out.
    pub are_cases: bool,
    /// Whether the format itself says that an absent record is 0.
    pub(super) omits_zeros: bool,
    pub(super) ids: Vec<String>,
    pub(super) rows: Vec<Record>,
    indices: FxHashMap<String, usize>,
}

impl Records {
    /// A row per period and a column per sensor. Without `moments`, several rows are numbered from 1.
    pub fn wide(ids: &[String], moments: Option<&[Moment]>, values: ArrayView2<'_, f64>) -> Result<Self> {
        CoreError::check_count("sensor ids", values.ncols(), ids.len())?;
        CoreError::check_count("times", values.nrows(), moments.map_or(values.nrows(), <[_]>::len))?;
        let mut records = Self::of_sensors(ids)?;
        records.make_room(values.len())?;
        let numbered = |row: usize| (values.nrows() > 1).then_some(Moment::Number(row as f64 + 1.0));
        records.rows.extend(values.indexed_iter().map(|((row, sensor), &value)| Record {
            sensor,
            moment: moments.map_or(numbered(row), |moments| Some(moments[row])),
            value,
            exposure: None,
        }));
        Ok(records)
    }

    /// No records yet, for sensors that must all differ.
    pub(super) fn of_sensors(ids: &[String]) -> Result<Self> {
        let ids = Sensors::new(ids.to_vec(), None)?.ids().to_vec();
        Ok(Self { indices: ids.iter().cloned().zip(0..).collect(), ids, ..Self::default() })
    }

    /// Fails unless so many more records are within the limit and fit in memory.
    pub(super) fn make_room(&mut self, more: usize) -> Result<()> {
        let count = self.rows.len() + more;
        CoreError::check_size("a cell count", count as u64, Table::CELL_LIMIT)?;
        Ok(sparsense_core::memory::reserve(&mut self.rows, more)?)
    }

    /// Adds a value, which is NaN if missing, and returns its sensor's index.
    pub fn push(&mut self, id: &str, moment: Option<Moment>, value: f64, exposure: Option<f64>) -> usize {
        let sensor = self.index(id);
        self.rows.push(Record { sensor, moment, value, exposure });
        sensor
    }

    /// The sensors' ids, in order of first appearance.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// Whether a cell with no record holds 0, and is not missing.
    pub(super) fn absent_is_zero(&self) -> bool {
        let has = |count: f64| self.rows.iter().any(|row| row.value == count);
        self.are_cases && self.exposure.is_none() && (self.omits_zeros || has(1.0) && !has(0.0))
    }

    /// A sensor's index; it is added if new.
    pub(super) fn index(&mut self, id: &str) -> usize {
        self.indices.get(id).copied().unwrap_or_else(|| {
            self.indices.insert(id.to_owned(), self.ids.len());
            self.ids.push(id.to_owned());
            self.ids.len() - 1
        })
    }
}

/// Each sensor's population, perhaps at several moments.
#[derive(Clone, Debug, Default)]
pub struct Census(FxHashMap<String, Vec<(Option<Moment>, f64)>>);

impl Census {
    /// Adds people to a sensor; those counted at the same moment add up.
    pub fn add(&mut self, id: &str, moment: Option<Moment>, population: f64) {
        let counts = self.0.entry(id.to_owned()).or_default();
        let place = counts.partition_point(|(earlier, _)| *earlier < moment);
        match counts.get_mut(place).filter(|(same, _)| *same == moment) {
            Some((_, total)) => *total += population,
            None => counts.insert(place, (moment, population)),
        }
    }

    /// The population at a moment, on a straight line between counts; with no moment, their mean.
    pub(super) fn at(&self, id: &str, moment: Option<Moment>) -> Option<f64> {
        let counts = self.0.get(id)?;
        let Some(moment) = moment else {
            return Some(counts.iter().map(|count| count.1).sum::<f64>() / counts.len() as f64);
        };
        let position = |counted: Option<Moment>| match (counted, moment) {
            (Some(Moment::Number(year)), Moment::Time(_)) => middle_of_year(year).seconds(),
            (counted, _) => counted.map_or(f64::MIN, Moment::position),
        };
        let later = counts.partition_point(|(counted, _)| position(*counted) <= moment.position());
        let (before, after) = (counts[later.saturating_sub(1)], counts[later.min(counts.len() - 1)]);
        let share = (moment.position() - position(before.0)) / (position(after.0) - position(before.0));
        Some(if share.is_finite() { before.1 + share * (after.1 - before.1) } else { before.1 })
    }
}

fn middle_of_year(year: f64) -> Time {
    Time(0).plus((year + 0.5 - 1970.0) * 365.25 * 86_400.0)
}
