//! The rough likelihood ratio of every trial source and origin time, updated per pick.
//!
//! Each source has a ring of origin-time bins that fills one cache line. A pick adds its worth to two
//! bins of each source that hears it, so its cost does not grow with the network. A bin holds its lap
//! of the ring in its high bits, and taking a maximum with the current lap clears it when it is stale.

use std::sync::LazyLock;

use rayon::prelude::*;
use sparsense_core::{Time, distance};

use super::{
    fit::Seed,
    law::{Law, P, S},
    sizes::Size,
    sources::{Cell, Lattice},
    terrain::Terrain,
};
use crate::{
    groups::Lists,
    picks::{bursts::quick_ln, history::Entry},
};

const RING: usize = 16;
const TICKS_PER_BIN: u32 = 16;
const LONGEST_LAG: f64 = ((RING as u32 - 2) * TICKS_PER_BIN) as f64;
const LAP_SHIFT: u32 = 14;
/// Ticks are counted from the start of an era, which keeps laps within their bits.
const ERA_SHIFT: u32 = 24;
/// Logarithms are stored as whole multiples of one over this.
const UNITS: f32 = 8.0;
/// The stored log odds that stand for 1.
const EVEN_ODDS: i32 = 64;
/// A bin's width, in standard deviations of the timing error.
const BIN_DEVIATIONS: f64 = 2.2;
/// Bin widths are powers of this, so that sources share a few clocks.
const BIN_RATIO: f64 = 1.5;
/// Sensors that a source of the first lattice hears, in networks of up to `LARGE_NETWORK`.
const HEARD: f64 = 48.0;
const LARGE_NETWORK: f64 = 60_000.0;
/// Sources of the second lattice, for faint and wide events, hear this many times more.
const WIDE: usize = 16;
/// A wave that a sensor is less likely than this to pick is left to the fit.
const LEAST_CHANCE: f64 = 0.06;

/// For each stored log odds and place between two bins, what a pick adds to each bin.
static WORTH: LazyLock<Box<[[[u8; 2]; TICKS_PER_BIN as usize]; 256]>> = LazyLock::new(|| {
    let worth = |odds: usize, bins_off: f32| {
        let log_odds =
            (odds as i32 - EVEN_ODDS) as f32 / UNITS - 0.5 * (bins_off * BIN_DEVIATIONS as f32).powi(2);
        (log_odds.exp().ln_1p() * UNITS).round() as u8
    };
    Box::new(std::array::from_fn(|odds| {
        std::array::from_fn(|tick| {
            let past = (tick as f32 + 0.5) / TICKS_PER_BIN as f32;
            [worth(odds, past), worth(odds, 1.0 - past)]
        })
    }))
});

/// What a pick of one wave on one site means for one source.
#[derive(Clone, Copy, Debug, Default)]
struct Link {
    source: u32,
    /// Ticks after the source's first arrival.
    lag: u8,
    /// The log odds of a pick on time, at a chance rate of one a second.
    odds: u8,
    /// What silence would have cost by then.
    due: u16,
}

/// The links of one site that share a clock and a wave.
#[derive(Clone, Copy, Debug, Default)]
struct Run {
    clock: u8,
    wave: u8,
    length: u16,
}

#[derive(Clone, Copy, Debug)]
struct TrialSource {
    seed: Seed,
    clock: u8,
    /// Seconds from the origin to the first arrival.
    first_arrival: f64,
}

#[derive(Debug)]
struct Tier {
    site_of: Vec<u32>,
    runs: Lists<Run>,
    links: Lists<Link>,
}

#[derive(Debug)]
pub(crate) struct Screen {
    tiers: Vec<Tier>,
    sources: Vec<TrialSource>,
    /// Ticks per microsecond of each clock.
    clocks: Vec<f64>,
    /// The typical seconds that a front takes over the sensors that a source hears.
    pub crossing_seconds: f64,
}

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Ring {
    bins: [u32; RING],
}

/// The screen's running sums.
#[derive(Clone, Debug)]
pub(crate) struct Rings {
    rings: Vec<Ring>,
    eras: Vec<i64>,
}

/// A source and origin time that passed the screen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub score: f32,
    pub seed: Seed,
}

