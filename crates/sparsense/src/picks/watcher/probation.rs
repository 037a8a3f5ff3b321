//! Keeps senders that have only just joined from raising an alarm by themselves.
//!
//! The scorer weighs a newcomer by its noise, but a forger need only stay quiet. So a newcomer must also earn
//! credit, by picking as a sensor does: by chance, and with the quakes that proven sensors see.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sparsense_core::Time;
use sparsense_stream::{Event, Finding, Observation, Trouble};

/// A newcomer is proven at this credit. Each pick earns one.
const PROVEN: i32 = 100;
/// What an event earns it, if proven sensors bear the event out and if not.
const CONFIRMED: i32 = 25;
const UNCONFIRMED: i32 = -10;
/// So many proven sensors bear an event out. Fewer may be chance picks that forged ones have lifted over the threshold.
/// An event with no source gathers chance picks from far and wide, so it needs this many for each newcomer.
const ENOUGH_PROVEN: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Probation {
    /// The credit of each sensor that is not listed.
    credits: BTreeMap<u32, i32>,
    /// The open events that have had no alarm, by their time and trigger.
    withheld: BTreeSet<(Time, u32)>,
}

impl Probation {
    /// Says which sensors are not listed. Those that already have credit keep it.
    pub fn set_newcomers(&mut self, newcomers: impl Iterator<Item = u32>) {
        self.credits =
            newcomers.map(|sensor| (sensor, self.credits.get(&sensor).copied().unwrap_or(0))).collect();
    }

    pub fn add_newcomer(&mut self, sensor: u32) {
        self.credits.insert(sensor, 0);
    }

    pub fn note(&mut self, message: &Observation) {
        self.pay(message.sensor, message.phase().is_some().into());
    }

    fn pay(&mut self, sensor: u32, amount: i32) {
        if let Some(credit) = self.credits.get_mut(&sensor).filter(|credit| **credit < PROVEN) {
            *credit = credit.saturating_add(amount).max(0);
        }
    }

    fn unproven(&self, event: &Event) -> Vec<u32> {
        let is_unproven = |sensor: &u32| self.credits.get(sensor).is_some_and(|&credit| credit < PROVEN);
        event.sensors().into_iter().map(|sensor| sensor as u32).filter(is_unproven).collect()
    }

    /// What to report of a finding. An event's alarm waits until all of its sensors are proven, or enough are.
    pub fn screen(&mut self, finding: Finding) -> Vec<Finding> {
        let (Finding::Raised(event) | Finding::Revised(event) | Finding::Ended(event)) = &finding else {
            return vec![finding];
        };
        let (name, unproven) = ((event.raised, event.trigger), self.unproven(event));
        let proven = event.sensors().len() - unproven.len();
        let enough = ENOUGH_PROVEN * if event.source.is_some() { 1 } else { unproven.len() };
        let is_new = self.withheld.remove(&name) || matches!(finding, Finding::Raised(_));
        let is_confirmed = !is_new || unproven.is_empty() || proven >= enough;
        let has_ended = matches!(finding, Finding::Ended(_));
        if has_ended {
            unproven
                .iter()
                .for_each(|&sensor| self.pay(sensor, if is_confirmed { CONFIRMED } else { UNCONFIRMED }));
        }
        match (is_confirmed, has_ended) {
            (true, _) if !is_new => vec![finding],
            (true, false) => vec![Finding::Raised(event.clone())],
            (true, true) => vec![Finding::Raised(event.clone()), finding],
            (false, false) => {
                self.withheld.insert(name);
                Vec::new()
            }
            (false, true) => {
                vec![Finding::Health(
                    event.time,
                    Trouble::Unconfirmed { sensor: unproven[0], sensors: unproven.len() },
                )]
            }
        }
    }
}
