//! Joins records with the network's positions, populations and links.

use ndarray::{Array2, Axis};
use sparsense_core::{Error as CoreError, Graph, Positions, Positive, Progress, Sensors, Span};
use sparsense_io::Matcher;
use sparsense_scan::{Exposure, Table};

use super::{Census, Moment, Records, calendar::Calendar};
use crate::{Error, Result};

/// What is known besides the records.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assembly<'a> {
    /// The network. Records of other sensors are left out, with a remark.
    pub sensors: Option<&'a Sensors>,
    /// Populations, which replace any in the records.
    pub census: Option<&'a Census>,
    /// The length of a period: cases within one add up, and readings are averaged.
    pub period: Option<Span>,
    /// Whether to pool all periods into one, for a purely spatial scan.
    pub ignore_time: bool,
}

/// A table ready to scan, with the names of its periods.
#[derive(Clone, Debug)]
pub struct Dataset {
    table: Table,
    periods: Option<Vec<Moment>>,
}

impl Dataset {
    /// Puts the records on a grid. A period that no record falls in is missing, or empty of cases.
    pub fn assemble(mut records: Records, assembly: &Assembly<'_>, progress: &dyn Progress) -> Result<Self> {
        if records.rows.is_empty() {
            return Err(CoreError::Empty { what: "values" }.into());
        }
        let absent_is_zero = records.absent_is_zero();
        let sensors = locate(&mut records, assembly.sensors, absent_is_zero, progress)?;
        let calendar = match assembly.ignore_time {
            true => None,
            false => Calendar::of(&records.rows, sensors.count(), assembly.period, records.are_cases)?,
        };
        let shape = (calendar.as_ref().map_or(1, |calendar| calendar.labels.len()), sensors.count());
        let may_repeat = records.are_cases
            || assembly.ignore_time
            || calendar.as_ref().is_some_and(|calendar| calendar.binned);

        let (mut values, mut amounts, mut tallies) =
            (Array2::zeros(shape), Array2::zeros(shape), Array2::<f64>::zeros(shape));
        let mut listed = Array2::from_elem(shape, false);
        for record in &records.rows {
            let cell = (
                calendar.as_ref().zip(record.moment).map_or(0, |(calendar, moment)| calendar.row(moment)),
                record.sensor,
            );
            if std::mem::replace(&mut listed[cell], true) && !may_repeat {
                let when = record.moment.map_or(String::new(), |moment| format!(" at {moment}"));
                return Err(Error::Request(format!(
                    "sensor {:?} has two values{when}",
                    sensors.ids()[record.sensor]
                )));
            }
            if !record.value.is_nan() {
                values[cell] += record.value;
                amounts[cell] += record.exposure.unwrap_or(f64::NAN);
                tallies[cell] += 1.0;
            }
        }
        ndarray::azip!((value in &mut values, amount in &mut amounts, &tally in &tallies, &listed in &listed) {
            if tally == 0.0 && (listed || !absent_is_zero) {
                *value = f64::NAN;
            } else if !records.are_cases {
                (*value, *amount) = (*value / tally, *amount / tally);
            }
        });

        if absent_is_zero && !records.omits_zeros && listed.iter().any(|listed| !listed) {
            progress.remark("the table lists no count of 0, so absent rows are taken as 0");
        }

        let exposure = match assembly.census {
            Some(census) => {
                Some((Exposure::Population, populations(census, &sensors, &values, calendar.as_ref())?))
            }
            None => records.exposure.map(|kind| (kind, amounts)),
        };
        let mut table = Table::new(sensors, values)?;
        if let Some((kind, amounts)) = exposure {
            table = table.with_exposure(kind, amounts.view())?;
        }
        if let Some(seconds) = calendar.as_ref().and_then(Calendar::period_seconds) {
            table = table.with_period(Positive::new("a period in seconds", seconds)?);
        }
        if assembly.period.is_none() && calendar.as_ref().is_some_and(|calendar| calendar.binned) {
            progress.remark(&format!(
                "the sensors report at different times; their readings are averaged into {} periods",
                shape.0
            ));
        }
        Ok(Self { table, periods: calendar.map(|calendar| calendar.labels) })
    }

    /// Adds the links between sensors; vertex `i` is sensor `i` of the [`table`](Self::table).
    pub fn with_graph(self, graph: Graph) -> Result<Self> {
        Ok(Self { table: self.table.with_graph(graph)?, ..self })
    }

    /// The values and the sensors.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// What each row of the table is called, if the records had times.
    pub fn periods(&self) -> Option<&[Moment]> {
        self.periods.as_deref()
    }
}

/// The records' sensors with their positions, in the records' order. With `keep_silent`, the
/// network's other sensors follow.
fn locate(
    records: &mut Records,
    network: Option<&Sensors>,
    keep_silent: bool,
    progress: &dyn Progress,
) -> Result<Sensors> {
    let Some(network) = network else { return Ok(Sensors::new(records.ids.clone(), None)?) };
    let matcher = Matcher::new(network);
    let (mut ids, mut places, mut columns, mut strangers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut heard = vec![false; network.count()];
    for id in &records.ids {
        let place = matcher.find(id).map(|place| place as usize);
        columns.push(place.map(|_| ids.len()));
        let Some(place) = place else {
            strangers.push(id);
            continue;
        };
        ids.push(id.clone());
        places.push(place);
        heard[place] = true;
    }
    if let Some(stranger) = strangers.first() {
        let example = &network.ids()[0];
        if ids.is_empty() {
            return Err(Error::Request(format!(
                "none of the table's sensors, such as {stranger:?}, is among the network's, such as {example:?}"
            )));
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
    records.rows.retain_mut(|record| columns[record.sensor].map(|column| record.sensor = column).is_some());
    let subset = |all: &Positions| {
        Positions::new(all.frame(), places.iter().map(|&place| all.coordinates()[place]).collect())
    };
    Ok(Sensors::new(ids, network.positions().map(subset).transpose()?)?)
}

/// A sensor that the census omits has no population, which is an error only if it has cases.
fn populations(
    census: &Census,
    sensors: &Sensors,
    values: &Array2<f64>,
    calendar: Option<&Calendar>,
) -> Result<Array2<f64>> {
    let mut columns = sensors.ids().iter().zip(values.axis_iter(Axis(1)));
    if let Some((id, _)) =
        columns.find(|(id, values)| census.at(id, None).is_none() && values.iter().any(|&value| value > 0.0))
    {
        return Err(Error::Request(format!("sensor {id:?} has cases but is not among the populations")));
    }
    Ok(Array2::from_shape_fn(values.dim(), |(row, sensor)| {
        census.at(&sensors.ids()[sensor], calendar.map(|calendar| calendar.labels[row])).unwrap_or(0.0)
    }))
}