fn bin_seconds(clock: u8) -> f64 {
    0.05 * BIN_RATIO.powi(clock.into())
}

fn stored(log: f64) -> i32 {
    (log * f64::from(UNITS)).round() as i32
}

/// Picks per second, at each source's prior, count for nothing at this score.
struct Linker<'a> {
    lattice: &'a Lattice,
    law: &'a Law,
    /// The summed gain of each site's sensors for each wave.
    gains: Vec<[f64; 2]>,
    strength: f64,
    waves: &'a [usize],
    share: f64,
}

impl Linker<'_> {
    fn link(&self, cell: &Cell, source: u32) -> (TrialSource, Vec<(u32, Run, Link)>) {
        let (law, sites) = (self.law, &self.lattice.sites);
        let distances: Vec<f64> =
            cell.sites.iter().map(|&site| distance(sites[site as usize].centre, cell.centre)).collect();
        let reach =
            law.sizes.typical().reach.clamp(0.5 * cell.hearing, 1.1 * cell.hearing).max(1.2 * distances[0]);
        let size = Size { strength: self.strength, reach };

        // Moving a source shifts its arrivals against each other only as far as their directions differ.
        let mean_direction = |axis: usize| {
            let toward = |(&site, distance): (&u32, &f64)| {
                (sites[site as usize].centre[axis] - cell.centre[axis]) / distance.max(1e-9)
            };
            cell.sites.iter().zip(&distances).map(toward).sum::<f64>() / distances.len() as f64
        };
        let spread = (1.0 - (0..3).map(|axis| mean_direction(axis).powi(2)).sum::<f64>()).max(0.0);
        let pooled = cell.sites.iter().filter(|&&site| sites[site as usize].sensors.len() > 1).count() as f64
            / distances.len() as f64;
        let crossing = cell.width * law.slowness[P].mean;
        let variance =
            law.variance(P, law.travel(P, 0.7 * cell.hearing)) + (spread + pooled) * crossing.powi(2) / 12.0;
        let first_arrival = law.travel(P, distances[0]);
        let least_bin =
            (law.travel(P, cell.hearing) - first_arrival) * f64::from(TICKS_PER_BIN) / LONGEST_LAG;
        let clock = ((1.15 * BIN_DEVIATIONS * variance.sqrt()).max(1.2 * least_bin) / bin_seconds(0))
            .log(BIN_RATIO)
            .round() as u8;
        let bin = bin_seconds(clock);

        let arrivals = self.waves.iter().flat_map(|&wave| {
            cell.sites.iter().zip(&distances).map(move |(&site, &distance)| (wave, site, distance))
        });
        let mut arrivals: Vec<_> = arrivals
            .map(|(wave, site, distance)| {
                let lag = (law.travel(wave, distance) - first_arrival) / bin * f64::from(TICKS_PER_BIN);
                (lag, wave, site, (law.shares[wave] * size.chance(distance * distance)).min(0.85))
            })
            .filter(|&(lag, wave, _, chance)| lag <= LONGEST_LAG && (wave == P || chance >= LEAST_CHANCE))
            .collect();
        arrivals.sort_by(|a, b| a.0.total_cmp(&b.0));

        let floor = self.share / (self.lattice.cells.len() as f64 * cell.width.powi(2));
        let prior = law.places.density(cell.centre, 0.5 * cell.width, floor) * cell.width.powi(2);
        let (peak_density, mut due) = (0.4 * BIN_DEVIATIONS / bin, -prior.min(1.0).ln());
        let links = arrivals.into_iter().map(|(lag, wave, site, chance)| {
            due -= self.gains[site as usize][wave] * (-chance).ln_1p();
            let odds =
                (stored((chance / (1.0 - chance) * peak_density).ln()) + 2 * EVEN_ODDS).clamp(0, 255) as u8;
            let link =
                Link { source, lag: lag.round() as u8, odds, due: stored(due).min(u16::MAX.into()) as u16 };
            (site, Run { clock, wave: wave as u8, length: 1 }, link)
        });
        let seed = Seed {
            centre: cell.centre,
            width: cell.width,
            origin: Time(0),
            blur: variance.sqrt(),
            hearing: cell.hearing,
            size,
            floor,
        };
        (TrialSource { seed, clock, first_arrival }, links.collect())
    }
}

