use std::path::{Path, PathBuf};

use sparsense::{
    Span,
    catalogue::{self, Spec},
    picks::{self, Messages, Network, StreamModel, Training},
};

use crate::Context;

/// Learn a network's noise and events, and set the threshold for a false-alarm budget
#[derive(clap::Args)]
#[command(after_long_help = detectors_help())]
pub struct Args {
    /// Picks (a table with a sensor and a time) or readings to learn from; no labels are needed
    picks: PathBuf,
    #[command(flatten)]
    options: Options,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
}

/// What `train` and `detect` share.
#[derive(clap::Args)]
pub struct Options {
    /// The sensors: a table with an id, and latitude and longitude or x and y in kilometres
    #[arg(long, visible_alias = "stations", value_name = "FILE")]
    pub sensors: Option<PathBuf>,
    /// A graph on the sensors: an edge list, an adjacency table or Matrix Market
    #[arg(long, value_name = "FILE")]
    pub graph: Option<PathBuf>,
    /// `name` or `name:key=value,...`; --help lists them [default: wavefront]
    #[arg(long, value_name = "SPEC")]
    pub detector: Option<Spec>,
    /// The budget: a rate such as 4/day or 1/year [default: 4/day]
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
    let (streams, snapshots) =
        (catalogue::help(picks::STREAM_DETECTORS), catalogue::help(catalogue::DETECTORS));
    format!(
        "Detectors for streams:\n{streams}\n\nDetectors for snapshots, which also run on a window of picks:\n{snapshots}"
    )
}

impl Options {
    /// Reads a stream and trains on it.
    pub fn train_on(&self, path: &Path, context: &Context) -> anyhow::Result<(StreamModel, Messages)> {
        let default = Training::default();
        let budget = self.false_alarms.as_deref().map_or(Ok(default.budget), str::parse)?;
        let training = Training {
            detector: self.detector.clone(),
            budget,
            window: self.window,
            slides: self.slides,
            seed: context.seed,
        };
        let network = Network::read(self.sensors.as_deref(), self.graph.as_deref(), path)?;
        let messages = picks::read_messages(path, &network.sensors, &context.progress)?;
        Ok((picks::train(network, messages.observations.clone(), &training, &context.progress)?, messages))
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    Ok(args.options.train_on(&args.picks, context)?.0.save(&args.output)?)
}
