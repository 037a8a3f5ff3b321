//! Whether a wave that fits while other events are open is a new one.
//!
//! A long, incoherent event is full of chance alignments, and so is a big quake's coda. The second
//! quake of a swarm differs from them in leaving few picks unassociated.

use sparsense_core::{Time, distance};

use super::{
    PickState,
    events::OpenEvent,
    unassociated::{UnassociatedRates, held_share, incoherent_rate},
};
use crate::wavefront::{
    WaveTables,
    fit::{Assigned, Locator, Solution},
    hypocentre::TrialHypocentre,
    propagation::P,
};

/// Sources closer in time than this, at one place, are one event.
const LEAST_SEPARATION_S: f64 = 1.5;
/// So is whatever alarms on the same sensors within this long of an alarm.
const DEAD_TIME_S: f64 = 2.2;
/// A wave must clear the threshold by this much: with no unassociated picks, with some, and in sustained
/// activity.
const THRESHOLD_MARGINS: [f64; 3] = [0.0, 4.0, 14.0];
/// Two events seldom start within this long, so the second must clear the threshold by this much.
const COINCIDENCE: (f64, f64) = (1.0, 8.0);

/// What a fit above the threshold amounts to.
pub(super) enum Verdict {
    New(Solution),
    /// A better front for the open event at this index.
    Improves(usize, Solution),
    /// An open event over again.
    Known,
    /// A chance alignment among the many picks of something that is going on.
    ChanceAlignment(Solution),
}

/// Judges the solution of a fit that left out the open events' picks.
pub(super) fn judge(state: &PickState, fit: Locator<'_>, solution: Solution, threshold: f64) -> Verdict {
    if state.open.is_empty() {
        let of_ended_events =
            solution.picks().filter(|&number| state.history.get(number).is_some_and(|entry| entry.in_coda));
        return if 4 * of_ended_events.count() > 3 * solution.picks().count() {
            Verdict::Known
        } else {
            Verdict::New(solution)
        };
    }
    let (view, max_distance) = (fit.view, solution.front.trial.max_distance);
    let mut again = Locator::new(
        view,
        TrialHypocentre { max_distance, ..solution.front.as_trial(view.waves) },
        Assigned::All,
    );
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
        let (threshold, least_rate) =
            (threshold + coincidence(state, view.now), incoherent_rate(state, view, &solution));
        return stands_out(state, fit, &solution, threshold, least_rate, spent)
            .map_or(Verdict::ChanceAlignment(solution), Verdict::New);
    };
    let is_better = whole.score > state.open[index].front_score && state.open[index].is_explained_by(&whole);
    if is_better && stands_out(state, again, &whole, threshold, 0.0, |_| false).is_some() {
        Verdict::Improves(index, whole)
    } else {
        Verdict::Known
    }
}

/// How much more a new event must score for coming in the same instant as another's alarm.
pub(super) fn coincidence(state: &PickState, now: Time) -> f64 {
    let is_just_raised = state.open.last().is_some_and(|open| now.since(open.event.raised) < COINCIDENCE.0);
    if is_just_raised { COINCIDENCE.1 } else { 0.0 }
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
    let unassociated = recent.filter(|(number, entry)| {
        !(entry.in_coda || entry.is_repeat || entry.assigned_to != 0 || own.contains(number))
    });
    let is_held = |sensor| state.open.iter().any(|open| open.holds(sensor, now));
    let by_chance = window * state.noise.network_rate();
    unassociated.filter(|(_, entry)| !is_held(entry.pick.sensor)).count() as f64
        > 2.5 + by_chance + 3.0 * by_chance.sqrt()
}

/// The fit's solution against the picks that it leaves unassociated, or `least_rate` if that is higher, provided
/// it still clears the threshold.
fn stands_out(
    state: &PickState,
    mut fit: Locator<'_>,
    solution: &Solution,
    threshold: f64,
    least_rate: f64,
    spent: impl Fn(u64) -> bool,
) -> Option<Solution> {
    let now = fit.view.now;
    let excess = UnassociatedRates::around(state, solution, &spent, now);
    fit.allow_for(excess.nearby.max(least_rate), excess.in_coda, &spent);
    let is_sustained =
        |open: &OpenEvent| open.is_sustained(now) && held_share(state, open, solution, now) > 0.0;
    let has_excess = excess.in_coda.max(excess.nearby) > 0.0;
    let doubts = usize::from(has_excess) + usize::from(has_excess && state.open.iter().any(is_sustained));
    let margin = THRESHOLD_MARGINS[doubts];
    fit.solution().filter(|solution| solution.score > threshold + margin)
}

/// Whether a fit that may use every pick is an open event over again.
fn is_same_event(
    state: &PickState,
    waves: &WaveTables,
    open: &OpenEvent,
    solution: &Solution,
    now: Time,
) -> bool {
    let is_beside = open.front.as_ref().is_some_and(|front| {
        let (new, margin) = (&solution.front, front.place_error() + solution.front.place_error());
        let apart = distance(front.epicentre(waves), new.epicentre(waves));
        let slack = LEAST_SEPARATION_S + apart * waves.model.slowness[P].mean;
        apart < 2.0 * margin + front.trial.width && new.origin().since(front.origin()).abs() < slack
    });
    let is_too_soon =
        now.since(open.event.raised) < DEAD_TIME_S && held_share(state, open, solution, now) >= 0.5;
    is_beside || is_too_soon || open.is_explained_by(solution)
}
