use std::{
    path::PathBuf,
    time::{Duration, UNIX_EPOCH},
};

use sparsense::{
    FalseAlarmRate, Observation, Phase, Progress, Span, Time,
    io::{self, Chunk, OpenEewParser, PickWriter, WaveformLayout},
    picker::{PickerSettings, Trigger},
    waveforms::{Inputs, Method, PickOptions, Picking, Routes},
};
use sparsense_live::{Feed, FeedEvent, Mqtt};

use crate::globals::Globals;

/// Turn waveforms into picks with scores, amplitudes and soft P or S labels
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of miniSEED, SAC or OpenEEW messages, or tables of samples; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present = "mqtt")]
    waveforms: Vec<PathBuf>,
    /// The sensors to pick, by their ids; StationXML also gives amplitudes their units
    #[arg(long, visible_alias = "stations", value_name = "FILE")]
    sensors: Option<PathBuf>,
    /// Take OpenEEW messages from a broker: mqtt://HOST[:PORT]/TOPIC, or mqtts:// for TLS
    #[arg(long, value_name = "URL", conflicts_with_all = ["waveforms", "output"])]
    mqtt: Option<String>,
    /// The certificate authorities to trust for mqtts://, in place of the system's
    #[arg(long, value_name = "PEM", requires = "mqtt")]
    ca_file: Option<PathBuf>,
    /// Where to write the picks
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The least score that makes a pick
    #[arg(long, value_name = "SCORE", default_value_t = Method::LEAST_SCORE, conflicts_with = "StaLtaArgs")]
    min_score: f64,
    /// Write picks alone
    #[arg(long)]
    no_heartbeats: bool,
    /// The sensor's id, if there is no sensor column [default: the file's name]
    #[arg(long, value_name = "ID", help_heading = "Tables")]
    sensor: Option<String>,
    /// Samples a second [default: from the time column]
    #[arg(long, value_name = "HZ", help_heading = "Tables")]
    sample_rate: Option<f64>,
    /// The time of the first row, or of second 0 in the time column [default: 1970-01-01]
    #[arg(long, value_name = "TIME", value_parser = io::parse_time, help_heading = "Tables")]
    start: Option<Time>,
    /// Take each column as a sensor, even if there are three or fewer
    #[arg(long, help_heading = "Tables")]
    column_per_sensor: bool,
    #[command(flatten)]
    sta_lta: Option<StaLtaArgs>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The classic STA/LTA picker, which any of these chooses")]
struct StaLtaArgs {
    /// How often each sensor should pick [default: 30/hour]
    #[arg(long, value_name = "RATE")]
    pick_rate: Option<FalseAlarmRate>,
    /// Pick at this fixed ratio instead
    #[arg(long, value_name = "RATIO", conflicts_with = "pick_rate")]
    threshold: Option<f64>,
    /// The short-term window [default: 0.5s]
    #[arg(long, value_name = "TIME")]
    sta: Option<Span>,
    /// The long-term window [default: 10s]
    #[arg(long, value_name = "TIME")]
    lta: Option<Span>,
    /// The corner of the high-pass filter; 0 for none [default: 1]
    #[arg(long, value_name = "HZ")]
    high_pass: Option<f64>,
}

impl StaLtaArgs {
    fn method(&self) -> Method {
        let (usual, rate) = (PickerSettings::default(), self.pick_rate.map(|rate| Trigger::Rate(rate.get())));
        Method::StaLta(PickerSettings {
            short: self.sta.map_or(usual.short, Span::get),
            long: self.lta.map_or(usual.long, Span::get),
            high_pass: self.high_pass.unwrap_or(usual.high_pass),
            threshold: self.threshold.map(Trigger::Fixed).or(rate).unwrap_or(usual.threshold),
        })
    }
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<()> {
    let (progress, is_classic) = (&globals.progress, args.sta_lta.is_some());
    let method =
        args.sta_lta.map_or(Method::Bands { least_score: args.min_score }, |classic| classic.method());
    let mut options = PickOptions { method, ..PickOptions::default() };
    if is_classic || args.no_heartbeats {
        options.heartbeat = f64::INFINITY;
    }
    let mut writer = if is_classic {
        PickWriter::create(&args.output, false)
    } else {
        PickWriter::create_marked(&args.output)
    }?;
    let mut write = |ids: &[String], messages: Vec<Observation>| -> anyhow::Result<()> {
        for message in &messages {
            let id = &ids[message.sensor as usize];
            if is_classic {
                writer.write(id, message.time, Phase::Unknown)
            } else {
                writer.write_message(id, message)
            }?;
        }
        Ok(writer.flush()?)
    };
    let inputs = Inputs::open(&args.waveforms, progress)?;
    let inventory = inputs.inventory(args.sensors.map(Into::into).as_ref(), progress)?;
    let mut routes = Routes::new(inventory.as_ref().map(|inventory| &inventory.sensors));
    let sensitivities = inventory.map(|inventory| inventory.sensitivities).unwrap_or_default();
    if let Some(url) = &args.mqtt {
        let (mut broker, mut picking) = (Mqtt::new(url)?, Picking::new(options, sensitivities));
        broker.ca_file = args.ca_file;
        listen(&broker.connect(None)?, progress, |chunk| {
            let mut messages = Vec::new();
            routes
                .sensor_of(chunk.id)
                .map(|sensor| picking.feed(sensor, &chunk, &mut messages))
                .transpose()?;
            write(routes.ids(), messages)
        })?;
    } else {
        let Args { sensor, sample_rate: rate, start, column_per_sensor, .. } = args;
        let layout = WaveformLayout { sensor, rate, start: start.unwrap_or_default(), column_per_sensor };
        inputs.pick((&mut routes, &sensitivities), options, Some(&layout), progress, write)?;
    }
    Ok(writer.commit()?)
}

fn listen(
    feed: &Feed,
    progress: &dyn Progress,
    mut take: impl FnMut(Chunk<'_>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut parser = OpenEewParser::default();
    loop {
        match feed.receive(Duration::from_secs(60))? {
            FeedEvent::Lines(batch) => {
                let now = Time::from_seconds(UNIX_EPOCH.elapsed()?.as_secs_f64())?;
                batch.lines().try_for_each(|line| {
                    parser.parse_received(line, now, progress).map_or(Ok(()), &mut take)
                })?;
            }
            FeedEvent::Disconnected(cause) => progress.remark(&format!("lost the broker: {cause}")),
            FeedEvent::Reconnected => progress.remark("the broker is back"),
            FeedEvent::Idle => {}
            FeedEvent::End => return Ok(parser.finish(progress)?),
            _ => {}
        }
    }
}
