use std::{path::PathBuf, time::Duration};

use anyhow::anyhow;
use sparsense::{
    FalseAlarmRate, Phase, Progress, Span, Time,
    io::{self, Chunk, OpenEewParser, PickWriter, WaveformLayout},
    stream::picker::{PickerSettings, Pickers, Trigger},
};
use sparsense_live::{Feed, FeedEvent, Mqtt};

use crate::globals::Globals;

/// Turn waveforms into picks, with an STA/LTA threshold that follows a target pick rate
#[derive(clap::Args)]
pub struct Args {
    /// A table of samples, or OpenEEW messages one a line; `-` is standard input
    #[arg(required_unless_present = "mqtt")]
    waveforms: Option<PathBuf>,
    /// Take OpenEEW messages from a broker: mqtt://HOST[:PORT]/TOPIC, or mqtts:// for TLS
    #[arg(long, value_name = "URL", conflicts_with_all = ["waveforms", "output"])]
    mqtt: Option<String>,
    /// The certificate authorities to trust for mqtts://, in place of the system's
    #[arg(long, value_name = "PEM", requires = "mqtt")]
    ca_file: Option<PathBuf>,
    /// Where to write the picks
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// How often each sensor should pick
    #[arg(long, value_name = "RATE", default_value = "30/hour")]
    pick_rate: FalseAlarmRate,
    /// Pick at this fixed ratio instead
    #[arg(long, value_name = "RATIO", conflicts_with = "pick_rate")]
    threshold: Option<f64>,
    /// The short-term window
    #[arg(long, value_name = "TIME", default_value = "0.5s")]
    sta: Span,
    /// The long-term window
    #[arg(long, value_name = "TIME", default_value = "10s")]
    lta: Span,
    /// The corner of the high-pass filter; 0 for none
    #[arg(long, value_name = "HZ", default_value_t = PickerSettings::default().high_pass)]
    high_pass: f64,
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
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<()> {
    let threshold = args.threshold.map_or(Trigger::Rate(args.pick_rate.get()), Trigger::Fixed);
    let settings =
        PickerSettings { short: args.sta.get(), long: args.lta.get(), high_pass: args.high_pass, threshold };
    let mut pickers = Pickers::new(settings);
    let mut writer = PickWriter::create(&args.output, false)?;
    let take = |chunk: Chunk<'_>| -> anyhow::Result<()> {
        let picker = pickers.of(chunk.sensor, chunk.rate, chunk.channels);
        let picker =
            picker.map_err(|cause| anyhow!("sensor {:?} at {:.2} Hz: {cause}", chunk.id, chunk.rate))?;
        for time in picker.feed(chunk.start, chunk.values) {
            writer.write(chunk.id, time, Phase::Unknown)?;
            writer.flush()?;
        }
        Ok(())
    };
    if let Some(url) = &args.mqtt {
        let mut broker = Mqtt::new(url)?;
        broker.ca_file = args.ca_file;
        listen(&broker.connect(None)?, &globals.progress, take)?;
    } else if let Some(path) = &args.waveforms {
        let Args { sensor, sample_rate: rate, start, column_per_sensor, .. } = args;
        let layout = WaveformLayout { sensor, rate, start: start.unwrap_or_default(), column_per_sensor };
        io::read_waveforms(path, &layout, &globals.progress, take)?;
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
                batch.lines().try_for_each(|line| parser.parse(line, progress).map_or(Ok(()), &mut take))?;
            }
            FeedEvent::Disconnected(cause) => progress.remark(&format!("lost the broker: {cause}")),
            FeedEvent::Reconnected => progress.remark("the broker is back"),
            FeedEvent::Idle => {}
            FeedEvent::End => return Ok(parser.finish(progress)?),
            _ => {}
        }
    }
}
