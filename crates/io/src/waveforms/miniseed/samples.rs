//! The encodings of a record's samples (SEED manual 2.4, appendices B and D).

use super::header::{Fields, RecordHeader};

const TOO_FEW: &str = "it holds fewer samples than it says";
const FRAME_BYTES: usize = 64;
/// The most differences in a Steim frame.
const FRAME_SAMPLES: usize = 15 * 7;

/// Decodes the samples of a whole record.
pub(super) fn decode(header: &RecordHeader, record: &[u8], values: &mut Vec<f64>) -> Result<(), String> {
    if header.identifier.is_some() {
        let checksum = [&record[..28], &[0; 4], &record[32..]].into_iter().fold(0, crc32c::crc32c_append);
        if record[28..32] != checksum.to_le_bytes() {
            return Err("its checksum is wrong".into());
        }
    }
    let bytes = record.get(header.data_offset..).filter(|_| header.data_offset > 0).ok_or(TOO_FEW)?;
    let (data, count) = (Fields { bytes, is_big_endian: header.is_big_endian }, header.count);
    let mut ranged =
        |convert: fn(i32) -> f64| plain(data, count, values, |word| convert(u16::from_be_bytes(word).into()));
    let outcome = match header.encoding {
        13 => ranged(|word| f64::from((word & 0xfff) - 2048) / f64::from(1 << (word >> 12 & 7))),
        14 => ranged(|word| f64::from((word & 0xfff) - 2048) / f64::from(1 << (word >> 12))),
        16 => ranged(|word| f64::from(((word & 0x3fff) - 8191) << [0, 2, 4, 7][word as usize >> 14])),
        30 => ranged(|word| f64::from(word << 20 >> 20) * 2_f64.powi(10 - (word >> 12))),
        1 | 32 => plain(data, count, values, |bytes| i16::from_be_bytes(bytes).into()),
        2 | 12 => plain(data, count, values, |[a, b, c]| (i32::from_be_bytes([a, b, c, 0]) >> 8).into()),
        3 => plain(data, count, values, |bytes| i32::from_be_bytes(bytes).into()),
        4 => plain(data, count, values, |bytes| f32::from_be_bytes(bytes).into()),
        5 => plain(data, count, values, f64::from_be_bytes),
        10 => steim::<1>(data, count, values),
        11 => steim::<2>(data, count, values),
        other => return Err(format!("its encoding, number {other}, is not a known one")),
    };
    Ok(outcome?)
}

/// Samples of `N` bytes each, which `convert` takes with the most significant first.
pub(in crate::waveforms) fn plain<const N: usize>(
    data: Fields<'_>,
    count: usize,
    values: &mut Vec<f64>,
    convert: impl Fn([u8; N]) -> f64,
) -> Result<(), &'static str> {
    let words = data.bytes.as_chunks::<N>().0.get(..count).ok_or(TOO_FEW)?.iter();
    values.clear();
    if data.is_big_endian {
        values.extend(words.map(|&word| convert(word)));
    } else {
        values.extend(words.map(|word| convert(std::array::from_fn(|at| word[N - 1 - at]))));
    }
    Ok(())
}

/// Sums differences into a frame's samples.
struct Integrator<'a> {
    sample: i32,
    values: &'a mut [f64; FRAME_SAMPLES],
    filled: usize,
}

impl Integrator<'_> {
    /// Takes the `N` differences of `BITS` bits each at the low end of a word.
    #[inline(always)]
    fn unpack<const N: usize, const BITS: usize>(&mut self, word: u32) {
        for (at, value) in self.values[self.filled..][..N].iter_mut().enumerate() {
            self.sample = self.sample.wrapping_add((word << (32 - BITS * (N - at))) as i32 >> (32 - BITS));
            *value = self.sample.into();
        }
        self.filled += N;
    }

    /// False if the word's codes mean nothing.
    #[inline(always)]
    fn take<const VERSION: u8>(&mut self, code: u32, bytes: [u8; 4], is_big_endian: bool) -> bool {
        let word = if is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) };
        match (VERSION, code, word >> 30) {
            // Whole bytes and pairs of bytes stand in their order, whatever the order within a word.
            (_, 1, _) => self.unpack::<4, 8>(u32::from_be_bytes(bytes)),
            (_, 0, _) => {}
            (1, 2, _) => self.unpack::<2, 16>(if is_big_endian { word } else { word.rotate_left(16) }),
            (1, ..) => self.unpack::<1, 32>(word),
            (_, 2, 1) => self.unpack::<1, 30>(word),
            (_, 2, 2) => self.unpack::<2, 15>(word),
            (_, 2, 3) => self.unpack::<3, 10>(word),
            (_, 3, 0) => self.unpack::<5, 6>(word),
            (_, 3, 1) => self.unpack::<6, 5>(word),
            (_, 3, 2) => self.unpack::<7, 4>(word),
            _ => return false,
        }
        true
    }
}

fn steim<const VERSION: u8>(
    data: Fields<'_>,
    count: usize,
    values: &mut Vec<f64>,
) -> Result<(), &'static str> {
    let frames = data.bytes.as_chunks::<FRAME_BYTES>().0;
    let word = |offset| data.at(offset).map(i32::from_be_bytes).ok_or(TOO_FEW);
    let (first, last) = (word(4)?, word(8)?);
    if count > frames.len() * FRAME_SAMPLES {
        return Err(TOO_FEW);
    }
    values.resize(count + FRAME_SAMPLES, 0.0);
    let (mut filled, mut sample, mut has_begun) = (0, 0, false);
    for (index, frame) in frames.iter().enumerate() {
        if filled >= count {
            break;
        }
        let room = values[filled..].first_chunk_mut().expect("there is room for a frame more");
        let (codes, mut sums) =
            (word(index * FRAME_BYTES)? as u32, Integrator { sample, values: room, filled: 0 });
        let is_sound = frame.as_chunks().0.iter().enumerate().skip(if index == 0 { 3 } else { 1 }).all(
            #[inline(always)]
            |(at, &bytes)| sums.take::<VERSION>(codes >> (30 - 2 * at) & 3, bytes, data.is_big_endian),
        );
        // The first difference is from the record before, so the first sample is stated instead.
        if !has_begun && sums.filled > 0 {
            let shift = first.wrapping_sub(sums.values[0] as i32);
            sums.values[..sums.filled]
                .iter_mut()
                .for_each(|value| *value = (*value as i32).wrapping_add(shift).into());
            (sums.sample, has_begun) = (sums.sample.wrapping_add(shift), true);
        }
        (filled, sample) = (filled + sums.filled, sums.sample);
        if !is_sound && filled < count {
            return Err("its compressed samples cannot be read");
        }
    }
    values.truncate(count);
    match values.last() {
        _ if filled < count => Err(TOO_FEW),
        // Some digitisers leave the last sample unstated.
        Some(&value) if value != f64::from(last) && last != 0 => {
            Err("its samples do not end at the value that it states")
        }
        _ => Ok(()),
    }
}
