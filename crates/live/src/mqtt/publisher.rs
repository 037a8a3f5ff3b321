//! Messages on their way to the broker.
//!
//! The client library forgets unacknowledged messages when a broker comes back without its sessions.
//! Alarms must outlast that, so they are kept here until the broker has acknowledged them.

use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Duration,
};

use rumqttc::{Client, QoS};

use crate::queue::lock;

pub(super) const OUTBOX_MESSAGES: usize = 10_000;

/// Publishes to one topic, at least once, holding up to 10,000 messages while the broker is away.
#[derive(Clone)]
pub struct Publisher(Arc<SharedOutbox>);

struct SharedOutbox {
    client: Client,
    topic: String,
    outbox: Mutex<Outbox>,
    emptied: Condvar,
}

#[derive(Default)]
struct Outbox {
    unacknowledged: VecDeque<Vec<u8>>,
    /// How many of those have been sent on this connection, or `None` if there is no connection.
    sent: Option<usize>,
}

impl Publisher {
    pub(super) fn new(client: Client, topic: String) -> Self {
        Self(Arc::new(SharedOutbox { client, topic, outbox: Mutex::default(), emptied: Condvar::new() }))
    }

    /// Queues a message and returns at once. False if the outbox is full and the message was shed.
    #[must_use = "a shed message should be reported"]
    pub fn publish(&self, message: impl Into<Vec<u8>>) -> bool {
        let mut outbox = lock(&self.0.outbox);
        let has_room = outbox.unacknowledged.len() < OUTBOX_MESSAGES;
        if has_room {
            outbox.unacknowledged.push_back(message.into());
            self.send(&mut outbox);
        }
        has_room
    }

    /// Waits up to `timeout` for the broker to acknowledge everything, and returns how many it has not.
    pub fn flush(&self, timeout: Duration) -> usize {
        let is_waiting = |outbox: &mut Outbox| !outbox.unacknowledged.is_empty();
        let waited = self.0.emptied.wait_timeout_while(lock(&self.0.outbox), timeout, is_waiting);
        waited.unwrap_or_else(PoisonError::into_inner).0.unacknowledged.len()
    }

    pub(super) fn topic(&self) -> &str {
        &self.0.topic
    }

    pub(super) fn set_connected(&self, is_connected: bool) {
        let mut outbox = lock(&self.0.outbox);
        outbox.sent = is_connected.then_some(0);
        self.send(&mut outbox);
    }

    /// A broker acknowledges in the order it receives (MQTT 3.1.1, section 4.6).
    pub(super) fn acknowledge(&self) {
        let mut outbox = lock(&self.0.outbox);
        if let Some(sent @ 1..) = outbox.sent {
            outbox.sent = Some(sent - 1);
            outbox.unacknowledged.pop_front();
            self.send(&mut outbox);
            self.0.emptied.notify_all();
        }
    }

    fn send(&self, outbox: &mut Outbox) {
        while let Some(sent) = outbox.sent
            && let Some(message) = outbox.unacknowledged.get(sent)
            && self.0.client.try_publish(self.topic(), QoS::AtLeastOnce, false, message.clone()).is_ok()
        {
            outbox.sent = Some(sent + 1);
        }
    }
}

impl fmt::Debug for Publisher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Publisher").field("topic", &self.topic()).finish_non_exhaustive()
    }
}
