//! Follows a live feed: messages in, records out.

use std::{
    collections::VecDeque,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use sparsense_core::{Progress, Span, Time};
use sparsense_io::{AsInput, Matcher, Message, MessageParser, for_each_message, model};
use sparsense_stream::{Checkpoint, Error as StreamError, Finding, Monitor, Observation, Signal};

use super::{HealthRecord, Record, StreamModel, joining::Joining, newcomers::Newcomer};
use crate::Result;

/// Picks' own ids are kept for longer than any event lasts, up to this many.
const ID_SECONDS: f64 = 2000.0;
const MOST_IDS: usize = 4_000_000;
/// The first few of a kind of bad message are each reported; after that, each doubling of their count.
const EACH_REPORTED: u64 = 10;

/// What a [`Watcher`] has seen so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FeedCounts {
    /// Messages from known sensors.
    pub messages: u64,
    /// Lines that could not be read.
    pub malformed: u64,
    /// Messages from unknown sensors.
    pub unmatched: u64,
    /// Messages dropped as late, repeated or shed.
    pub dropped: u64,
    /// Messages waiting for their turn.
    pub waiting: u64,
    /// Alarms raised.
    pub events: u64,
}

/// Everything that a [`Watcher`] needs to carry on after a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatcherState {
    model: u64,
    joined: Vec<Newcomer>,
    monitor: Checkpoint,
    next_tag: u64,
    ids: VecDeque<(u64, Time, Box<str>)>,
}

impl WatcherState {
    const KIND: &str = "state";

    /// Reads and checks a state file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        // Not generic, so that the decoder is compiled here and not again in each caller.
        fn load(path: &Path) -> Result<WatcherState> {
            Ok(model::load(path, WatcherState::KIND)?)
        }
        load(path.as_ref())
    }

    /// Writes a state file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(model::save(path, Self::KIND, self)?)
    }
}

/// Runs a model on messages as they come, and raises the alarms that [`StreamModel::detect`] would.
///
/// Its methods add to a list of records, which [`take_records`](Self::take_records) empties. Their
/// `wall` is the time since the feed began; pass zero to go by the messages' times alone.
pub struct Watcher {
    model: Arc<StreamModel>,
    lateness: Span,
    monitor: Monitor,
    matcher: Matcher,
    parser: MessageParser,
    next_tag: u64,
    ids: VecDeque<(u64, Time, Box<str>)>,
    joining: Joining,
    counts: FeedCounts,
    findings: Vec<Finding>,
    records: Vec<Record>,
}

impl Watcher {
    /// The lateness to allow unless the operator knows better.
    pub const USUAL_LATENESS: &str = "3s";

    /// Starts watching, or carries on from `state`. Each message is held for `lateness`.
    pub fn new(model: StreamModel, lateness: Span, state: Option<WatcherState>) -> Result<Self> {
        let (model, checkpoint, next_tag, ids) = match state {
            None => (model, None, 0, VecDeque::new()),
            Some(state) if state.model == model.fingerprint => {
                // The state's sensors keep their numbers, and any that joined since come after them.
                let later = model.joined();
                (
                    model.with_joined([state.joined, later].concat())?,
                    Some(state.monitor),
                    state.next_tag,
                    state.ids,
                )
            }
            Some(_) => return Err(StreamError::ForeignState.into()),
        };
        Ok(Self {
            monitor: model.monitor(model.scorer()?, lateness, checkpoint)?,
            matcher: Matcher::new(&model.network.sensors),
            model: Arc::new(model),
            lateness,
            parser: MessageParser::default(),
            next_tag,
            ids,
            joining: Joining::default(),
            counts: FeedCounts::default(),
            findings: Vec::new(),
            records: Vec::new(),
        })
    }

    /// The model, with the sensors that have joined.
    pub fn model(&self) -> &StreamModel {
        &self.model
    }

    /// Takes a line of CSV or JSON. One that cannot be read is counted and reported.
    pub fn push_line(&mut self, line: &[u8], wall: Duration) -> Result<()> {
        let mut parser = std::mem::take(&mut self.parser);
        let outcome = match parser.parse(line) {
            Ok(messages) => messages.into_iter().try_for_each(|message| self.push(message, wall)),
            Err(malformed) => {
                self.reject(&malformed.to_string());
                Ok(())
            }
        };
        self.parser = parser;
        outcome
    }

    /// Takes the rows of a table in their order. One that cannot be read is counted and reported.
    pub fn push_table(&mut self, table: impl AsInput, progress: &dyn Progress) -> Result<()> {
        for_each_message(table, |message| {
            match message {
                Ok(message) => self.push(message, Duration::ZERO)?,
                Err(malformed) => self.reject(&malformed.to_string()),
            }
            Ok(progress.advance(0)?)
        })
    }

    fn reject(&mut self, cause: &str) {
        self.counts.malformed += 1;
        self.report_counted("malformed", cause, None, self.counts.malformed);
    }

