//! Fits an open event again, and hands out the picks accordingly.

use sparsense_core::{Time, distance};

use super::{
    FixedTables, PickState,
    events::{CLEAR_LEAD, OpenEvent, OpenWave},
};
use crate::wavefront::{
    Waves,
    fit::{FULL_STEPS, Locator, Solution, Start},
    front::{Front, Shape},
    gather::{Gather, GatheredPick, Station, sensors_near},
    propagation::{P, S},
    starts::Onsets,
    waves::FARTHEST_RADII,
};

/// A front is fitted again whenever its picks have grown by this factor, or its age has doubled.
const REFIT_GROWTH: f64 = 1.4;

/// Where a new fit may start.
#[derive(Clone, Copy)]
pub(super) enum Search<'a> {
    /// At the event's front.
    Local,
    /// There, and at a plane wave.
    Shapes,
    /// At every mode that its picks allow.
    Wide,
    /// Also wherever would explain these other picks, which may have a front of their own.
    Toward(&'a [u64], Option<&'a Front>),
}

impl PickState {
    /// The sensors that could have felt an open event or that have the `other` picks, and their picks.
    fn gather_around(
        &self,
        tables: &FixedTables,
        waves: &Waves,
        open: &OpenEvent,
        search: Search<'_>,
    ) -> Gather {
        let (geometry, other) =
            (&waves.geometry, if let Search::Toward(other, _) = search { other } else { &[] });
        let entries = open.picks.iter().chain(other).filter_map(|&number| self.history.get(number));
        let known = entries
            .map(|entry| distance(geometry.points[entry.pick.sensor as usize], open.centre))
            .fold(0.0, f64::max);
        let reached = known + 1.5 * self.now().since(open.onset) / waves.model.slowness[P].mean;
        let felt = open.front().map_or(0.0, |front| front.extent(waves).min(reached));
        let sensors = sensors_near(geometry, open.centre, felt.max(1.5 * known + geometry.spacing));
        self.gather(
            tables,
            (open.centre, open.onset),
            &sensors,
            open.onset.plus(-0.5 * tables.crossing),
            open.serial,
        )
    }

    /// Gives an open event the best front that keeps the picks that raised it, or none if bursts explain its
    /// picks better. Returns that front's score.
    pub(super) fn relocate(&mut self, tables: &FixedTables, index: usize, search: Search<'_>) -> f64 {
        let (Some(waves), open) = (&tables.waves, &self.open[index]) else { return f64::NEG_INFINITY };
        let gather = self.gather_around(tables, waves, open, search);
        // Picks that begin when it did, or bursts that its front leaves, suggest that the front is in the wrong place.
        let is_doubted = match search {
            Search::Toward(_, Some(other)) if open.begins_with(other, tables.crossing) => true,
            Search::Local | Search::Shapes => false,
            _ => open.wave.as_ref().is_some_and(|wave| open.last_burst.is_some() && !wave.is_settled),
        };
        let is_wide = is_doubted
            || match (&open.wave, search) {
                (Some(wave), Search::Local) => wave.front.shape == Shape::Plane,
                (wave, _) => wave.as_ref().is_none_or(|wave| !wave.is_settled),
            };
        let mut starts: Vec<_> =
            open.front().map(|front| Start::from_front(waves, front, &gather)).into_iter().collect();
        let mut known = open.picks.clone();
        known.sort_unstable();
        let onsets = is_wide.then(|| Onsets::new(waves, &gather, &known)).flatten();
        let is_quick = matches!(search, Search::Shapes);
        for onsets in onsets.iter().filter(|_| !is_quick) {
            starts.extend(onsets.below().into_iter().chain(onsets.with_s_next(&gather)));
        }
        starts.extend(onsets.as_ref().map(Onsets::plane));
        let is_loud = |station: &Station, pick: &GatheredPick| {
            pick.is_free && pick.seconds >= 0.0 && pick.intensity <= 1.5 * f64::from(station.rate)
        };
        if let Some(felt) = is_doubted.then(|| Onsets::among(waves, &gather, is_loud)).flatten() {
            starts.extend(felt.around().into_iter().chain([felt.below()[0]]));
        }
        if let Search::Toward(other, front) = search {
            starts.extend(front.map(|front| Start::from_front(waves, front, &gather)));
            let entries = other.iter().filter_map(|&number| self.history.get(number));
            let later = entries.map(|entry| (entry.pick.sensor, entry.pick.time.since(gather.reference)));
            starts
                .extend(onsets.as_ref().and_then(|onsets| Some(onsets.with_s_after(onsets.lag_of(later)?))));
        }
        self.fit_budget -= (starts.len() * gather.stations.len()) as f64;

        let (mut best, mut plane_score) = (None::<Solution>, f64::NEG_INFINITY);
        for start in starts {
            let least = best.as_ref().map_or(f64::NEG_INFINITY, |best| best.score);
            let (score, solution) =
                Locator::converged(waves, &gather, start, FULL_STEPS).solution(tables.crossing, least);
            plane_score = if start.shape == Shape::Plane { plane_score.max(score) } else { plane_score };
            best = solution
                .filter(|solution| {
                    solution.has_a_range(waves) && is_same_event(waves, open, &gather, solution)
                })
                .or(best);
        }
        if best.is_none() && (!is_wide || is_quick) {
            self.open[index].wave.iter_mut().for_each(|wave| wave.is_settled = false);
            return self.relocate(tables, index, Search::Wide);
        }
        if open.wave.as_ref().is_none_or(|wave| !wave.is_settled) {
            best = best.map(|best| best.or_first_of_two(waves, &gather));
        }
        let lead = best.as_ref().map_or(0.0, |best| match &open.wave {
            Some(_) if open.lead > CLEAR_LEAD && !is_wide => open.lead,
            _ => tables.lead_over_bursts(waves, &gather, best),
        });
        self.open[index].lead = lead;
        // A flat front can pass through bursts that are far apart, which no one footprint holds.
        let Some(solution) =
            best.filter(|best| lead > if best.front.shape == Shape::Plane { CLEAR_LEAD } else { 0.0 })
        else {
            self.make_burst(tables, index);
            return f64::NEG_INFINITY;
        };
        // Until its S wave comes, a front that could be a plane wave could be from any distance.
        let far = onsets.filter(|_| plane_score > solution.score - CLEAR_LEAD);
        let [p, s] = waves.model.slowness.map(|prior| prior.mean);
        let (wait, score) =
            (far.map_or(0.0, |onsets| FARTHEST_RADII * onsets.radius * (s - p)), solution.score);
        self.adopt(tables, waves, index, gather, solution);
        let OpenEvent { wave, onset, .. } = &mut self.open[index];
        wave.iter_mut().for_each(|wave| wave.over = wave.over.max(onset.plus(wait)));
        score
    }

