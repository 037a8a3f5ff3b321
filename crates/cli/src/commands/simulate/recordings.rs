//! Recordings of a network, as picks or as waveforms.

use std::path::PathBuf;

use sparsense::{
    Progress, Seed, Sensors, Span, Time, io,
    models::quake::{Scenario, Simulator, Waves},
    simulate::{self, Recorder},
};

use crate::globals::Globals;

#[derive(clap::Parser, PartialEq)]
pub struct PickArgs {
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

#[derive(clap::Args)]
pub struct WaveformArgs {
    /// The folder to write to
    #[arg(short, long, value_name = "FOLDER", default_value = "simulated")]
    output: PathBuf,
    /// How long the recording lasts
    #[arg(long, value_name = "TIME", default_value = "20min")]
    duration: Span,
    /// When it starts
    #[arg(long, value_name = "TIME", value_parser = io::parse_time, default_value_t = Scenario::default().start)]
    start: Time,
    /// The mean rate of quakes
    #[arg(long, value_name = "COUNT", default_value_t = 720.0)]
    quakes_per_day: f64,
    /// Samples a second
    #[arg(long, value_name = "HZ", default_value_t = Recorder::default().rate)]
    sample_rate: f64,
    /// The standard deviation of the ground's noise
    #[arg(long, value_name = "M/S", default_value_t = Recorder::default().noise)]
    noise: f64,
    #[command(flatten)]
    network: NetworkArgs,
}

#[derive(clap::Args, PartialEq)]
#[command(next_help_heading = "Network and quakes")]
pub struct NetworkArgs {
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

impl PickArgs {
    pub fn write(self, globals: &Globals) -> anyhow::Result<()> {
        let (sensors, simulator) = self.network.build(simulate::scatter, globals)?;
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

impl WaveformArgs {
    pub fn write(self, globals: &Globals) -> anyhow::Result<()> {
        let (Self { output, start, quakes_per_day, noise, network, .. }, usual) = (&self, Waves::default());
        let is_usual = (network.reliability, network.timing_error) == (usual.reliability, usual.timing_error);
        anyhow::ensure!(is_usual, "--reliability and --timing-error describe picks, not waveforms");
        let (sensors, simulator) = network.build(simulate::scatter_stations, globals)?;
        let scenario = Scenario {
            start: *start,
            duration: self.duration.get(),
            quakes_per_day: *quakes_per_day,
            ..Scenario::default()
        };
        let (recorder, Globals { seed, progress }) =
            (Recorder { rate: self.sample_rate, noise: *noise }, globals);
        let quakes =
            simulate::write_waveforms(output, (&sensors, &simulator), &scenario, recorder, *seed, progress)?;
        let (stations, folder) = (sensors.count(), output.display());
        progress.remark(&format!(
            "wrote the waveforms of {stations} stations and catalog.csv ({quakes}) to {folder}"
        ));
        Ok(())
    }
}

impl NetworkArgs {
    pub fn build(
        &self,
        scatter: fn(usize, f64, Seed) -> sparsense::Result<Sensors>,
        globals: &Globals,
    ) -> anyhow::Result<(Sensors, Simulator)> {
        let sensors = match self.sensors.to_str().and_then(|count| count.parse().ok()) {
            Some(count) => scatter(count, self.spacing, globals.seed)?,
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
