//! Which broker to use, and how.

use std::{
    env, fmt,
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use rumqttc::{MqttOptions, Transport};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::{Error, Result};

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
    pub(super) topic: String,
    /// The user name and password.
    pub credentials: Option<(String, String)>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// The topic that the [`Publisher`](crate::Publisher) writes to. Messages on it are kept out of the feed.
    pub publish_topic: Option<String>,
    /// With a fixed id, the broker keeps messages for this client while it is away.
    pub client_id: Option<String>,
    /// How much may wait in the feed before messages are shed.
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
            publish_topic: None,
            client_id: None,
            queue_bytes: USUAL_QUEUE_BYTES,
        })
    }

    pub(super) fn options(&self) -> Result<MqttOptions> {
        let fixed_id = self.client_id.clone().filter(|id| !id.is_empty());
        let is_clean = fixed_id.is_none();
        // Brokers need only accept ids of 23 letters and digits.
        let id =
            fixed_id.unwrap_or_else(|| format!("sparsense{:012x}", RandomState::new().hash_one(0) >> 16));
        let mut options = MqttOptions::new(id, &self.host, self.port);
        options
            .set_keep_alive(KEEP_ALIVE)
            .set_clean_session(is_clean)
            .set_max_packet_size(PACKET_BYTES, PACKET_BYTES);
        if let Some((name, password)) = &self.credentials {
            options.set_credentials(name, password);
        }
        if self.uses_tls {
            options.set_transport(Transport::tls_with_config(self.tls()?.into()));
        } else if self.ca_file.is_some() {
            return Err(Error::Settings("a CA file is given, but the URL is not mqtts://".into()));
        }
        Ok(options)
    }

    fn tls(&self) -> Result<ClientConfig> {
        let certificates = match &self.ca_file {
            Some(path) => CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect)
                .map_err(|cause| Error::Settings(format!("cannot read {}: {cause}", path.display())))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        if roots.is_empty() {
            return Err(Error::Settings("no certificate to trust; give a CA file in PEM form".into()));
        }
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
        let provider = rustls::crypto::ring::default_provider();
        let builder = ClientConfig::builder_with_provider(Arc::new(provider));
        let builder = builder
            .with_safe_default_protocol_versions()
            .map_err(|cause| Error::Settings(cause.to_string()))?;
        Ok(builder.with_root_certificates(roots).with_no_client_auth())
    }

    pub(super) fn broker(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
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
