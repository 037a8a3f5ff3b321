//! Reads the inputs of one scan.

use std::path::Path;

use sparsense_core::{Frame, Progress, Sensors};

use super::{
    census::Census,
    formats::{self, CensusColumns},
    long_table::LongTable,
    satscan,
};
use crate::{AsInput, GraphFile, Header, Input, Result, ids::IdSet, read_graph, sensors};

/// The inputs of one scan, and how to take them. Beside a SaTScan `.cas` file, the `.geo`, `.pop`
/// and `.ctl` files of the same name are found by themselves.
#[derive(Clone, Debug)]
pub struct ScanInputs {
    /// The values.
    pub table: Input,
    /// The sensors, with positions, populations or both.
    pub sensors: Option<Input>,
    /// The links between sensors.
    pub graph: Option<Input>,
    /// The sensors' populations.
    pub population: Option<Input>,
    /// The column of values, where its name does not give it away.
    pub value: Option<String>,
    /// What the coordinates of a `.geo` file mean.
    pub frame: Option<Frame>,
    /// Whether all periods will be pooled into one.
    pub ignore_time: bool,
}

impl ScanInputs {
    /// A table alone. Add the rest with struct update syntax.
    pub fn new(table: impl AsInput) -> Self {
        let (sensors, graph, population, value, frame, ignore_time) = Default::default();
        Self { table: table.as_input(), sensors, graph, population, value, frame, ignore_time }
    }
}

/// What the inputs of a scan hold.
#[derive(Clone, Debug, Default)]
pub struct ScanData {
    /// The values.
    pub values: LongTable,
    /// The network. Values of other sensors are to be left out.
    pub sensors: Option<Sensors>,
    /// Populations, which replace any beside the values.
    pub census: Option<Census>,
    /// The links between sensors.
    pub graph: Option<GraphFile>,
}

fn ends_in(input: &Input, extension: &str) -> bool {
    input.path().and_then(Path::extension).is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// A fault in the populations matters only if they come to be used.
fn read_sensors_and_census(
    input: &Input,
    progress: &dyn Progress,
) -> Result<(Sensors, Option<Result<Census>>)> {
    let table = input.table(Header::Naming(&sensors::NAMES))?;
    let columns = CensusColumns::of(&table).ok();
    let (mut census, mut outcome) = (Census::default(), Ok(()));
    let add = |row: &crate::Row<'_>| {
        if let Some(columns) = columns.as_ref().filter(|_| outcome.is_ok()) {
            outcome = columns.add(row, &mut census);
        }
    };
    let used = columns.as_ref().map(|columns| columns.population);
    let sensors = sensors::sensors_in(table, used.as_slice(), add, progress)?;
    Ok((sensors, used.map(|_| outcome.map(|()| census))))
}

/// Reads each input once.
pub fn read_scan(inputs: &ScanInputs, progress: &dyn Progress) -> Result<ScanData> {
    let is_satscan = ends_in(&inputs.table, "cas");
    let beside = |extension: &str| {
        let path =
            Some(inputs.table.path()?.with_extension(extension)).filter(|path| is_satscan && path.is_file());
        path.inspect(|path| progress.remark(&format!("using {}", path.display()))).map(Input::from)
    };
    let listed = inputs.sensors.clone().or_else(|| beside("geo")).map(|input| match ends_in(&input, "geo") {
        true => Ok((satscan::read_coordinates(&input, inputs.frame, progress)?, None)),
        false => read_sensors_and_census(&input, progress),
    });
    let (listed, listed_census) = listed.transpose()?.unzip();
    let graph = inputs.graph.as_ref().map(read_graph).transpose()?;
    let population = inputs.population.clone().or_else(|| beside("pop"));
    let (mut values, own_sensors) = if is_satscan {
        let controls = population.is_none().then(|| beside("ctl")).flatten();
        (satscan::read_cases(&inputs.table, controls.as_ref(), !inputs.ignore_time, progress)?, None)
    } else {
        formats::read_table(&inputs.table, inputs.value.as_deref(), listed.as_ref(), graph.as_ref())?
    };
    let census = match &population {
        Some(input) if ends_in(input, "pop") => Some(satscan::read_population(input)?),
        Some(input) => Some(formats::read_census(input)?),
        None => listed_census.flatten().filter(|_| values.exposure.is_none()).transpose()?,
    };
    // Vertices with no sensor stay, so that paths can run through them.
    let vertices: IdSet = graph.iter().flat_map(GraphFile::ids).collect();
    if values.ids.is_subset(&vertices) {
        values.ids.extend(vertices);
    }
    let is_placed = listed.as_ref().and_then(Sensors::positions).is_some();
    let sensors = if is_placed { listed } else { own_sensors.or(listed) };
    Ok(ScanData { values, sensors, census, graph })
}
