//! Picks an archive a station and a day at a time.

use std::collections::BTreeSet;

use rayon::prelude::*;
use sparsense_core::{Observation, Progress, Signal, put_in_order};
use sparsense_io::{Archive, Part, Sensitivities};

use super::{Method, PickOptions, Picking, Routes, picking::Shortfalls, routes::some_of};
use crate::{Error, Result};

/// An archive, divided into parts that are picked apart.
///
/// Each part reads past both ends of its day and keeps only what falls within it. One process divides the work just
/// as many do, so the picks do not depend on who made them.
#[derive(Debug)]
pub struct Plan<'a> {
    archive: &'a Archive,
    /// The sensor of each of the archive's ids.
    sensors: Vec<Option<u32>>,
    sensitivities: &'a Sensitivities,
    options: PickOptions,
    parts: Vec<Part>,
}

impl<'a> Plan<'a> {
    /// Stations that `routes` has not met are added to it in order of name.
    pub fn new(
        archive: &'a Archive,
        routes: &mut Routes,
        sensitivities: &'a Sensitivities,
        options: PickOptions,
    ) -> Result<Self> {
        options.check()?;
        for id in archive.ids().collect::<BTreeSet<_>>() {
            routes.sensor_of(id);
        }
        let sensors: Vec<_> = archive.ids().map(|id| routes.sensor_of(id)).collect();
        // The classic picker's threshold remembers for hours, so its stations are taken whole.
        let parts = archive.parts(&sensors, matches!(options.method, Method::Bands { .. }));
        Ok(Self { archive, sensors, sensitivities, options, parts })
    }

    /// In order of time.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The picks and heartbeats of one part.
    pub fn pick(&self, part: &Part, progress: &dyn Progress) -> Result<Vec<Observation>> {
        self.pick_part(part, progress).map(|(messages, shortfalls)| {
            shortfalls.remark(progress);
            messages
        })
    }

    fn pick_part(&self, part: &Part, progress: &dyn Progress) -> Result<(Vec<Observation>, Shortfalls)> {
        let (mut picking, mut messages) =
            (Picking::new(self.options, self.sensitivities.clone()), Vec::new());
        self.archive.read(part, progress, |chunk| match self.sensors[chunk.sensor] {
            Some(sensor) => picking.feed(sensor, &chunk, &mut messages),
            None => Ok(()),
        })?;
        picking.finish(&mut messages);
        messages.retain(|message| part.span.contains(&message.time));
        Ok((messages, picking.shortfalls))
    }

    /// Picks every part on all threads, and hands over each day's messages in order. `ids` names the sensors.
    pub fn run<E: From<Error>>(
        &self,
        ids: &[String],
        progress: &dyn Progress,
        mut take: impl FnMut(Vec<Observation>) -> Result<(), E>,
    ) -> Result<(), E> {
        progress.begin("picking", self.parts.len() as u64);
        let mut silent: BTreeSet<_> = self.sensors.iter().flatten().collect();
        let mut shortfalls = Shortfalls::default();
        for day in self.parts.chunk_by(|a, b| a.span == b.span) {
            let messages = self.pick_all(day, &mut shortfalls, progress)?;
            for heartbeat in messages.iter().filter(|message| message.signal == Signal::Heartbeat) {
                silent.remove(&heartbeat.sensor);
            }
            take(messages)?;
        }
        shortfalls.remark(progress);
        if !silent.is_empty() && self.options.heartbeat.is_finite() {
            let names = some_of(silent.iter().map(|&&sensor| &ids[sensor as usize]));
            progress.remark(&format!("the waveforms of {names} are flat or too short to pick"));
        }
        Ok(())
    }

    fn pick_all(
        &self,
        parts: &[Part],
        shortfalls: &mut Shortfalls,
        progress: &dyn Progress,
    ) -> Result<Vec<Observation>> {
        let pick = |part| {
            let picked = self.pick_part(part, progress)?;
            progress.advance(1)?;
            Ok(picked)
        };
        let mut messages = Vec::new();
        for (mut more, missed) in parts.par_iter().map(pick).collect::<Result<Vec<_>>>()? {
            messages.append(&mut more);
            shortfalls.add(missed);
        }
        put_in_order(&mut messages);
        Ok(messages)
    }
}
