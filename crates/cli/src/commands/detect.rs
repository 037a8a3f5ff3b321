use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::anyhow;
use sparsense::{
    Sensors,
    io::AtomicFile,
    picks::{Record, StreamModel},
    report::{Destination, Format},
    waveforms::{Bulletin, BulletinFormat, Inputs},
};

use super::{
    train::read_stream,
    training::{TrainingArgs, detectors_help},
};
use crate::globals::Globals;

/// Find events in waveforms, picks or readings, and print them as JSON lines
#[derive(clap::Args)]
#[command(after_long_help = detectors_help())]
pub struct Args {
    /// Files or folders of waveforms, picks (a table with a sensor and a time) or readings, in any order
    #[arg(value_name = "INPUT", required = true)]
    picks: Vec<PathBuf>,
    /// A model from `train`; without one, it trains on the input first
    #[arg(long, conflicts_with_all = ["graph", "examples", "velocity", "catalog", "detector", "window", "slides"])]
    model: Option<PathBuf>,
    #[command(flatten)]
    options: TrainingArgs,
    /// Also write the events as QuakeML (.xml), HypoDD phases (.pha), a page (.html), a map layer (.geojson) or a
    /// table (.csv)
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
    model.remark_on_migration(&globals.progress);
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

/// Where `--report` goes. It is opened first, so that a path that cannot be written fails before the work.
enum ReportFile {
    Page(Destination),
    Catalogue(BulletinFormat, AtomicFile),
}

impl ReportFile {
    fn create(path: PathBuf) -> anyhow::Result<Self> {
        if let Some(format) = BulletinFormat::of(&path) {
            return Ok(Self::Catalogue(format, AtomicFile::create(path)?));
        }
        Format::of(&path)
            .map_err(|cause| anyhow!("{cause}; for a catalogue, use .xml (QuakeML) or .pha (HypoDD)"))?;
        Ok(Self::Page(Destination::create(path)?))
    }

    fn check(&self, sensors: &Sensors) -> sparsense::Result<()> {
        if let Self::Catalogue(format, _) = self { format.check(sensors) } else { Ok(()) }
    }

    fn write(
        self,
        input: &Path,
        model: &StreamModel,
        records: &[Record],
        globals: &Globals,
    ) -> anyhow::Result<()> {
        match self {
            Self::Page(page) => {
                let name = input.file_name().unwrap_or_default().display();
                Ok(page.write(&model.report(&format!("Events in {name}"), records))?)
            }
            Self::Catalogue(format, mut file) => {
                let text =
                    Bulletin::new(records, &model.network().sensors, &globals.progress).render(format)?;
                file.write_all(text.as_bytes()).map_err(|cause| file.error(cause))?;
                Ok(file.commit()?)
            }
        }
    }
}

pub fn run(Args { picks, model, options, report }: Args, globals: &Globals) -> anyhow::Result<()> {
    let (report, progress) = (report.map(ReportFile::create).transpose()?, &globals.progress);
    let check = |sensors: &Sensors| report.iter().try_for_each(|report| report.check(sensors));
    let (model, records) = if let Some(path) = model {
        let mut model = load_model(&path, None, options.false_alarms.as_deref(), globals)?;
        let (inputs, mut sensitivities) = (Inputs::open(&picks, progress)?, Default::default());
        if let Some(inventory) =
            inputs.inventory(options.sensors.as_ref().map(Into::into).as_ref(), progress)?
        {
            sensitivities = inventory.sensitivities;
            if options.sensors.is_some() {
                model = model.with_sensors(&inventory.sensors)?;
            }
        }
        check(&model.network().sensors)?;
        let records = inputs.detect(&model, &sensitivities, progress)?;
        (model, records)
    } else {
        let (network, messages) = read_stream(&picks, &options, globals)?;
        check(&network.sensors)?;
        let model = options.train(network, &messages, globals)?;
        let records = model.replay(messages, progress)?;
        (model, records)
    };
    report.map(|report| report.write(&picks[0], &model, &records, globals)).transpose()?;
    progress.clear();
    Ok(print(&records)?)
}
