//! The thread that keeps the connection up, and acknowledges nothing until it is safe.

use std::{
    fs, mem,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use rumqttc::{AsyncClient, Event, EventLoop, Packet, PubAck, Publish, QoS, SubscribeReasonCode};
use tokio::runtime;

use super::{Mqtt, drops, settings::random_id};
use crate::{Error, Feed, FeedEvent, Journal, LineBatch, Result, queue::Queue};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
const START_TIME: Duration = Duration::from_secs(15);
/// The file in a journal's folder with the client id and the topic of the last run, a line each.
const SESSION_FILE: &str = "session";

impl Mqtt {
    /// Connects and subscribes, at least once (QoS 1). Failing now is an error; after that the feed reconnects
    /// for as long as it lives.
    ///
    /// A message is acknowledged once it is in the `journal`, if there is one, and in the feed's queue. With a
    /// journal the client keeps its id from run to run, so the broker keeps messages for it in between.
    pub fn connect(&self, journal: Option<Journal>) -> Result<Feed> {
        let saved =
            journal.as_ref().and_then(|journal| fs::read_to_string(journal.folder().join(SESSION_FILE)).ok());
        let given = self.client_id.as_deref().filter(|id| !id.is_empty());
        let last = saved.as_deref().and_then(|text| text.split_once('\n'));
        let last = last.filter(|(id, _)| !id.is_empty() && given.is_none_or(|given| given == *id));
        let id = given
            .or(last.map(|last| last.0))
            .map(str::to_owned)
            .or_else(|| journal.as_ref().map(|_| random_id()));

        let mut options = self.options(id.as_deref())?;
        options.set_manual_acks(true);
        let (client, mut events) = AsyncClient::new(options, 16);
        // Without this, acknowledgements wait 40 ms for each other, and the broker for them.
        events.network_options.set_tcp_nodelay(true);
        let feed = Feed(Arc::new(Queue::new(self.queue_bytes)));
        let (started, outcome) = mpsc::channel();
        let session = BrokerSession {
            client,
            settings: self.clone(),
            old_topic: last.map(|last| last.1.to_owned()).filter(|topic| *topic != self.topic),
            queue: Arc::clone(&feed.0),
            journal: journal.clone(),
            started: Some(started),
            is_lasting: id.is_some(),
            expects_session: last.is_some(),
            is_up: false,
            is_journal_failing: false,
            has_seen_other_topic: false,
            retry: FIRST_RETRY,
        };
        let broker_error = |cause: String| Error::Broker { broker: self.broker(), cause };
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| broker_error(cause.to_string()))?;
        thread::spawn(move || runtime.block_on(session.run(events)));
        let outcome =
            outcome.recv_timeout(START_TIME).unwrap_or_else(|_| Err("it does not answer".to_owned()));
        outcome.map_err(broker_error)?;

        let text = format!("{}\n{}", id.unwrap_or_default(), self.topic);
        if let Some(journal) = journal.filter(|_| saved.as_ref() != Some(&text)) {
            let [new, path] = ["session.new", SESSION_FILE].map(|name| journal.folder().join(name));
            fs::write(&new, text)
                .and_then(|()| fs::rename(new, path))
                .map_err(|cause| journal.error(cause))?;
        }
        if self.follows_drops {
            drops::follow(self.options(None)?, Arc::clone(&feed.0));
        }
        Ok(feed)
    }

    fn is_subscribed_to(&self, topic: &str) -> bool {
        let shared = self.topic.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
        let filter = shared.map_or(self.topic.as_str(), |(_, filter)| filter);
        // The library matches no topic that starts with a dollar, even to a filter that does.
        let (topic, filter) =
            topic.strip_prefix('$').zip(filter.strip_prefix('$')).unwrap_or((topic, filter));
        rumqttc::matches(topic, filter)
    }
}

struct BrokerSession {
    client: AsyncClient,
    settings: Mqtt,
    /// What the last run subscribed to, if it differs.
    old_topic: Option<String>,
    queue: Arc<Queue>,
    journal: Option<Journal>,
    /// Hears how the first attempt went.
    started: Option<mpsc::Sender<Result<(), String>>>,
    /// Whether the broker was asked to keep the session, and whether it should have one by now.
    is_lasting: bool,
    expects_session: bool,
    is_up: bool,
    is_journal_failing: bool,
    has_seen_other_topic: bool,
    retry: Duration,
}

