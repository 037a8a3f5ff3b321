mod checkpoints;
mod follow;

use std::{path::PathBuf, time::Duration};

use sparsense::{
    Progress, Span,
    picks::{Watcher, WatcherState},
};
use sparsense_live::{Feed, MetricsServer, Mqtt};

use self::{checkpoints::Checkpoints, follow::Follower};
use super::detect::load_model;
use crate::globals::Globals;

/// Follow a live feed of CSV or JSON lines, and print events as they happen
#[derive(clap::Args)]
pub struct Args {
    /// A model from `train`
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// A newer list of sensors; those that the model lacks join without retraining
    #[arg(long, visible_alias = "stations", value_name = "FILE")]
    sensors: Option<PathBuf>,
    /// Another budget than the model's, such as 1/week
    #[arg(long, value_name = "BUDGET")]
    false_alarms: Option<String>,
    /// How late or out of order a message may come; alarms are printed this much later
    #[arg(long, value_name = "DURATION", default_value = Watcher::USUAL_LATENESS)]
    lateness: Span,
    /// A file to resume from, and to keep the learned noise and open events in
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// How often to write --state [default: 5s, or 1s per 10,000 sensors]
    #[arg(long, value_name = "DURATION", requires = "state")]
    checkpoint_every: Option<Span>,
    /// Read mqtt[s]://HOST[:PORT][/TOPIC] in place of standard input, with any credentials in
    /// SPARSENSE_MQTT_USERNAME and SPARSENSE_MQTT_PASSWORD
    #[arg(long, value_name = "URL")]
    mqtt: Option<String>,
    /// Also publish every record to this topic
    #[arg(long, value_name = "TOPIC", requires = "mqtt")]
    publish: Option<String>,
    /// Trust the broker's certificate by this authority, in PEM, in place of the system's
    #[arg(long, value_name = "FILE", requires = "mqtt")]
    ca_file: Option<PathBuf>,
    /// Ask the broker to keep messages under this name while sparsense is away
    #[arg(long, value_name = "NAME", requires = "mqtt")]
    client_id: Option<String>,
    /// Serve Prometheus metrics on this port of loopback, or at HOST:PORT
    #[arg(long, value_name = "PORT")]
    metrics: Option<String>,
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<()> {
    let model = load_model(&args.model, args.sensors.as_deref(), args.false_alarms.as_deref(), globals)?;
    let usual_period = (model.network().sensors.count() as f64 / 10_000.0).max(5.0);
    let period = Duration::from_secs_f64(args.checkpoint_every.map_or(usual_period, Span::get));
    let saved = args.state.as_ref().filter(|path| path.exists()).map(WatcherState::load).transpose()?;
    let watcher = Watcher::new(model, args.lateness, saved)?;
    if let Some(now) = watcher.now() {
        globals.progress.remark(&format!("resuming from {now}"));
    }
    let checkpoints = args.state.map(|path| Checkpoints::start(path, period, &watcher)).transpose()?;
    let metrics = args.metrics.as_deref().map(MetricsServer::start).transpose()?;
    if let Some(server) = &metrics {
        globals.progress.remark(&format!("metrics are at http://{}/metrics", server.address()));
    }
    let (feed, publisher) = match &args.mqtt {
        Some(url) => {
            let mut mqtt = Mqtt::new(url)?;
            (mqtt.publish_topic, mqtt.ca_file, mqtt.client_id) = (args.publish, args.ca_file, args.client_id);
            let connection = mqtt.connect()?;
            globals.progress.remark("connected to the broker");
            connection
        }
        None => (Feed::stdin(), None),
    };
    Follower::new(watcher, publisher, checkpoints, metrics).follow(&feed, &globals.progress)
}
