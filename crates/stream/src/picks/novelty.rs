//! Whether a wave that fits while other events are open is a new one.
//!
//! A long, shapeless event is full of chance alignments, and so is a big quake's coda. The second
//! quake of a swarm differs from them in leaving few picks over.

use sparsense_core::{Time, distance};

use super::{PickState, events::OpenEvent};
use crate::wavefront::{
    Waves,
    fit::{Claims, Fit, Seed, Solution},
    law::P,
};

/// Sources closer in time than this, at one place, are one event.
const LEAST_SEPARATION_S: f64 = 1.5;
/// So is whatever alarms on the same sensors within this long of an alarm.
const DEAD_TIME_S: f64 = 2.2;
/// Picks left over are counted over each of these many seconds.
const WINDOWS_S: [f64; 2] = [2.0, 12.0];
const SHORTEST_WINDOW_S: f64 = 0.5;
/// Those left over are the ones that fit worst, so their rate is too low. This makes up for it.
const MARGIN: f64 = 3.0;
/// A wave must clear the threshold by this much: with nothing left over, with some, and in a restless event.
const HANDICAPS: [f64; 3] = [0.0, 4.0, 14.0];
const MOST_MEMBERS_COUNTED: usize = 500;

/// What a fit above the threshold amounts to.
pub(super) enum Verdict {
    New(Solution),
    /// A better front for the open event at this index.
    Improves(usize, Solution),
    /// An open event over again.
    Known,
    /// A chance alignment among the many picks of something that is going on.
    Restless(Solution),
}

/// Judges the solution of a fit that left out the open events' picks.
pub(super) fn judge(state: &PickState, fit: Fit<'_>, solution: Solution, threshold: f64) -> Verdict {
    if state.open.is_empty() {
        let of_ended_events =
            solution.picks().filter(|&number| state.history.get(number).is_some_and(|entry| entry.in_wake));
        return if 4 * of_ended_events.count() > 3 * solution.picks().count() {
            Verdict::Known
        } else {
            Verdict::New(solution)
        };
    }
    let (view, hearing) = (fit.view, solution.front.seed.hearing);
    let mut again = Fit::new(view, Seed { hearing, ..solution.front.reseed(view.waves) }, Claims::All);
    again.converge();
    let whole = again.solution().unwrap_or_else(|| solution.clone());
    let Some(index) =
        state.open.iter().position(|open| is_same_event(state, view.waves, open, &whole, view.now))
    else {
        if is_everywhere(state, &solution.picks().collect::<Vec<_>>(), view.now) {
            return Verdict::Known;
        }
        // What an event's sensors picked in its dead time is that event's, whether or not its wave explains it.
        let spent = |number| {
            state.history.get(number).is_some_and(|entry| {
                let in_dead_time = |open: &OpenEvent| entry.pick.time.since(open.event.raised) < DEAD_TIME_S;
                state.open.iter().any(|open| in_dead_time(open) && open.holds(entry.pick.sensor, view.now))
            })
        };
        return stands_out(state, fit, &solution, threshold, spent)
            .map_or(Verdict::Restless(solution), Verdict::New);
    };
    let is_better = whole.score > state.open[index].front_score && state.open[index].is_explained_by(&whole);
    if is_better && stands_out(state, again, &whole, threshold, |_| false).is_some() {
        Verdict::Improves(index, whole)
    } else {
        Verdict::Known
    }
}

/// How often sensors pick, per second, in ways that neither a fit nor any open event explains.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leftovers {
    /// Around the fit.
    pub nearby: f64,
    /// On the sensors of the open events that it touches.
    pub in_wake: f64,
}

