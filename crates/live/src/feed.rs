//! Lines as they come.

use std::{
    io::{self, Read},
    mem,
    sync::Arc,
    thread,
    time::Duration,
};

use crate::{Error, FeedEvent, LineBatch, Result, event::is_line_end, queue::Queue};

const READ_BYTES: usize = 1 << 16;
/// A reader can wait, so a short queue is enough and keeps the delay low.
const READER_QUEUE_BYTES: usize = 1 << 20;
/// A longer line loses its middle. That still leaves it longer than any parser accepts.
const LONGEST_LINE: usize = 1 << 20;

/// A source of lines behind a bounded queue. [`Mqtt::connect`](crate::Mqtt::connect) makes one too.
#[derive(Debug)]
pub struct Feed(pub(crate) Arc<Queue>);

impl Feed {
    /// Reads standard input.
    pub fn stdin() -> Self {
        Self::from_reader(io::stdin())
    }

    /// Reads any bytes. When the queue is full the reader waits.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Self {
        let queue = Arc::new(Queue::new(READER_QUEUE_BYTES));
        let feed = Self(Arc::clone(&queue));
        thread::spawn(move || {
            if let Err(cause) = pump(reader, &queue) {
                queue.put(Err(Error::Read(cause)));
            }
            queue.close();
        });
        feed
    }

    /// The next event, or [`FeedEvent::Idle`] once `timeout` has passed.
    pub fn receive(&self, timeout: Duration) -> Result<FeedEvent> {
        self.0.take(timeout)
    }

    /// Takes in no more. What is already in the queue can still be received, and then the feed ends.
    pub fn close(&self) {
        self.0.close();
    }

    /// How much is waiting in the queue.
    pub fn queued_bytes(&self) -> usize {
        self.0.bytes()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn pump(mut reader: impl Read, queue: &Queue) -> io::Result<()> {
    let (mut buffer, mut unfinished) = (vec![0; READ_BYTES], Vec::new());
    while !queue.is_closed() {
        let fresh = match reader.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => &buffer[..count],
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            Err(cause) => return Err(cause),
        };
        let (whole, rest) =
            fresh.split_at(fresh.iter().rposition(|&byte| is_line_end(byte)).map_or(0, |end| end + 1));
        if !whole.is_empty() {
            unfinished.extend_from_slice(whole);
            queue.put(Ok(FeedEvent::Lines(LineBatch::new(mem::take(&mut unfinished)))));
        }
        unfinished.extend_from_slice(rest);
        unfinished.truncate(LONGEST_LINE);
    }
    if !unfinished.is_empty() {
        queue.put(Ok(FeedEvent::Lines(LineBatch::new(unfinished))));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(30);

    fn drain(feed: &Feed) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        while let FeedEvent::Lines(batch) = feed.receive(PATIENCE).unwrap() {
            assert!(feed.queued_bytes() < 3 * READER_QUEUE_BYTES);
            lines.extend(batch.lines().map(<[u8]>::to_vec));
        }
        lines
    }

    #[test]
    fn a_source_larger_than_the_queue_loses_nothing() {
        let text: String = (0..600_000).map(|line| format!("{line}\r\n")).collect();
        let lines = drain(&Feed::from_reader(io::Cursor::new(text + "last")));
        assert_eq!((lines.len(), lines[599_999].as_slice()), (600_001, &b"599999"[..]));
    }

    #[test]
    fn an_endless_line_is_cut_and_the_next_is_whole() {
        let lines = drain(&Feed::from_reader(io::repeat(b'x').take(20 << 20).chain(&b"\nnext\n"[..])));
        assert!((LONGEST_LINE..=LONGEST_LINE + READ_BYTES).contains(&lines[0].len()));
        assert_eq!(lines[1..], [b"next"]);
    }

    #[test]
    fn half_a_line_is_held_back_while_the_source_stalls() {
        let (reader, mut writer) = io::pipe().unwrap();
        let feed = Feed::from_reader(reader);
        writer.write_all(b"a,").unwrap();
        assert_eq!(feed.receive(Duration::from_millis(20)).unwrap(), FeedEvent::Idle);
        writer.write_all(b"1\n").unwrap();
        drop(writer);
        assert_eq!(drain(&feed), [b"a,1"]);
        assert_eq!(feed.receive(PATIENCE).unwrap(), FeedEvent::End);
    }
}
