//! Finds the sensor that a pick names.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use sparsense_core::{Progress, Sensors};

use crate::{Error, Result, error::some_of};

/// How many other spellings and unknown ids are remembered, so that memory stays bounded.
const REMEMBERED: usize = 100_000;
const LONGEST_REMEMBERED: usize = 64;

/// Matches ids to sensors.
///
/// An id matches the sensor of exactly that id. Failing that, station codes are compared:
/// `CI.CCC..HHZ`, `CI.CCC.` and `CI.CCC` are one station, and so is `CCC` if only one network has a
/// station of that code. An id that could mean two sensors matches neither, and a sensor listed as `CCC`
/// is [resolved](Self::resolve) for one network only.
///
/// ```
/// use sparsense_core::Sensors;
/// use sparsense_io::Matcher;
///
/// let matcher = Matcher::new(&Sensors::new(vec!["007".into(), "CI.CCC".into()], None)?);
/// assert_eq!(matcher.find("CI.CCC..HH"), Some(1));
/// assert_eq!(matcher.find("7"), None);
/// # Ok::<(), sparsense_io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Matcher {
    /// Short ids lie in the table itself, which spares a cache miss per lookup in a large network.
    exact: FxHashMap<SmolStr, u32>,
    /// Shorter forms of the sensors' ids; `None` where two sensors share one.
    shortened: FxHashMap<Box<str>, Option<u32>>,
    /// Other spellings that have matched, which spares working them out again.
    spellings: FxHashMap<Box<str>, u32>,
    /// For each sensor listed without a network, the first `NETWORK.STATION` that was taken for it.
    claims: FxHashMap<u32, Box<str>>,
    /// Two stations that one such sensor could be.
    rivals: Option<[Box<str>; 2]>,
    unknown: FxHashMap<Box<str>, u64>,
    examples: Vec<String>,
    matched: u64,
    unmatched: u64,
}

impl Matcher {
    /// A matcher for these sensors.
    pub fn new(sensors: &Sensors) -> Self {
        let mut matcher =
            Self { examples: sensors.ids().iter().take(4).cloned().collect(), ..Self::default() };

        sensors.ids().iter().zip(0..).for_each(|(id, index)| matcher.insert(id, index));
        matcher
    }

    /// Adds a sensor that has joined.
    pub fn insert(&mut self, id: &str, index: u32) {
        self.exact.insert(id.into(), index);
        self.spellings.clear();
        let Some(station) = station_of(id) else { return };
        let (_, code) = station.split_once('.').unwrap_or_default();
        for short in
            [instrument_of(id), location_of(id), station, code].into_iter().filter(|&short| short != id)
        {
            let owner = self.shortened.entry(short.into()).or_insert(Some(index));
            *owner = owner.filter(|&owner| owner == index);
        }
    }

    /// The index of the sensor that `id` names.
    pub fn find(&self, id: &str) -> Option<u32> {
        let lookup = |id: &str| self.exact.get(id).copied().or_else(|| *self.shortened.get(id)?);
        lookup(id).or_else(|| {
            // Our own tables put an apostrophe before an id that a spreadsheet would run.
            if let Some(guarded) = id.strip_prefix('\'') {
                return self.exact.get(guarded).copied();
            }
            let station = station_of(id)?;
            let (_, code) = station.split_once('.')?;
            let shorter = [instrument_of(id), location_of(id), station];
            shorter.into_iter().find_map(lookup).or_else(|| self.exact.get(code).copied())
        })
    }

    /// As [`find`](Self::find), and counts the outcome for [`report`](Self::report).
    #[inline]
    pub fn resolve(&mut self, id: &str) -> Option<u32> {
        let known = self.exact.get(id).or_else(|| self.spellings.get(id)).copied();
        let found = known.or_else(|| self.resolve_new(id));
        *if found.is_some() { &mut self.matched } else { &mut self.unmatched } += 1;
        found
    }

