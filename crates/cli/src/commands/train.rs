use std::path::{Path, PathBuf};

use sparsense::{
    Span,
    catalogue::{self, FitInput, InputKind, Spec},
    io,
    models::noise::Noise,
    picks::{self, Messages, StreamModel, Training},
    snapshots::SnapshotModel,
};

use crate::globals::Globals;

/// Learn a network's noise and events, and set the threshold for a false-alarm budget
#[derive(clap::Args)]
#[command(after_long_help = detectors_help())]
pub struct Args {
    /// Picks (a table with a sensor and a time) or readings to learn from; no labels are needed
    #[arg(required_unless_present = "examples")]
    picks: Option<PathBuf>,
    /// With --examples, what quiet sensors read: binary:PI, gaussian:SIGMA or poisson:RATE
    #[arg(long, conflicts_with = "picks")]
    noise: Option<Noise>,
    #[command(flatten)]
    options: TrainingArgs,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

/// What `train` and `detect` share.
#[derive(clap::Args)]
pub struct TrainingArgs {
    /// The sensors: a table with an id, and latitude and longitude or x and y in kilometres
    #[arg(long, visible_alias = "stations", value_name = "FILE")]
    pub sensors: Option<PathBuf>,
    /// A graph on the sensors: an edge list, an adjacency table or Matrix Market
    #[arg(long, value_name = "FILE")]
    pub graph: Option<PathBuf>,
    /// Example events: one row each, one column per sensor. Alone they train a model for `score`; beside
    /// readings they say how far the sensors move
    #[arg(long, value_name = "FILE", conflicts_with_all = ["window", "slides"])]
    pub examples: Option<PathBuf>,
    /// `name` or `name:key=value,...`; --help lists them [default: wavefront; for readings, shift; for examples, mixture]
    #[arg(long, value_name = "SPEC")]
    pub detector: Option<Spec>,
    /// The budget: a rate such as 4/day or 1/year [default: 4/day], or for examples a probability per snapshot
    #[arg(long, value_name = "BUDGET")]
    pub false_alarms: Option<String>,
    /// The window over which a snapshot detector sees picks [default: from the layout]
    #[arg(long, value_name = "DURATION")]
    pub window: Option<Span>,
    /// How many time slides set the threshold [default: enough for the budget, within a work limit]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    pub slides: Option<u64>,
}

pub fn detectors_help() -> String {
    let streams = catalogue::help(catalogue::made_for(&[InputKind::Picks, InputKind::Readings]));
    let snapshots = catalogue::help(catalogue::made_for(&[InputKind::Snapshots]));
    format!(
        "Detectors for streams:\n{streams}\n\nDetectors for snapshots, which also run on a window of picks:\n{snapshots}"
    )
}

impl TrainingArgs {
    /// Reads a stream and trains on it.
    pub fn train_on(&self, path: &Path, globals: &Globals) -> anyhow::Result<(StreamModel, Messages)> {
        let default = Training::default();
        let budget = self.false_alarms.as_deref().map_or(Ok(default.budget), str::parse)?;
        let (network, messages) =
            picks::read_stream(path, self.sensors.as_deref(), self.graph.as_deref(), &globals.progress)?;
        let examples =
            self.examples.as_ref().map(|path| io::read_snapshots(path, Some(network.sensors.ids())));
        let training = Training {
            detector: self.detector.clone(),
            examples: examples.transpose()?.map(|file| file.readings.into_f64()),
            budget,
            window: self.window,
            slides: self.slides,
            seed: globals.seed,
        };
        Ok((picks::train(network, messages.observations.clone(), &training, &globals.progress)?, messages))
    }
}

fn train_on_examples(
    path: &Path,
    noise: Option<&Noise>,
    options: TrainingArgs,
    globals: &Globals,
) -> anyhow::Result<SnapshotModel> {
    let budget = options.false_alarms.as_deref().map(str::parse).transpose()?;
    let file = io::read_snapshots(path, None)?;
    let examples = file.readings.into_f64();
    let network = io::read_network(
        Some((examples.ncols(), file.ids.as_deref())),
        options.sensors.as_deref(),
        options.graph.as_deref(),
        &globals.progress,
    )?;
    let input = FitInput {
        examples: Some(examples.view()),
        noise,
        seed: globals.seed,
        progress: &globals.progress,
        ..FitInput::new(&network)
    };
    Ok(SnapshotModel::train(&options.detector.unwrap_or_else(catalogue::default_detector), &input, budget)?)
}

pub fn run(Args { picks, noise, options, output }: Args, globals: &Globals) -> anyhow::Result<()> {
    // A path that cannot be written should fail before the work, not after.
    drop(io::AtomicFile::create(&output)?);
    match options.examples.clone().filter(|_| picks.is_none()) {
        Some(path) => train_on_examples(&path, noise.as_ref(), options, globals)?.save(output)?,
        None => options.train_on(&picks.unwrap_or_default(), globals)?.0.save(output)?,
    }
    Ok(())
}