    /// Takes a message. An unknown sensor that gives its coordinates joins the network.
    pub fn push(&mut self, message: Message<'_>, wall: Duration) -> Result<()> {
        let misfit = match (message.signal, self.model.takes_readings()) {
            (Signal::Pick(_), true) => Some("a pick, but the model takes readings"),
            (Signal::Reading(_), false) => Some("a reading, but the model takes picks"),
            _ => None,
        };
        if let Some(cause) = misfit {
            self.reject(cause);
            return Ok(());
        }
        if let Some(place) = message.place.filter(|_| self.matcher.find(&message.sensor).is_none()) {
            self.joining.invite(&self.model, &message.sensor, place);
        }
        self.admit_newcomers(wall)?;
        let Some(sensor) = self.matcher.resolve(&message.sensor) else {
            self.counts.unmatched += 1;
            self.report_counted(
                "unmatched",
                "not among the model's sensors",
                Some(&message.sensor),
                self.counts.unmatched,
            );
            return Ok(());
        };
        let Message { time, signal, id, marks, .. } = message;
        self.push_observation(
            Observation { time, sensor, signal, tag: self.next_tag, marks },
            id.as_deref(),
            wall,
        )
    }

    /// Takes a message whose sensor is already matched. The tags of those with an `id` must rise.
    pub fn push_observation(&mut self, message: Observation, id: Option<&str>, wall: Duration) -> Result<()> {
        (self.next_tag, self.counts.messages) =
            (self.next_tag.max(message.tag.saturating_add(1)), self.counts.messages + 1);
        if let Some(id) = id {
            let now = self.monitor.now().unwrap_or(message.time);
            while self.ids.len() >= MOST_IDS
                || self.ids.front().is_some_and(|oldest| now.since(oldest.1) > ID_SECONDS)
            {
                self.ids.pop_front();
            }
            self.ids.push_back((message.tag, message.time, id.into()));
        }
        self.monitor.push(message, wall, &mut self.findings)?;
        self.record_findings();
        Ok(())
    }

    fn admit_newcomers(&mut self, wall: Duration) -> Result<()> {
        let Some((model, scorer)) = self.joining.grown(&self.model, wall).transpose()? else { return Ok(()) };
        let (start, before) = (Instant::now(), self.model.network.sensors.count());
        self.counts.dropped += self.monitor.dropped();
        self.monitor = model.monitor(scorer, self.lateness, Some(self.monitor.checkpoint()))?;
        let joined = &model.network.sensors.ids()[before..];
        joined.iter().zip(before as u32..).for_each(|(id, index)| self.matcher.insert(id, index));
        if let Some(last) = joined.last() {
            self.report("joined", "joined the network", Some(last), Some(joined.len() as u64));
        }
        self.model = Arc::new(model);
        self.joining.paused_for(start.elapsed());
        Ok(())
    }

    /// Scores the messages that have waited long enough. Call it by [`next_due`](Self::next_due).
    pub fn wake(&mut self, wall: Duration) -> Result<()> {
        self.admit_newcomers(wall)?;
        self.monitor.wake(wall, &mut self.findings)?;
        self.record_findings();
        Ok(())
    }

    /// The wall time at which a waiting message is next due.
    pub fn next_due(&self) -> Option<Duration> {
        self.monitor.next_due()
    }

    /// Scores every waiting message, because no more will come for now.
    pub fn drain(&mut self) -> Result<()> {
        self.monitor.drain(&mut self.findings)?;
        self.record_findings();
        Ok(())
    }

    /// Drains, and ends the open events.
    pub fn finish(&mut self) -> Result<()> {
        self.monitor.finish(&mut self.findings)?;
        self.record_findings();
        Ok(())
    }

    fn record_findings(&mut self) {
        let id_of =
            |tag: u64| Some(self.ids[self.ids.binary_search_by_key(&tag, |id| id.0).ok()?].2.to_string());
        for finding in self.findings.drain(..) {
            self.counts.events += u64::from(finding.alarm().is_some());
            self.records.push(self.model.record(&finding, &id_of));
        }
    }

    /// Adds a health record about the feed.
    pub fn report(&mut self, kind: &'static str, message: &str, sensor: Option<&str>, count: Option<u64>) {
        let time = self.monitor.now().map(|time| time.to_string());
        self.records.push(Record::Health(HealthRecord {
            time,
            kind,
            message: message.into(),
            sensor: sensor.map(Into::into),
            count,
        }));
    }

    fn report_counted(&mut self, kind: &'static str, message: &str, sensor: Option<&str>, count: u64) {
        if count <= EACH_REPORTED || count.is_power_of_two() {
            self.report(kind, message, sensor, Some(count));
        }
    }

    /// The records made since the last call.
    pub fn take_records(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.records)
    }

    /// What it has seen since it was made.
    pub fn counts(&self) -> FeedCounts {
        FeedCounts {
            dropped: self.counts.dropped + self.monitor.dropped(),
            waiting: self.monitor.waiting() as u64,
            ..self.counts
        }
    }

    /// The time of the last message scored.
    pub fn now(&self) -> Option<Time> {
        self.monitor.now()
    }

    /// Remarks on what was left out, and fails if messages came but none matched a sensor.
    pub fn sum_up(&self, progress: &dyn Progress) -> Result<()> {
        let FeedCounts { malformed, dropped, .. } = self.counts();
        for (count, what) in [(malformed, "malformed lines"), (dropped, "late or repeated messages")] {
            if count > 0 {
                progress.remark(&format!("left out {count} {what}"));
            }
        }
        Ok(self.matcher.report(progress)?)
    }

    /// A copy of its state, to [`save`](WatcherState::save) at leisure.
    pub fn state(&self) -> WatcherState {
        let (model, joined) = (self.model.fingerprint, self.model.joined());
        WatcherState {
            model,
            joined,
            monitor: self.monitor.checkpoint(),
            next_tag: self.next_tag,
            ids: self.ids.clone(),
        }
    }
}
