//! Adds up rows into cells, and works out what each cell is to be compared with.

use ndarray::{Array2, Axis, azip};
use rustc_hash::FxHashMap;
use sparsense_core::{Exposure, Progress, Sensors};
use sparsense_io::{LongRow, LongTable};

use super::{
    calendar::Calendar,
    census::Census,
    standardise::{self, Amounts},
};
use crate::{Error, Result};

const MOST_LISTED: usize = 12;

/// Rows, with the sensors and periods of their cells.
pub(super) struct Gridding<'a> {
    pub long: &'a LongTable,
    pub sensors: &'a Sensors,
    pub calendar: Option<&'a Calendar>,
}

type Exposures = (Option<(Exposure, Array2<f64>)>, Option<Array2<f64>>);

impl Gridding<'_> {
    fn cell_of(&self, row: &LongRow) -> (usize, usize) {
        let period =
            self.calendar.zip(row.moment).map(|(calendar, moment)| calendar.period_of(moment.position()));
        (period.unwrap_or(0), row.sensor)
    }

    fn shape(&self) -> (usize, usize) {
        (self.calendar.map_or(1, Calendar::periods), self.sensors.count())
    }

    /// Each cell's total of cases or mean of readings, and how many rows it is made of.
    pub fn values(
        &self,
        absent_is_zero: bool,
        has_census: bool,
        progress: &dyn Progress,
    ) -> Result<(Array2<f64>, Array2<f64>)> {
        let Self { long, .. } = self;
        let expects_repeats = long.is_line_list
            || !long.covariates.is_empty()
            || self.calendar.is_some_and(|calendar| calendar.is_binned);
        let (mut values, mut tallies) = (Array2::zeros(self.shape()), Array2::<f64>::zeros(self.shape()));
        let (mut listed, mut repeats) = (Array2::from_elem(self.shape(), false), 0);
        for row in &long.rows {
            let cell = self.cell_of(row);
            if std::mem::replace(&mut listed[cell], true) && !expects_repeats {
                if !long.are_cases {
                    return Err(Error::TwoValues {
                        id: self.sensors.ids()[row.sensor].clone(),
                        moment: row.moment,
                    });
                }
                repeats += 1;
            }
            // A stratum that is missing would count as empty against a census of all strata.
            if !row.value.is_nan() || has_census && !long.covariates.is_empty() {
                values[cell] += row.value;
                tallies[cell] += 1.0;
            }
        }
        azip!((value in &mut values, &tally in &tallies, &listed in &listed) {
            if tally == 0.0 && (listed || !absent_is_zero) {
                *value = f64::NAN;
            } else if !long.are_cases {
                *value /= tally;
            }
        });
        if repeats > 0 {
            progress.remark(&format!(
                "{repeats} rows repeat the sensor and period of another; their cases are added up"
            ));
        }
        if absent_is_zero && !long.is_line_list && listed.iter().any(|listed| !listed) {
            progress.remark("the table lists no count of 0, so absent rows are taken as 0");
        }
        if long.is_line_list && !long.are_cases && tallies.iter().any(|&tally| tally > 1.0) {
            progress
                .remark("the measurements of each place and period are averaged, and each mean counts once");
        }
        Ok((values, tallies))
    }

    /// What the values are to be compared with, and the population of each cell.
    pub fn exposure(
        &self,
        values: &Array2<f64>,
        tallies: &Array2<f64>,
        census: Option<&LongTable>,
        progress: &dyn Progress,
    ) -> Result<Exposures> {
        let (Self { long, .. }, mut strata) = (self, self.long.strata());
        let mut numbers: FxHashMap<_, _> = strata.iter().cloned().zip(0..).collect();
        let theirs = census.map(LongTable::strata).unwrap_or_default();
        let stratum_of = |stratum: usize| {
            *numbers.entry(theirs[stratum].clone()).or_insert_with_key(|name| {
                strata.push(name.clone());
                strata.len() - 1
            })
        };
        let census = census
            .map(|table| Census::new(table, self.sensors, stratum_of, self.calendar, !long.is_line_list))
            .transpose()?;
        let kind = census.as_ref().map_or(long.exposure, |_| Some(Exposure::Population));
        let of_rows = |amount: fn(&LongRow) -> f64, take: &mut dyn FnMut((usize, usize), usize, f64)| {
            long.rows
                .iter()
                .filter(|row| !row.value.is_nan())
                .for_each(|row| take(self.cell_of(row), row.stratum, amount(row)));
        };
        let cases: Amounts<'_> = &|take| of_rows(|row| row.value, take);
        let people: Amounts<'_> = &|take| match &census {
            Some(census) => census.each(take),
            None => of_rows(|row| row.exposure, take),
        };
        // A population becomes person-time, so that a long month expects more, and a part of a week less.
        let is_binned = self.calendar.is_some_and(|calendar| calendar.is_binned);
        let lengths =
            census.as_ref().filter(|_| long.is_line_list || long.are_cases && is_binned).map(Census::lengths);
        let at_risk: Amounts<'_> = &|take| {
            people(&mut |cell, stratum, amount| {
                take(cell, stratum, amount * lengths.as_ref().map_or(1.0, |lengths| lengths[cell.0]))
            })
        };
        let per_row =
            |totals: Array2<f64>| if long.are_cases || census.is_some() { totals } else { totals / tallies };

        let mut population = kind
            .filter(|&kind| kind != Exposure::Expected)
            .map(|_| standardise::totals(self.shape(), people, |_| 1.0));
        match (&mut population, self.calendar) {
            (Some(population), _) if census.is_some() => self.check_peopled(values, population)?,
            (Some(population), Some(calendar)) if kind == Some(Exposure::Population) => {
                population
                    .outer_iter_mut()
                    .zip(&calendar.moments)
                    .for_each(|(mut row, moments)| row /= moments.max(1.0));
            }
            _ => {}
        }
        let expected = match (kind, long.are_cases) {
            _ if long.covariates.is_empty() => None,
            (Some(_), _) => Some(per_row(standardise::by_population(values, cases, at_risk, &strata)?)),
            (None, false) => Some(per_row(standardise::by_population(
                values,
                cases,
                &|take| of_rows(|_| 1.0, take),
                &strata,
            )?)),
            (None, true) if self.shape().0 > 1 => Some(standardise::by_margins(values, cases, strata.len())?),
            (None, true) => {
                progress.remark("with neither a population nor times, the covariates cannot be adjusted for, and are pooled");
                None
            }
        };
        if expected.is_some() {
            // The list shows a category that is spelled in two ways.
            let listed =
                if strata.len() <= MOST_LISTED { format!(": {}", strata.join("; ")) } else { String::new() };
            progress.remark(&format!(
                "adjusted for {}, in {} strata{listed}",
                long.covariates.join(", "),
                strata.len()
            ));
        }
        let unadjusted =
            || kind.map(|kind| (kind, per_row(standardise::totals(self.shape(), at_risk, |_| 1.0))));
        Ok((expected.map(|expected| (Exposure::Expected, expected)).or_else(unadjusted), population))
    }

    /// A sensor that the census omits has no population, which is an error only if it has cases.
    fn check_peopled(&self, values: &Array2<f64>, population: &Array2<f64>) -> Result<()> {
        let is_at_fault = |&sensor: &usize| {
            let [values, people] = [values, population].map(|cells| cells.index_axis(Axis(1), sensor));
            people.sum() == 0.0 && values.iter().any(|&value| value > 0.0)
        };
        let at_fault = (0..self.sensors.count()).find(is_at_fault);
        at_fault.map_or(Ok(()), |sensor| Err(Error::NoPopulation { id: self.sensors.ids()[sensor].clone() }))
    }
}