impl BrokerSession {
    async fn run(mut self, mut events: EventLoop) {
        while !self.queue.is_closed() {
            let Err(cause) = self.step(&mut events).await else { continue };
            events.clean();
            events.pending.clear();
            if let Some(started) = self.started.take() {
                return drop(started.send(Err(cause)));
            }
            if mem::take(&mut self.is_up) {
                self.queue.announce(FeedEvent::Disconnected(cause));
            }
            thread::sleep(self.retry);
            self.retry = (2 * self.retry).min(LONGEST_RETRY);
        }
    }

    /// Takes the packets of one read together, which costs one write to the journal and one to the broker.
    async fn step(&mut self, events: &mut EventLoop) -> Result<(), String> {
        let (first, mut outcome) = match events.poll().await {
            Ok(event) => (Some(event), Ok(())),
            // Packets read just before the failure still count.
            Err(cause) => (None, Err(cause.to_string())),
        };
        let (mut batch, mut ids) = (LineBatch::new(Vec::new()), Vec::new());
        for event in first.into_iter().chain(events.state.events.drain(..)) {
            match event {
                Event::Incoming(Packet::Publish(message)) => {
                    ids.extend((message.qos == QoS::AtLeastOnce).then_some(message.pkid));
                    self.take(&message, &mut batch);
                }
                Event::Incoming(packet) => outcome = outcome.and_then(|()| self.handle(packet)),
                Event::Outgoing(_) => {}
            }
        }
        let is_safe = batch.bytes.is_empty() || self.keep(batch);
        if let Some(network) = events.network.as_mut().filter(|_| is_safe && !ids.is_empty()) {
            for id in ids {
                network.write(Packet::PubAck(PubAck::new(id))).await.map_err(|cause| cause.to_string())?;
            }
            network.flush().await.map_err(|cause| cause.to_string())?;
        }
        outcome
    }

    fn take(&mut self, message: &Publish, batch: &mut LineBatch) {
        if self.settings.ignored_topic.as_ref() == Some(&message.topic) {
            return;
        }
        if self.settings.is_subscribed_to(&message.topic) {
            batch.add_message(&message.payload);
        } else if !mem::replace(&mut self.has_seen_other_topic, true) {
            self.queue.announce(FeedEvent::OtherTopic(message.topic.clone()));
        }
    }

    /// False if the feed has been closed, so that nobody would read the batch.
    fn keep(&mut self, mut batch: LineBatch) -> bool {
        let failure = self.journal.as_ref().and_then(|journal| journal.append(&mut batch).err());
        // Alarms matter more than a full disk, so the feed goes on.
        if let (false, Some(cause)) = (mem::replace(&mut self.is_journal_failing, failure.is_some()), failure)
        {
            self.queue.announce(FeedEvent::JournalFailed(cause.to_string()));
        }
        self.queue.put(Ok(FeedEvent::Lines(batch)))
    }

    fn handle(&mut self, packet: Packet) -> Result<(), String> {
        let topic = &self.settings.topic;
        match packet {
            Packet::ConnAck(answer) => {
                if mem::replace(&mut self.expects_session, self.is_lasting) && !answer.session_present {
                    self.queue.announce(FeedEvent::SessionLost);
                }
                self.client.try_subscribe(topic, QoS::AtLeastOnce).map_err(|cause| cause.to_string())?;
                if let Some(old) = self.old_topic.take().filter(|old| rumqttc::valid_filter(old)) {
                    self.client.try_unsubscribe(old).map_err(|cause| cause.to_string())?;
                }
            }
            Packet::SubAck(answer) if answer.return_codes.contains(&SubscribeReasonCode::Failure) => {
                return Err(format!("it refuses the subscription to {topic:?}"));
            }
            Packet::SubAck(_) => {
                (self.is_up, self.retry) = (true, FIRST_RETRY);
                match self.started.take() {
                    Some(started) => drop(started.send(Ok(()))),
                    None => self.queue.announce(FeedEvent::Reconnected),
                }
            }
            _ => {}
        }
        Ok(())
    }
}
