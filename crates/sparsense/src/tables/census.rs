//! The population of each period, from counts at some moments.
//!
//! As in SaTScan, a population runs in straight lines between its censuses, stays level before the first and
//! after the last, and is averaged over each period. A census of a year is dated 1 July.

use rustc_hash::FxHashMap;
use sparsense_core::{Moment, Sensors, Time};
use sparsense_io::{LongTable, Matcher, nearest_year, start_of_day, year_and_month};

use super::calendar::Calendar;
use crate::{Error, Result};

/// The censuses of one stratum at one sensor, in order.
struct CensusSeries {
    sensor: usize,
    stratum: usize,
    counts: Vec<CensusCount>,
}

#[derive(Clone, Copy)]
struct CensusCount {
    moment: Option<Moment>,
    /// On the axis of [`Census::edges`].
    position: f64,
    people: f64,
}

pub(super) struct Census {
    series: Vec<CensusSeries>,
    /// The periods' edges in seconds, unless they are mere numbers; empty if the study has no dates.
    edges: Vec<f64>,
    /// The periods' own moments, where a count made at one is simply that period's.
    labels: Vec<Moment>,
}

fn day_of_year(year: i64, month: i64) -> f64 {
    start_of_day(year, month, 1).map_or(f64::NAN, Time::seconds)
}

impl Census {
    /// `stratum_of` numbers the census's strata as the values' are. Other places than `sensors` are left out.
    pub fn new(
        table: &LongTable,
        sensors: &Sensors,
        mut stratum_of: impl FnMut(usize) -> usize,
        calendar: Option<&Calendar>,
        is_by_period: bool,
    ) -> Result<Self> {
        let is_years = calendar.is_some_and(|calendar| calendar.label(0).is_year());
        let is_dated = calendar.is_none_or(|calendar| matches!(calendar.sample, Moment::Time(_))) || is_years;
        let on_axis = |edge: f64| {
            if is_years {
                day_of_year(edge as i64, 1)
            } else if is_dated {
                edge
            } else {
                edge - 0.5
            }
        };
        let edges: Vec<_> = calendar.into_iter().flat_map(Calendar::covered_edges).map(on_axis).collect();
        let near = edges.first().map_or(2000, |&start| year_and_month(Time(0).plus(start)).0);
        let position = |moment| match moment {
            Some(Moment::Number(year)) if is_dated && !edges.is_empty() => {
                day_of_year(nearest_year(year as i64, near), 7)
            }
            Some(Moment::Time(_)) if !is_dated => f64::NAN,
            moment => moment.map_or(edges.first().copied().unwrap_or(0.0), Moment::position),
        };
        let matcher = Matcher::new(sensors);
        let columns: Vec<_> = table.ids().iter().map(|id| matcher.find(id)).collect();
        let (mut places, mut series) = (FxHashMap::default(), Vec::<CensusSeries>::new());
        for (row, sensor) in table.rows.iter().filter_map(|row| Some((row, columns[row.sensor]? as usize))) {
            let place = *places.entry((sensor, row.stratum)).or_insert_with(|| {
                series.push(CensusSeries { sensor, stratum: stratum_of(row.stratum), counts: Vec::new() });
                series.len() - 1
            });
            series[place].counts.push(CensusCount {
                moment: row.moment,
                position: position(row.moment),
                people: row.value,
            });
        }
        for CensusSeries { counts, .. } in &mut series {
            counts.sort_by(|a, b| a.position.total_cmp(&b.position));
            counts.dedup_by(|next, kept| {
                (next.moment == kept.moment).then(|| kept.people += next.people).is_some()
            });
            if counts.len() > 1 && counts.iter().any(|count| count.position.is_nan()) {
                return Err(Error::Needs {
                    what: "a census at several times",
                    needs: "times of the same kind as the values'",
                });
            }
        }
        let by_period = calendar.filter(|calendar| is_by_period && !calendar.is_binned);
        let labels = by_period
            .iter()
            .flat_map(|calendar| (0..calendar.periods()).map(|period| calendar.label(period)));
        Ok(Self { series, edges, labels: labels.collect() })
    }

    /// Each period's length, as a share of the mean length.
    pub fn lengths(&self) -> Vec<f64> {
        let Some((first, last)) = self.edges.first().zip(self.edges.last()) else { return vec![1.0] };
        let mean = (last - first) / (self.edges.len() - 1) as f64;
        self.edges.windows(2).map(|pair| (pair[1] - pair[0]) / mean).collect()
    }

    /// Gives the period, the sensor, the stratum and the mean population of each that has one.
    pub fn each(&self, take: &mut dyn FnMut((usize, usize), usize, f64)) {
        for CensusSeries { sensor, stratum, counts } in &self.series {
            for period in 0..self.edges.len().max(2) - 1 {
                let people = match self.edges.get(period..period + 2) {
                    Some(&[start, end]) if counts.len() > 1 => {
                        let inside = &counts[counts.partition_point(|count| count.position < start)
                            ..counts.partition_point(|count| count.position < end)];
                        let own = inside.first().filter(|count| {
                            count.moment.is_some() && count.moment.as_ref() == self.labels.get(period)
                        });
                        own.map_or_else(|| mean_between(counts, inside, start, end), |count| count.people)
                    }
                    _ => counts.iter().map(|count| count.people).sum::<f64>() / counts.len() as f64,
                };
                take((period, *sensor), *stratum, people);
            }
        }
    }
}

/// By the trapezium rule, which is exact between the counts that lie `inside` the period.
fn mean_between(counts: &[CensusCount], inside: &[CensusCount], start: f64, end: f64) -> f64 {
    let at = |position: f64| {
        let later = counts.partition_point(|count| count.position <= position);
        let (before, after) = (counts[later.saturating_sub(1)], counts[later.min(counts.len() - 1)]);
        let share = (position - before.position) / (after.position - before.position);
        (
            position,
            if share.is_finite() {
                before.people + share * (after.people - before.people)
            } else {
                before.people
            },
        )
    };
    let points = inside.iter().map(|count| (count.position, count.people)).chain([at(end)]);
    let add = |(area, from): (f64, (f64, f64)), to: (f64, f64)| {
        (area + (to.0 - from.0) * (to.1 + from.1) / 2.0, to)
    };
    points.fold((0.0, at(start)), add).0 / (end - start)
}
