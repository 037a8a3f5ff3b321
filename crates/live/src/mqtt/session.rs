//! The thread that keeps the connection up.

use std::{
    mem,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use rumqttc::{Client, Connection, Packet, QoS, SubscribeReasonCode};

use super::{Mqtt, Publisher, publisher::OUTBOX_MESSAGES};
use crate::{Error, Feed, FeedEvent, LineBatch, Result, queue::Queue};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
const START_TIME: Duration = Duration::from_secs(15);

impl Mqtt {
    /// Connects and subscribes, at least once (QoS 1). Failing now is an error; after that the feed
    /// reconnects for as long as it lives. There is a publisher if there is a `publish_topic`.
    pub fn connect(&self) -> Result<(Feed, Option<Publisher>)> {
        if let Some(topic) = self.publish_topic.as_ref().filter(|t| t.is_empty() || !rumqttc::valid_topic(t))
        {
            return Err(Error::Settings(format!(
                "cannot publish to {topic:?}: name one topic, without wildcards"
            )));
        }
        let (client, mut connection) = Client::new(self.options()?, OUTBOX_MESSAGES + 1);
        // Without this, a short alarm can wait 40 ms for the acknowledgement of an earlier packet.
        connection.eventloop.network_options.set_tcp_nodelay(true);
        let feed = Feed(Arc::new(Queue::new(self.queue_bytes)));
        let publisher = self.publish_topic.clone().map(|topic| Publisher::new(client.clone(), topic));
        let (started, outcome) = mpsc::channel();
        let session = BrokerSession {
            client,
            topic: self.topic.clone(),
            queue: Arc::clone(&feed.0),
            publisher: publisher.clone(),
            started: Some(started),
            is_up: false,
            retry: FIRST_RETRY,
        };
        thread::spawn(move || session.run(connection));
        let outcome =
            outcome.recv_timeout(START_TIME).unwrap_or_else(|_| Err("it does not answer".to_owned()));
        outcome.map_err(|cause| Error::Broker { broker: self.broker(), cause })?;
        Ok((feed, publisher))
    }
}

struct BrokerSession {
    client: Client,
    topic: String,
    queue: Arc<Queue>,
    publisher: Option<Publisher>,
    /// Hears how the first attempt went.
    started: Option<mpsc::Sender<Result<(), String>>>,
    is_up: bool,
    retry: Duration,
}

impl BrokerSession {
    fn run(mut self, mut connection: Connection) {
        while !self.queue.is_closed()
            && let Ok(event) = connection.recv()
        {
            let Err(cause) = event.map_err(|cause| cause.to_string()).and_then(|event| self.handle(event))
            else {
                continue;
            };
            // Packets read just before the failure still count, and a second fault among them does not.
            mem::take(&mut connection.eventloop.state.events)
                .into_iter()
                .for_each(|event| drop(self.handle(event)));
            self.publisher.iter().for_each(|publisher| publisher.set_connected(false));
            connection.eventloop.clean();
            connection.eventloop.pending.clear();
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

    fn handle(&mut self, event: rumqttc::Event) -> Result<(), String> {
        let rumqttc::Event::Incoming(packet) = event else { return Ok(()) };
        match packet {
            Packet::Publish(message)
                if self.publisher.as_ref().is_none_or(|own| own.topic() != message.topic) =>
            {
                self.queue.offer(LineBatch::from_message(&message.payload));
            }
            Packet::ConnAck(_) => {
                self.client
                    .try_subscribe(&self.topic, QoS::AtLeastOnce)
                    .map_err(|cause| cause.to_string())?;
                self.publisher.iter().for_each(|publisher| publisher.set_connected(true));
            }
            Packet::SubAck(answer) if answer.return_codes.contains(&SubscribeReasonCode::Failure) => {
                return Err(format!("it refuses the subscription to {:?}", self.topic));
            }
            Packet::SubAck(_) => {
                (self.is_up, self.retry) = (true, FIRST_RETRY);
                match self.started.take() {
                    Some(started) => drop(started.send(Ok(()))),
                    None => self.queue.announce(FeedEvent::Reconnected),
                }
            }
            Packet::PubAck(_) => self.publisher.iter().for_each(Publisher::acknowledge),
            _ => {}
        }
        Ok(())
    }
}
