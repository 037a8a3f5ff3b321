//! Joins values with the network's positions, populations and links.

use std::ops::Range;

use ndarray::Array2;
use rustc_hash::FxHashMap;
use sparsense_core::{Error as CoreError, Graph, Moment, Positive, Progress, Sensors};
use sparsense_io::{DateRange, LongTable, Matcher, ScanData};
use sparsense_scan::Table;

use super::{
    calendar::{Calendar, Timing, Unlisted},
    clock_change::drop_repeated_hours,
    gridding::Gridding,
};
use crate::{Error, Result};

/// A table ready to scan, with the names of its periods and sensors.
#[derive(Clone, Debug)]
pub struct Dataset {
    table: Table,
    /// `None` if the values have no times, or if those were pooled.
    calendar: Option<Calendar>,
    /// The people or the trials of each cell.
    population: Option<Array2<f64>>,
    pub(super) names: FxHashMap<String, String>,
}

impl Dataset {
    /// Puts the values on a grid. A period that none falls in is missing, or empty of cases.
    pub fn assemble(data: ScanData, timing: &Timing, progress: &dyn Progress) -> Result<Self> {
        let ScanData { values: mut long, sensors, census, graph, names, .. } = data;
        let absent_is_zero = long.absent_is_zero();
        let sensors = locate(&mut long, sensors.as_ref(), absent_is_zero, progress)?;
        let calendar =
            calendar_of(&mut long, sensors.count(), timing, (absent_is_zero, census.is_some()), progress)?;
        let grid = Gridding { long: &long, sensors: &sensors, calendar: calendar.as_ref() };
        let (values, tallies) = grid.values(absent_is_zero, census.is_some(), progress)?;
        let (exposure, population) = grid.exposure(&values, &tallies, census.as_ref(), progress)?;

        let mut table = Table::new(sensors, values)?;
        if let Some((kind, amounts)) = exposure {
            table = table.with_exposure(kind, amounts.view())?;
        }
        if let Some(seconds) = calendar.as_ref().and_then(Calendar::period_seconds) {
            table = table.with_period(Positive::new("a period in seconds", seconds)?);
        }
        if let Some(file) = graph {
            let graph = file.aligned(table.sensors().count(), Some(table.sensors().ids()))?.undirected()?;
            table = table.with_graph(graph)?;
        }
        let is_timed = !timing.ignore_time && long.rows[0].moment.is_some();
        Ok(Self { table, calendar: calendar.filter(|_| is_timed), population, names })
    }

    /// Adds the links between sensors; vertex `i` is sensor `i` of the [`table`](Self::table).
    pub fn with_graph(self, graph: Graph) -> Result<Self> {
        Ok(Self { table: self.table.with_graph(graph)?, ..self })
    }

    /// The values and the sensors.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// What a row of the table is called, if the values had times.
    pub fn period(&self, row: usize) -> Option<Moment> {
        self.calendar.as_ref().map(|calendar| calendar.label(row))
    }

    /// The rows of the table that hold any of these dates, for the purpose that `what` names.
    pub fn periods_in(&self, dates: &DateRange, what: &'static str) -> Result<Range<usize>> {
        let calendar = self.calendar.as_ref().ok_or(Error::Needs { what, needs: "a table with times" })?;
        let (Range { start, end }, edges) = (dates.covers(calendar.sample)?, &calendar.edges);
        let rows = edges[1..].partition_point(|&edge| edge <= start)
            ..edges[..calendar.periods()].partition_point(|&edge| edge < end);
        let outside = || Error::OutsideTable {
            what,
            first: calendar.label(0),
            last: calendar.label(calendar.periods() - 1),
        };
        Some(rows).filter(|rows| !rows.is_empty()).ok_or_else(outside)
    }