impl Screen {
    /// Builds the screen for a law. Sensors that are not `online` are not expected to pick.
    pub fn new(terrain: &Terrain, law: &Law, online: &[bool]) -> Self {
        let sensors = terrain.points.len();
        let most = (sensors * 5).div_ceil(6).max(sensors.min(16));
        let heard = ((HEARD * (sensors as f64 / LARGE_NETWORK).max(1.0).powf(0.7)) as usize).min(most);
        let strength = law.sizes.typical().strength;
        let mut screen =
            Self { tiers: Vec::new(), sources: Vec::new(), clocks: Vec::new(), crossing_seconds: 0.0 };
        screen.add_tier(terrain, law, online, heard, strength, &[P, S], 0.9);
        if sensors >= 6 * heard {
            screen.add_tier(terrain, law, online, (WIDE * heard).min(most), strength.min(0.2), &[P], 0.1);
        }
        let clocks = screen.sources.iter().map(|source| source.clock).max().unwrap_or(0);
        screen.clocks = (0..=clocks)
            .map(|clock| f64::from(TICKS_PER_BIN) / (bin_seconds(clock) * Time::PER_SECOND as f64))
            .collect();
        screen.crossing_seconds = law.travel(S, terrain.typical_distance(heard.min(HEARD as usize) - 1));
        screen
    }

    #[allow(clippy::too_many_arguments)]
    fn add_tier(
        &mut self,
        terrain: &Terrain,
        law: &Law,
        online: &[bool],
        heard: usize,
        strength: f64,
        waves: &[usize],
        share: f64,
    ) {
        let narrowest = 2.5 * law.jitter[P].max(0.1) / law.slowness[P].mean;
        let lattice = Lattice::new(terrain, heard, narrowest);
        let mut site_of = vec![0; terrain.points.len()];
        let mut gains = vec![[0.0; 2]; lattice.sites.len()];
        for (number, site) in lattice.sites.iter().enumerate() {
            for sensor in site.sensors.iter().map(|&sensor| sensor as usize) {
                site_of[sensor] = number as u32;
                let gain =
                    law.response(sensor).gain.map(|gain| if online[sensor] { f64::from(gain) } else { 0.0 });
                gains[number] = [gains[number][P] + gain[P], gains[number][S] + gain[S]];
            }
        }
        let (linker, first) =
            (Linker { lattice: &lattice, law, gains, strength, waves, share }, self.sources.len());
        let linked = lattice
            .cells
            .par_iter()
            .enumerate()
            .map(|(number, cell)| linker.link(cell, (first + number) as u32));
        let (sources, links): (Vec<_>, Vec<_>) = linked.unzip();
        self.sources.extend(sources);

        let mut order: Vec<usize> = (0..links.len()).collect();
        order.sort_by_key(|&source| self.sources[first + source].clock);
        let of_wave = |wave: u8| {
            order.iter().flat_map(|&source| &links[source]).filter(move |link| link.1.wave == wave)
        };
        let in_order = of_wave(0).chain(of_wave(1));
        let mut runs: Vec<Vec<Run>> = vec![Vec::new(); lattice.sites.len()];
        for &(site, run, _) in in_order.clone() {
            let runs = &mut runs[site as usize];
            match runs
                .last_mut()
                .filter(|last| (last.clock, last.wave) == (run.clock, run.wave) && last.length < u16::MAX)
            {
                Some(last) => last.length += 1,
                None => runs.push(run),
            }
        }
        self.tiers.push(Tier {
            site_of,
            links: Lists::collect(runs.len(), in_order.map(|&(site, _, link)| (site as usize, link))),
            runs: Lists::collect(
                runs.len(),
                runs.iter().enumerate().flat_map(|(site, runs)| runs.iter().map(move |&run| (site, run))),
            ),
        });
    }

    pub fn empty_rings(&self) -> Rings {
        Rings { rings: vec![Ring { bins: [0; RING] }; self.sources.len()], eras: vec![0; self.clocks.len()] }
    }

