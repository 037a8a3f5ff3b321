//! An open event: what it is known by, where it is going on, and when it is over.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sparsense_core::{Point, Time};

use super::history::Serial;
use crate::{
    Event,
    wavefront::{Waves, fit::Solution, front::Front, gather::Gather, propagation::Coda},
};

/// A front is clear if it explains its picks this much better than bursts do.
pub(super) const CLEAR_LEAD: f64 = 12.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OpenEvent {
    pub serial: Serial,
    /// Its evidence is its picks as a burst, until it is located for the last time.
    pub event: Event,
    /// The history's numbers of the picks that raised it, ascending.
    pub founders: Vec<u64>,
    /// The sensors that it has been a burst on.
    pub members: BTreeSet<u32>,
    /// It is a burst on them until then.
    pub active_until: Time,
    /// The times of its first pick and of its last burst.
    #[serde(default)]
    pub onset: Time,
    #[serde(default)]
    pub last_burst: Option<Time>,
    /// The middle of the sensors that raised it.
    #[serde(default)]
    pub centre: Point,
    /// The numbers of the picks that it has been assigned, or has had as a burst.
    #[serde(default)]
    pub picks: Vec<u64>,
    #[serde(default)]
    pub wave: Option<OpenWave>,
    /// How much better its last front explained its picks than bursts did.
    #[serde(default)]
    pub lead: f64,
    /// Whether its front has passed, so that its place and picks are final.
    #[serde(default)]
    pub is_located: bool,
    /// The number of picks in its last record.
    #[serde(default)]
    pub reported: usize,
    /// Its last fit, which training learns from.
    #[serde(skip)]
    pub fit: Option<Box<(Gather, Solution)>>,
}

/// The front of an open event, while it crosses the network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OpenWave {
    pub front: Front,
    pub magnitude: Option<f64>,
    /// Whether its picks agree on it so well that no other mode need be tried.
    pub is_settled: bool,
    /// The number of picks, and the time, at which it is next fitted.
    pub next_refit: (usize, Time),
    pub over: Time,
}

impl OpenEvent {
    pub fn new(serial: Serial, event: Event, founders: Vec<u64>, centre: Point) -> Self {
        Self {
            serial,
            onset: event.evidence.first().map_or(event.raised, |first| first.time),
            members: event.evidence.iter().map(|pick| pick.sensor).collect(),
            active_until: event.raised,
            picks: founders.clone(),
            reported: founders.len(),
            event,
            founders,
            centre,
            wave: None,
            last_burst: None,
            lead: 0.0,
            is_located: false,
            fit: None,
        }
    }

    pub fn front(&self) -> Option<&Front> {
        self.wave.as_ref().map(|wave| &wave.front)
    }

    /// Whether its front has nearly the origin time of another.
    pub fn begins_with(&self, other: &Front, crossing: f64) -> bool {
        self.front().is_some_and(|front| front.origin().since(other.origin()).abs() < 0.1 * crossing)
    }

    pub fn is_over(&self, now: Time) -> bool {
        self.wave.is_none() && now > self.active_until
    }

    /// Keeps it open through a lull. One with no front may pause for as long as it has lasted.
    pub fn keep_active(&mut self, now: Time, crossing: f64) {
        let lasted = if self.wave.is_some() || self.is_located { 0.0 } else { now.since(self.onset) };
        self.last_burst = Some(now);
        self.active_until = self.active_until.max(now.plus(crossing.max(lasted)));
    }

    pub fn is_bursting_at(&self, sensor: u32, now: Time) -> bool {
        self.last_burst.is_some() && now <= self.active_until && self.members.contains(&sensor)
    }

    /// Whether it is going on at a sensor.
    pub fn holds(&self, waves: Option<&Waves>, sensor: u32, now: Time) -> bool {
        let is_passing = |(front, waves): (&Front, &Waves)| {
            let passage = front.passage(waves, sensor);
            passage.chance > 0.1 && Coda::stretch(passage.coda_time(now.since(front.reference))).is_some()
        };
        self.is_bursting_at(sensor, now)
            || self
                .front()
                .zip(waves)
                .filter(|(front, waves)| front.may_reach(waves, sensor))
                .is_some_and(is_passing)
    }
}
