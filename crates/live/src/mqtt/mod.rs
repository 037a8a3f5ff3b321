//! A feed from an MQTT 3.1.1 broker, and a way to publish back to it.

mod publisher;
mod session;
mod settings;

pub use publisher::Publisher;
pub use settings::Mqtt;
