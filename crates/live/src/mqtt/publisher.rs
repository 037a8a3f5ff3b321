//! Records on their way to the broker.
//!
//! They have a connection of their own, because a broker hangs up on a record that is too large for it.

use std::time::{Duration, Instant};

use rumqttc::{Client, Connection, Event, MqttOptions, Packet, QoS};

use super::Mqtt;
use crate::{
    Error, Outbox, Result, Shorten,
    outbox::{Courier, Failure},
};

const ANSWER_TIME: Duration = Duration::from_secs(10);

struct Publisher {
    options: MqttOptions,
    topic: String,
    link: Option<(Client, Connection)>,
}

impl Mqtt {
    /// Publishes records to its topic, at least once (QoS 1). It connects when it has something to send.
    pub fn publisher(&self, shorten: Shorten) -> Result<Outbox> {
        if !rumqttc::valid_topic(&self.topic) || self.topic.is_empty() {
            let cause = format!("cannot publish to {:?}: name one topic, without wildcards", self.topic);
            return Err(Error::Settings(cause));
        }
        let publisher = Publisher { options: self.options(None)?, topic: self.topic.clone(), link: None };
        Ok(Outbox::start(publisher, shorten))
    }
}

/// Waits for a packet. The error says whether the broker hung up, rather than falling silent.
fn expect(connection: &mut Connection, is_wanted: fn(&Packet) -> bool) -> Result<(), (bool, String)> {
    let end = Instant::now() + ANSWER_TIME;
    loop {
        match connection.recv_timeout(end.saturating_duration_since(Instant::now())) {
            Ok(Ok(Event::Incoming(packet))) if is_wanted(&packet) => return Ok(()),
            Ok(Ok(_)) => {}
            Ok(Err(cause)) => return Err((true, cause.to_string())),
            Err(_) => return Err((false, "the broker does not answer".into())),
        }
    }
}

impl Courier for Publisher {
    fn deliver(&mut self, record: &str) -> Result<(), Failure> {
        let (client, mut connection) = match self.link.take() {
            Some(link) => link,
            None => {
                let (client, mut connection) = Client::new(self.options.clone(), 4);
                // Without this, a short alarm can wait 40 ms for the acknowledgement of an earlier packet.
                connection.eventloop.network_options.set_tcp_nodelay(true);
                expect(&mut connection, |packet| matches!(packet, Packet::ConnAck(_)))
                    .map_err(|(_, cause)| Failure::Away(cause))?;
                (client, connection)
            }
        };
        let queued = client.try_publish(&self.topic, QoS::AtLeastOnce, false, record);
        queued.map_err(|cause| Failure::Refused(cause.to_string()))?;
        expect(&mut connection, |packet| matches!(packet, Packet::PubAck(_))).map_err(
            |failure| match failure {
                (true, cause) => Failure::Failed(format!("the broker hangs up on it: {cause}")),
                (false, cause) => Failure::Away(cause),
            },
        )?;
        self.link = Some((client, connection));
        Ok(())
    }

    fn tend(&mut self) {
        self.link.take_if(|link| matches!(link.1.recv_timeout(Duration::from_millis(2)), Ok(Err(_))));
    }
}
