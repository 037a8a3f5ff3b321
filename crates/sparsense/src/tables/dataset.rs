//! Joins records with the network's positions, populations and links.

use ndarray::{Array2, Axis};
use sparsense_core::{Error as CoreError, Exposure, Graph, Moment, Positive, Progress, Sensors, Span};
use sparsense_io::{Census, LongRow, Matcher, ScanData, ScanInputs, read_scan};
use sparsense_scan::Table;

use super::calendar::Calendar;
use crate::{Error, Result};

/// Reads and joins the inputs of a scan; see [`Dataset::assemble`].
pub fn read(inputs: &ScanInputs, period: Option<Span>, progress: &dyn Progress) -> Result<Dataset> {
    let in_table = |cause| Error::InTable { name: inputs.table.to_string(), cause: Box::new(cause) };
    Dataset::assemble(read_scan(inputs, progress)?, period, inputs.ignore_time, progress).map_err(in_table)
}

/// A table ready to scan, with the names of its periods.
#[derive(Clone, Debug)]
pub struct Dataset {
    table: Table,
    periods: Option<Vec<Moment>>,
}

impl Dataset {
    /// Puts the values on a grid. A period that none falls in is missing, or empty of cases.
    ///
    /// Within a `period` that is given, cases add up and readings are averaged. `ignore_time` pools all periods.
    pub fn assemble(
        data: ScanData,
        period: Option<Span>,
        ignore_time: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let ScanData { values: long, sensors, census, graph } = data;
        let (absent_is_zero, ids) = (long.absent_is_zero(), long.ids());
        let (are_cases, omits_zeros, kind, mut rows) =
            (long.are_cases, long.omits_zeros, long.exposure, long.into_rows());
        if rows.is_empty() {
            return Err(CoreError::Empty { what: "values" }.into());
        }
        let sensors = locate(ids, &mut rows, sensors.as_ref(), absent_is_zero, progress)?;
        let calendar =
            if ignore_time { None } else { Calendar::of(&rows, sensors.count(), period, are_cases)? };
        let shape = (calendar.as_ref().map_or(1, |calendar| calendar.labels.len()), sensors.count());
        let may_repeat =
            are_cases || ignore_time || calendar.as_ref().is_some_and(|calendar| calendar.binned);

        let (mut values, mut amounts, mut tallies) =
            (Array2::zeros(shape), Array2::zeros(shape), Array2::<f64>::zeros(shape));
        let mut listed = Array2::from_elem(shape, false);
        for record in &rows {
            let cell = (
                calendar.as_ref().zip(record.moment).map_or(0, |(calendar, moment)| calendar.row(moment)),
                record.sensor,
            );
            if std::mem::replace(&mut listed[cell], true) && !may_repeat {
                return Err(Error::TwoValues {
                    id: sensors.ids()[record.sensor].clone(),
                    moment: record.moment,
                });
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
            } else if !are_cases {
                (*value, *amount) = (*value / tally, *amount / tally);
            }
        });

        if absent_is_zero && !omits_zeros && listed.iter().any(|listed| !listed) {
            progress.remark("the table lists no count of 0, so absent rows are taken as 0");
        }

        let exposure = match &census {
            Some(census) => {
                Some((Exposure::Population, populations(census, &sensors, &values, calendar.as_ref())?))
            }
            None => kind.map(|kind| (kind, amounts)),
        };
        let mut table = Table::new(sensors, values)?;
        if let Some((kind, amounts)) = exposure {
            table = table.with_exposure(kind, amounts.view())?;
        }
        if let Some(seconds) = calendar.as_ref().and_then(Calendar::period_seconds) {
            table = table.with_period(Positive::new("a period in seconds", seconds)?);
        }
        if period.is_none() && calendar.as_ref().is_some_and(|calendar| calendar.binned) {
            progress.remark(&format!(
                "the sensors report at different times; their readings are averaged into {} periods",
                shape.0
            ));
        }
        if let Some(file) = graph {
            let graph = file.aligned(shape.1, Some(table.sensors().ids()))?.undirected()?;
            table = table.with_graph(graph)?;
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
    named: Vec<String>,
    rows: &mut Vec<LongRow>,
    network: Option<&Sensors>,
    keep_silent: bool,
    progress: &dyn Progress,
) -> Result<Sensors> {
    let Some(network) = network else { return Ok(Sensors::new(named, None)?) };
    let matcher = Matcher::new(network);
    let (mut ids, mut places, mut columns, mut strangers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut heard = vec![false; network.count()];
    for id in &named {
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
            return Err(Error::NoSensorListed { id: stranger.to_string(), example: example.clone() });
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
    rows.retain_mut(|record| columns[record.sensor].map(|column| record.sensor = column).is_some());
    Ok(Sensors::new(ids, network.positions().map(|all| all.select(&places)))?)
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
        return Err(Error::NoPopulation { id: id.clone() });
    }
    Ok(Array2::from_shape_fn(values.dim(), |(row, sensor)| {
        census.at(&sensors.ids()[sensor], calendar.map(|calendar| calendar.labels[row])).unwrap_or(0.0)
    }))
}