    /// The tick of `time` on a clock, moving that clock's rings into its era first.
    #[inline]
    fn tick(&self, rings: &mut Rings, clock: u8, time: Time) -> u32 {
        const LAP_TICKS: u32 = RING as u32 * TICKS_PER_BIN;
        let tick = (time.0 as f64 * self.clocks[usize::from(clock)]).floor() as i64;
        let era = &mut rings.eras[usize::from(clock)];
        // Delays put picks a little out of order, so an era is entered late and never left backwards.
        let within = tick - (*era << ERA_SHIFT);
        if !(-(1 << ERA_SHIFT)..2 << ERA_SHIFT).contains(&within) {
            let eras_on = (tick >> ERA_SHIFT) - std::mem::replace(era, tick >> ERA_SHIFT);
            let laps_on = u32::try_from(eras_on * ((1 << ERA_SHIFT) / i64::from(LAP_TICKS) << LAP_SHIFT))
                .unwrap_or(u32::MAX);
            for (ring, _) in
                rings.rings.iter_mut().zip(&self.sources).filter(|(_, source)| source.clock == clock)
            {
                ring.bins = ring.bins.map(|bin| bin.saturating_sub(laps_on));
            }
        }
        (tick - (rings.eras[usize::from(clock)] << ERA_SHIFT) + (1 << ERA_SHIFT)) as u32 + LAP_TICKS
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
        let (response, worth) = (law.response(sensor), &**WORTH);
        let due_scale = (256.0 * online_share) as i32;
        let times =
            response.delay.map(|delay| Time(entry.pick.time.0 - (delay * Time::PER_SECOND as f32) as i64));
        let boosts = [P, S].map(|wave| {
            (UNITS * quick_ln(response.gain[wave] * law.label(wave, phase) as f32 / entry.rate)) as i32
                - EVEN_ODDS
        });
        let mut best = ((gate * UNITS).max(-1e6) as i32, None);
        for tier in &self.tiers {
            let site = tier.site_of[sensor] as usize;
            let mut links = tier.links.get(site);
            for run in tier.runs.get(site) {
                let (these, rest) = links.split_at(run.length.into());
                links = rest;
                let (time, boost) = (times[usize::from(run.wave)], boosts[usize::from(run.wave)]);
                let now = self.tick(rings, run.clock, time);
                let rings = rings.rings.as_mut_slice();
                for link in these {
                    let tick = now - u32::from(link.lag);
                    let odds = (i32::from(link.odds) + boost).clamp(0, 255) as usize;
                    let added = worth[odds][(tick % TICKS_PER_BIN) as usize];
                    let bins = &mut rings[link.source as usize].bins;
                    let mut add = |bin: u32, added: u8| {
                        let lap = (bin / RING as u32) << LAP_SHIFT;
                        let sum = &mut bins[bin as usize % RING];
                        *sum = (*sum).max(lap).wrapping_add(added.into());
                        sum.wrapping_sub(lap) as i32
                    };
                    let bin = tick / TICKS_PER_BIN;
                    let sums = [add(bin, added[0]), add(bin + 1, added[1])];
                    let score = sums[0].max(sums[1]) - (i32::from(link.due) * due_scale >> 8);
                    if score > best.0 {
                        let ticks_back =
                            i64::from(now) - i64::from((bin + u32::from(sums[1] > sums[0])) * TICKS_PER_BIN);
                        best = (score, Some((link.source, time, ticks_back)));
                    }
                }
            }
        }
        best.1.map(|(source, time, ticks_back)| {
            let TrialSource { seed, clock, first_arrival } = self.sources[source as usize];
            let seconds_back =
                ticks_back as f64 * bin_seconds(clock) / f64::from(TICKS_PER_BIN) + first_arrival;
            Candidate {
                score: best.0 as f32 / UNITS,
                seed: Seed { origin: time.plus(-seconds_back), ..seed },
            }
        })
    }

    /// The mean number of links that a pick touches.
    pub fn links_per_pick(&self) -> f64 {
        let of_tier = |tier: &Tier| {
            tier.site_of.iter().map(|&site| tier.links.get(site as usize).len()).sum::<usize>() as f64
                / tier.site_of.len() as f64
        };
        self.tiers.iter().map(of_tier).sum()
    }
}
