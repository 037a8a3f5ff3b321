//! The forms in which a watcher takes messages.

use std::time::Duration;

use sparsense_core::{Progress, Time};
use sparsense_io::{AsInput, Message, columns, for_each_message};
use sparsense_stream::{Observation, Signal};

use super::{
    Watcher,
    live_picking::{Unusable, has_samples},
    pick_ids::LONGEST_ID_BYTES,
};
use crate::{Error, Result};

fn names_a_time(line: &str) -> bool {
    line.split([',', ';', '\t', '|', ' ']).any(|cell| columns::TIME.contains(&columns::key(cell).as_str()))
}

impl Watcher {
    /// Takes a line of CSV or JSON, which may hold an OpenEEW device's samples. One that cannot be read is counted and reported.
    pub fn push_line(&mut self, line: &[u8], wall: Duration) -> Result<()> {
        if has_samples(line) && !self.model.takes_readings() {
            let outcome = self.picking.push_message(line, &mut self.matcher, self.monitor.now(), wall);
            return self.after_samples(outcome, wall);
        }
        let mut parser = std::mem::take(&mut self.parser);
        let outcome = match parser.parse(line) {
            Ok(messages) if messages.is_empty() => {
                // Comments and rows of missing values give no message either.
                let text = String::from_utf8_lossy(line);
                if names_a_time(&text) && !text.trim_start().starts_with(['#', '{', '[']) {
                    self.header = Some(text.into_owned());
                }
                Ok(())
            }
            Ok(messages) => messages.into_iter().try_for_each(|message| self.push(message, wall)),
            Err(malformed) => {
                self.reject(&malformed.to_string());
                Ok(())
            }
        };
        self.parser = parser;
        outcome
    }

    /// The last header among the lines. Push it to a watcher that carries on with the same feed.
    pub fn header(&self) -> Option<&str> {
        self.header.as_deref()
    }

    /// Takes the rows of a table in their order. One that cannot be read is counted and reported.
    pub fn push_table(&mut self, table: impl AsInput, wall: Duration, progress: &dyn Progress) -> Result<()> {
        for_each_message(table, |message| {
            match message {
                Ok(message) => self.push(message, wall)?,
                Err(malformed) => self.reject(&malformed.to_string()),
            }
            Ok(progress.advance(0)?)
        })
    }

    /// Takes a message. If joins are allowed, an unknown sensor that gives its coordinates joins the network.
    pub fn push(&mut self, message: Message<'_>, wall: Duration) -> Result<()> {
        let misfit = match (message.signal, self.model.takes_readings()) {
            (Signal::Pick(_), true) => Some("a pick, but the model takes readings"),
            (Signal::Reading(_), false) => Some("a reading, but the model takes picks"),
            _ => None,
        };
        if let Some(cause) = misfit {
            self.reject(cause);
            return Ok(());
        }
        let is_stranger = message.place.is_some() && self.matcher.find(&message.sensor).is_none();
        if let Some((joining, place)) = self.joining.as_mut().zip(message.place).filter(|_| is_stranger) {
            joining.invite(&self.model, &message.sensor, place);
        }
        self.admit_newcomers(wall)?;
        let Some(sensor) = self.matcher.resolve(&message.sensor) else {
            let is_barred = is_stranger && self.joining.is_none();
            self.turn_away(&message.sensor, if is_barred { ", and joins are not allowed" } else { "" });
            return Ok(());
        };
        let Message { time, signal, id, marks, .. } = message;
        self.push_observation(
            Observation { time, sensor, signal, tag: self.next_tag, marks },
            id.as_deref(),
            wall,
        )
    }

    /// Takes a miniSEED record, and picks it. One that cannot be read is counted and reported.
    pub fn push_record(&mut self, record: &[u8], wall: Duration) -> Result<()> {
        if self.model.takes_readings() {
            return Err(Error::Needs {
                what: "watching waveforms",
                needs: "a model of picks, not of readings",
            });
        }
        let outcome = self.picking.push_record(record, &mut self.matcher, self.monitor.now(), wall);
        self.after_samples(outcome, wall)
    }

    fn after_samples(&mut self, outcome: Result<(), Unusable>, wall: Duration) -> Result<()> {
        match outcome {
            Ok(()) => {}
            Err(Unusable::Malformed(cause)) => self.reject(&cause),
            Err(Unusable::Unmatched(id)) => self.turn_away(&id, ""),
        }
        for remark in self.picking.take_remarks() {
            self.report("waveform", &remark, None, None);
        }
        self.push_picked(Some(wall), wall)
    }

    pub(super) fn push_picked(&mut self, due: Option<Duration>, wall: Duration) -> Result<()> {
        let mut messages = self.picking.take_messages(self.heard.len(), due).into_iter();
        messages.try_for_each(|message| {
            self.push_observation(Observation { tag: self.next_tag, ..message }, None, wall)
        })
    }

    /// The time of its first waveform, if it had any. The pickers are not in its state, so a watcher that carries on from that
    /// should be given the last minute or so again.
    pub fn first_sample(&self) -> Option<Time> {
        self.picking.first_sample()
    }

    fn reject(&mut self, cause: &str) {
        self.counts.malformed += 1;
        self.report_counted("malformed", cause, None, self.counts.malformed);
    }

    fn turn_away(&mut self, id: &str, reason: &str) {
        self.counts.unmatched += 1;
        let (id, cause) = (
            &id[..id.floor_char_boundary(LONGEST_ID_BYTES)],
            format!("not among the model's sensors{reason}"),
        );
        self.report_counted("unmatched", &cause, Some(id), self.counts.unmatched);
    }
}
