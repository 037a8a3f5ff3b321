//! The rough likelihood ratio of every trial source and origin time, updated per pick.
//!
//! Each source has a ring of origin-time bins that fills one cache line. A pick adds its worth to two
//! bins of each source that hears it, so its cost does not grow with the network. A bin holds its lap
//! of the ring in its high bits, and taking a maximum with the current lap clears it when it is stale.

use std::sync::LazyLock;

use sparsense_core::Time;

use super::{
    fit::Seed,
    law::{Law, P, S},
    links::{
        BIN_DEVIATIONS, EVEN_ODDS, Link, Links, RING, Scale, TICKS_PER_BIN, TrialSource, UNITS, bin_seconds,
    },
    terrain::Terrain,
};
use crate::picks::{bursts::quick_ln, history::Entry};

const LAP_TICKS: u32 = RING * TICKS_PER_BIN;
const LAP_SHIFT: u32 = 14;
/// Ticks are counted from the start of an era of this many, which keeps laps within their bits.
const ERA_TICKS: i64 = 1 << 24;
/// Sensors that a source of the first lattice hears, in networks of up to `LARGE_NETWORK`.
const HEARD: f64 = 48.0;
const LARGE_NETWORK: f64 = 60_000.0;
/// Sources of the second lattice, for faint and wide events, hear this many times more.
const WIDE: usize = 16;

/// What a pick adds to two bins, by its place between them.
type Worths = [[u8; 2]; TICKS_PER_BIN as usize];

/// By the sum of a link's stored log odds and its pick's.
static WORTHS: LazyLock<[Worths; 512]> = LazyLock::new(|| {
    let worth = |odds: usize, bins_off: f32| {
        let log_odds =
            (odds as i32 - 2 * EVEN_ODDS) as f32 / UNITS - 0.5 * (bins_off * BIN_DEVIATIONS as f32).powi(2);
        (log_odds.exp().ln_1p() * UNITS).round() as u8
    };
    let past = |tick: usize| (tick as f32 + 0.5) / TICKS_PER_BIN as f32;
    std::array::from_fn(|odds| {
        std::array::from_fn(|tick| [worth(odds, past(tick)), worth(odds, 1.0 - past(tick))])
    })
});

#[derive(Debug)]
pub(crate) struct Screen {
    lattices: Vec<Links>,
    sources: Vec<TrialSource>,
    /// Ticks per microsecond of each clock.
    clocks: Vec<f64>,
    /// The typical seconds that a front takes over the sensors that a source hears.
    pub crossing_seconds: f64,
}

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Ring([u32; RING as usize]);

/// The screen's running sums.
#[derive(Clone, Debug)]
pub(crate) struct Rings {
    rings: Vec<Ring>,
    /// The first tick of each clock's era.
    eras: Vec<i64>,
}

/// A source and origin time that passed the screen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub score: f32,
    pub seed: Seed,
}

impl Ring {
    /// Adds to the bin of `tick` and the next, and returns their sums.
    #[inline(always)]
    fn add(&mut self, tick: u32, worths: &Worths) -> [i32; 2] {
        let [first, second] = worths[(tick % TICKS_PER_BIN) as usize];
        let mut add = |tick: u32, worth: u8| {
            let (lap, sum) =
                ((tick / LAP_TICKS) << LAP_SHIFT, &mut self.0[(tick / TICKS_PER_BIN % RING) as usize]);
            *sum = (*sum).max(lap).wrapping_add(worth.into());
            sum.wrapping_sub(lap) as i32
        };
        [add(tick, first), add(tick.wrapping_add(TICKS_PER_BIN), second)]
    }
}

/// Adds a pick at tick `now` along `links`. Returns the best score above `best`, with its source and bin.
#[inline(never)]
fn add_run(
    rings: &mut [Ring],
    links: &[Link],
    now: u32,
    worths: &[Worths; 256],
    due_scale: i32,
    mut best: i32,
) -> Option<(i32, u32, u32)> {
    let mut found = None;
    for link in links {
        let tick = now.wrapping_sub(link.lag.into());
        let [first, second] = rings[link.source as usize].add(tick, &worths[usize::from(link.odds)]);
        let score = first.max(second).wrapping_sub(i32::from(link.due).wrapping_mul(due_scale) >> 8);
        if score > best {
            std::hint::cold_path();
            (best, found) =
                (score, Some((score, link.source, tick / TICKS_PER_BIN + u32::from(second > first))));
        }
    }
    found
}

