//! The loop between a feed and a watcher.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use sparsense::{
    Progress, Span,
    picks::{Bookmarks, Watcher, WatcherState},
};
use sparsense_live::{Feed, FeedEvent, LineBatch, ResumeTime, wall_time};

use super::{
    checkpoints::{Checkpoints, JOURNAL},
    delivery::Delivery,
    displays::Displays,
    trail::{OVERLAP_S, Trail},
};

/// The longest wait before signals and checkpoints are looked at.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// How long receivers get at the end: if the next run will send the rest, and if not.
const DELIVERY_PATIENCE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(5));
/// The name of the broker's count of dropped messages among a state's bookmarks.
const BROKER_DROPS: &str = "broker drops";
/// What starts the name of a station's last packet among them.
pub const SEEDLINK: &str = "seedlink ";
/// The name of the first waveform's time. It says where to resume until the stream has a time of its own.
pub const FIRST_SAMPLE: &str = "first sample";

pub struct Follower {
    pub watcher: Watcher,
    pub bookmarks: Bookmarks,
    pub trail: Trail,
    pub resume_time: ResumeTime,
    pub delivery: Delivery,
    pub checkpoints: Option<Checkpoints>,
    pub displays: Displays,
    /// When a message last came, unless the silence since has been reported.
    pub heard: Option<Duration>,
}

impl Follower {
    /// Runs until the feed ends or `stop` is set.
    pub fn follow(mut self, feed: &Feed, stop: &AtomicBool, progress: &dyn Progress) -> anyhow::Result<()> {
        self.recover()?;
        let (mut is_stopping, mut is_urgent, mut has_news) = (false, false, false);
        loop {
            if stop.load(Ordering::Relaxed) && !std::mem::replace(&mut is_stopping, true) {
                // What has been taken in is still read, up to the end that this puts to it.
                feed.close();
            }
            let until_due = self.watcher.next_due().map(|due| due.saturating_sub(wall_time()));
            let event = feed.receive(until_due.map_or(LONGEST_WAIT, |wait| wait.min(LONGEST_WAIT)))?;
            if event == FeedEvent::End {
                return self.end(is_stopping || stop.load(Ordering::Relaxed), progress);
            }
            has_news |= event != FeedEvent::Idle || until_due.is_some() || self.delivery.counts().0 > 0;
            let had_samples = self.watcher.first_sample().is_some();
            self.handle(event)?;
            is_urgent |= !had_samples && self.watcher.first_sample().is_some();
            // Every record is printed before a state that is past it is written, so a crash loses none.
            is_urgent |= self.delivery.emit(&mut self.watcher)?;
            if has_news && self.checkpoints.as_ref().is_some_and(|file| file.is_due(&self.watcher, is_urgent))
            {
                (is_urgent, has_news) = (false, self.delivery.counts().0 > 0);
                if let Err(cause) = self.begin_checkpoint(self.watcher.state()) {
                    self.watcher.report("checkpoint", &cause.to_string(), None, None);
                }
            }
            self.displays.refresh(&self.watcher, feed, &self.delivery);
        }
    }

    /// Reads what earlier runs acknowledged after their last checkpoint. Then writes one, so that a path that
    /// cannot be written fails at the start.
    fn recover(&mut self) -> anyhow::Result<()> {
        if let Some(journal) = self.checkpoints.as_ref().and_then(|file| file.journal.clone()) {
            if self.watcher.now().is_some() {
                // The last run may have ended before the broker gave its count.
                self.bookmarks.positions.entry(BROKER_DROPS.into()).or_insert(0);
            }
            if let Some(header) = &self.bookmarks.header {
                self.watcher.push_line(header.as_bytes(), Duration::ZERO)?;
            }
            for batch in journal.left_after(self.bookmarks.positions.get(JOURNAL).copied())? {
                self.read(&batch?)?;
                self.delivery.emit(&mut self.watcher)?;
            }
        }
        self.save(self.watcher.state())
    }

