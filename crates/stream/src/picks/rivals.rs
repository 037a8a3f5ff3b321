//! What else could explain a candidate's picks.
//!
//! An event that is going on may flare up: its sensors may pick in bursts, or pick a phase that the model lacks,
//! which is a burst once its own travel times are taken off. With `π` for the prior odds of that and `B` for the
//! likelihood ratio of the best bursts, a candidate's ratio is multiplied by
//! `(1 + π B(the picks that it leaves)) / (1 + π B(all the picks))`. So the second quake of a swarm stands out,
//! and a chance alignment in a tremor or a coda does not.

use std::collections::HashSet;

use rustc_hash::FxHashMap;

use super::{
    FixedTables, PickState,
    blocks::{BurstRatios, Footprints},
    events::CLEAR_LEAD,
    history::Serial,
};
use crate::wavefront::{
    Waves,
    fit::Solution,
    front::{Front, Passage},
    gather::{Gather, Station, sensors_near},
    propagation::{P, S},
};

const FLARE_LOG_ODDS: f64 = -3.0;
/// Without positions, footprints hold up to this many sensors.
const WIDEST_FOOTPRINT: usize = 2000;

/// What the open events make of a candidate.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Doubt {
    /// What comes off its score.
    pub penalty: f64,
    /// The index of the event that its picks would belong to.
    pub holder: Option<usize>,
    /// Whether that event is going on beside them.
    pub is_beside: bool,
    /// Whether the doubt is only that they came in the coda of a wave, which leaves no bursts besides.
    pub is_aftershock: bool,
    /// Whether that event is a burst, and beside them.
    pub is_in_burst: bool,
    /// What they would add as a burst of their own, as a log ratio.
    pub as_burst: f64,
}

fn with_flares(log_ratio: f64) -> f64 {
    let odds = FLARE_LOG_ODDS + log_ratio;
    odds.max(0.0) + (-odds.abs()).exp().ln_1p()
}

/// The logarithm of the number of places where a burst of so many picks could be.
fn places(sensors: usize, picks: usize) -> f64 {
    (sensors as f64 / picks.max(1) as f64).max(1.0).ln()
}

fn penalty(BurstRatios { all, left }: BurstRatios) -> f64 {
    (with_flares(all) - with_flares(left)).max(0.0)
}

impl FixedTables {
    /// How much better a front explains its picks than bursts do, as a log ratio.
    pub(super) fn lead_over_bursts(&self, waves: &Waves, gather: &Gather, solution: &Solution) -> f64 {
        lead_over_bursts(waves, gather, solution, self.shortest_burst) - self.burst_log_prior
    }
}

/// The same with even prior odds. The picks that the front leaves may be bursts too, or a coda that follows it.
pub(super) fn lead_over_bursts(
    waves: &Waves,
    gather: &Gather,
    solution: &Solution,
    shortest_burst: f64,
) -> f64 {
    let (own, front) = (solution.numbers(gather), &solution.front);
    let footprints = Footprints::new(gather, Some(&own), waves.crossing(), shortest_burst);
    let BurstRatios { all, mut left } = footprints.ratios(&own, 0, |_, seconds| Some(seconds));
    if left > 0.0 {
        let after_p = |station: &Station, seconds: f64| {
            Some(seconds - front.passage_over(waves, station).expected[P]).filter(|&lag| lag > 0.0)
        };
        left = left.max(footprints.ratios(&own, 0, after_p).left);
    }
    solution.score + with_flares(left) - (all - places(waves.geometry.points.len(), own.len()))
}

impl Passage {
    /// Whether a time could be that of any phase of the event, known or not.
    pub(super) fn may_hold(&self, waves: &Waves, seconds: f64) -> bool {
        let [early, late] = self.ray.travels.map(|travel| 0.15 * travel.abs() + 2.0 * waves.repeat_seconds());
        (self.expected[P] - early..self.expected[S] + late).contains(&seconds)
    }
}

impl PickState {
    /// Whether most of these picks came while a front's phases were arriving.
    pub(super) fn is_among_phases(&self, waves: &Waves, front: &Front, numbers: &[u64]) -> bool {
        let entries = numbers
            .iter()
            .step_by(numbers.len().div_ceil(16).max(1))
            .filter_map(|&number| self.history.get(number));
        let is_inside = |entry: &&super::history::RecentPick| {
            front.passage(waves, entry.pick.sensor).may_hold(waves, entry.pick.time.since(front.reference))
        };
        2 * entries.clone().filter(is_inside).count() > entries.count()
    }

