use std::path::PathBuf;

use clap::Parser;
use sparsense::{
    Progress, Sensors, Span, Time, io,
    models::{
        cascade::Cascade,
        latent_tree::LatentTree,
        noise::Noise,
        quake::{Scenario, Simulator, Waves},
    },
    simulate::{self, Events},
};

use crate::globals::Globals;

/// Make a recording of picks with its true catalogue, or snapshots of events
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Option<Simulation>,
    #[command(flatten)]
    picks: PickArgs,
}

#[derive(clap::Subcommand)]
enum Simulation {
    /// False picks and quakes on a network: picks.csv, sensors.csv and catalog.csv [default]
    Picks(PickArgs),
    /// Snapshots of the sensors that have picked a quake
    Quake {
        #[command(flatten)]
        output: SnapshotArgs,
        /// How long after the first pick each snapshot is taken
        #[arg(long, value_name = "TIME", default_value = "3s")]
        after: Span,
        /// Also write the sensors, in the order of the columns
        #[arg(long, value_name = "FILE")]
        sensors_output: Option<PathBuf>,
        #[command(flatten)]
        network: NetworkArgs,
    },
    /// Snapshots of the leaves of a latent tree
    LatentTree {
        #[command(flatten)]
        output: SnapshotArgs,
        /// The children of each node
        #[arg(long, default_value_t = 6)]
        degree: usize,
        /// The levels below the root; there are p = degree^depth sensors
        #[arg(long, default_value_t = 4)]
        depth: u32,
        /// An event reaches about p^(1 - alpha) sensors
        #[arg(long, default_value_t = 0.5)]
        alpha: f64,
        /// An event has about p^(1 - beta) boundaries
        #[arg(long, default_value_t = 0.95)]
        beta: f64,
    },
    /// Snapshots of outbreaks on a graph
    Cascade {
        #[command(flatten)]
        output: SnapshotArgs,
        /// An edge list, adjacency table or Matrix Market file
        #[arg(long, value_name = "FILE")]
        graph: PathBuf,
        /// Spread both ways along each edge
        #[arg(long)]
        undirected: bool,
        /// The chance of infection at the first hop
        #[arg(long, default_value_t = 0.9)]
        probability: f64,
        /// What each further hop multiplies that chance by
        #[arg(long, default_value_t = 0.5)]
        decay: f64,
    },
    /// Snapshots with no event
    #[command(mut_arg("noise", |noise| noise.required(true)))]
    Noise {
        #[command(flatten)]
        output: SnapshotArgs,
        /// The number of sensors
        #[arg(long, value_name = "COUNT")]
        sensors: usize,
    },
}

#[derive(clap::Parser, PartialEq)]
struct PickArgs {
    /// The folder to write to
    #[arg(short, long, value_name = "FOLDER", default_value = "simulated")]
    output: PathBuf,
    /// How long the recording lasts
    #[arg(long, value_name = "TIME", default_value = "1day")]
    duration: Span,
    /// When it starts
    #[arg(long, value_name = "TIME", value_parser = io::parse_time, default_value_t = Scenario::default().start)]
    start: Time,
    /// The mean rate of quakes
    #[arg(long, value_name = "COUNT", default_value_t = Scenario::default().quakes_per_day)]
    quakes_per_day: f64,
    /// Each sensor's mean rate of false picks
    #[arg(long, value_name = "COUNT", default_value_t = Scenario::default().false_picks_per_hour[0])]
    false_picks_per_hour: f64,
    /// How many times more false picks there are at noon than at midnight
    #[arg(long, value_name = "RATIO", default_value_t = Scenario::default().daily_cycle)]
    daily_cycle: f64,
    /// Leave out the P and S labels
    #[arg(long)]
    no_phases: bool,
    #[command(flatten)]
    network: NetworkArgs,
}

#[derive(clap::Args, PartialEq)]
#[command(next_help_heading = "Network and quakes")]
struct NetworkArgs {
    /// A table of sensors with positions, or how many to scatter
    #[arg(long, value_name = "FILE|COUNT", default_value = "100")]
    sensors: PathBuf,
    /// The mean distance between scattered sensors
    #[arg(long, value_name = "KM", default_value_t = 8.0)]
    spacing: f64,
    /// Draw sources from this catalogue [default: anywhere near the network]
    #[arg(long, alias = "catalogue", value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// The least magnitude
    #[arg(
        long,
        value_name = "M",
        default_value_t = 2.5,
        conflicts_with = "catalog",
        allow_negative_numbers = true
    )]
    min_magnitude: f64,
    /// The greatest magnitude
    #[arg(
        long,
        value_name = "M",
        default_value_t = 5.0,
        conflicts_with = "catalog",
        allow_negative_numbers = true
    )]
    max_magnitude: f64,
    /// The distance at which a magnitude 3 quake is picked half as often as at its source
    #[arg(long, value_name = "KM", default_value_t = Waves::default().reach)]
    reach: f64,
    /// The chance that a sensor at the source picks the P wave
    #[arg(long, value_name = "CHANCE", default_value_t = Waves::default().reliability)]
    reliability: f64,
    /// The standard deviation of pick times
    #[arg(long, value_name = "SECONDS", default_value_t = Waves::default().timing_error)]
    timing_error: f64,
}

