//! The names that columns go by, most telling first, and how a header is matched against them.

use crate::{Error, Result, error::quoted};

/// The sensor that a row is about. A bare `id` is the last resort, as in GaMMA's picks.
pub const SENSOR: &[&str] = &[
    "sensor",
    "sensorid",
    "stationid",
    "station",
    "stationcode",
    "sta",
    "deviceid",
    "device",
    "traceid",
    "seedid",
    "siteid",
    "site",
    "nodeid",
    "node",
    "vertex",
    "locationid",
    "id",
    "stationname",
    "sensorname",
    "code",
    "name",
];
/// The area that a row is about, in a table to scan that names no sensor.
pub const AREA: &[&str] =
    &["location", "region", "district", "county", "area", "tract", "zip", "zipcode", "fips", "geoid"];
/// Those of [`AREA`] that tell areas apart better than their names do.
pub const AREA_CODE: &[&str] = &["fips", "geoid"];
/// Those of [`SENSOR`] that a network code goes before.
pub const STATION_CODE: &[&str] = &["station", "stationcode", "sta"];
/// The network code that goes before a station code.
pub const NETWORK: &[&str] = &["network", "networkcode", "net"];
/// The time of a pick, reading or quake.
pub const TIME: &[&str] = &[
    "time",
    "phasetime",
    "picktime",
    "peaktime",
    "arrivaltime",
    "origintime",
    "eventtime",
    "timestamp",
    "datetime",
    "timeutc",
    "utc",
    "times",
    "seconds",
    "epoch",
    "t",
    "date",
];
/// A pick's P or S label.
pub const PHASE: &[&str] = &["phase", "phasetype", "phasehint", "phasename", "type"];
/// What a row or message is, such as `pick` or `heartbeat`.
pub const KIND: &[&str] = &["type", "kind"];
/// A pick's own id.
pub const PICK_ID: &[&str] = &["pickid", "id", "uid", "pickindex", "index"];
/// A picker's confidence in a pick.
pub const SCORE: &[&str] =
    &["score", "phasescore", "pickscore", "probability", "prob", "peakvalue", "confidence", "snr"];
/// A pick's peak ground velocity, in metres a second.
pub const AMPLITUDE: &[&str] = &["amplitude", "phaseamplitude", "phaseamp", "amp", "pgv"];
/// A pick's peak ground acceleration, in metres a second squared.
pub const ACCELERATION: &[&str] = &["acceleration", "pga"];
/// A pick's peak amplitude in a digitiser's counts.
pub const COUNTS: &[&str] = &["amplitudecounts"];
/// The probability that a pick is P rather than S.
pub const P_PROBABILITY: &[&str] = &["pprobability"];
/// A real-valued reading.
pub const VALUE: &[&str] = &["value", "reading"];
/// A count of cases.
pub const CASES: &[&str] = &["count", "counts", "cases", "case", "events", "deaths"];
/// The people at risk.
pub const POPULATION: &[&str] = &["population", "pop", "exposure"];
/// Latitude in degrees.
pub const LATITUDE: &[&str] =
    &["latitude", "lat", "latitudedeg", "latdeg", "stationlatitude", "stla", "evla"];
/// Longitude in degrees.
pub const LONGITUDE: &[&str] =
    &["longitude", "lon", "long", "lng", "longitudedeg", "londeg", "stationlongitude", "stlo", "evlo"];
/// The first planar coordinate.
pub const X: &[&str] = &["x", "xkm", "xm", "easting"];
/// The second planar coordinate.
pub const Y: &[&str] = &["y", "ykm", "ym", "northing"];
/// A sensor's height above sea level. `z` is left out, since some programs count it up and others down.
pub const ELEVATION: &[&str] = &[
    "elevation",
    "elevationm",
    "elevationkm",
    "elevationft",
    "elev",
    "elevm",
    "elevkm",
    "elevft",
    "altitude",
    "altitudem",
    "alt",
    "stel",
];
/// A quake's depth in kilometres.
pub const DEPTH: &[&str] = &["depth", "depthkm", "depthm", "dep", "evdp", "z", "zkm"];
/// A quake's magnitude.
pub const MAGNITUDE: &[&str] = &["magnitude", "mag", "mw", "ml", "m"];

/// A name as it is compared: its letters and digits in lower case, without a unit in brackets.
pub fn key(name: &str) -> String {
    let bare = name.split(['(', '[']).next().unwrap_or(name);
    bare.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The position in `names` of the earliest alias that occurs there, compared by [`key`].
///
/// Two columns of that name are an error.
pub fn find(names: &[impl AsRef<str>], aliases: &[&str]) -> Result<Option<usize>> {
    let aliases: Vec<_> = aliases.iter().map(|alias| key(alias)).collect();
    let rank = |name: &str| {
        let name = key(name);
        aliases.iter().position(|alias| *alias == name)
    };
    let mut found: Vec<_> =
        names.iter().zip(0..).filter_map(|(name, at)| Some((rank(name.as_ref())?, at))).collect();
    found.sort_unstable();
    match found[..] {
        [(best, first), (next, second), ..] if best == next => Err(Error::Mismatch(format!(
            "columns {} and {} are both called {}; rename or remove one",
            first + 1,
            second + 1,
            quoted(names[first].as_ref())
        ))),
        _ => Ok(found.first().map(|&(_, at)| at)),
    }
}

/// The unit of length that a name ends in, as `x (m)` and `elevation_ft` do, by how many make a kilometre.
pub(crate) fn units_per_kilometre(name: &str) -> Option<f64> {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.skip(1).find_map(|word| match word.to_ascii_lowercase().as_str() {
        "km" | "kilometres" | "kilometers" => Some(1.0),
        "m" | "metres" | "meters" => Some(1000.0),
        "ft" | "feet" => Some(1000.0 / 0.3048),
        _ => None,
    })
}
