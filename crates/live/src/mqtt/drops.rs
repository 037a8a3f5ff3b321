//! What the broker says that it has dropped.
//!
//! MQTT never tells a client of messages that were not kept for it, but Mosquitto publishes a count. That is read
//! on a connection of its own, since some brokers hang up on a client that asks for it.

use std::{sync::Arc, thread, time::Duration};

use rumqttc::{Client, Event, MqttOptions, Packet, QoS};

use crate::{FeedEvent, queue::Queue};

const TOPIC: &str = "$SYS/broker/publish/messages/dropped";
const RETRY: Duration = Duration::from_secs(5);

pub(super) fn follow(options: MqttOptions, queue: Arc<Queue>) {
    thread::spawn(move || {
        let ((client, mut connection), mut last) = (Client::new(options, 4), None);
        while !queue.is_closed() {
            match connection.recv() {
                Ok(Ok(Event::Incoming(Packet::ConnAck(_)))) => {
                    drop(client.try_subscribe(TOPIC, QoS::AtMostOnce))
                }
                Ok(Ok(Event::Incoming(Packet::Publish(message)))) => {
                    let count =
                        str::from_utf8(&message.payload).ok().and_then(|text| text.trim().parse().ok());
                    if let Some(count) = count.filter(|&count| last.replace(count) != Some(count)) {
                        queue.announce(FeedEvent::BrokerDropped(count));
                    }
                }
                Ok(Ok(_)) => {}
                _ if last.is_some() => thread::sleep(RETRY),
                _ => return,
            }
        }
    });
}
