mod recordings;

use std::path::PathBuf;

use clap::Parser;
use recordings::{NetworkArgs, PickArgs, WaveformArgs};
use sparsense::{
    Span, io,
    models::{cascade::Cascade, latent_tree::LatentTree, noise::Noise},
    simulate::{self, Events},
};

use crate::globals::Globals;

/// Make a recording of picks or waveforms with its true catalogue, or snapshots of events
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
    /// Noise and quakes as miniSEED: waveforms/, stations.xml, sensors.csv and catalog.csv
    #[command(
        mut_arg("sensors", |sensors| sensors.default_value("12")),
        mut_arg("reliability", |unused| unused.hide(true)),
        mut_arg("timing_error", |unused| unused.hide(true))
    )]
    Waveforms(WaveformArgs),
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
        Simulation::Waveforms(waveforms) => waveforms.write(globals),
        Simulation::Quake { output, after, sensors_output, network } => {
            let (sensors, simulator) = network.build(simulate::scatter, globals)?;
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

impl SnapshotArgs {
    fn write(&self, events: &Events<'_>, ids: Option<&[String]>, globals: &Globals) -> anyhow::Result<()> {
        let Globals { seed, progress } = globals;
        let readings =
            simulate::snapshots(events, self.count, self.signal, self.noise.as_ref(), *seed, progress)?;
        Ok(io::write_snapshots_narrow(&self.output, readings.view(), ids)?)
    }
}
