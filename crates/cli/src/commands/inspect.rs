use std::{io::stdout, path::PathBuf};

use sparsense::{Progress, Span, io, stream::inspect::inspect};

use crate::globals::Globals;

/// List the dead, silent, chatty, duplicated, mistimed and unmatched sensors in a pick file, as CSV
#[derive(clap::Args)]
pub struct Args {
    /// A table with a sensor and a time column
    picks: PathBuf,
    /// A table of sensors; without it, dead and unmatched ones cannot be told
    #[arg(long, value_name = "FILE")]
    sensors: Option<PathBuf>,
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<()> {
    let (sensors, file) = match &args.sensors {
        Some(path) => {
            let sensors = io::read_sensors(path, &globals.progress)?;
            let file = io::read_picks(&args.picks, &sensors, &globals.progress)?;
            (sensors, file)
        }
        None => io::read_messages_and_sensors(&args.picks, &globals.progress)
            .map(|(sensors, read)| (sensors, read.into()))?,
    };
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
    for finding in findings {
        csv.text(&sensors.ids()[finding.sensor])?.text(finding.fault.name())?.value(finding.picks)?;
        csv.text(&finding.fault.describe(&sensors))?.end_row()?;
    }
    for (id, picks) in &file.unmatched {
        csv.text(id)?.text("unmatched")?.value(picks)?.text("not in the sensor file")?.end_row()?;
    }
    Ok(())
}