#[derive(clap::Args)]
struct SnapshotArgs {
    /// A .npy or CSV file; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The number of snapshots
    #[arg(long, default_value_t = 1000)]
    count: usize,
    /// binary:PI, gaussian:SIGMA or poisson:RATE [default: none]
    #[arg(long)]
    noise: Option<Noise>,
    /// The signal on an active sensor
    #[arg(long, default_value_t = 1.0)]
    signal: f64,
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<()> {
    // clap's own rule for this would refuse --seed and --threads there too.
    let is_misplaced = args.kind.is_some() && args.picks != PickArgs::parse_from(["picks"]);
    anyhow::ensure!(!is_misplaced, "the options of `simulate` go after the kind to simulate");
    match args.kind.unwrap_or(Simulation::Picks(args.picks)) {
        Simulation::Picks(picks) => picks.write(globals),
        Simulation::Quake { output, after, sensors_output, network } => {
            let (sensors, simulator) = network.build(globals)?;
            output.write(
                &Events::Quake { simulator: &simulator, seconds: after.get() },
                Some(sensors.ids()),
                globals,
            )?;
            Ok(sensors_output.map_or(Ok(()), |path| io::write_sensors(path, &sensors))?)
        }
        Simulation::LatentTree { output, degree, depth, alpha, beta } => {
            output.write(&Events::LatentTree(LatentTree::new(degree, depth, alpha, beta)?), None, globals)
        }
        Simulation::Cascade { output, graph, undirected, probability, decay } => {
            let file = io::read_graph(graph)?;
            let graph = if undirected { (&file.undirected()?).into() } else { file.directed()? };
            let model = Cascade::new(&graph, probability, decay)?;
            output.write(&Events::Cascade { model, vertices: graph.vertices() }, Some(&file.ids()), globals)
        }
        Simulation::Noise { output, sensors } => output.write(&Events::Quiet(sensors), None, globals),
    }
}

impl PickArgs {
    fn write(self, globals: &Globals) -> anyhow::Result<()> {
        let (sensors, simulator) = self.network.build(globals)?;
        let recording = Scenario {
            start: self.start,
            duration: self.duration.get(),
            quakes_per_day: self.quakes_per_day,
            false_picks_per_hour: vec![self.false_picks_per_hour],
            daily_cycle: self.daily_cycle,
            labelled: !self.no_phases,
        };
        let Globals { seed, progress } = globals;
        let written =
            simulate::write_recording(&self.output, &sensors, &simulator, &recording, *seed, progress)?;
        progress.remark(&format!(
            "wrote picks.csv ({}), sensors.csv ({}) and catalog.csv ({}) to {}",
            written.picks,
            sensors.count(),
            written.quakes,
            self.output.display()
        ));
        Ok(())
    }
}

impl NetworkArgs {
    fn build(&self, globals: &Globals) -> anyhow::Result<(Sensors, Simulator)> {
        let sensors = match self.sensors.to_str().and_then(|count| count.parse().ok()) {
            Some(count) => simulate::scatter(count, self.spacing, globals.seed)?,
            None => io::read_sensors(&self.sensors, &globals.progress)?,
        };
        let catalogue =
            self.catalog.as_ref().map(|path| io::read_catalogue(path, &globals.progress)).transpose()?;
        let &Self { reach, reliability, timing_error, .. } = self;
        let waves = Waves { reach, reliability, timing_error, ..Waves::default() };
        let simulator =
            simulate::simulator(&sensors, waves, catalogue, [self.min_magnitude, self.max_magnitude])?;
        Ok((sensors, simulator))
    }
}

impl SnapshotArgs {
    fn write(&self, events: &Events<'_>, ids: Option<&[String]>, globals: &Globals) -> anyhow::Result<()> {
        let Globals { seed, progress } = globals;
        let readings =
            simulate::snapshots(events, self.count, self.signal, self.noise.as_ref(), *seed, progress)?;
        Ok(io::write_snapshots_narrow(&self.output, readings.view(), ids)?)
    }
}
