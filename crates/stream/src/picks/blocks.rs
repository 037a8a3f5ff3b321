//! The best account of some picks as bursts: stretches of time in which all the sensors of a footprint pick at one
//! raised rate. The stretches are the Bayesian blocks of Scargle and others (2013), and the footprints are nested.

use super::bursts::quick_ln;
use crate::wavefront::gather::{Gather, GatheredPick, Station};

/// Blocks begin and end at this many places at most.
const CELLS: usize = 20;
/// What a block pays for its rate and its length, and the choice of footprint for itself, beyond what grows with
/// their precision.
const BLOCK_COST: f32 = 2.0;

/// A gather's stations in order of their distance from a place.
pub(super) struct Footprints<'a> {
    gather: &'a Gather,
    pub order: Vec<&'a Station>,
    /// The unit of a block's onset, and the shortest block.
    crossing: f32,
    shortest: f32,
}

/// The log likelihood ratios of the best bursts, which are never below zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BurstRatios {
    /// On all the free picks.
    pub all: f64,
    /// On those that a candidate event leaves.
    pub left: f64,
}

#[derive(Clone, Copy)]
struct Cell {
    picks: f32,
    /// Picks that are the first on their sensors.
    firsts: f32,
    /// The sums of the logarithms of their intensities, and of their sensors' chance rates.
    log_intensity: f32,
    log_rate: f32,
    start: f32,
    end: f32,
}

impl Cell {
    const EMPTY: Self =
        Self { picks: 0.0, firsts: 0.0, log_intensity: 0.0, log_rate: 0.0, start: f32::MAX, end: f32::MIN };

    #[inline]
    fn with(self, other: &Self) -> Self {
        Self {
            picks: self.picks + other.picks,
            firsts: self.firsts + other.firsts,
            log_intensity: self.log_intensity + other.log_intensity,
            log_rate: self.log_rate + other.log_rate,
            start: if other.start < self.start { other.start } else { self.start },
            end: if other.end > self.end { other.end } else { self.end },
        }
    }
}

/// The times at which cells begin: after the widest gaps, and at even counts between them.
fn edges(mut times: Vec<f32>) -> Vec<f32> {
    times.sort_unstable_by(f32::total_cmp);
    if times.len() > CELLS {
        let mut places: Vec<usize> = (1..times.len()).collect();
        places.select_nth_unstable_by(CELLS / 2, |&a, &b| {
            (times[b] - times[b - 1]).total_cmp(&(times[a] - times[a - 1]))
        });
        places.truncate(CELLS / 2);
        places.extend((0..CELLS / 2).map(|cell| cell * times.len() / (CELLS / 2)));
        places.sort_unstable();
        times = places.into_iter().map(|place| times[place]).collect();
    }
    times.dedup();
    times
}

impl<'a> Footprints<'a> {
    /// Centres them on the sensors of the picks that are `own`, or without positions on the first sensor gathered.
    pub fn new(gather: &'a Gather, own: Option<&[u64]>, crossing: f64, shortest: f64) -> Self {
        let place = |station: &Station| [station.offsets[0], station.offsets[1], station.depth];
        let is_own = |(_, pick): &(&Station, &GatheredPick)| {
            own.is_some_and(|own| own.binary_search(&pick.number).is_ok())
        };
        let (sum, count) =
            gather.all_picks().filter(is_own).fold(([0.0; 3], 1e-9), |(sum, count), (station, _)| {
                ([0, 1, 2].map(|axis| sum[axis] + place(station)[axis]), count + 1.0)
            });
        let away = |station: &Station| {
            (0..3).map(|axis| (place(station)[axis] - sum[axis] / count).powi(2)).sum::<f64>()
        };
        let mut order: Vec<_> =
            gather.stations.iter().map(|station| (away(station).to_bits(), station)).collect();
        order.sort_unstable_by_key(|(away, station)| (*away, station.sensor));
        let order = order.into_iter().map(|(_, station)| station).collect();
        Self { gather, order, crossing: crossing as f32, shortest: shortest as f32 }
    }

