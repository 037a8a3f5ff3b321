//! The loop between a feed and a watcher.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use signal_hook::consts::{SIGINT, SIGTERM};
use sparsense::{Progress, Span, picks::Watcher};
use sparsense_live::{Feed, FeedEvent, MetricsServer, PrometheusMetric, Publisher};

use super::checkpoints::Checkpoints;
use crate::commands::detect::print;

/// The longest wait before signals and checkpoints are looked at.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const PUBLISHING_PATIENCE: Duration = Duration::from_secs(5);

pub struct Follower {
    watcher: Watcher,
    publisher: Option<Publisher>,
    checkpoints: Option<Checkpoints>,
    metrics: Option<MetricsServer>,
    start: Instant,
    /// When a line last came, unless the silence since has been reported.
    heard: Option<Instant>,
    shed: u64,
    unpublished: u64,
}

impl Follower {
    pub fn new(
        watcher: Watcher,
        publisher: Option<Publisher>,
        checkpoints: Option<Checkpoints>,
        metrics: Option<MetricsServer>,
    ) -> Self {
        let start = Instant::now();
        Self { watcher, publisher, checkpoints, metrics, start, heard: Some(start), shed: 0, unpublished: 0 }
    }

    /// Runs until the feed ends or a signal asks it to stop.
    pub fn follow(mut self, feed: &Feed, progress: &dyn Progress) -> anyhow::Result<()> {
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.clone())?;
        }
        let mut has_ended = false;
        while !(has_ended || stop.load(Ordering::Relaxed)) {
            let until_due = self.watcher.next_due().map(|due| due.saturating_sub(self.start.elapsed()));
            let event = feed.receive(until_due.map_or(LONGEST_WAIT, |wait| wait.min(LONGEST_WAIT)))?;
            has_ended = event == FeedEvent::End;
            self.handle(event)?;
            self.emit(progress)?;
            self.checkpoint_if_due();
            self.update_metrics(feed);
        }
        // After a signal, what is waiting stays in the state, since earlier messages may yet come.
        let will_resume = self.checkpoints.is_some() && !has_ended;
        if !will_resume {
            self.watcher.drain()?;
        }
        self.emit(progress)?;
        self.flush_publisher(progress);
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.begin(&self.watcher).ok();
            checkpoints.wait()?;
        }
        if !will_resume {
            self.watcher.finish()?;
            self.emit(progress)?;
            self.flush_publisher(progress);
        }
        Ok(self.watcher.sum_up(progress)?)
    }

    fn handle(&mut self, event: FeedEvent) -> anyhow::Result<()> {
        let watcher = &mut self.watcher;
        match event {
            FeedEvent::Lines(batch) => {
                self.heard = Some(batch.received());
                let wall = batch.received().saturating_duration_since(self.start);
                batch.lines().try_for_each(|line| watcher.push_line(line, wall))?;
            }
            FeedEvent::Idle => {
                watcher.wake(self.start.elapsed())?;
                let patience = watcher.model().gap_seconds();
                if self.heard.take_if(|heard| heard.elapsed().as_secs_f64() > patience).is_some() {
                    watcher.report(
                        "stall",
                        &format!("nothing has come for {}", Span::describe(patience)),
                        None,
                        None,
                    );
                }
            }
            FeedEvent::Shed(lines) => {
                self.shed += lines;
                watcher.report(
                    "shed",
                    &format!("dropped {lines} lines because the queue was full"),
                    None,
                    Some(lines),
                );
            }
            FeedEvent::Disconnected(cause) => watcher.report("disconnected", &cause, None, None),
            FeedEvent::Reconnected => watcher.report("reconnected", "the broker is back", None, None),
            FeedEvent::End => {}
        }
        Ok(())
    }

    fn emit(&mut self, progress: &dyn Progress) -> anyhow::Result<()> {
        let records = self.watcher.take_records();
        for (record, publisher) in records.iter().zip(self.publisher.iter().cycle()) {
            if !publisher.publish(record.to_json().as_bytes()) {
                self.unpublished += 1;
                progress.remark(&format!(
                    "the queue to the broker is full; {} records not published",
                    self.unpublished
                ));
            }
        }
        if !records.is_empty() {
            print(&records)?;
        }
        Ok(())
    }

    fn flush_publisher(&self, progress: &dyn Progress) {
        if let Some(unsent @ 1..) =
            self.publisher.as_ref().map(|publisher| publisher.flush(PUBLISHING_PATIENCE))
        {
            progress.remark(&format!("{unsent} records were printed but not published"));
        }
    }

    /// Every record is printed before a state that is past it is written, so a crash loses none.
    fn checkpoint_if_due(&mut self) {
        let is_published =
            || self.publisher.as_ref().is_none_or(|publisher| publisher.flush(Duration::ZERO) == 0);
        let due = self.checkpoints.as_mut().filter(|checkpoints| checkpoints.is_due() && is_published());
        if let Some(Err(cause)) = due.map(|checkpoints| checkpoints.begin(&self.watcher)) {
            self.watcher.report("checkpoint", &cause.to_string(), None, None);
        }
    }

    fn update_metrics(&self, feed: &Feed) {
        let Some(server) = &self.metrics else { return };
        let counts = self.watcher.counts();
        server.set(&[
            PrometheusMetric::counter(
                "sparsense_messages_total",
                "Messages from known sensors",
                counts.messages,
            ),
            PrometheusMetric::counter("sparsense_events_total", "Alarms raised", counts.events),
            PrometheusMetric::counter(
                "sparsense_malformed_total",
                "Lines that could not be read",
                counts.malformed,
            ),
            PrometheusMetric::counter(
                "sparsense_unmatched_total",
                "Messages from unknown sensors",
                counts.unmatched,
            ),
            PrometheusMetric::counter(
                "sparsense_late_total",
                "Messages dropped as late, repeated or too far ahead",
                counts.dropped,
            ),
            PrometheusMetric::counter(
                "sparsense_shed_total",
                "Lines dropped because the queue was full",
                self.shed,
            ),
            PrometheusMetric::counter(
                "sparsense_unpublished_total",
                "Records that did not fit the queue to the broker",
                self.unpublished,
            ),
            PrometheusMetric::gauge(
                "sparsense_waiting_messages",
                "Messages held in case earlier ones come",
                counts.waiting as f64,
            ),
            PrometheusMetric::gauge(
                "sparsense_queued_bytes",
                "Input not yet read",
                feed.queued_bytes() as f64,
            ),
            PrometheusMetric::gauge(
                "sparsense_stream_time_seconds",
                "Unix time of the last message scored",
                self.watcher.now().map_or(0.0, |now| now.seconds()),
            ),
        ]);
    }
}
