//! A feed of miniSEED records from a SeedLink server, in version 4 of the protocol or else version 3.

mod link;
mod request;

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use self::link::Link;
use crate::{
    Error, Feed, FeedEvent, Result,
    queue::{Queue, lock},
};

const USUAL_PORT: u16 = 18000;
const QUEUE_BYTES: usize = 4 << 20;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// A miniSEED record, as a SeedLink server sent it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeedLinkPacket {
    /// Its station, as `NETWORK_STATION`.
    pub station: String,
    /// Its number among that station's packets on this server.
    pub sequence: u64,
    /// The record.
    pub record: Vec<u8>,
    /// The [`wall_time`](crate::wall_time) at which it came.
    pub received: Duration,
}

/// The time from which a server is asked for its records, in seconds since 1970. Clones share it.
///
/// Move it on as the records are used. A server falls back on it when it no longer has the packet that is next
/// in sequence, and may otherwise skip all that it does have.
#[derive(Clone, Debug, Default)]
pub struct ResumeTime(Arc<Mutex<Option<i64>>>);

impl ResumeTime {
    /// Sets it. With `None`, a station with no known packet starts from its next one.
    pub fn set(&self, seconds: Option<i64>) {
        *lock(&self.0) = seconds;
    }
}

/// The settings of a SeedLink connection.
#[derive(Clone, Debug)]
pub struct SeedLink {
    /// `HOST[:PORT]`.
    pub server: String,
    /// The stations to ask for, as `STATION` or `NETWORK.STATION`. Any further parts are ignored.
    pub stations: Vec<String>,
    /// The channels to ask for, such as `HH?` or `00EHZ`. With none, the server sends all.
    pub channels: Vec<String>,
    /// The last packet already had from each [station](SeedLinkPacket::station).
    pub sequences: BTreeMap<String, u64>,
    /// The time to start from.
    pub since: ResumeTime,
}

impl SeedLink {
    /// Connects, and returns the feed and the stations that could not be asked for or were refused. Failing now is
    /// an error; after that the feed reconnects for as long as it lives, and goes on where it stopped.
    pub fn connect(mut self) -> Result<(Feed, Vec<String>)> {
        if self.server.ends_with(']') || !self.server.contains(':') {
            self.server = format!("{}:{USUAL_PORT}", self.server);
        }
        let opened = self.open();
        let (link, refused) = opened
            .map_err(|cause| Error::SeedLink { server: self.server.clone(), cause: cause.to_string() })?;
        let queue = Arc::new(Queue::new(QUEUE_BYTES));
        let feed = Feed(Arc::clone(&queue));
        thread::spawn(move || self.run(link, &queue));
        Ok((feed, refused))
    }

    fn run(mut self, mut link: Link, queue: &Queue) {
        let mut retry = FIRST_RETRY;
        loop {
            let cause: io::Error = loop {
                match link.next_packet() {
                    Ok(Some(packet)) => {
                        // Only the stations that were asked for take up memory.
                        if self.sequences.len() < 2 * self.stations.len()
                            || self.sequences.contains_key(&packet.station)
                        {
                            self.sequences.insert(packet.station.clone(), packet.sequence);
                        }
                        queue.put(Ok(FeedEvent::Packet(packet)));
                        retry = FIRST_RETRY;
                    }
                    Ok(None) => {}
                    Err(cause) => break cause,
                }
                if queue.is_closed() {
                    return;
                }
            };
            queue.announce(FeedEvent::Disconnected(cause.to_string()));
            link = loop {
                thread::sleep(retry);
                retry = (2 * retry).min(LONGEST_RETRY);
                if queue.is_closed() {
                    return;
                }
                if let Ok((link, _)) = self.open() {
                    break link;
                }
            };
            queue.announce(FeedEvent::Reconnected);
        }
    }
}
