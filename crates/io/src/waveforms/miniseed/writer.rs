//! Writes miniSEED 2.

use std::{io::Write, path::Path};

use jiff::{Timestamp, tz::Offset};
use sparsense_core::Time;

use crate::{AtomicFile, Error, Result, error::quoted};

const RECORD_POWER: u8 = 12;
const HEADER_BYTES: usize = 128;
const INTEGERS: u8 = 3;

/// Writes one channel as miniSEED 2, in uncompressed 32-bit counts, through an [`AtomicFile`].
#[derive(Debug)]
pub struct MiniSeedWriter {
    file: AtomicFile,
    codes: String,
    rate: f64,
    records: u32,
}

impl MiniSeedWriter {
    /// The samples that fill a record.
    pub const RECORD_SAMPLES: usize = ((1 << RECORD_POWER) - HEADER_BYTES) / 4;

    /// Starts the file of a channel such as `XX.S1..HHZ`, at some samples a second.
    pub fn create(path: impl AsRef<Path>, id: &str, rate: f64) -> Result<Self> {
        sparsense_core::Error::check_range(
            (0.01..=30_000.0).contains(&rate),
            "the sample rate",
            "from 0.01 to 30,000",
            rate,
        )?;
        let codes = match id.split('.').collect::<Vec<_>>()[..] {
            [network, station, location, channel] => format!("{station:5}{location:2}{channel:3}{network:2}"),
            _ => String::new(),
        };
        if codes.len() != 12
            || !codes.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_".contains(&byte))
        {
            let cause = "miniSEED takes a network of up to 2 letters or digits and a station of up to 5";
            return Err(Error::Mismatch(format!("cannot write the channel {}: {cause}", quoted(id))));
        }
        Ok(Self { file: AtomicFile::create(path)?, codes, rate, records: 0 })
    }

    /// Adds consecutive samples.
    pub fn write(&mut self, start: Time, counts: &[i32]) -> Result<()> {
        for (counts, first) in counts.chunks(Self::RECORD_SAMPLES).zip((0..).step_by(Self::RECORD_SAMPLES)) {
            let time = Timestamp::from_microsecond(start.plus(f64::from(first) / self.rate).0);
            let time = Offset::UTC.to_datetime(time.map_err(|cause| Error::Mismatch(cause.to_string()))?);
            let micros = time.subsec_nanosecond() / 1000;
            // The header's rate is a ratio of two small numbers. Blockette 100 has it more closely.
            let divisor = (f64::from(i16::MAX) / self.rate).min(100.0).floor();
            self.records = self.records % 999_999 + 1;
            let mut record = format!("{:06}D {}", self.records, self.codes).into_bytes();
            let numbers =
                |numbers: &[i16]| numbers.iter().flat_map(|number| number.to_be_bytes()).collect::<Vec<_>>();
            record.extend(numbers(&[time.year(), time.day_of_year()]));
            record.extend([time.hour(), time.minute(), time.second(), 0].map(|part| part as u8));
            let ratio = [(self.rate * divisor).round() as i16, -divisor as i16];
            record.extend(numbers(&[(micros / 100) as i16, counts.len() as i16, ratio[0], ratio[1]]));
            record.extend([0, 0, 0, 3, 0, 0, 0, 0]);
            record.extend(numbers(&[HEADER_BYTES as i16, 48, 1000, 56]).into_iter().chain([
                INTEGERS,
                1,
                RECORD_POWER,
                0,
            ]));
            record.extend(numbers(&[1001, 64]).into_iter().chain([100, (micros % 100) as u8, 0, 0]));
            record.extend(numbers(&[100, 0]).into_iter().chain((self.rate as f32).to_be_bytes()));
            record.resize(HEADER_BYTES, 0);
            record.extend(counts.iter().flat_map(|count| count.to_be_bytes()));
            record.resize(1 << RECORD_POWER, 0);
            self.file.write_all(&record).map_err(|cause| self.file.error(cause))?;
        }
        Ok(())
    }

    /// Finishes the file and puts it in place.
    pub fn commit(self) -> Result<()> {
        self.file.commit()
    }
}