impl Leftovers {
    fn around(state: &PickState, solution: &Solution, spent: impl Fn(u64) -> bool, now: Time) -> Self {
        let mut own: Vec<u64> = solution.picks().filter(|&number| !spent(number)).collect();
        own.sort_unstable();
        // The fit may rest on picks from a while ago, and those must be judged by their own time.
        let middle = own.get(own.len() / 2).and_then(|&number| state.history.get(number));
        let middle = middle.map_or(now, |entry| entry.pick.time.plus(0.5 * WINDOWS_S[0]).min(now));
        let rate = |sensors: &[(u32, f64)], age: f64| {
            let over = |end: Time, window: f64| {
                let (mut left_over, mut by_chance, mut exposure) = (0.0, 0.0, 0.0);
                for &(sensor, weight) in sensors {
                    let picks = state.history.of_sensor(sensor, end.plus(-window));
                    let strays = picks.filter(|(number, entry)| {
                        entry.claim == 0
                            && !entry.is_echo
                            && entry.pick.time <= end
                            && own.binary_search(number).is_err()
                    });
                    left_over += weight * strays.count() as f64;
                    by_chance += weight * window * f64::from(state.noise.rate(sensor));
                    exposure += weight * window;
                }
                MARGIN * (left_over - by_chance - by_chance.sqrt() - 0.5) / exposure
            };
            let windows = [now, middle].into_iter().flat_map(|end| WINDOWS_S.map(|window| (end, window)));
            windows
                .map(|(end, window)| over(end, window.min((age - now.since(end)).max(SHORTEST_WINDOW_S))))
                .fold(0.0, f64::max)
        };
        let size = solution.front.size;
        let nearby: Vec<_> = solution
            .arrivals
            .chunks(2)
            .map(|waves| (waves[P].sensor, (waves[P].chance / size.strength).max(waves[P].belief)))
            .collect();
        let on_members = |open: &OpenEvent| {
            let members: Vec<_> =
                open.members().take(MOST_MEMBERS_COUNTED).map(|sensor| (sensor, 1.0)).collect();
            rate(&members, open.age(now))
        };
        let touched = state.open.iter().filter(|open| held_share(state, open, solution, now) > 0.0);
        let oldest = state.open.iter().map(|open| open.age(now)).fold(0.0, f64::max);
        Self { nearby: rate(&nearby, oldest), in_wake: touched.map(on_members).fold(0.0, f64::max) }
    }
}

/// Whether, just after an alarm, so many other sensors pick besides `own` that one wide event is likelier
/// than several. A new alarm then waits; a burst on a wide group will join them if that is so.
pub(super) fn is_everywhere(state: &PickState, own: &[u64], now: Time) -> bool {
    const MOST_COUNTED: usize = 2000;
    let young = state.open.iter().filter(|open| now.since(open.event.raised) < DEAD_TIME_S);
    let Some(window) = young.map(|open| open.age(now).min(DEAD_TIME_S)).reduce(f64::max) else {
        return false;
    };
    let numbered = (state.history.first()..state.history.end())
        .rev()
        .filter_map(|number| Some((number, state.history.get(number)?)));
    let recent = numbered.take_while(|(_, entry)| now.since(entry.pick.time) <= window).take(MOST_COUNTED);
    let strays = recent.filter(|(number, entry)| {
        !(entry.in_wake || entry.is_echo || entry.claim != 0 || own.contains(number))
    });
    let is_held = |sensor| state.open.iter().any(|open| open.holds(sensor, now));
    let by_chance = window * state.noise.network_rate();
    strays.filter(|(_, entry)| !is_held(entry.pick.sensor)).count() as f64
        > 2.5 + by_chance + 3.0 * by_chance.sqrt()
}

/// The fit's solution against the picks that it leaves over, if that still clears the threshold.
fn stands_out(
    state: &PickState,
    mut fit: Fit<'_>,
    solution: &Solution,
    threshold: f64,
    spent: impl Fn(u64) -> bool,
) -> Option<Solution> {
    let now = fit.view.now;
    let leftovers = Leftovers::around(state, solution, &spent, now);
    fit.allow_for(leftovers, &spent);
    let is_restless =
        |open: &OpenEvent| open.is_restless(now) && held_share(state, open, solution, now) > 0.0;
    let has_leftovers = leftovers.in_wake.max(leftovers.nearby) > 0.0;
    let doubts =
        usize::from(has_leftovers) + usize::from(has_leftovers && state.open.iter().any(is_restless));
    let handicap = HANDICAPS[doubts];
    fit.solution().filter(|solution| solution.score > threshold + handicap)
}

/// The share of a fit's picks that are on an open event's sensors.
fn held_share(state: &PickState, open: &OpenEvent, solution: &Solution, now: Time) -> f64 {
    let held = solution
        .picks()
        .filter_map(|number| state.history.get(number))
        .filter(|entry| open.holds(entry.pick.sensor, now));
    held.count() as f64 / solution.picks().count().max(1) as f64
}

/// Whether a fit that may use every pick is an open event over again.
fn is_same_event(state: &PickState, waves: &Waves, open: &OpenEvent, solution: &Solution, now: Time) -> bool {
    let is_beside = open.front.as_ref().is_some_and(|front| {
        let (new, margin) = (&solution.front, front.place_error() + solution.front.place_error());
        let apart = distance(front.epicentre(waves), new.epicentre(waves));
        let slack = LEAST_SEPARATION_S + apart * waves.law.slowness[P].mean;
        apart < 2.0 * margin + front.seed.width && new.origin().since(front.origin()).abs() < slack
    });
    let is_too_soon =
        now.since(open.event.raised) < DEAD_TIME_S && held_share(state, open, solution, now) >= 0.5;
    is_beside || is_too_soon || open.is_explained_by(solution)
}