    /// Takes away an event's front, if it has one, and frees its picks.
    pub(super) fn make_burst(&mut self, tables: &FixedTables, index: usize) {
        let (now, open) = (self.now(), &mut self.open[index]);
        if open.wave.take().is_some() {
            open.fit = None;
            open.keep_active(now, tables.crossing);
            for entry in self.history.since_mut(open.onset.plus(-tables.crossing)) {
                if entry.assigned_to == open.serial {
                    open.event.add(&entry.pick);
                    open.members.insert(entry.pick.sensor);
                }
                entry.release(open.serial);
            }
        }
    }

    /// Makes a fit the front of an open event, and assigns it that fit's picks in place of those before.
    pub(super) fn adopt(
        &mut self,
        tables: &FixedTables,
        waves: &Waves,
        index: usize,
        gather: Gather,
        solution: Solution,
    ) {
        let (now, open, front) = (self.now(), &mut self.open[index], &solution.front);
        for station in &gather.stations[..gather.picked] {
            let passage = front.passage_over(waves, station);
            for pick in gather.picks_of(station) {
                if let Some(entry) = self.history.get_mut(pick.number) {
                    entry.release(open.serial);
                    let seconds = entry.pick.time.since(front.reference);
                    entry.add_coda(open.serial, passage.coda_rate(&waves.model, seconds));
                }
            }
        }
        open.picks
            .retain(|&number| self.history.get(number).is_some_and(|entry| entry.assigned_to == open.serial));
        for arrival in solution.picked() {
            let (station, own) = (&gather.stations[arrival.station], gather.picks[arrival.pick]);
            for pick in gather
                .picks_of(station)
                .iter()
                .filter(|pick| (pick.seconds - own.seconds).abs() < tables.repeat_seconds)
            {
                let wave = (pick.number == own.number).then_some(arrival.wave);
                if let Some(entry) =
                    self.history.get_mut(pick.number).filter(|entry| wave.is_some() || entry.assigned_to == 0)
                {
                    entry.assign(open.serial, wave, arrival.claim);
                }
            }
            open.picks.push(own.number);
            self.bursts.reset(&tables.groups, station.sensor);
        }
        if open.wave.is_none() {
            // What looked like a burst was this wave, and its other sensors may be another event's.
            (open.members, open.active_until, open.last_burst) = (Default::default(), now, None);
        }
        // Where S waves are seldom picked, none is waited for.
        let is_inside = distance(front.epicentre(waves), waves.geometry.middle) < waves.geometry.radius;
        let scale = &waves.model.magnitudes;
        open.wave = Some(OpenWave {
            magnitude: scale.magnitude(&scale.readings(waves, &gather, &solution)),
            is_settled: (solution.pairs().count() >= 4
                || waves.model.shares[S] < 0.35 && open.picks.len() >= 10 && is_inside)
                && open.lead > CLEAR_LEAD
                && front.log_error < 2.0 * waves.model.error_spread,
            next_refit: (
                (REFIT_GROWTH * open.picks.len() as f64) as usize + 1,
                next_refit_time(open.onset, now, tables),
            ),
            over: front.over(waves),
            front: front.clone(),
        });
        open.fit = Some(Box::new((gather, solution)));
    }
}

/// Whether a fit is still the event that was raised. It must account for half of the picks that raised it, or five:
/// as arrivals or their repeats, or, if they were only a burst, as any of its phases.
fn is_same_event(waves: &Waves, open: &OpenEvent, gather: &Gather, solution: &Solution) -> bool {
    let is_kept = |(station, pick): &(&Station, &GatheredPick)| {
        let passage = solution.front.passage_over(waves, station);
        let mut own = solution.picked().filter(|arrival| station.picks.contains(&arrival.pick));
        own.any(|arrival| {
            (gather.picks[arrival.pick].seconds - pick.seconds).abs() <= 2.0 * waves.repeat_seconds()
        }) || open.wave.is_none() && passage.chance > 0.1 && passage.may_hold(waves, pick.seconds)
    };
    let needed = open.founders.len().div_ceil(2).clamp(2, 5);
    let founders = gather.all_picks().filter(|(_, pick)| open.founders.binary_search(&pick.number).is_ok());
    founders.filter(is_kept).nth(needed - 1).is_some()
}

fn next_refit_time(onset: Time, now: Time, tables: &FixedTables) -> Time {
    now.plus(now.since(onset).max(0.5 * tables.crossing))
}