    fn end(mut self, was_stopped: bool, progress: &dyn Progress) -> anyhow::Result<()> {
        // After a signal, what is held stays in the state, since earlier messages may yet come.
        let (has_state, watcher) = (self.checkpoints.is_some(), &mut self.watcher);
        let will_resume = has_state && was_stopped;
        if will_resume { watcher.wake(wall_time()) } else { watcher.drain() }?;
        // Events stay open in the state, in case a later run goes on with them.
        let state = watcher.state();
        if !will_resume {
            watcher.finish()?;
        }
        self.delivery.emit(watcher)?;
        self.delivery.flush(
            if will_resume { DELIVERY_PATIENCE.0 } else { DELIVERY_PATIENCE.1 },
            has_state,
            progress,
        );
        self.delivery.emit(watcher)?;
        self.save(state)?;
        Ok(self.watcher.sum_up(progress)?)
    }

    fn begin_checkpoint(&mut self, mut state: WatcherState) -> anyhow::Result<()> {
        state.bookmarks = Bookmarks { undelivered: self.delivery.undelivered(), ..self.bookmarks.clone() };
        if let Some(first) = self.watcher.first_sample() {
            let drops = state.bookmarks.positions.remove_entry(BROKER_DROPS);
            state.bookmarks.positions = self.trail.start().clone();
            state.bookmarks.positions.extend(drops);
            state.bookmarks.positions.entry(FIRST_SAMPLE.into()).or_insert(first.seconds() as u64);
        }
        self.checkpoints.as_mut().map_or(Ok(()), |file| file.begin(state))
    }

    fn save(&mut self, state: WatcherState) -> anyhow::Result<()> {
        // This write replaces the one before, however that went.
        self.begin_checkpoint(state).ok();
        self.checkpoints.as_mut().map_or(Ok(()), Checkpoints::wait)
    }

    fn read(&mut self, batch: &LineBatch) -> anyhow::Result<()> {
        for line in batch.lines() {
            self.watcher.push_line(line, batch.received())?;
        }
        if let Some(position) = batch.position() {
            self.bookmarks.positions.insert(JOURNAL.into(), position);
            self.bookmarks.header = self.watcher.header().map(str::to_owned);
        }
        self.leave_trail();
        // Lines that are all passed over must not keep an alarm waiting.
        Ok(self.watcher.wake(batch.received())?)
    }

    fn leave_trail(&mut self) {
        if let Some(now) = self.watcher.now() {
            self.trail.note(now, &self.bookmarks.positions);
            self.resume_time.set(Some(now.plus(-OVERLAP_S).seconds() as i64));
        }
    }

    fn handle(&mut self, event: FeedEvent) -> anyhow::Result<()> {
        let (kind, message, count) = match event {
            FeedEvent::Lines(batch) => {
                self.heard = Some(batch.received());
                return self.read(&batch);
            }
            FeedEvent::Packet(packet) => {
                self.heard = Some(packet.received);
                self.watcher.push_record(&packet.record, packet.received)?;
                self.bookmarks.positions.insert(format!("{SEEDLINK}{}", packet.station), packet.sequence);
                self.leave_trail();
                return Ok(self.watcher.wake(packet.received)?);
            }
            FeedEvent::Idle | FeedEvent::End => {
                let (now, patience) = (wall_time(), self.watcher.model().gap_seconds());
                self.watcher.wake(now)?;
                if self.heard.take_if(|heard| now.saturating_sub(*heard).as_secs_f64() > patience).is_none() {
                    return Ok(());
                }
                ("stall", format!("nothing has come for {}", Span::describe(patience)), None)
            }
            FeedEvent::BrokerDropped(total) => {
                // The count starts again when the broker does.
                let before = self.bookmarks.positions.insert(BROKER_DROPS.into(), total);
                let Some(count @ 1..) = before.map(|before| total.checked_sub(before).unwrap_or(total))
                else {
                    return Ok(());
                };
                let message = format!(
                    "the broker dropped {count} messages that it could not keep for this or another client; \
                     raise its max_queued_messages"
                );
                ("lost", message, Some(count))
            }
            FeedEvent::SessionLost => {
                ("lost", "the broker has forgotten this client, and what it had kept for it".into(), None)
            }
            FeedEvent::OtherTopic(topic) => (
                "subscription",
                format!("passing over {topic:?} and any other topic of an earlier run"),
                None,
            ),
            FeedEvent::JournalFailed(cause) => (
                "checkpoint",
                format!("cannot write the journal, so a crash may lose messages: {cause}"),
                None,
            ),
            FeedEvent::Disconnected(cause) => ("disconnected", cause, None),
            FeedEvent::Reconnected => ("reconnected", "the server is back".into(), None),
        };
        self.watcher.report(kind, &message, None, count);
        Ok(())
    }
}
