use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use sparsense::{
    Frame, Probability, Progress, Span,
    catalogue::{self, Spec},
    io::ScanInputs,
    report::Destination,
    scan::{Direction, Model, Settings},
    tables,
};

use crate::globals::Globals;

/// Find clusters in a table of readings or counts, with p-values that cover the whole search
///
/// Prints one JSON line per cluster, best first.
#[derive(clap::Args)]
#[command(after_long_help = searches())]
pub struct Args {
    /// A row per sensor, a wide or long table over time, or a SaTScan .cas file
    table: PathBuf,
    /// The sensors' positions, and perhaps their populations
    #[arg(long, value_name = "FILE")]
    sensors: Option<PathBuf>,
    /// The links between sensors
    #[arg(long, value_name = "FILE")]
    graph: Option<PathBuf>,
    /// What to search for [default: auto]
    #[arg(long, value_name = "SPEC")]
    detector: Option<Spec>,
    /// The number of null tables behind each p-value
    #[arg(long, default_value_t = Settings::default().replicates)]
    replicates: usize,
    /// Also write a .html page, or .geojson or .csv; may be given several times
    #[arg(long, value_name = "FILE")]
    report: Vec<PathBuf>,
    /// Look for high clusters, low ones or both
    #[arg(long, default_value_t = Settings::default().direction)]
    direction: Direction,
    /// Only clusters that last into the latest period
    #[arg(long)]
    latest: bool,
    /// The most periods in a cluster [default: half the table]
    #[arg(long, value_name = "COUNT")]
    max_periods: Option<usize>,
    /// Take poisson, bernoulli, normal or permutation on trust [default: learned from the table]
    #[arg(long)]
    model: Option<Model>,
    /// The p-value at or below which a cluster is significant
    #[arg(long, default_value = "0.05")]
    level: Probability,
    /// Also print how strong an event must be to be found on this network
    #[arg(long)]
    power: bool,
    /// The sensors' populations: a table, or a SaTScan .pop file
    #[arg(long, value_name = "FILE", help_heading = "Reading the table")]
    population: Option<PathBuf>,
    /// The column of values
    #[arg(long, value_name = "NAME", help_heading = "Reading the table")]
    value: Option<String>,
    /// Pool the rows into periods of this length, such as 1h or 1week
    #[arg(long, value_name = "LENGTH", help_heading = "Reading the table")]
    period: Option<Span>,
    /// Pool all times, for a purely spatial scan
    #[arg(long, conflicts_with_all = ["period", "latest"], help_heading = "Reading the table")]
    ignore_time: bool,
    /// What the coordinates of a .geo file are
    #[arg(long, help_heading = "Reading the table")]
    coordinates: Option<Coordinates>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Coordinates {
    /// Latitude, longitude
    Geographic,
    /// x, y
    Planar,
}

fn searches() -> String {
    let others = "or any detector of `sparsense score` that needs no examples, such as mixture, gfss or less";
    format!("Detectors:\n{}\n  {others}", catalogue::help(catalogue::made_for(&[catalogue::Input::Table])))
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<()> {
    let destinations = args.report.iter().map(Destination::create).collect::<Result<Vec<_>, _>>()?;
    let title = format!("Clusters in {}", args.table.file_name().unwrap_or_default().display());
    let inputs = ScanInputs {
        table: args.table.into(),
        sensors: args.sensors.map(Into::into),
        graph: args.graph.map(Into::into),
        population: args.population.map(Into::into),
        value: args.value,
        frame: args.coordinates.map(|coordinates| match coordinates {
            Coordinates::Geographic => Frame::Geographic,
            Coordinates::Planar => Frame::Planar,
        }),
        ignore_time: args.ignore_time,
    };
    let settings = Settings {
        model: args.model,
        direction: args.direction,
        latest: args.latest,
        max_periods: args.max_periods,
        replicates: args.replicates,
        level: args.level,
        power: args.power,
        seed: globals.seed,
        ..Settings::default()
    };
    let dataset = tables::read(&inputs, args.period, &globals.progress)?;
    let findings = tables::scan(&dataset, args.detector.as_ref(), settings, &globals.progress)?;
    globals.progress.remark(&findings.summary());

    for destination in destinations {
        destination.write(&findings.report(&title, &dataset))?;
    }
    let clusters = findings.clusters.iter().map(serde_json::to_string);
    let mut output = BufWriter::new(io::stdout().lock());
    for line in clusters.chain(findings.power.iter().map(serde_json::to_string)) {
        writeln!(output, "{}", line?)?;
    }
    Ok(output.flush()?)
}
