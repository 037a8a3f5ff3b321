//! The headers of miniSEED 2 (SEED manual 2.4, chapter 8) and miniSEED 3 (FDSN, 2023).

use std::ops::Range;

use sparsense_core::Time;

use crate::waveforms::{
    RATES,
    chunk::{channel_id, day_of_year},
};

/// The bytes that [`starts_record`] looks at.
pub(super) const FIXED_BYTES: usize = 48;
/// The longest record that is taken.
pub(super) const LONGEST: usize = 1 << 24;
const STEIM_1: u8 = 10;

/// Numbers in one byte order.
#[derive(Clone, Copy)]
pub(in crate::waveforms) struct Fields<'a> {
    pub bytes: &'a [u8],
    pub is_big_endian: bool,
}

impl Fields<'_> {
    /// The bytes at an offset, most significant first.
    #[inline(always)]
    pub fn at<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        let mut bytes = *self.bytes.get(offset..)?.first_chunk()?;
        if !self.is_big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }

    fn unsigned(&self, offset: usize) -> Option<usize> {
        self.at(offset).map(|bytes| u16::from_be_bytes(bytes).into())
    }

    /// A year, a day of the year, an hour, a minute and a second.
    fn date(&self, offset: usize) -> Option<Time> {
        let (year, day) = (self.unsigned(offset)? as i64, self.unsigned(offset + 2)? as i64);
        let [hour, minute, second] = self.bytes.get(offset + 4..)?.first_chunk()?.map(i64::from);
        let is_date = (1900..=2200).contains(&year)
            && (1..=366).contains(&day)
            && hour < 24
            && minute < 60
            && second <= 60;
        is_date
            .then(|| Time(day_of_year(year, day).0 + (3600 * hour + 60 * minute + second) * Time::PER_SECOND))
    }
}

/// What a record says of itself.
#[derive(Clone, Debug)]
pub(in crate::waveforms) struct RecordHeader {
    pub start: Time,
    pub rate: f64,
    pub count: usize,
    /// In bytes. Old records do not say, and then it is 0.
    pub length: usize,
    pub(super) encoding: u8,
    pub(super) is_big_endian: bool,
    pub(super) data_offset: usize,
    /// Where a record of version 3 has its identifier.
    pub(super) identifier: Option<Range<usize>>,
}

/// The fields of the record that these bytes start, and its time to the second.
fn recognise(bytes: &[u8]) -> Option<(Fields<'_>, Time)> {
    let dated = |is_big_endian, offset| {
        let fields = Fields { bytes, is_big_endian };
        Some((fields, fields.date(offset)?))
    };
    match bytes.first_chunk::<8>()? {
        [b'M', b'S', 3, ..] => dated(false, 8),
        [number @ .., b'D' | b'R' | b'Q' | b'M', b' ' | 0]
            if number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b' ' | 0)) =>
        {
            dated(true, 20).or_else(|| dated(false, 20))
        }
        _ => None,
    }
}

pub(in crate::waveforms) fn starts_record(bytes: &[u8]) -> bool {
    recognise(bytes).is_some()
}

impl RecordHeader {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (fields, second) = recognise(bytes)?;
        let header =
            if bytes[0] == b'M' { Self::version_3(fields, second) } else { Self::version_2(fields, second) };
        header.filter(|header| header.length <= LONGEST)
    }

    fn version_2(fields: Fields<'_>, second: Time) -> Option<Self> {
        const CORRECTION_APPLIED: u8 = 0b10;
        let [factor, multiplier] =
            [fields.at(32)?, fields.at(34)?].map(|bytes| f64::from(i16::from_be_bytes(bytes)));
        let rate = if factor < 0.0 { -factor.recip() } else { factor };
        let correction =
            i32::from_be_bytes(fields.at(40)?) * i32::from(fields.bytes[36] & CORRECTION_APPLIED == 0);
        let mut header = Self {
            start: Time(second.0 + 100 * (fields.unsigned(28)? as i64 + i64::from(correction))),
            rate: if multiplier < 0.0 { -rate / multiplier } else { rate * multiplier.max(1.0) },
            count: fields.unsigned(30)?,
            length: 0,
            encoding: STEIM_1,
            is_big_endian: fields.is_big_endian,
            data_offset: fields.unsigned(44)?,
            identifier: None,
        };
        let (mut at, mut least) = (fields.unsigned(46)?, FIXED_BYTES);
        while at >= least
            && let Some(&[.., first, second, third, _]) =
                fields.bytes.get(at..).and_then(<[u8]>::first_chunk::<8>)
        {
            match fields.unsigned(at)? {
                100 => header.rate = f32::from_be_bytes(fields.at(at + 4)?).into(),
                1000 if (6..=24).contains(&third) => {
                    let is_big_endian = if second <= 1 { second == 1 } else { fields.is_big_endian };
                    header = Self { encoding: first, is_big_endian, length: 1 << third, ..header };
                }
                1000 => return None,
                1001 => header.start.0 += i64::from(second as i8),
                _ => {}
            }
            (at, least) = (fields.unsigned(at + 2)?, at + 4);
        }
        Some(header)
    }

    fn version_3(fields: Fields<'_>, second: Time) -> Option<Self> {
        const FIXED: usize = 40;
        let count = |offset| fields.at(offset).map(|bytes| u32::from_be_bytes(bytes) as usize);
        let (data_bytes, rate, encoding) = (count(36)?, f64::from_be_bytes(fields.at(16)?), fields.bytes[15]);
        let identifier = FIXED..FIXED + usize::from(fields.bytes[33]);
        let data_offset = identifier.end + fields.unsigned(34)?;
        Some(Self {
            start: Time(second.0 + (count(4)? as i64 + 500) / 1000),
            rate: if rate < 0.0 { -rate.recip() } else { rate },
            count: count(24)?,
            length: data_offset.checked_add(data_bytes)?,
            encoding,
            is_big_endian: encoding >= STEIM_1,
            data_offset,
            identifier: Some(identifier),
        })
    }

    /// Whether it holds samples, rather than a log or nothing.
    pub fn has_samples(&self) -> bool {
        const TEXT_AND_OPAQUE: [u8; 2] = [0, 100];
        self.count > 0 && RATES.contains(&self.rate) && !TEXT_AND_OPAQUE.contains(&self.encoding)
    }

    /// The time after its last sample.
    pub fn end(&self) -> Time {
        self.start.plus(self.count as f64 / self.rate)
    }

    /// Writes the id of the channel of this header's whole record.
    pub fn id(&self, record: &[u8], id: &mut String) {
        let Some(identifier) = self.identifier.clone() else {
            return channel_id([18..20, 8..13, 13..15, 15..18].map(|code| &record[code]), id);
        };
        let name = &record[identifier];
        let codes =
            name.strip_prefix(b"FDSN:").map(|codes| codes.split(|&byte| byte == b'_').collect::<Vec<_>>());
        match codes.as_deref() {
            Some([network, station, location, channel @ ..]) => {
                channel_id([network, station, location, &channel.concat()], id)
            }
            _ => channel_id([b"", name, b"", b""], id),
        }
    }
}
