use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use sparsense::{
    Network, Progress, Silent, Span, io,
    picks::{StreamModel, Training},
    stream::{
        Recording, WavefrontSettings,
        inspect::{Fault, inspect},
    },
};

use crate::globals::Globals;

/// List the dead, silent, chatty, duplicated, mistimed and unmatched sensors in a pick file, and those that
/// share their noise, as CSV; or print what a model has learned
#[derive(clap::Args)]
pub struct Args {
    /// A table with a sensor and a time column
    #[arg(required_unless_present = "model")]
    picks: Option<PathBuf>,
    /// A model from `train`, to print what it has learned
    #[arg(long, conflicts_with_all = ["picks", "sensors"])]
    model: Option<PathBuf>,
    /// A table of sensors; without it, dead and unmatched ones cannot be told
    #[arg(long, value_name = "FILE")]
    sensors: Option<PathBuf>,
}

fn print_model(path: PathBuf, globals: &Globals) -> anyhow::Result<()> {
    let (model, mut output) = (StreamModel::load(path)?, stdout().lock());
    model.remark_on_migration(&globals.progress);
    Ok(model.learned().iter().try_for_each(|(name, phrase)| writeln!(output, "{name:>16}  {phrase}"))?)
}

/// The groups that a short training finds. A recording that is too short to train on has none.
fn shared_noise(network: &Network, messages: &io::Messages, globals: &Globals) -> Vec<Vec<u32>> {
    let settings = WavefrontSettings { rounds: 2, ..WavefrontSettings::default() };
    let model =
        Recording::new(messages.observations.clone(), network.sensors.count()).and_then(|recording| {
            settings.train(&recording, network, Training::default().budget, globals.seed, &Silent)
        });
    model
        .inspect_err(|cause| globals.progress.remark(&format!("shared noise was not looked for: {cause}")))
        .map_or(Vec::new(), |model| model.shared_noise().map(Vec::from).collect())
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<()> {
    let Some(picks) = &args.picks else { return print_model(args.model.unwrap_or_default(), globals) };
    let (sensors, messages) = match &args.sensors {
        Some(path) => {
            let sensors = io::read_sensors(path, &globals.progress)?;
            let messages = io::read_messages(picks, &sensors, &globals.progress)?;
            (sensors, messages)
        }
        None => io::read_messages_and_sensors(picks, &globals.progress)?,
    };
    let (groups, file) =
        (shared_noise(&sensors.clone().into(), &messages, globals), io::PickFile::from(messages));
    let findings = inspect(&file.picks, &sensors, &globals.progress)?;
    if let (Some(first), Some(last)) = (file.picks.first(), file.picks.last()) {
        let (picks, count, span) =
            (file.picks.len(), sensors.count(), Span::describe(last.time.since(first.time)));
        globals
            .progress
            .remark(&format!("{picks} picks on {count} sensors over {span}, from {}", first.time));
    }
    let mut csv = io::CsvWriter::new(stdout().lock());
    csv.header(["sensor", "fault", "picks", "detail"])?;
    for finding in &findings {
        csv.text(&sensors.ids()[finding.sensor])?.text(finding.fault.name())?.value(finding.picks)?;
        csv.text(&finding.fault.describe(&sensors))?.end_row()?;
    }
    let mut counts = vec![0_usize; sensors.count()];
    file.picks.iter().for_each(|pick| counts[pick.sensor as usize] += 1);
    let is_copy = |sensor: &u32| {
        findings.iter().any(|finding| {
            finding.sensor == *sensor as usize && matches!(finding.fault, Fault::Duplicate { .. })
        })
    };
    for group in groups.iter().filter(|group| !(group.len() == 2 && group.iter().any(is_copy))) {
        for &sensor in group {
            let others = group
                .iter()
                .filter(|&&other| other != sensor)
                .take(12)
                .map(|&other| sensors.ids()[other as usize].as_str());
            let detail = format!(
                "in a group of {} that pick together with no wave: {}",
                group.len(),
                others.collect::<Vec<_>>().join(" ")
            );
            csv.text(&sensors.ids()[sensor as usize])?
                .text("shared")?
                .value(counts[sensor as usize])?
                .text(&detail)?
                .end_row()?;
        }
    }
    for (id, picks) in &file.unmatched {
        csv.text(id)?.text("unmatched")?.value(picks)?.text("not in the sensor file")?.end_row()?;
    }
    Ok(())
}
