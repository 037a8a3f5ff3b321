//! The rough likelihood ratio of every trial source and origin time, updated per pick.
//!
//! Each source keeps its last sixteen origin-time bins, which slide as time passes. A pick adds its
//! log ratio to two bins of each source in range, so its cost does not grow with the network.

use std::sync::LazyLock;

use sparsense_core::{Point, Time};

use super::{
    Waves,
    arrival_table::{
        ArrivalTable, BIN_DEVIATIONS, BINS, EVEN_ODDS, LatticeScale, SiteArrival, TICKS_PER_BIN, TrialSource,
        UNITS, bin_seconds,
    },
    fit::Start,
    geometry::NEIGHBOURHOOD,
    labels::label_of,
    propagation::{P, Propagation, S},
};
use crate::picks::{bursts::quick_ln, history::RecentPick};

const BIN_BYTES: usize = size_of::<u16>();
const SOURCE_BYTES: usize = BINS as usize * BIN_BYTES;
/// Above this many sensors, each source of the first lattice has more than a neighbourhood in range.
const LARGE_NETWORK: f64 = 60_000.0;
/// Sources of the second lattice, for faint and wide events, have this many times more in range.
const WIDE: usize = 16;

/// What a pick adds to two bins, one in each half of a word, by its place between them.
type Increments = [u32; TICKS_PER_BIN as usize];

/// By the sum of a link's stored log odds and its pick's.
static INCREMENTS: LazyLock<[Increments; 512]> = LazyLock::new(|| {
    let increment = |odds: usize, bins_off: f32| {
        let log_odds =
            (odds as i32 - 2 * EVEN_ODDS) as f32 / UNITS - 0.5 * (bins_off * BIN_DEVIATIONS as f32).powi(2);
        (log_odds.exp().ln_1p() * UNITS).round() as u32
    };
    let past = |tick: usize| (tick as f32 + 0.5) / TICKS_PER_BIN as f32;
    std::array::from_fn(|odds| {
        std::array::from_fn(|tick| increment(odds, past(tick)) | increment(odds, 1.0 - past(tick)) << 16)
    })
});

#[derive(Debug)]
pub(crate) struct SourceScreen {
    lattices: Vec<ArrivalTable>,
    /// By clock.
    sources: Vec<Vec<TrialSource>>,
    /// Ticks per microsecond of each clock.
    clocks: Vec<f64>,
    crossing: f64,
}

/// The running sums of one clock's sources: each source's bins, oldest first.
#[derive(Clone, Debug)]
pub(crate) struct OriginBins {
    /// Little-endian 16-bit sums, as bytes so that one addition can serve two neighbours.
    bytes: Vec<u8>,
    newest_bin: i64,
}

/// A source and origin time that passed the screen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScreenedSource {
    pub score: f32,
    pub origin: Time,
    source: TrialSource,
}

impl ScreenedSource {
    /// The place and the radius of the sensors that could have felt it by `now`.
    pub fn felt_by(&self, waves: &Waves, now: Time) -> (Point, f64) {
        let TrialSource { centre, time_error, max_distance, .. } = self.source;
        let reached = 1.5 * (now.since(self.origin) + 4.0 * time_error) / waves.model.slowness[P].mean;
        (centre, reached.max(2.0 * waves.geometry.spacing).min(1.6 * max_distance))
    }

    /// A start for a gather around that place, whose reference time is the origin.
    pub fn start(&self, waves: &Waves) -> Start {
        Start::at(waves, [0.0, 0.0, waves.model.depth.mean], 0.0, self.source.time_error, self.source.size)
    }
}

impl OriginBins {
    fn new(sources: usize) -> Self {
        Self { bytes: vec![0; sources * SOURCE_BYTES], newest_bin: i64::MIN }
    }

