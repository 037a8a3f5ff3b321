//! What a feed delivers: lines, and changes in their source.

use std::time::Instant;

/// What a [`Feed`](crate::Feed) has to tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FeedEvent {
    /// Whole lines have come.
    Lines(LineBatch),
    /// This many lines were dropped here because the queue was full.
    Shed(u64),
    /// The broker is gone, for this reason; the feed keeps trying to reach it.
    Disconnected(String),
    /// The broker is back, and the subscription with it.
    Reconnected,
    /// Nothing came in the time allowed.
    Idle,
    /// The source has ended.
    End,
}

/// Lines that came together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineBatch {
    pub(crate) bytes: Vec<u8>,
    received: Instant,
}

impl LineBatch {
    pub(crate) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, received: Instant::now() }
    }

    /// A message that is one indented JSON value counts as one line.
    pub(crate) fn from_message(payload: &[u8]) -> Self {
        let is_indented = matches!(payload.trim_ascii_start(), [b'{' | b'[', b'\n' | b'\r', ..]);
        Self::new(
            payload.iter().map(|&byte| if is_indented && is_line_end(byte) { b' ' } else { byte }).collect(),
        )
    }

    /// The lines that are not empty, without their ends.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split(|&byte| is_line_end(byte)).filter(|line| !line.is_empty())
    }

    /// When they entered the queue.
    pub fn received(&self) -> Instant {
        self.received
    }
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}
