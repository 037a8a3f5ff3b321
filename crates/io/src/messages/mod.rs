//! Picks, readings and heartbeats, from a table or from the lines of a live feed.

mod fields;
mod marks;
mod matching;
mod message;
mod parser;
mod rows;

pub use matching::{
    Messages, PickFile, PickIds, read_messages, read_messages_and_sensors, read_picks, stream_messages,
};
pub use message::Message;
pub use parser::{Malformed, MessageParser};
pub use rows::for_each_message;
