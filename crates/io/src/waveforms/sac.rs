//! The header of a binary SAC file, of version 6 or 7.

use sparsense_core::Time;

use super::{
    RATES,
    chunk::{channel_id, day_of_year},
    miniseed::Fields,
};

pub(super) const HEADER_BYTES: usize = 632;
const UNDEFINED: i32 = -12345;
/// The values of `idep` for displacement, velocity and acceleration.
const CORRECTED: std::ops::RangeInclusive<i32> = 6..=8;

#[derive(Clone, Debug)]
pub(super) struct SacHeader {
    pub id: String,
    pub start: Time,
    pub rate: f64,
    pub count: u64,
    pub is_big_endian: bool,
    /// Whether the instrument has been removed. The format's nanometres are so often ignored that the unit is unknown.
    pub is_corrected: bool,
}

impl SacHeader {
    /// `None` unless the bytes start an evenly sampled time series. A station without a name is called `name`.
    pub fn parse(bytes: &[u8], name: &str) -> Option<Self> {
        let bytes = bytes.get(..HEADER_BYTES)?;
        let integer = |fields: Fields<'_>, index: usize| {
            fields.at(280 + 4 * index).map_or(UNDEFINED, i32::from_be_bytes)
        };
        let orders = [false, true].map(|is_big_endian| Fields { bytes, is_big_endian });
        let fields = orders.into_iter().find(|&fields| matches!(integer(fields, 6), 6 | 7))?;
        let real = |index: usize| fields.at(4 * index).map(f32::from_be_bytes);
        let begin = real(5).filter(|&begin| begin != UNDEFINED as f32).map_or(0.0, f64::from);
        // The shortest decimal is what was meant: 0.01, not 0.00999999978.
        let step: f64 = real(0)?.to_string().parse().ok()?;
        let round = (1e3 / step).round() / 1e3;
        let rate = if (round * step - 1.0).abs() < 3e-7 { round } else { step.recip() };
        let [kind, is_even, count] = [15, 35, 9].map(|index| integer(fields, index));
        if !(matches!(kind, 1 | UNDEFINED) && is_even != 0 && RATES.contains(&rate) && begin.abs() < 1e11) {
            return None;
        }
        let [year, day, hour, minute, second, milli] =
            [0, 1, 2, 3, 4, 5].map(|index| i64::from(integer(fields, index)));
        let reference = if (0..=9998).contains(&year) && (1..=366).contains(&day) {
            let millis = [(hour, 3_600_000), (minute, 60_000), (second, 1000), (milli, 1)]
                .map(|(count, each)| count.max(0) * each);
            Time(
                day_of_year(if year < 100 { year + 1900 } else { year }, day).0
                    + 1000 * millis.iter().sum::<i64>(),
            )
        } else {
            Time(0)
        };
        let [network, station, location, channel] = [608, 440, 464, 600].map(|at| &bytes[at..at + 8]);
        let is_named = !station.starts_with(b"-12345") && station.iter().any(u8::is_ascii_graphic);
        let mut id = String::new();
        channel_id([network, if is_named { station } else { name.as_bytes() }, location, channel], &mut id);
        let (start, is_corrected) = (reference.plus(begin), CORRECTED.contains(&integer(fields, 16)));
        Some(Self {
            id,
            start,
            rate,
            count: count.try_into().ok()?,
            is_big_endian: fields.is_big_endian,
            is_corrected,
        })
    }
}