    /// The best bursts on footprints of more than `least` sensors. `own` are the candidate's picks, ascending, and
    /// `time_of` gives the time by which a pick is grouped, or nothing to leave it out.
    pub fn ratios(
        &self,
        own: &[u64],
        least: usize,
        time_of: impl Fn(&Station, f64) -> Option<f64>,
    ) -> BurstRatios {
        let mut picks = Vec::new();
        for (rank, station) in self.order.iter().enumerate() {
            let mut seen = [false; 2];
            for pick in self.gather.picks_of(station).iter().rev() {
                let is_own = own.binary_search(&pick.number).is_ok();
                if let Some(time) = (is_own || pick.is_free).then(|| time_of(station, pick.seconds)).flatten()
                {
                    let (start, log_intensity) = (time as f32, quick_ln(pick.intensity as f32));
                    let cell = |seen: bool| Cell {
                        picks: 1.0,
                        firsts: f32::from(!seen),
                        log_intensity,
                        log_rate: quick_ln(station.rate),
                        start,
                        end: start,
                    };
                    picks.push((rank, cell(seen[0]), (!is_own).then(|| cell(seen[1]))));
                    seen = [true, seen[1] || !is_own];
                }
            }
        }
        let own_ranks: Vec<usize> =
            picks.iter().filter(|pick| pick.2.is_none()).map(|pick| pick.0 + 1).collect();
        let Some(&widest) = own_ranks.last() else { return BurstRatios::default() };
        let edges = edges(
            picks.iter().filter(|pick| pick.0 < (3 * widest).max(least)).map(|pick| pick.1.start).collect(),
        );
        let ladder =
            std::iter::successors(Some(own_ranks[own_ranks.len() / 2]), |size| Some(size + size * 2 / 3 + 1));
        let mut sizes: Vec<usize> = ladder.take_while(|&size| size < self.order.len()).collect();
        sizes.extend([own_ranks[own_ranks.len() * 9 / 10], widest, least + 1, self.order.len()]);
        sizes.retain(|&size| size > least && size <= self.order.len());
        sizes.sort_unstable();
        sizes.dedup();

        let (mut cells, mut best) = ([[Cell::EMPTY; CELLS]; 2], [0.0_f32; 2]);
        let (mut picks, mut rate, mut counted) = (picks.into_iter().peekable(), 0.0, 0);
        for size in sizes {
            rate += self.order[std::mem::replace(&mut counted, size)..size]
                .iter()
                .map(|station| station.rate)
                .sum::<f32>();
            while let Some((_, all, left)) = picks.next_if(|pick| pick.0 < size) {
                let place = edges.partition_point(|&edge| edge <= all.start).saturating_sub(1);
                cells[0][place] = cells[0][place].with(&all);
                cells[1][place] = cells[1][place].with(&left.unwrap_or(Cell::EMPTY));
            }
            let all = self.best_blocks(&cells[0], size as f32, rate);
            best[0] = best[0].max(all);
            if all > 0.0 {
                best[1] = best[1].max(self.best_blocks(&cells[1], size as f32, rate));
            }
        }
        BurstRatios { all: best[0].into(), left: best[1].into() }
    }

    /// The best bursts around the picks `other`, with and without the sensors of the picks `own`.
    pub fn around(&self, other: &[u64], own: &[u64]) -> BurstRatios {
        let mut other = other.to_vec();
        other.sort_unstable();
        let is_own = |station: &Station| {
            self.gather.picks_of(station).iter().any(|pick| own.binary_search(&pick.number).is_ok())
        };
        let is_free = |pick: &&GatheredPick| pick.is_free && other.binary_search(&pick.number).is_ok();
        let mut other: Vec<u64> = self.gather.picks.iter().filter(is_free).map(|pick| pick.number).collect();
        other.sort_unstable();
        let around = Self::new(self.gather, Some(&other), self.crossing.into(), self.shortest.into());
        let ratio = |with_own: bool| {
            around.ratios(&other, 0, |station, seconds| (with_own || !is_own(station)).then_some(seconds)).all
        };
        BurstRatios { all: ratio(true), left: ratio(false) }
    }

    /// The best sum over blocks of cells, by dynamic programming. `rate` is the footprint's chance rate.
    fn best_blocks(&self, cells: &[Cell; CELLS], sensors: f32, rate: f32) -> f32 {
        let (mut filled, mut count, mut best) = ([Cell::EMPTY; CELLS], 0, [0.0_f32; CELLS + 1]);
        for cell in cells.iter().filter(|cell| cell.picks > 0.0) {
            (filled[count], count) = (*cell, count + 1);
            best[count] = best[count - 1];
            let mut block = Cell::EMPTY;
            for first in (0..count).rev() {
                block = block.with(&filled[first]);
                // The first and last picks lie inside a block, not at its ends.
                let seconds = ((block.end - block.start) * (block.picks + 1.0) / (block.picks - 1.0))
                    .max(self.shortest);
                if block.picks > 1.0 + rate * seconds {
                    best[count] =
                        best[count].max(best[first] + self.block_ratio(&block, seconds, sensors, rate));
                }
            }
        }
        (best[count] - BLOCK_COST).max(0.0)
    }

    /// The best of three laws: every sensor picks at one rate, or at one multiple of its own, or at most once, as
    /// it would for a wave.
    #[inline]
    fn block_ratio(&self, block: &Cell, seconds: f32, sensors: f32, rate: f32) -> f32 {
        let Cell { picks, firsts, log_intensity, .. } = *block;
        let silent = (sensors - firsts).max(1e-3);
        let [log_picks, log_firsts, log_silent, log_sensors, log_seconds, log_rate] =
            [picks, firsts.max(1.0), silent, sensors, seconds, rate].map(quick_ln);
        let by_chance = log_intensity / picks + log_sensors;
        let unevenness = (log_sensors - log_rate + block.log_rate / picks).max(0.0);
        let poisson = picks * (log_picks - log_seconds - by_chance + unevenness - 1.0) + rate * seconds;
        let once = firsts * (log_firsts - log_seconds - by_chance) + silent * (log_silent - log_sensors);
        let onset = (quick_ln(self.crossing) - log_seconds).max(0.0);
        poisson.max(once) - (onset + 2.0 * log_picks + BLOCK_COST)
    }
}
