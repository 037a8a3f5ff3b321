//! Alarms and evaluations as reports.

use sparsense_core::{Quake, Sensors, Span};
use sparsense_io::{Catalogue, Matcher};
use sparsense_report::{Feature, Layer, Report, Tone};

use super::{Comparison, EventRecord, Record, StreamModel};

fn feature_of(event: &EventRecord, matcher: &Matcher) -> Feature {
    let texts = [("kind", &event.kind), ("origin_time", &event.origin_time)];
    let numbers = [
        ("magnitude", event.magnitude),
        ("depth_km", event.depth_km),
        ("horizontal_error_km", event.horizontal_error_km),
        ("depth_error_km", event.depth_error_km),
        ("rms_s", event.rms_s),
        ("azimuthal_gap", event.azimuthal_gap),
        ("back_azimuth", event.back_azimuth),
        ("apparent_speed_km_s", event.apparent_speed_km_s),
        ("false_alarm_interval_s", Some(event.false_alarm_interval_s)),
    ];
    let texts = texts.into_iter().filter_map(|(name, text)| Some((name, text.as_deref()?.into())));
    let numbers = numbers.into_iter().filter_map(|(name, number)| Some((name, number?.into())));
    let interval = ("interval", if event.extrapolated { "extrapolated" } else { "measured" }.into());
    Feature {
        sensors: event.sensors.iter().filter_map(|id| Some(matcher.find(id)? as usize)).collect(),
        centre: event.centre().map(|(_, centre)| centre),
        start: Some(event.time.into()),
        score: Some(event.score),
        details: texts.chain(numbers).chain([interval]).collect(),
        ..Feature::new(&event.id)
    }
}

impl StreamModel {
    /// A report of what it found, with each event as known at its end.
    pub fn report(&self, title: &str, records: &[Record]) -> Report<'_> {
        const MOST_NOTES: usize = 20;
        let (matcher, mut events, mut notes) = (Matcher::new(&self.network.sensors), Vec::new(), Vec::new());
        for record in records {
            match record {
                Record::Event(event) => events.push(feature_of(event, &matcher)),
                Record::Update(event) => {
                    if let Some(raised) = events.iter_mut().rfind(|raised| raised.label == event.id) {
                        *raised = Feature {
                            start: raised.start,
                            end: Some(event.time.into()),
                            ..feature_of(event, &matcher)
                        };
                    }
                }
                Record::Revision(_) => {}
                Record::Health(health) => {
                    let parts = [&health.time, &health.sensor].into_iter().flatten().chain([&health.message]);
                    notes.push(parts.map(String::as_str).collect::<Vec<_>>().join(": "));
                }
            }
        }
        let figures = [
            ("Events", events.len().to_string()),
            ("Detector", self.detector().to_string()),
            ("False-alarm budget", self.budget().to_string()),
            (
                if self.takes_readings() { "Held-out readings" } else { "Time slides" },
                Span::describe(self.background.seconds()),
            ),
            ("Health records", notes.len().to_string()),
        ];
        notes.truncate(MOST_NOTES);
        Report {
            figures: figures.map(|(what, value)| (what.into(), value)).into(),
            footnotes: notes,
            sensors: Some(&self.network.sensors),
            graph: self.network.graph.as_ref(),
            layers: vec![Layer::new("Events", Tone::Alert, events)],
            ..Report::new(title)
        }
    }
}

impl Comparison {
    /// A report of every row's figures, and of the first row's quakes and `alarms`.
    pub fn report<'a>(
        &self,
        title: &str,
        alarms: &[EventRecord],
        catalogue: &Catalogue,
        sensors: Option<&'a Sensors>,
    ) -> Report<'a> {
        let matcher = sensors.map(Matcher::new).unwrap_or_default();
        let mut unmatched: Vec<_> = alarms.iter().map(|alarm| Some(feature_of(alarm, &matcher))).collect();
        let (mut found, mut missed) = (Vec::new(), Vec::new());
        let outcomes = self.rows.first().map_or(&[][..], |(_, evaluation)| &evaluation.outcomes);
        for (number, (outcome, &Quake { time, epicentre, magnitude, .. })) in
            (1..).zip(outcomes.iter().zip(&catalogue.quakes))
        {
            let alarm = outcome.alarm.and_then(|alarm| unmatched.get_mut(alarm)?.take()).unwrap_or_default();
            let numbers = [("magnitude", magnitude), ("delay_s", outcome.delay)];
            let details =
                numbers.into_iter().filter_map(|(name, value)| Some((name, value?.into()))).collect();
            let quake = Feature {
                label: format!("quake {number}"),
                centre: epicentre,
                start: Some(time.into()),
                details,
                ..alarm
            };
            if outcome.alarm.is_some() { found.push(quake) } else { missed.push(quake) }
        }
        let figure = |(name, row): &(String, super::Evaluation)| {
            let delay =
                row.median_delay_s.map_or(String::new(), |delay| format!(", median delay {delay:.2} s"));
            (name.clone(), format!("{} of {} within {} s{delay}", row.found, row.quakes, row.window_s))
        };
        Report {
            figures: self.rows.iter().map(figure).collect(),
            notes: vec!["Catalogues are incomplete, so an unmatched alarm need not be a false one.".into()],
            sensors,
            frame: catalogue.frame.or(alarms.first().and_then(EventRecord::centre).map(|(frame, _)| frame)),
            layers: vec![
                Layer::new("Missed quakes", Tone::Alert, missed),
                Layer::new("Found quakes", Tone::Good, found),
                Layer::new("Unmatched alarms", Tone::Muted, unmatched.into_iter().flatten().collect()),
            ],
            ..Report::new(title)
        }
    }
}
