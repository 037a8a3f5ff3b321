//! Values as they come, before they are put on a grid of periods and sensors.

use ndarray::ArrayView2;
use sparsense_core::{Error as CoreError, Exposure, Moment, Sensors, memory};

use crate::{
    Result, Row,
    ids::{IdSet, index_of, to_strings},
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
    /// See [`LongTable::exposure`]; NaN if missing.
    pub exposure: f64,
    /// An index into [`LongTable::strata`].
    pub stratum: usize,
}

/// Values by sensor and moment, in any order.
#[derive(Clone, Debug, Default)]
pub struct LongTable {
    /// What the numbers beside the values mean, if there are any.
    pub exposure: Option<Exposure>,
    /// Whether the values count cases. Repeats then add up, and if some row is 1 but none is 0,
    /// the zeros are taken to have been left out.
    pub are_cases: bool,
    /// Whether each row stands for some individuals, as in SaTScan's files. Rows may then share a sensor and a
    /// moment, and where there is no row there was no case.
    pub is_line_list: bool,
    /// The names of the covariates, each combination of whose categories is a stratum.
    pub covariates: Vec<String>,
    /// The values.
    pub rows: Vec<LongRow>,
    pub(super) ids: IdSet,
    pub(super) strata: IdSet,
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
            exposure: f64::NAN,
            stratum: 0,
        }));
        Ok(table)
    }

    /// No rows yet, for sensors that must all differ.
    pub(super) fn of_sensors(ids: &[String]) -> Result<Self> {
        Sensors::new(ids.to_vec(), None)?;
        Ok(Self { ids: ids.iter().map(Into::into).collect(), ..Self::default() })
    }

    /// Fails unless so many more rows are within the limit and fit in memory.
    pub(super) fn make_room(&mut self, more: usize) -> Result<()> {
        CoreError::check_size("a cell count", (self.rows.len() + more) as u64, limits::SCAN_ROWS)?;
        Ok(memory::reserve(&mut self.rows, more)?)
    }

    /// Adds a value, which is NaN if missing, and returns its sensor's index.
    pub fn push(&mut self, id: &str, moment: Option<Moment>, value: f64, exposure: Option<f64>) -> usize {
        let sensor = index_of(&mut self.ids, id);
        self.rows.push(LongRow { sensor, moment, value, exposure: exposure.unwrap_or(f64::NAN), stratum: 0 });
        sensor
    }

    /// The sensors' ids, in order of first appearance.
    pub fn ids(&self) -> Vec<String> {
        to_strings(&self.ids)
    }

    /// The strata, each as its categories in lower case, joined by commas. Without covariates there is one, which has no name.
    pub fn strata(&self) -> Vec<String> {
        if self.strata.is_empty() { vec![String::new()] } else { to_strings(&self.strata) }
    }

    /// As [`push`](Self::push), in the stratum that a table's row gives in its `covariates`.
    pub(super) fn push_row(
        &mut self,
        row: &Row<'_>,
        id: &str,
        moment: Option<Moment>,
        (value, exposure): (f64, Option<f64>),
        covariates: &[usize],
    ) -> Result<usize> {
        self.make_room(1).map_err(|cause| row.error(cause))?;
        let (sensor, last) = (self.push(id, moment, value, exposure), self.rows.len() - 1);
        if !covariates.is_empty() {
            let categories: Vec<_> = covariates.iter().map(|&column| row.text(column)).collect();
            self.rows[last].stratum = index_of(&mut self.strata, &categories.join(", ").to_lowercase());
        }
        Ok(sensor)
    }

    /// Whether any sensor has rows in two strata.
    pub(super) fn divides_sensors(&self) -> bool {
        let mut firsts = vec![None; self.ids.len()];
        self.rows.iter().any(|row| *firsts[row.sensor].get_or_insert(row.stratum) != row.stratum)
    }

    /// Forgets the covariates.
    pub(super) fn pool(&mut self) {
        self.rows.iter_mut().for_each(|row| row.stratum = 0);
        (self.covariates, self.strata) = Default::default();
    }

    /// Adds the day of the week to the covariates.
    pub fn divide_by_weekday(&mut self) {
        let (before, mut strata) = (self.strata(), IdSet::default());
        for row in &mut self.rows {
            let day = match row.moment {
                Some(Moment::Time(time)) => time.seconds() / 86_400.0,
                moment => moment.map_or(0.0, Moment::position),
            };
            row.stratum = index_of(
                &mut strata,
                &format!("{}, day {}", before[row.stratum], day.floor().rem_euclid(7.0)),
            );
        }
        self.covariates.push("the day of the week".into());
        self.strata = strata;
    }

    /// Whether a cell with no row holds 0, and is not missing.
    pub fn absent_is_zero(&self) -> bool {
        let has = |count: f64| self.rows.iter().any(|row| row.value == count);
        self.are_cases && self.exposure.is_none() && (self.is_line_list || has(1.0) && !has(0.0))
    }
}
