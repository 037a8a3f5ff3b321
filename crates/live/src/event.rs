//! What a feed delivers: lines or records, and changes in their source.

use std::{
    sync::LazyLock,
    time::{Duration, Instant, SystemTime},
};

use crate::SeedLinkPacket;

/// The time since 1970. It is read from the system once, so it never steps back.
pub fn wall_time() -> Duration {
    static START: LazyLock<(Duration, Instant)> =
        LazyLock::new(|| (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now()));
    START.0 + START.1.elapsed()
}

/// What a [`Feed`](crate::Feed) has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FeedEvent {
    /// Whole lines have come.
    Lines(LineBatch),
    /// A record of waveforms has come.
    Packet(SeedLinkPacket),
    /// The server is gone, for this reason; the feed keeps trying to reach it.
    Disconnected(String),
    /// The server is back, and the subscription with it.
    Reconnected,
    /// The broker has forgotten this client, so it kept no messages for it.
    SessionLost,
    /// The broker has dropped this many messages since it started, for all of its clients together.
    BrokerDropped(u64),
    /// A message came on this topic, by a subscription that an earlier run left. Such messages are passed over.
    OtherTopic(String),
    /// The journal cannot be written, for this reason. Messages still come, but a crash may lose them.
    JournalFailed(String),
    /// Nothing came in the time allowed.
    Idle,
    /// The source has ended.
    End,
}

/// Lines that came together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineBatch {
    pub(crate) bytes: Vec<u8>,
    pub(crate) received: Duration,
    pub(crate) position: Option<u64>,
}

impl LineBatch {
    pub(crate) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, received: wall_time(), position: None }
    }

    /// A message that is one indented JSON value counts as one line.
    pub(crate) fn add_message(&mut self, payload: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(payload);
        if matches!(payload.trim_ascii_start(), [b'{' | b'[', b'\n' | b'\r', ..]) {
            self.bytes[start..].iter_mut().filter(|byte| is_line_end(**byte)).for_each(|byte| *byte = b' ');
        }
        self.bytes.push(b'\n');
    }

    /// The lines that are not empty, without their ends.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split(|&byte| is_line_end(byte)).filter(|line| !line.is_empty())
    }

    /// The [`wall_time`] at which they came.
    pub fn received(&self) -> Duration {
        self.received
    }

    /// Their number in the [`Journal`](crate::Journal), if there is one.
    pub fn position(&self) -> Option<u64> {
        self.position
    }
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}
