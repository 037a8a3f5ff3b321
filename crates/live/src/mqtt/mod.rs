//! A feed from an MQTT 3.1.1 broker, and a way to publish to one.

mod drops;
mod publisher;
mod session;
mod settings;

pub use settings::Mqtt;
