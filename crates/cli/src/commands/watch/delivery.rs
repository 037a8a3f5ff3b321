//! Where records go: standard output, a broker and a webhook.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use anyhow::anyhow;
use serde_json::Value;
use sparsense::{
    Progress,
    picks::{Record, Watcher},
};
use sparsense_live::Outbox;

use crate::commands::detect::print;

const PUBLISH: &str = "publish";
const WEBHOOK: &str = "webhook";

/// A record without its lists, for a receiver that will not take it whole.
pub fn in_brief(record: &str) -> String {
    let Ok(Value::Object(mut fields)) = serde_json::from_str(record) else { return record.into() };
    if let Some(sensors) = fields.get("sensors").and_then(Value::as_array) {
        fields.insert("sensor_count".into(), sensors.len().into());
        fields.retain(|_, value| !value.is_array());
    }
    Value::Object(fields).to_string()
}

pub struct Delivery {
    outboxes: Vec<(&'static str, Outbox)>,
    least_magnitude: Option<f64>,
    /// The open events that the webhook has been told of.
    posted: BTreeSet<String>,
}

impl Delivery {
    pub fn new(publisher: Option<Outbox>, webhook: Option<Outbox>, least_magnitude: Option<f64>) -> Self {
        let named = [(PUBLISH, publisher), (WEBHOOK, webhook)];
        let outboxes = named.into_iter().filter_map(|(name, outbox)| Some((name, outbox?))).collect();
        Self { outboxes, least_magnitude, posted: BTreeSet::new() }
    }

    /// Sends what an earlier run could not.
    pub fn resume(&self, mut undelivered: BTreeMap<String, Vec<String>>, progress: &dyn Progress) {
        for (name, outbox) in &self.outboxes {
            undelivered.remove(*name).iter().flatten().for_each(|record| outbox.send(record));
        }
        for (name, records) in undelivered.iter().filter(|(_, records)| !records.is_empty()) {
            progress.remark(&format!("dropped {} records that were waiting for --{name}", records.len()));
        }
    }

    /// Prints and sends the watcher's records. True if there was an alarm among them.
    pub fn emit(&mut self, watcher: &mut Watcher) -> anyhow::Result<bool> {
        for (name, outbox) in &self.outboxes {
            for trouble in outbox.take_troubles() {
                watcher.report("delivery", &format!("--{name}: {trouble}"), None, None);
            }
        }
        let records = watcher.take_records();
        if records.is_empty() {
            return Ok(false);
        }
        // Unlike other commands, this one fails when its reader has gone: alarms would go unseen.
        print(&records).map_err(|cause| anyhow!("cannot print records to standard output: {cause}"))?;
        // News of a failed delivery would only fail in its turn.
        let is_news =
            |record: &&Record| !matches!(record, Record::Health(health) if health.kind == "delivery");
        for record in records.iter().filter(is_news) {
            let is_posted = self.is_posted(record);
            for (_, outbox) in self.outboxes.iter().filter(|(name, _)| is_posted || *name != WEBHOOK) {
                outbox.send(&record.to_json());
            }
        }
        Ok(records.iter().any(|record| record.alarm().is_some()))
    }

    /// An event is posted from the first record that reaches the least magnitude. One with no magnitude may be large.
    fn is_posted(&mut self, record: &Record) -> bool {
        let Some(least) = self.least_magnitude else { return true };
        let (Record::Event(event) | Record::Revision(event) | Record::Update(event)) = record else {
            return false;
        };
        let is_posted = self.posted.remove(&event.id) || event.magnitude.is_none_or(|size| size >= least);
        if is_posted && !matches!(record, Record::Update(_)) {
            self.posted.insert(event.id.clone());
        }
        is_posted
    }

    /// Gives the receivers this long to take what is waiting.
    pub fn flush(&self, patience: Duration, is_kept: bool, progress: &dyn Progress) {
        let end = Instant::now() + patience;
        for (name, outbox) in &self.outboxes {
            if let left @ 1.. = outbox.flush(end.saturating_duration_since(Instant::now())) {
                let fate = if is_kept { "are kept in the state" } else { "were printed but not delivered" };
                progress.remark(&format!("{left} records for --{name} {fate}"));
            }
        }
    }

    pub fn undelivered(&self) -> BTreeMap<String, Vec<String>> {
        self.outboxes.iter().map(|(name, outbox)| (name.to_string(), outbox.undelivered())).collect()
    }

    /// How many records are waiting, and how many were given up.
    pub fn counts(&self) -> (usize, u64) {
        let outboxes = || self.outboxes.iter().map(|(_, outbox)| outbox);
        (outboxes().map(|outbox| outbox.flush(Duration::ZERO)).sum(), outboxes().map(Outbox::given_up).sum())
    }
}

#[cfg(test)]
mod tests {
    use sparsense::picks::EventRecord;

    use super::*;

    #[test]
    fn an_event_is_posted_from_when_it_is_large_enough_until_it_ends() {
        let mut delivery = Delivery::new(None, None, Some(3.0));
        let of = |id: &str, magnitude| EventRecord { id: id.into(), magnitude, ..EventRecord::default() };
        let records = [
            Record::Event(of("grows", Some(2.5))),
            Record::Revision(of("grows", Some(3.1))),
            Record::Event(of("small", Some(1.0))),
            Record::Update(of("grows", Some(2.9))),
            Record::Update(of("small", Some(1.2))),
            Record::Event(of("unknown", None)),
        ];
        assert_eq!(
            records.map(|record| delivery.is_posted(&record)),
            [false, true, false, true, false, true]
        );
    }
}
