//! Counts the lines on standard input, or from the MQTT URL given, and says when they stall.
//!
//!     cargo run -p sparsense-live --example count_lines < picks.csv

use std::time::Duration;

use sparsense_live::{Feed, FeedEvent, Mqtt, Result};

fn main() -> Result<()> {
    let feed = match std::env::args().nth(1) {
        Some(url) => Mqtt::new(&url)?.connect(None)?,
        None => Feed::stdin(),
    };
    let mut lines = 0;
    loop {
        match feed.receive(Duration::from_secs(5))? {
            FeedEvent::Lines(batch) => lines += batch.lines().count(),
            FeedEvent::End => break,
            other => println!("{other:?} after {lines} lines"),
        }
    }
    println!("{lines} lines");
    Ok(())
}