    /// Slides the bins on to `tick`, and returns how far into the newest one that is.
    #[inline]
    fn advance(&mut self, tick: i64) -> u32 {
        let bin = tick.div_euclid(TICKS_PER_BIN.into());
        if bin > self.newest_bin {
            let dropped =
                bin.saturating_sub(std::mem::replace(&mut self.newest_bin, bin)).min(BINS.into()) as usize;
            self.bytes.copy_within(dropped * BIN_BYTES.., 0);
            let sources = self.bytes.as_chunks_mut::<BIN_BYTES>().0.as_chunks_mut::<{ BINS as usize }>().0;
            match dropped {
                1 => sources.iter_mut().for_each(|bins| bins[BINS as usize - 1] = [0; BIN_BYTES]),
                _ => sources.iter_mut().for_each(|bins| bins[BINS as usize - dropped..].fill([0; BIN_BYTES])),
            }
        }
        tick.rem_euclid(TICKS_PER_BIN.into()) as u32
    }

    /// Adds a pick along `links`, `offset` ticks past their places. Returns the best score above
    /// `best` and the number of its bin. `due_scale` is in 256ths.
    #[inline(never)]
    fn add(
        &mut self,
        links: &[SiteArrival],
        offset: u32,
        increments: &[Increments; 256],
        due_scale: i32,
        mut best: i32,
    ) -> Option<(i32, u32)> {
        let (bytes, mut found) = (self.bytes.as_mut_slice(), None);
        for link in links {
            let place = link.place.wrapping_add(offset);
            let first_byte = (place / TICKS_PER_BIN) as usize * BIN_BYTES;
            let pair: &mut [u8; 4] = bytes.get_mut(first_byte..first_byte + 4)?.try_into().ok()?;
            let sums = u32::from_le_bytes(*pair)
                .wrapping_add(increments[usize::from(link.odds)][(place % TICKS_PER_BIN) as usize]);
            *pair = sums.to_le_bytes();
            let (first, second) = (sums & 0xffff, sums >> 16);
            let score =
                (first.max(second) as i32).wrapping_sub(i32::from(link.due).wrapping_mul(due_scale) >> 8);
            if score > best {
                std::hint::cold_path();
                (best, found) = (score, Some((score, place / TICKS_PER_BIN + u32::from(second > first))));
            }
        }
        found
    }
}

impl SourceScreen {
    /// Builds the screen for a propagation model. Sensors that are not `online` are not expected to pick.
    pub fn new(waves: &Waves, online: &[bool], interval: f64) -> Self {
        let sensors = waves.geometry.points.len();
        let most = (sensors * 5).div_ceil(6).max(sensors.min(16));
        let in_range =
            ((NEIGHBOURHOOD as f64 * (sensors as f64 / LARGE_NETWORK).max(1.0).powf(0.7)) as usize).min(most);
        let near = LatticeScale {
            in_range,
            strength: waves.model.sizes.typical(1.0).strength,
            waves: &[P, S],
            interval,
            share: 0.9,
        };
        let wide = LatticeScale {
            in_range: (WIDE * in_range).min(most),
            strength: near.strength.min(0.2),
            waves: &[P],
            interval,
            share: 0.1,
        };
        let (scales, mut sources) = ([Some(near), (sensors >= 6 * in_range).then_some(wide)], Vec::new());
        let lattices: Vec<_> = scales
            .into_iter()
            .flatten()
            .map(|scale| ArrivalTable::new(waves, online, scale, &mut sources))
            .collect();
        let clocks = (0..sources.len() as u8)
            .map(|clock| f64::from(TICKS_PER_BIN) / (bin_seconds(waves, clock) * Time::PER_SECOND as f64));
        Self { lattices, sources, clocks: clocks.collect(), crossing: waves.crossing() }
    }

    fn bin_seconds(&self, clock: usize) -> f64 {
        f64::from(TICKS_PER_BIN) / (self.clocks[clock] * Time::PER_SECOND as f64)
    }

    /// No sum holds a pick that is older than this many seconds.
    pub fn memory(&self) -> f64 {
        f64::from(BINS + 1) * self.bin_seconds(self.clocks.len() - 1)
    }

    pub fn empty_sums(&self) -> Vec<OriginBins> {
        self.sources.iter().map(|sources| OriginBins::new(sources.len())).collect()
    }

