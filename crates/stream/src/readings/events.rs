//! Joins changes into events, and ends them.
//!
//! Every change becomes the new normal at once. An event stays open only to claim what belongs to it: more
//! changes on its sensors soon after the last, and the return to where they were.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sparsense_baseline::Filter;

use super::shapes::Relations;
use crate::{Event, Finding};

/// Changes this many rounds apart or fewer make one event. It takes about as long to learn a level again.
pub(super) const QUIET_ROUNDS: u64 = 12;
/// After this many rounds an event ends, even if its sensors have not come back.
const LONGEST_EVENT: u64 = 256;

/// One channel's part in a change.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Displacement {
    /// Its level before.
    pub from: f64,
    pub step: f64,
    /// The information about that step.
    pub information: f64,
}

/// A change that has crossed the threshold.
pub(super) struct Detection {
    /// As it would be reported if it were new.
    pub event: Event,
    /// The round in which it began.
    pub onset: u64,
    pub is_local: bool,
    /// The threshold that it crossed.
    pub threshold: f64,
    pub channels: BTreeMap<u32, Displacement>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenShift {
    event: Event,
    /// The rounds of its first and its last detection.
    first: u64,
    last: u64,
    channels: BTreeMap<u32, Displacement>,
}

impl OpenShift {
    /// How far a channel's level now is from where it was before the event.
    fn offset(&self, channel: u32, filter: &Filter) -> f64 {
        self.channels.get(&channel).map_or(0.0, |moved| filter.level(channel as usize).mean - moved.from)
    }

    /// Whether going back would explain most of a change.
    fn is_undone_by(&self, change: &Detection, filter: &Filter) -> bool {
        let excess = |(&channel, new): (&u32, &Displacement)| {
            new.information * ((new.step + self.offset(channel, filter)).powi(2) - new.step.powi(2) / 2.0)
        };
        change.channels.iter().map(excess).sum::<f64>() < 0.0
    }

    /// Whether the levels are nearer to where they were than to where they stepped.
    fn has_returned(&self, filter: &Filter) -> bool {
        let excess = |(&channel, moved): (&u32, &Displacement)| {
            moved.information * moved.step * (self.offset(channel, filter) - moved.step / 2.0)
        };
        self.channels.iter().map(excess).sum::<f64>() <= 0.0
    }

    fn claims(&self, change: &Detection, relations: &Relations, filter: &Filter) -> bool {
        let (own, new) = (self.event.sensors(), change.event.sensors());
        let overlaps = !change.is_local || new.iter().any(|sensor| own.binary_search(sensor).is_ok());
        let is_near =
            || !relations.has_layout || new.iter().copied().any(relations.near(relations.dependent(&own)));
        let goes_on = overlaps && change.onset <= self.last.saturating_add(QUIET_ROUNDS)
            || change.onset <= self.last.saturating_add(1) && is_near();
        // A small event must not hide a later one whose evidence beyond it would be an alarm by itself.
        let is_larger = change.is_local
            && change.onset > self.first
            && change.event.score > self.event.score + change.threshold;
        goes_on && !is_larger || self.is_undone_by(change, filter)
    }
}

/// The events that are open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct OpenShifts(Vec<OpenShift>);

impl OpenShifts {
    pub fn fits(&self, sensors: usize, channels: usize) -> bool {
        let is_known = |&channel: &u32| (channel as usize) < channels;
        self.0.iter().all(|open| open.event.names_only(sensors) && open.channels.keys().all(is_known))
    }

    /// Takes over an event whose alarm has been raised.
    pub fn adopt(&mut self, event: Event, round: u64, channels: BTreeMap<u32, Displacement>) {
        self.0.push(OpenShift { event, first: round, last: round, channels });
    }

    /// Raises an alarm for a change, unless an open event claims it.
    pub fn take(
        &mut self,
        change: Detection,
        round: u64,
        relations: &Relations,
        filter: &Filter,
        findings: &mut Vec<Finding>,
    ) {
        let Some(open) = self.0.iter_mut().rfind(|open| open.claims(&change, relations, filter)) else {
            findings.push(Finding::Raised(change.event.clone()));
            return self.adopt(change.event, round, change.channels);
        };
        if !open.is_undone_by(&change, filter) {
            open.event.merge_shift(&change.event);
        }
        (open.last, open.event.time) = (round, change.event.time);
        for (channel, moved) in change.channels {
            open.channels.entry(channel).or_insert(moved);
        }
    }

    /// Ends the events that are over by this round.
    pub fn end_past(&mut self, round: u64, filter: &Filter, findings: &mut Vec<Finding>) {
        let is_over = |open: &mut OpenShift| {
            round.saturating_sub(open.first) >= LONGEST_EVENT
                || round.saturating_sub(open.last) > 2 * QUIET_ROUNDS && open.has_returned(filter)
        };
        findings.extend(self.0.extract_if(.., is_over).map(|open| Finding::Ended(open.event)));
    }

    pub fn end_all(&mut self, findings: &mut Vec<Finding>) {
        findings.extend(self.0.drain(..).map(|open| Finding::Ended(open.event)));
    }
}