    /// The sensors around some picks, nearest first if there are no positions. The picks of the event `of` are free.
    fn surroundings(&self, tables: &FixedTables, own: &[u64], of: Serial) -> Option<Gather> {
        let entries = || own.iter().filter_map(|&number| self.history.get(number)).map(|entry| entry.pick);
        let (first, last) = (entries().map(|pick| pick.time).min()?, entries().next_back()?);
        let (centre, sensors) = if let Some(Waves { geometry, .. }) = &tables.waves {
            let centre = geometry.centre_of(entries().map(|pick| pick.sensor));
            let away =
                entries().map(|pick| sparsense_core::distance(geometry.points[pick.sensor as usize], centre));
            (
                centre,
                sensors_near(
                    geometry,
                    centre,
                    (2.0 * away.fold(0.0, f64::max)).max(3.0 * geometry.neighbourhood),
                ),
            )
        } else {
            let (groups, mut seen) = (tables.groups.of_sensor(last.sensor), HashSet::new());
            let members = groups.iter().flat_map(|&group| tables.groups.members(group as usize)).copied();
            ([0.0; 3], members.filter(|&sensor| seen.insert(sensor)).take(WIDEST_FOOTPRINT).collect())
        };
        let since = first.plus(-self.now().since(first).max(0.5 * tables.crossing));
        Some(self.gather(tables, (centre, first), &sensors, since, of))
    }

    /// The case against a new event made of the picks `own`, ascending.
    pub(super) fn doubt(&self, tables: &FixedTables, own: &[u64], is_burst: bool) -> Doubt {
        let (now, waves) = (self.now(), tables.waves.as_ref());
        let is_quiet = self.open.is_empty() && self.passed.is_empty();
        let Some(gather) = (!is_quiet).then(|| self.surroundings(tables, own, 0)).flatten() else {
            return Doubt::default();
        };
        let footprints = Footprints::new(&gather, waves.map(|_| own), tables.crossing, tables.shortest_burst);

        // A flare-up's footprint must reach its event, or be so wide that it may.
        let holder = |sensor| self.open.iter().rposition(|open| open.holds(waves, sensor, now));
        let nearest = footprints
            .order
            .iter()
            .enumerate()
            .find_map(|(rank, station)| Some((rank, holder(station.sensor)?)));
        let young = self
            .open
            .iter()
            .rposition(|open| now <= open.active_until.max(open.event.raised.plus(tables.crossing)));
        let mut doubt = Doubt::default();
        if let Some((rank, index)) =
            nearest.or(young.map(|index| (footprints.order.len().saturating_sub(1), index)))
        {
            let (open, is_beside) = (&self.open[index], rank <= 2 * own.len());
            let ratios = |footprints: &Footprints<'_>, least: usize| {
                let BurstRatios { all, left } = footprints.ratios(own, least, |_, seconds| Some(seconds));
                // Without the candidate, an event that is far from it has a footprint of its own.
                let is_apart = !is_beside && least > 0 && waves.is_some();
                let apart =
                    if is_apart { footprints.around(&open.picks, own) } else { BurstRatios::default() };
                BurstRatios { all: all.max(apart.all), left: left.max(apart.left) }
            };
            let flares = ratios(&footprints, rank);
            let alone = if is_burst { ratios(&footprints, 0) } else { BurstRatios::default() };
            doubt = Doubt {
                penalty: penalty(flares),
                holder: Some(index),
                is_beside,
                is_aftershock: !is_burst
                    && (open.wave.is_some() || open.is_located)
                    && flares.left < CLEAR_LEAD,
                is_in_burst: is_beside && open.wave.is_none() && !open.is_located,
                as_burst: alone.all - alone.left - places(tables.sensors, own.len()),
            };
            // An event that is barely a wave may yet be the start of the same burst.
            if let Some(gather) = (open.wave.is_some() && open.lead < CLEAR_LEAD)
                .then(|| self.surroundings(tables, own, open.serial))
                .flatten()
            {
                let footprints = Footprints::new(&gather, Some(own), tables.crossing, tables.shortest_burst);
                doubt.penalty = doubt.penalty.max(penalty(ratios(&footprints, rank)) - open.lead);
            }
        }

        let Some(waves) = waves else { return doubt };
        let open =
            self.open.iter().enumerate().filter_map(|(index, open)| Some((open.front()?, Some(index))));
        for (front, holder) in open.chain(self.passed.iter().map(|passed| (&passed.0, None))) {
            if self.is_among_phases(waves, front, own) {
                let picked = gather.stations[..gather.picked].iter();
                let passages: FxHashMap<_, _> =
                    picked.map(|station| (station.sensor, front.passage(waves, station.sensor))).collect();
                for wave in front.shape.waves() {
                    let penalty = penalty(footprints.ratios(own, 0, |station, seconds| {
                        let (passage, seconds) =
                            (&passages[&station.sensor], seconds + gather.reference.since(front.reference));
                        passage.may_hold(waves, seconds).then_some(seconds - passage.expected[wave])
                    }));
                    if penalty > doubt.penalty {
                        doubt = Doubt { penalty, holder, is_beside: true, is_aftershock: false, ..doubt };
                    }
                }
            }
        }
        doubt
    }
}