impl Screen {
    /// Builds the screen for a law. Sensors that are not `online` are not expected to pick.
    pub fn new(terrain: &Terrain, law: &Law, online: &[bool]) -> Self {
        let sensors = terrain.points.len();
        let most = (sensors * 5).div_ceil(6).max(sensors.min(16));
        let heard = ((HEARD * (sensors as f64 / LARGE_NETWORK).max(1.0).powf(0.7)) as usize).min(most);
        let near = Scale { heard, strength: law.sizes.typical().strength, waves: &[P, S], share: 0.9 };
        let wide = Scale {
            heard: (WIDE * heard).min(most),
            strength: near.strength.min(0.2),
            waves: &[P],
            share: 0.1,
        };
        let (scales, mut sources) = ([Some(near), (sensors >= 6 * heard).then_some(wide)], Vec::new());
        let lattices = scales
            .into_iter()
            .flatten()
            .map(|scale| Links::new(terrain, law, online, scale, &mut sources))
            .collect();
        let slowest = sources.iter().map(|source| source.clock).max().unwrap_or(0);
        let clocks = (0..=slowest)
            .map(|clock| f64::from(TICKS_PER_BIN) / (bin_seconds(clock) * Time::PER_SECOND as f64));
        let crossing_seconds = law.travel(S, terrain.typical_distance(heard.min(HEARD as usize) - 1));
        Self { lattices, sources, clocks: clocks.collect(), crossing_seconds }
    }

    pub fn empty_rings(&self) -> Rings {
        Rings { rings: vec![Ring([0; RING as usize]); self.sources.len()], eras: vec![0; self.clocks.len()] }
    }

    /// The tick of `time` on a clock, moving that clock's rings into its era first.
    #[inline]
    fn tick(&self, rings: &mut Rings, clock: u8, time: Time) -> u32 {
        let (tick, era) =
            ((time.0 as f64 * self.clocks[usize::from(clock)]) as i64, &mut rings.eras[usize::from(clock)]);
        // Sensors' delays put picks a little out of order, so an era reaches back into the one before.
        if !(-ERA_TICKS..2 * ERA_TICKS).contains(&(tick - *era)) {
            let start = tick - tick.rem_euclid(ERA_TICKS);
            let laps_on = (start - std::mem::replace(era, start)) / i64::from(LAP_TICKS);
            let older = u32::try_from(laps_on.saturating_mul(1 << LAP_SHIFT)).unwrap_or(u32::MAX);
            for (ring, _) in
                rings.rings.iter_mut().zip(&self.sources).filter(|(_, source)| source.clock == clock)
            {
                ring.0 = ring.0.map(|sum| sum.saturating_sub(older));
            }
        }
        (tick - *era + ERA_TICKS) as u32 + LAP_TICKS
    }

    /// Adds a pick, and returns the best source that it supports if that scores above `gate`.
    pub fn add(
        &self,
        rings: &mut Rings,
        law: &Law,
        entry: &Entry,
        online_share: f32,
        gate: f32,
    ) -> Option<Candidate> {
        let (sensor, phase) = (entry.pick.sensor as usize, entry.pick.phase()?);
        let (response, due_scale) = (law.response(sensor), (256.0 * online_share) as i32);
        let of_wave = |wave: usize| {
            let log_odds = quick_ln(response.gain[wave] * law.label(wave, phase) as f32 / entry.rate);
            let worths =
                WORTHS[((UNITS * log_odds) as i32 + EVEN_ODDS).clamp(0, 255) as usize..].first_chunk();
            (
                Time(entry.pick.time.0 - (response.delay[wave] * Time::PER_SECOND as f32) as i64),
                worths.expect("256 follow"),
            )
        };
        let waves = [of_wave(P), of_wave(S)];
        let (mut best, mut found) = ((gate * UNITS).max(-1e6) as i32, None);
        for lattice in &self.lattices {
            let site = lattice.site_of[sensor] as usize;
            let mut rest = lattice.links.get(site);
            for run in lattice.runs.get(site) {
                let (links, (time, worths)) =
                    (rest.split_off(..usize::from(run.length))?, waves[usize::from(run.wave)]);
                let now = self.tick(rings, run.clock, time);
                if let Some((score, source, bin)) =
                    add_run(&mut rings.rings, links, now, worths, due_scale, best)
                {
                    (best, found) =
                        (score, Some((source, time, i64::from(now) - i64::from(bin * TICKS_PER_BIN))));
                }
            }
        }
        found.map(|(source, time, ticks_back)| {
            let TrialSource { seed, clock, first_arrival } = self.sources[source as usize];
            let seconds_back =
                ticks_back as f64 * bin_seconds(clock) / f64::from(TICKS_PER_BIN) + first_arrival;
            Candidate { score: best as f32 / UNITS, seed: Seed { origin: time.plus(-seconds_back), ..seed } }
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
        fn a_ring_matches_bins_that_are_never_reused(picks in prop::collection::vec((0..300_u32, 0..224_u32, 200..330_usize), 1..200)) {
            let (mut ring, mut bins, mut now) = (Ring([0; RING as usize]), HashMap::new(), LAP_TICKS);
            for (wait, lag, odds) in picks {
                now += wait * wait / 300;
                let tick = now - lag;
                let expected = [0, 1].map(|side| {
                    let sum = bins.entry(tick / TICKS_PER_BIN + side as u32).or_insert(0);
                    *sum += i32::from(WORTHS[odds][(tick % TICKS_PER_BIN) as usize][side]);
                    *sum
                });
                prop_assert_eq!(ring.add(tick, &WORTHS[odds]), expected);
            }
        }
    }
}
