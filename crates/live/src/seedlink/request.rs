//! Asks a server for stations, each from where it stopped.

use std::{collections::BTreeSet, io};

use jiff::Timestamp;

use super::{SeedLink, link::Link};
use crate::queue::lock;

/// Version 3 numbers its packets with this many bits.
const SEQUENCE_MASK: u64 = 0xFF_FFFF;

/// The network, which may be empty, and the station. Anything else in a command could be taken for another.
fn codes(id: &str) -> Option<(&str, &str)> {
    let mut parts = id.split('.');
    let (first, second) = (parts.next()?, parts.next());
    let (network, station) = second.map_or(("", first), |station| (first, station));
    let is_code =
        |code: &str| code.len() <= 8 && code.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    (is_code(network) && is_code(station) && !station.is_empty()).then_some((network, station))
}

/// `LLCCC` or `CCC`, as version 3 has it, in the form of this link.
fn selector(pattern: &str, is_version_4: bool) -> io::Result<String> {
    if ![3, 5].contains(&pattern.len())
        || !pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'?')
    {
        return Err(io::Error::other(format!("{pattern:?} is not a channel such as HH? or 00EHZ")));
    }
    let (location, channel) = pattern.split_at(pattern.len() - 3);
    let location = if location.is_empty() { "*" } else { location };
    let modern = channel.chars().fold(location.to_owned(), |text, code| format!("{text}_{code}"));
    Ok(if is_version_4 { modern } else { pattern.into() })
}

/// The ways to ask for data after a packet or from a time, best first. Not every server takes a time.
fn starts(last: Option<u64>, since: Option<Timestamp>, is_version_4: bool) -> Vec<String> {
    let next = last.map(|last| last.wrapping_add(1));
    let (next, time) = match is_version_4 {
        true => (next.map(|next| next.to_string()), since.map(|time| time.to_string())),
        false => (
            next.map(|next| format!("{:06X}", next & SEQUENCE_MASK)),
            since.map(|time| time.to_string().trim_end_matches('Z').replace(['-', 'T', ':'], ",")),
        ),
    };
    let both = next.as_ref().zip(time.as_ref()).map(|(next, time)| format!("DATA {next} {time}"));
    let from_time = time.map(|time| format!("{} {time}", if is_version_4 { "DATA ALL" } else { "TIME" }));
    [both, next.map(|next| format!("DATA {next}")), from_time, Some("DATA".into())]
        .into_iter()
        .flatten()
        .collect()
}

impl SeedLink {
    /// A link on which packets are about to come, and the stations that are not among them.
    pub(super) fn open(&self) -> io::Result<(Link, Vec<String>)> {
        let mut link = Link::open(&self.server)?;
        let (mut asked, mut refused) = (BTreeSet::new(), Vec::new());
        for id in &self.stations {
            match codes(id) {
                Some(codes) if asked.contains(&codes) => {}
                Some(codes) if self.ask(&mut link, codes)? => drop(asked.insert(codes)),
                _ => refused.push(id.clone()),
            }
        }
        if asked.is_empty() {
            let example = refused.first().map_or(String::new(), |id| format!(", such as {id:?}"));
            return Err(io::Error::other(format!("it serves none of the sensors{example}")));
        }
        link.send("END")?;
        Ok((link, refused))
    }

    fn ask(&self, link: &mut Link, (network, station): (&str, &str)) -> io::Result<bool> {
        let request = match (link.is_version_4, network) {
            (true, "") => format!("STATION *_{station}"),
            (true, _) => format!("STATION {network}_{station}"),
            (false, _) => format!("STATION {station} {network}"),
        };
        if !link.accepts(request.trim_end())? {
            return Ok(false);
        }
        for pattern in &self.channels {
            if !link.accepts(&format!("SELECT {}", selector(pattern, link.is_version_4)?))? {
                return Err(io::Error::other(format!("it refuses the channel {pattern:?}")));
            }
        }
        let name = format!("{network}_{station}");
        let in_any_network =
            || self.sequences.iter().find(|(known, _)| network.is_empty() && known.ends_with(&name));
        let last = self.sequences.get(&name).or_else(|| Some(in_any_network()?.1)).copied();
        let since = lock(&self.since.0).and_then(|seconds| Timestamp::from_second(seconds).ok());
        for start in starts(last, since, link.is_version_4) {
            if link.accepts(&start)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