    fn resolve_new(&mut self, id: &str) -> Option<u32> {
        let found = self.find(id).filter(|&index| self.claim(id, index));
        let has_room = |held: usize| held < REMEMBERED && id.len() <= LONGEST_REMEMBERED;
        match found {
            Some(index) if has_room(self.spellings.len()) => drop(self.spellings.insert(id.into(), index)),
            Some(_) => {}
            None if let Some(count) = self.unknown.get_mut(id) => *count += 1,
            None if has_room(self.unknown.len()) => drop(self.unknown.insert(id.into(), 1)),
            None => {}
        }
        found
    }

    /// False if the sensor is listed without a network, and another network's station has been taken for it.
    fn claim(&mut self, id: &str, index: u32) -> bool {
        let is_bare = |station: &&str| {
            station
                .split_once('.')
                .is_some_and(|(network, code)| !network.is_empty() && self.exact.get(code) == Some(&index))
        };
        let Some(station) = station_of(id).filter(is_bare) else { return true };
        let first = self.claims.entry(index).or_insert_with(|| station.into());
        if **first != *station {
            self.rivals.get_or_insert_with(|| [first.clone(), station.into()]);
        }
        **first == *station
    }

    /// Fails if stations of two networks were resolved to a sensor that is listed without one.
    pub fn check_networks(&self) -> Result<()> {
        let Some([first, second]) = &self.rivals else { return Ok(()) };
        let code = first.split_once('.').unwrap_or_default().1;
        Err(Error::Mismatch(format!(
            "stations {first:?} and {second:?} both match the sensor {code:?}; give the sensors their network codes"
        )))
    }

    /// The ids that matched no sensor, with how often each came, commonest first.
    pub fn unmatched(&self) -> Vec<(String, u64)> {
        let mut ids: Vec<_> = self.unknown.iter().map(|(id, &count)| (id.to_string(), count)).collect();
        ids.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        ids
    }

    /// Remarks on the picks that matched no sensor, and fails if none matched.
    pub fn report(&self, progress: &dyn Progress) -> Result<()> {
        self.check_networks()?;
        if self.unmatched == 0 {
            return Ok(());
        }
        let unknown = self.unmatched();
        let theirs = some_of(unknown.iter().map(|(id, _)| id.as_str()), 3);
        if self.matched == 0 {
            let ours = some_of(self.examples.iter().map(String::as_str), 3);
            let cause =
                format!("no pick matches a sensor: the picks name {theirs} and the sensors are {ours}");
            return Err(Error::Mismatch(cause));
        }
        progress.remark(&format!(
            "left out {} of {} picks, from {} unmatched station{} not among the sensors: {theirs}",
            self.unmatched,
            self.matched + self.unmatched,
            unknown.len(),
            if unknown.len() == 1 { " that is" } else { "s that are" },
        ));
        Ok(())
    }
}

/// The `NETWORK.STATION` part of an id of the form `NETWORK.STATION[.LOCATION[.CHANNEL]]`.
pub(crate) fn station_of(id: &str) -> Option<&str> {
    let mut parts = id.split('.');
    let (network, station) = (parts.next()?, parts.next()?);
    let (location, channel) = (parts.next().unwrap_or(""), parts.next().unwrap_or(""));
    let is_code =
        |code: &str, longest| code.len() <= longest && code.bytes().all(|b| b.is_ascii_alphanumeric());
    let is_channel =
        |code: &str| code.len() <= 3 && code.starts_with(|first: char| first.is_ascii_alphabetic());
    let station_id = &id[..network.len() + 1 + station.len()];
    let fits = is_code(network, 2)
        && is_code(station, 8)
        && !station.is_empty()
        && station_id.contains(|letter: char| letter.is_ascii_alphabetic())
        && (matches!(location.len(), 0 | 2)
            || is_channel(location)
            || !channel.is_empty() && location.len() == 1)
        && (channel.is_empty() || is_channel(channel))
        && parts.next().is_none();
    fits.then_some(station_id)
}

/// An id without the last letter of its channel, which is the direction.
pub(crate) fn instrument_of(id: &str) -> &str {
    let channel = id.get(location_of(id).len() + 1..).unwrap_or_default();
    if channel.len() == 3 && channel.is_ascii() { &id[..id.len() - 1] } else { id }
}

/// An id without its channel.
pub(crate) fn location_of(id: &str) -> &str {
    id.match_indices('.').nth(2).map_or(id, |(dot, _)| &id[..dot])
}