    /// Reads one word of each cache line that a pick on this sensor will follow.
    #[inline]
    pub fn touch(&self, sensor: u32) -> u32 {
        const LINKS_PER_LINE: usize = 8;
        let lists = |lattice: &ArrivalTable| {
            let site = lattice.site_of[sensor as usize] as usize;
            let first_run = lattice.runs.get(site).first().map_or(0, |run| run.length.into());
            lattice
                .links
                .get(site)
                .iter()
                .step_by(LINKS_PER_LINE)
                .fold(first_run, |word, link| word ^ link.place)
        };
        self.lattices.iter().map(lists).fold(0, |word, more| word ^ more)
    }

    /// Adds a pick, and returns the best source that it supports if that scores above `gate`.
    pub fn add(
        &self,
        sums: &mut [OriginBins],
        model: &Propagation,
        entry: &RecentPick,
        online_share: f32,
        gate: f32,
    ) -> Option<ScreenedSource> {
        let (sensor, label) = (entry.pick.sensor as usize, label_of(&entry.pick));
        let by_chance = entry.screened_at? * self.crossing as f32;
        let (correction, due_scale) = (model.correction(entry.pick.sensor), (256.0 * online_share) as i32);
        let of_wave = |wave: usize| {
            let log_odds = quick_ln(correction.gain[wave] * model.labels.get(wave, label) as f32 / by_chance);
            let increments =
                INCREMENTS[((UNITS * log_odds) as i32 + EVEN_ODDS).clamp(0, 255) as usize..].first_chunk();
            (f64::from(correction.delay[wave]) * Time::PER_SECOND as f64, increments.expect("256 follow"))
        };
        let waves = [of_wave(P), of_wave(S)];
        let (mut best, mut found) = ((gate * UNITS).max(-1e6) as i32, None);
        for lattice in &self.lattices {
            let site = lattice.site_of[sensor] as usize;
            let mut rest = lattice.links.get(site);
            for run in lattice.runs.get(site) {
                let (links, (delay, increments)) =
                    (rest.split_off(..usize::from(run.length))?, waves[usize::from(run.wave)]);
                let (clock, bin_ticks) = (usize::from(run.clock), TICKS_PER_BIN as i32);
                let within = sums[clock].advance((entry.pick.time.0 as f64 * self.clocks[clock]) as i64);
                let offset = within
                    + (bin_ticks - ((delay * self.clocks[clock]) as i32).clamp(-bin_ticks, bin_ticks)) as u32;
                if let Some((score, bin)) = sums[clock].add(links, offset, increments, due_scale, best) {
                    (best, found) = (score, Some((run.clock, bin, within)));
                }
            }
        }
        found.map(|(clock, bin, within)| {
            let source = self.sources[usize::from(clock)][(bin / BINS) as usize];
            // A pick with no lag and no delay falls in the third newest bin.
            let bins_back =
                f64::from(BINS - 3) - f64::from(bin % BINS) + f64::from(within) / f64::from(TICKS_PER_BIN);
            let origin =
                entry.pick.time.plus(-bins_back * self.bin_seconds(clock.into()) - source.first_arrival);
            ScreenedSource { score: best as f32 / UNITS, origin, source }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;
    use crate::testing::quick;

    proptest! {
        #![proptest_config(quick())]

        #[test]
        fn sliding_bins_match_bins_that_never_move(picks in prop::collection::vec((0..300_i64, 0..3_u32, 0..=224_u32, any::<u8>()), 1..200)) {
            let (mut sums, mut bins, mut now) = (OriginBins::new(3), HashMap::new(), -1000);
            let increments = INCREMENTS[100..].first_chunk().unwrap();
            for (wait, source, place, odds) in picks {
                now += wait * wait / 300;
                let tick = now + i64::from(place);
                let expected = [0, 1].map(|side| {
                    let sum = bins.entry((source, tick.div_euclid(16) + side)).or_insert(0);
                    *sum += increments[usize::from(odds)][tick.rem_euclid(16) as usize] >> (16 * side) & 0xffff;
                    *sum as i32
                });
                let (within, link) = (sums.advance(now), SiteArrival { place: source * 256 + place, odds, due: 0 });
                prop_assert_eq!(sums.add(&[link], within, increments, 256, -1).unwrap().0, expected[0].max(expected[1]));
            }
        }
    }
}
