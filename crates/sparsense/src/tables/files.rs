//! Reads the files of one scan.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use sparsense_core::{Frame, Progress, Span};
use sparsense_io::{read_graph, read_sensors};

use super::{Assembly, Dataset, formats, satscan};
use crate::{Error, Result};

/// The files of one scan, and how to take them. Beside a SaTScan `.cas` file, the `.geo`, `.pop`
/// and `.ctl` files of the same name are found by themselves.
#[derive(Clone, Debug, Default)]
pub struct Files {
    /// The values.
    pub table: PathBuf,
    /// The sensors, with positions, populations or both.
    pub sensors: Option<PathBuf>,
    /// The links between sensors.
    pub graph: Option<PathBuf>,
    /// The sensors' populations.
    pub population: Option<PathBuf>,
    /// The column of values, where its name does not give it away.
    pub value: Option<String>,
    /// What the coordinates of a `.geo` file mean.
    pub frame: Option<Frame>,
    /// See [`Assembly::period`].
    pub period: Option<Span>,
    /// See [`Assembly::ignore_time`].
    pub ignore_time: bool,
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Reads and joins the files.
pub fn read(files: &Files, progress: &dyn Progress) -> Result<Dataset> {
    let is_satscan = ends_in(&files.table, "cas");
    let beside = |extension: &str| {
        let path = Some(files.table.with_extension(extension)).filter(|path| is_satscan && path.is_file());
        path.inspect(|path| progress.remark(&format!("using {}", path.display())))
    };
    let network = match files.sensors.clone().or_else(|| beside("geo")) {
        Some(path) if ends_in(&path, "geo") => Some(satscan::read_coordinates(&path, files.frame, progress)?),
        Some(path) => Some(read_sensors(path)?),
        None => None,
    };
    let graph = files.graph.as_ref().map(read_graph).transpose()?;
    let population = files.population.clone().or_else(|| beside("pop"));
    let (mut records, own_sensors) = if is_satscan {
        let controls = population.is_none().then(|| beside("ctl")).flatten();
        (satscan::read_cases(&files.table, controls.as_deref(), !files.ignore_time, progress)?, None)
    } else {
        formats::read_table(&files.table, files.value.as_deref(), network.as_ref(), graph.as_ref())?
    };
    let census = match (&population, &files.sensors) {
        (Some(path), _) if ends_in(path, "pop") => Some(satscan::read_population(path)?),
        (Some(path), _) => formats::read_census(path, true)?,
        (None, Some(path)) if records.exposure.is_none() && !ends_in(path, "geo") && path.is_file() => {
            formats::read_census(path, false)?
        }
        (None, _) => None,
    };

    if let Some(vertices) = graph.as_ref().map(|graph| graph.ids()) {
        // Vertices with no sensor stay, so that paths can run through them.
        let named: FxHashSet<_> = vertices.iter().collect();
        if records.ids().iter().all(|id| named.contains(id)) {
            vertices.iter().for_each(|id| _ = records.index(id));
        }
    }
    let placed = network.as_ref().filter(|network| network.positions().is_some());
    let assembly = Assembly {
        sensors: placed.or(own_sensors.as_ref()).or(network.as_ref()),
        census: census.as_ref(),
        period: files.period,
        ignore_time: files.ignore_time,
    };
    let in_table = |cause| Error::Request(format!("{}: {cause}", files.table.display()));
    let dataset = Dataset::assemble(records, &assembly, progress).map_err(in_table)?;
    let Some(graph) = graph else { return Ok(dataset) };
    let sensors = dataset.table().sensors();
    let graph = graph.aligned(sensors.count(), Some(sensors.ids()))?.undirected()?;
    dataset.with_graph(graph)
}
