use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use sparsense::picks::{self, Record, StreamModel};

use super::train::{Options, detectors_help};
use crate::Context;

/// Find events in a file of picks or readings, and print them as JSON lines
#[derive(clap::Args)]
#[command(after_long_help = detectors_help())]
pub struct Args {
    /// Picks (a table with a sensor and a time) or readings, in any order
    picks: PathBuf,
    /// A model from `train`; without one, it trains on the picks first
    #[arg(long, conflicts_with_all = ["graph", "detector", "window", "slides"])]
    model: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// Loads a model, with any new sensors added and the threshold for any other budget.
pub fn load_model(
    path: &Path,
    sensors: Option<&Path>,
    budget: Option<&str>,
    context: &Context,
) -> anyhow::Result<StreamModel> {
    let mut model = StreamModel::load(path)?;
    if let Some(sensors) = sensors {
        model = model.with_sensors(&sparsense::io::read_sensors(sensors)?)?;
    }
    if let Some(budget) = budget {
        model = model.with_budget(budget.parse()?, &context.progress)?;
    }
    Ok(model)
}

pub fn print(records: &[Record]) -> io::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    records.iter().try_for_each(|record| writeln!(output, "{}", record.to_json()))?;
    output.flush()
}

pub fn run(Args { picks, model, options }: Args, context: &Context) -> anyhow::Result<()> {
    let (_model, records) = if let Some(path) = model {
        let model = load_model(&path, options.sensors.as_deref(), options.false_alarms.as_deref(), context)?;
        let records = picks::detect_file(&model, &picks, &context.progress)?;
        (model, records)
    } else {
        let (model, messages) = options.train_on(&picks, context)?;
        let records = messages.detect(&model, &context.progress)?;
        (model, records)
    };
    context.progress.clear();
    Ok(print(&records)?)
}
