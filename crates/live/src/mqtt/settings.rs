//! Which broker to use, and how.

use std::{
    env, fmt,
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    time::Duration,
};

use rumqttc::{MqttOptions, Transport};

use crate::{Error, Result, tls};

const USUAL_TOPIC: &str = "sparsense/picks/#";
const USUAL_QUEUE_BYTES: usize = 64 << 20;
const USERNAME: &str = "SPARSENSE_MQTT_USERNAME";
const PASSWORD: &str = "SPARSENSE_MQTT_PASSWORD";
/// A broker that falls silent is given up after twice this.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
/// The protocol's limit. With a lower one, a single large message would end the connection.
const PACKET_BYTES: usize = 256 << 20;

/// The settings of an MQTT connection.
#[derive(Clone)]
pub struct Mqtt {
    host: String,
    port: u16,
    uses_tls: bool,
    /// What to subscribe to, or to publish to.
    pub topic: String,
    /// The user name and password.
    pub credentials: Option<(String, String)>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// A topic whose messages are kept out of the feed, such as the one that its alarms go to.
    pub ignored_topic: Option<String>,
    /// Whether the feed also tells how many messages the broker has dropped, if the broker says.
    pub follows_drops: bool,
    /// With a fixed id, the broker keeps messages for this client while it is away.
    pub client_id: Option<String>,
    /// How much may wait in the feed before the broker is made to wait.
    pub queue_bytes: usize,
}

impl Mqtt {
    /// Reads `mqtt://HOST[:PORT][/TOPIC]`, or `mqtts://` for TLS. The topic may hold the wildcards `+` and
    /// `#`, and is `sparsense/picks/#` if left out.
    ///
    /// Credentials come from `SPARSENSE_MQTT_USERNAME` and `SPARSENSE_MQTT_PASSWORD`.
    pub fn new(url: &str) -> Result<Self> {
        // No message repeats the URL, which may hold a password by mistake.
        let form =
            || Error::Settings("the URL must be mqtt://HOST[:PORT][/TOPIC], or mqtts:// for TLS".into());
        let (uses_tls, usual_port, rest) = match url.split_once("://").ok_or_else(form)? {
            ("mqtt" | "tcp", rest) => (false, 1883, rest),
            ("mqtts" | "ssl", rest) => (true, 8883, rest),
            _ => return Err(form()),
        };
        // A general URL parser would take the wildcard `#` for a fragment.
        let (authority, topic) = rest.split_once('/').unwrap_or((rest, ""));
        if authority.contains('@') {
            let cause =
                format!("other users can see a command line; put credentials in {USERNAME} and {PASSWORD}");
            return Err(Error::Settings(cause));
        }
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| form())?),
            None => (authority, usual_port),
        };
        let topic = if topic.is_empty() { USUAL_TOPIC } else { topic };
        if host.is_empty() {
            return Err(form());
        }
        if !rumqttc::valid_filter(topic) {
            return Err(Error::Settings(format!("{topic:?} is not a topic filter")));
        }
        Ok(Self {
            host: host.to_owned(),
            port,
            uses_tls,
            topic: topic.to_owned(),
            credentials: env::var(USERNAME).ok().map(|name| (name, env::var(PASSWORD).unwrap_or_default())),
            ca_file: None,
            ignored_topic: None,
            follows_drops: false,
            client_id: None,
            queue_bytes: USUAL_QUEUE_BYTES,
        })
    }

    /// With an id, the broker is asked to keep the session.
    pub(super) fn options(&self, lasting_id: Option<&str>) -> Result<MqttOptions> {
        let id = lasting_id.map_or_else(random_id, str::to_owned);
        let mut options = MqttOptions::new(id, &self.host, self.port);
        options
            .set_keep_alive(KEEP_ALIVE)
            .set_clean_session(lasting_id.is_none())
            .set_max_packet_size(PACKET_BYTES, PACKET_BYTES);
        if let Some((name, password)) = &self.credentials {
            options.set_credentials(name, password);
        }
        if self.uses_tls {
            options.set_transport(Transport::tls_with_config(
                tls::client_config(self.ca_file.as_deref()).map_err(Error::Settings)?.into(),
            ));
        } else if self.ca_file.is_some() {
            return Err(Error::Settings("a CA file is given, but the URL is not mqtts://".into()));
        }
        Ok(options)
    }

    /// The same settings with another topic.
    pub fn on_topic(&self, topic: &str) -> Self {
        Self { topic: topic.into(), ..self.clone() }
    }

    /// Whether the URL was `mqtts://`.
    pub fn uses_tls(&self) -> bool {
        self.uses_tls
    }

    /// The broker, as `HOST:PORT`.
    pub fn broker(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

/// Brokers need only accept ids of 23 letters and digits.
pub(super) fn random_id() -> String {
    format!("sparsense{:012x}", RandomState::new().hash_one(0) >> 16)
}

impl fmt::Debug for Mqtt {
    /// Leaves out the password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mqtt")
            .field("broker", &self.broker())
            .field("topic", &self.topic)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_give_broker_and_topic() {
        for (url, broker, topic) in [
            ("mqtt://localhost", "localhost:1883", USUAL_TOPIC),
            ("mqtts://localhost/net/+/picks/#", "localhost:8883", "net/+/picks/#"),
            ("mqtt://[::1]:19/a", "[::1]:19", "a"),
        ] {
            let settings = Mqtt::new(url).unwrap();
            assert_eq!((settings.broker().as_str(), settings.topic.as_str()), (broker, topic));
        }
    }

    #[test]
    fn bad_urls_are_refused_without_repeating_a_password() {
        for url in
            ["localhost", "http://localhost", "mqtt://", "mqtt://localhost/a/#/b", "mqtt://me:hush@localhost"]
        {
            assert!(!Mqtt::new(url).unwrap_err().to_string().contains("hush"));
        }
    }
}