    /// The people or trials at some sensors, on average over some periods.
    pub(super) fn population(&self, sensors: &[usize], periods: Range<usize>) -> Option<f64> {
        let population = self.population.as_ref()?;
        let known = |sensor| {
            periods.clone().map(move |period| population[(period, sensor)]).filter(|&people| people > 0.0)
        };
        Some(
            sensors
                .iter()
                .map(|&sensor| known(sensor).sum::<f64>() / known(sensor).count().max(1) as f64)
                .sum(),
        )
    }
}

/// Cuts the rows to the study period, and finds their periods.
fn calendar_of(
    long: &mut LongTable,
    sensors: usize,
    timing: &Timing,
    (absent_is_zero, has_census): (bool, bool),
    progress: &dyn Progress,
) -> Result<Option<Calendar>> {
    let Some(sample) = long.rows.first().ok_or(CoreError::Empty { what: "values" })?.moment else {
        let Some(date) = timing.study.first.as_ref().or(timing.study.last.as_ref()) else {
            return Calendar::of(&long.rows, sensors, timing, 0.0..0.0, Unlisted::Missing);
        };
        if !has_census && !long.is_line_list {
            return Err(Error::Needs { what: "a study period", needs: "a table with times" });
        }
        return Ok(Calendar::of_study(date.moment(), timing.study.covers(date.moment())?));
    };
    let (study, before) = (timing.study.covers(sample)?, long.rows.len());
    long.rows.retain(|row| row.moment.is_none_or(|moment| study.contains(&moment.position())));
    match before - long.rows.len() {
        0 => {}
        all if all == before => {
            return Err(CoreError::Empty { what: "values within the study period" }.into());
        }
        outside => {
            progress.remark(&format!("left out {outside} of {before} values as outside the study period"))
        }
    }
    if !long.is_line_list {
        drop_repeated_hours(&mut long.rows, progress);
    }
    let unlisted = match (absent_is_zero || long.is_line_list, long.are_cases) {
        (true, _) => Unlisted::Empty,
        (false, true) => Unlisted::Missing,
        (false, false) => Unlisted::Unread,
    };
    let calendar = Calendar::of(&long.rows, sensors, timing, study, unlisted)?;
    if let Some(calendar) =
        calendar.as_ref().filter(|own| own.is_binned && timing.period.is_none() && !timing.ignore_time)
    {
        let periods = calendar.periods();
        progress.remark(&format!(
            "the sensors report at different times; their readings are averaged into {periods} periods"
        ));
    }
    Ok(calendar)
}

/// The rows' sensors with their positions, in the rows' order. With `keep_silent`, the network's other sensors follow.
fn locate(
    long: &mut LongTable,
    network: Option<&Sensors>,
    keep_silent: bool,
    progress: &dyn Progress,
) -> Result<Sensors> {
    let named = long.ids();
    let Some(network) = network else {
        return Ok(if named.is_empty() {
            Err(CoreError::Empty { what: "values" })
        } else {
            Sensors::new(named, None)
        }?);
    };
    let matcher = Matcher::new(network);
    let (mut ids, mut places, mut columns, mut strangers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut heard = vec![false; network.count()];
    for id in named {
        let place = matcher.find(&id).map(|place| place as usize);
        columns.push(place.map(|_| ids.len()));
        let Some(place) = place else {
            strangers.push(id);
            continue;
        };
        ids.push(id);
        places.push(place);
        heard[place] = true;
    }
    if let Some(stranger) = strangers.first() {
        if ids.is_empty() {
            return Err(Error::NoSensorListed { id: stranger.clone(), example: network.ids()[0].clone() });
        }
        progress.remark(&format!(
            "{} of the table's sensors, such as {stranger:?}, are not in the network and are left out",
            strangers.len()
        ));
    }
    for place in (0..network.count()).filter(|&place| keep_silent && !heard[place]) {
        ids.push(network.ids()[place].clone());
        places.push(place);
    }
    long.rows.retain_mut(|row| columns[row.sensor].map(|column| row.sensor = column).is_some());
    Ok(Sensors::new(ids, network.positions().map(|all| all.select(&places)))?)
}
