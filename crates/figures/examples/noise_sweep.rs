//! Degrades your own pick file, and plots each detector's recall and delay against the noise.

use std::path::PathBuf;

use clap::Parser;
use sparsense::{FalseAlarmRate, Silent, io, picks};
use sparsense_eval::LabelledPicks;
use sparsense_figures::recall_and_delay_by_noise;

#[derive(Parser)]
struct SweepArguments {
    picks: PathBuf,
    sensors: PathBuf,
    catalogue: PathBuf,
    /// The share of real picks to keep
    #[arg(long, default_value_t = 0.5)]
    kept: f64,
    /// False picks to add per sensor and hour
    #[arg(long, value_delimiter = ',', default_value = "10,30,100,200")]
    rates: Vec<f64>,
    #[arg(long, value_delimiter = ' ', default_value = "wavefront ss-k haar")]
    detectors: Vec<String>,
    #[arg(long, default_value = "4/day")]
    false_alarms: FalseAlarmRate,
    /// The folder for noise-sweep.svg and noise-sweep.csv
    #[arg(long, default_value = ".")]
    out: PathBuf,
}

fn main() -> anyhow::Result<()> {
    let args = SweepArguments::parse();
    let (sensors, catalogue) =
        (io::read_sensors(args.sensors, &Silent)?, io::read_catalogue(args.catalogue, &Silent)?);
    let (picks, window) =
        (io::read_picks(args.picks, &sensors, &Silent)?.picks, picks::default_window(&catalogue));
    let labelled = LabelledPicks { network: sensors.into(), picks, quakes: catalogue.quakes, window };
    let training = picks::Training { budget: args.false_alarms, ..Default::default() };
    let detectors: Vec<&str> = args.detectors.iter().map(String::as_str).collect();
    let figure =
        recall_and_delay_by_noise(&labelled, args.kept, &args.rates, &detectors, &training, &Silent)?;
    figure.write(&args.out, "noise-sweep")
}
