//! The encodings of a record's samples (SEED manual 2.4, appendices B and D).

use sparsense_core::vectorised;

use super::header::{Fields, RecordHeader};

const TOO_FEW: &str = "it holds fewer samples than it says";
const FRAME_BYTES: usize = 64;
/// More than any Steim frame holds.
const FRAME_SAMPLES: usize = 128;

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
        10 => steim(data, &STEIM_1, count, values),
        11 => steim(data, &STEIM_2, count, values),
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

/// How a Steim word holds its differences.
#[derive(Clone, Copy)]
struct Packing {
    count: usize,
    /// The shifts that bring each difference to the top of the word, and then to the bottom.
    up: [u32; 8],
    down: u32,
}

impl Packing {
    /// A word whose codes mean nothing.
    const BROKEN: Self = Self { count: 0, up: [0; 8], down: 1 };

    const fn of(count: usize, bits: usize) -> Self {
        let (mut up, mut at) = ([0; 8], 0);
        while at < count {
            up[at] = (32 - bits * (count - at)) as u32;
            at += 1;
        }
        Self { count, up, down: 32 - bits as u32 }
    }
}

/// By a word's code in its frame, and then by its own top two bits.
type Packings = [[Packing; 4]; 4];
const STEIM_1: Packings =
    [[Packing::of(0, 32); 4], [Packing::of(4, 8); 4], [Packing::of(2, 16); 4], [Packing::of(1, 32); 4]];
const STEIM_2: Packings = [
    STEIM_1[0],
    STEIM_1[1],
    [Packing::BROKEN, Packing::of(1, 30), Packing::of(2, 15), Packing::of(3, 10)],
    [Packing::of(5, 6), Packing::of(6, 5), Packing::of(7, 4), Packing::BROKEN],
];

/// Every word is unpacked alike, since a branch on its kind would mostly be mispredicted.
fn steim(
    data: Fields<'_>,
    packings: &Packings,
    count: usize,
    values: &mut Vec<f64>,
) -> Result<(), &'static str> {
    let frames = data.bytes.as_chunks::<FRAME_BYTES>().0;
    let word = |offset| data.at(offset).map(i32::from_be_bytes).ok_or(TOO_FEW);
    let (first, last) = (word(4)?, word(8)?);
    values.resize(count.min(frames.len() * FRAME_SAMPLES), 0.0);
    let values = &mut values[..];
    vectorised!(|| {
        let (mut differences, mut sample, mut done) = ([0; FRAME_SAMPLES + 8], first, 0);
        for (index, frame) in frames.iter().enumerate() {
            let (codes, mut filled) = (word(index * FRAME_BYTES)? as u32, 0);
            for (at, &bytes) in frame.as_chunks().0.iter().enumerate().skip(if index == 0 { 3 } else { 1 }) {
                let code = (codes >> (30 - 2 * at) & 3) as usize;
                // Whole bytes and pairs of bytes stand in their order, whatever the order within a word.
                let word = match code {
                    _ if data.is_big_endian => u32::from_be_bytes(bytes),
                    1 => u32::from_be_bytes(bytes),
                    2 if packings[2][0].count == 2 => u32::from_le_bytes(bytes).rotate_left(16),
                    _ => u32::from_le_bytes(bytes),
                };
                let packing = &packings[code][word as usize >> 30];
                if packing.down == Packing::BROKEN.down && done + filled < count {
                    return Err("its compressed samples cannot be read");
                }
                for (difference, up) in differences[filled % FRAME_SAMPLES..][..8].iter_mut().zip(packing.up)
                {
                    *difference = (word.wrapping_shl(up) as i32).wrapping_shr(packing.down);
                }
                filled += packing.count;
            }
            // The first difference is from the record before, so the first sample is stated instead.
            if done == 0 {
                differences[0] = 0;
            }
            for (value, &difference) in values[done..].iter_mut().zip(&differences[..filled]) {
                sample = sample.wrapping_add(difference);
                *value = sample.into();
            }
            done += filled;
            if done >= count {
                // Some digitisers leave the last sample unstated.
                let is_sound = sample == last || last == 0;
                return if is_sound {
                    Ok(())
                } else {
                    Err("its samples do not end at the value that it states")
                };
            }
        }
        Err(TOO_FEW)
    })
}
