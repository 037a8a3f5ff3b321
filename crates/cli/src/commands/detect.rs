use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use sparsense::{
    picks::{self, Record, StreamModel},
    report::Destination,
};

use super::{
    train::train_on,
    training::{TrainingArgs, detectors_help},
};
use crate::globals::Globals;

/// Find events in a file of picks or readings, and print them as JSON lines
#[derive(clap::Args)]
#[command(after_long_help = detectors_help())]
pub struct Args {
    /// Picks (a table with a sensor and a time) or readings, in any order
    picks: PathBuf,
    /// A model from `train`; without one, it trains on the picks first
    #[arg(long, conflicts_with_all = ["graph", "examples", "detector", "window", "slides"])]
    model: Option<PathBuf>,
    #[command(flatten)]
    options: TrainingArgs,
    /// Also write the events as a page (.html), a map layer (.geojson) or a table (.csv)
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

/// Loads a model, with any new sensors added and the threshold for any other budget.
pub fn load_model(
    path: &Path,
    sensors: Option<&Path>,
    budget: Option<&str>,
    globals: &Globals,
) -> anyhow::Result<StreamModel> {
    let mut model = StreamModel::load(path)?;
    if let Some(sensors) = sensors {
        model = model.with_sensors(&sparsense::io::read_sensors(sensors, &globals.progress)?)?;
    }
    if let Some(budget) = budget {
        model = model.with_budget(budget.parse()?, &globals.progress)?;
    }
    Ok(model)
}

pub fn print(records: &[Record]) -> io::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    records.iter().try_for_each(|record| writeln!(output, "{}", record.to_json()))?;
    output.flush()
}

pub fn run(Args { picks, model, options, report }: Args, globals: &Globals) -> anyhow::Result<()> {
    let report = report.map(Destination::create).transpose()?;
    let (model, records) = if let Some(path) = model {
        let model = load_model(&path, options.sensors.as_deref(), options.false_alarms.as_deref(), globals)?;
        let records = picks::detect_file(&model, &picks, &globals.progress)?;
        (model, records)
    } else {
        let (model, messages) = train_on(&picks, &options, globals)?;
        let records = model.replay(messages, &globals.progress)?;
        (model, records)
    };
    if let Some(report) = report {
        let name = picks.file_name().unwrap_or_default().display();
        report.write(&model.report(&format!("Events in {name}"), &records))?;
    }
    globals.progress.clear();
    Ok(print(&records)?)
}
