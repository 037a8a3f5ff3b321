//! The rate of picks around a fit that no wave accounts for: `MARGIN (n - m - sqrt(m) - 1/2) / exposure`, for
//! `n` such picks where chance gives `m`.

use sparsense_core::Time;

use super::{PickState, events::OpenEvent};
use crate::wavefront::{
    fit::{Assigned, Solution, StreamView},
    propagation::P,
};

/// Unassociated picks are counted over each of these many seconds.
const WINDOWS_S: [f64; 2] = [2.0, 12.0];
const SHORTEST_WINDOW_S: f64 = 0.5;
/// They are the picks that fit worst, so their rate is too low. This makes up for it.
const MARGIN: f64 = 3.0;
const MOST_MEMBERS_COUNTED: usize = 500;
/// For this long after a clear wave, incoherent picks are taken for a swarm.
const SWARM_S: f64 = 300.0;

/// How often sensors pick, per second, in ways that neither a fit nor any open event explains.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UnassociatedRates {
    /// Around the fit.
    pub nearby: f64,
    /// On the sensors of the open events that it touches.
    pub in_coda: f64,
}

impl UnassociatedRates {
    pub(super) fn around(
        state: &PickState,
        solution: &Solution,
        spent: impl Fn(u64) -> bool,
        now: Time,
    ) -> Self {
        let mut own: Vec<u64> = solution.picks().filter(|&number| !spent(number)).collect();
        own.sort_unstable();
        // The fit may rest on picks from a while ago, and those must be judged by their own time.
        let middle = own.get(own.len() / 2).and_then(|&number| state.history.get(number));
        let middle = middle.map_or(now, |entry| entry.pick.time.plus(0.5 * WINDOWS_S[0]).min(now));
        let rate = |sensors: &[(u32, f64)], age: f64| {
            let over = |end: Time, window: f64| {
                let (mut counted, mut by_chance, mut exposure) = (0.0, 0.0, 0.0);
                for &(sensor, weight) in sensors {
                    let picks = state.history.of_sensor(sensor, end.plus(-window));
                    let unassociated = picks.filter(|(number, entry)| {
                        entry.assigned_to == 0
                            && !entry.is_repeat
                            && entry.pick.time <= end
                            && own.binary_search(number).is_err()
                    });
                    counted += weight * unassociated.count() as f64;
                    by_chance += weight * window * f64::from(state.noise.rate(sensor));
                    exposure += weight * window;
                }
                MARGIN * (counted - by_chance - by_chance.sqrt() - 0.5) / exposure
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
            .map(|waves| (waves[P].sensor, (waves[P].chance / size.strength).max(waves[P].probability)))
            .collect();
        let on_members = |open: &OpenEvent| {
            let members: Vec<_> =
                open.members().take(MOST_MEMBERS_COUNTED).map(|sensor| (sensor, 1.0)).collect();
            rate(&members, open.age(now))
        };
        let touched = state.open.iter().filter(|open| held_share(state, open, solution, now) > 0.0);
        let oldest = state.open.iter().map(|open| open.age(now)).fold(0.0, f64::max);
        Self { nearby: rate(&nearby, oldest), in_coda: touched.map(on_members).fold(0.0, f64::max) }
    }
}

/// The share of a fit's picks that are on an open event's sensors.
pub(super) fn held_share(state: &PickState, open: &OpenEvent, solution: &Solution, now: Time) -> f64 {
    let held = solution
        .picks()
        .filter_map(|number| state.history.get(number))
        .filter(|entry| open.holds(entry.pick.sensor, now));
    held.count() as f64 / solution.picks().count().max(1) as f64
}

/// How often sensors pick, per second, in the open events that a fit touches and that a steady rate
/// explains better than a wave. Such an event's front is assigned picks by chance, which hides them.
pub(super) fn incoherent_rate(state: &PickState, view: StreamView<'_>, solution: &Solution) -> f64 {
    let follows_a_wave = state.last_clear_wave.is_some_and(|time| view.now.since(time) < SWARM_S);
    if follows_a_wave || state.open.iter().any(|open| open.is_clear_wave(&state.noise)) {
        return 0.0;
    }
    let rate_of = |open: &OpenEvent| {
        let members: Vec<u32> = open.members().take(MOST_MEMBERS_COUNTED).collect();
        let window = open.age(view.now).clamp(SHORTEST_WINDOW_S, WINDOWS_S[1]);
        let picks =
            members.iter().flat_map(|&sensor| state.history.of_sensor(sensor, view.now.plus(-window)));
        picks.filter(|(_, entry)| !entry.is_repeat).count() as f64 / (window * members.len() as f64)
    };
    let touched = state.open.iter().filter(|open| held_share(state, open, solution, view.now) > 0.0);
    touched.filter(|open| is_incoherent(state, view, open)).map(rate_of).fold(0.0, f64::max)
}

fn is_incoherent(state: &PickState, view: StreamView<'_>, open: &OpenEvent) -> bool {
    let Some(front) = &open.front else { return true };
    let refit = state.solve(view.waves, front.as_trial(view.waves), Assigned::Of(open.serial), view.now);
    refit.map_or(open.front_score, |refit| refit.score.max(open.front_score))
        < open.score_as_burst(&state.noise)
}
