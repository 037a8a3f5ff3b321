//! Samples as they are handed on.

use sparsense_core::{Motion, Time};

/// Consecutive samples of one channel, or of all the channels of a device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chunk<'a> {
    /// The number of its id, counting from 0 in order of first appearance.
    pub sensor: usize,
    /// A device's id, or a channel's as `NETWORK.STATION.LOCATION.CHANNEL`.
    pub id: &'a str,
    /// For a channel, its location and instrument codes, such as `00.HH`. For a device, nothing.
    pub instrument: &'a str,
    /// A letter for each of the channels. `Z` is vertical.
    pub components: &'a str,
    /// The time of the first sample.
    pub start: Time,
    /// How many seconds `start` may be off.
    pub jitter: f64,
    /// Samples a second.
    pub rate: f64,
    /// How many values make one sample; never 0.
    pub channels: usize,
    /// One sample after another. NaN is a missing value.
    pub values: &'a [f64],
    /// The metres a second, or metres a second squared, in one unit of `values`, if the format says.
    pub unit: Option<(f64, Motion)>,
}

impl<'a> Chunk<'a> {
    /// Samples in counts of the channel `NETWORK.STATION.LOCATION.CHANNEL`.
    pub(super) fn of_channel(sensor: usize, id: &'a str, start: Time, rate: f64, values: &'a [f64]) -> Self {
        let code = id.splitn(3, '.').nth(2).unwrap_or(".");
        let (instrument, components) = match code.as_bytes().last() {
            Some(last) if last.is_ascii_alphanumeric() => code.split_at(code.len() - 1),
            _ => (code, "?"),
        };
        Self { sensor, id, instrument, components, start, jitter: 0.0, rate, channels: 1, values, unit: None }
    }

    /// The time after its last sample.
    pub fn end(&self) -> Time {
        self.start.plus((self.values.len() / self.channels) as f64 / self.rate)
    }
}

/// `NETWORK.STATION.LOCATION.CHANNEL`, from codes padded with blanks or ended by a zero.
pub(super) fn channel_id(codes: [&[u8]; 4], id: &mut String) {
    id.clear();
    for code in codes {
        let code = code.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii();
        let letters =
            code.iter().filter(|byte| byte.is_ascii_graphic() && code != b"--" && code != b"-12345");
        id.extend(letters.map(|&byte| if byte == b'.' { '_' } else { char::from(byte) }));
        id.push('.');
    }
    id.pop();
}

/// The start of a day of a year, which counts from 1.
pub(super) fn day_of_year(year: i64, day: i64) -> Time {
    let leap_days = |year: i64| year / 4 - year / 100 + year / 400;
    Time((365 * (year - 1970) + leap_days(year - 1) - leap_days(1969) + day - 1) * 86_400 * Time::PER_SECOND)
}
