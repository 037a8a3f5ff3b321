//! QuakeML 1.2, whose lengths are in metres and whose distances are in degrees.

use std::fmt::Display;

use quick_xml::escape::escape;
use rustc_hash::FxHashMap;
use sparsense_core::{Frame, Motion, distance};

use super::catalogue::{Bulletin, Located};
use crate::picks::ArrivalRecord;

const AUTHORITY: &str = "smi:local/sparsense";
const EARTH_RADIUS_KM: f64 = 6371.0;
const CONFIDENCE_PERCENT: u8 = 90;
/// The most letters in a network, station or location code.
const CODE_LETTERS: usize = 8;

#[derive(Default)]
struct Document {
    text: String,
    depth: usize,
}

/// A user's text, without the control characters that XML cannot hold.
fn escaped(text: &str) -> String {
    escape(text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), "_"))
        .into_owned()
}

impl Document {
    fn line(&mut self, line: impl Display) {
        self.text += &format!("{:indent$}{line}\n", "", indent = 2 * self.depth);
    }

    fn leaf(&mut self, name: &str, value: impl Display) {
        self.line(format_args!("<{name}>{value}</{name}>"));
    }

    fn optional(&mut self, name: &str, value: Option<impl Display>) {
        value.into_iter().for_each(|value| self.leaf(name, value));
    }

    fn quantity(&mut self, name: &str, value: impl Display) {
        self.leaf(name, format_args!("<value>{value}</value>"));
    }

    /// An element with children, and with an id unless that is empty.
    fn parent(&mut self, name: &str, id: &str, fill: impl FnOnce(&mut Self)) {
        self.line(if id.is_empty() { format!("<{name}>") } else { format!("<{name} publicID=\"{id}\">") });
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.line(format_args!("</{name}>"));
    }

    fn comment(&mut self, text: &str) {
        self.leaf("comment", format_args!("<text>{}</text>", escaped(text)));
    }
}

fn metres(kilometres: f64) -> f64 {
    (kilometres * 1e5).round() / 1e2
}

/// The element that names a sensor. A code that is too long is cut, and the pick then has the whole id in a comment.
fn waveform_id(sensor: &str) -> String {
    let codes = match sensor.split('.').collect::<Vec<_>>() {
        codes if (2..=4).contains(&codes.len()) => codes,
        _ => vec!["", sensor],
    };
    let attribute = |(name, code): (&str, &&str)| {
        // Serial numbers differ at their ends.
        let excess = code.chars().count().saturating_sub(CODE_LETTERS);
        format!(" {name}Code=\"{}\"", escaped(&code.chars().skip(excess).collect::<String>()))
    };
    let attributes: String =
        ["network", "station", "location", "channel"].into_iter().zip(&codes).map(attribute).collect();
    format!("<waveformID{attributes}/>")
}

/// The distance and the azimuth from one place to another, in degrees.
fn bearing(from: [f64; 2], to: [f64; 2]) -> [f64; 2] {
    let chord = distance(Frame::Geographic.point(from), Frame::Geographic.point(to));
    let [here, there, turn] = [from[0], to[0], to[1] - from[1]].map(f64::to_radians);
    let north = here.cos() * there.sin() - here.sin() * there.cos() * turn.cos();
    let angles =
        [2.0 * (0.5 * chord / EARTH_RADIUS_KM).min(1.0).asin(), (turn.sin() * there.cos()).atan2(north)];
    angles.map(|angle| (angle.to_degrees().rem_euclid(360.0) * 1e6).round() / 1e6)
}

fn write_origin(xml: &mut Document, id: &str, quake: &Located<'_>, places: &FxHashMap<&str, [f64; 2]>) {
    let &Located { event, origin, epicentre } = quake;
    xml.quantity("time", origin);
    xml.quantity("latitude", epicentre[0]);
    xml.quantity("longitude", epicentre[1]);
    if let Some(depth) = event.depth_km {
        xml.parent("depth", "", |xml| {
            xml.leaf("value", metres(depth));
            xml.optional("uncertainty", event.depth_error_km.map(metres));
            xml.optional("confidenceLevel", event.depth_error_km.and(Some(CONFIDENCE_PERCENT)));
        });
    }
    if let Some(error) = event.horizontal_error_km {
        xml.parent("originUncertainty", "", |xml| {
            xml.leaf("horizontalUncertainty", metres(error));
            xml.leaf("preferredDescription", "horizontal uncertainty");
            xml.leaf("confidenceLevel", CONFIDENCE_PERCENT);
        });
    }
    xml.parent("quality", "", |xml| {
        let stations: rustc_hash::FxHashSet<_> =
            event.arrivals.iter().map(|arrival| &arrival.sensor).collect();
        xml.leaf("usedPhaseCount", event.arrivals.len());
        xml.leaf("usedStationCount", stations.len());
        xml.optional("standardError", event.rms_s);
        xml.optional("azimuthalGap", event.azimuthal_gap);
    });
    xml.leaf("evaluationMode", "automatic");
    for (arrival, number) in event.arrivals.iter().zip(1..) {
        xml.parent("arrival", &format!("{id}/arrival/{number}"), |xml| {
            xml.leaf("pickID", format_args!("{id}/pick/{number}"));
            xml.leaf("phase", escaped(&arrival.phase));
            if let Some([distance, azimuth]) =
                places.get(arrival.sensor.as_str()).map(|&place| bearing(epicentre, place))
            {
                xml.leaf("azimuth", azimuth);
                xml.leaf("distance", distance);
            }
            xml.leaf("timeResidual", arrival.residual_s);
        });
    }
}

fn write_pick(xml: &mut Document, id: &str, number: usize, arrival: &ArrivalRecord) {
    let (pick, waveform) = (format!("{id}/pick/{number}"), waveform_id(&arrival.sensor));
    xml.parent("pick", &pick, |xml| {
        xml.quantity("time", arrival.time);
        xml.line(&waveform);
        xml.leaf("phaseHint", escaped(&arrival.phase));
        xml.leaf("evaluationMode", "automatic");
        if arrival.sensor.split('.').any(|code| code.len() > CODE_LETTERS) {
            xml.comment(&format!("sensor: {}", arrival.sensor));
        }
        arrival.id.iter().for_each(|own| xml.comment(&format!("id: {own}")));
    });
    if let Some((amplitude, motion)) = arrival.marks.amplitude() {
        xml.parent("amplitude", &format!("{id}/amplitude/{number}"), |xml| {
            xml.quantity("genericAmplitude", format_args!("{:e}", amplitude as f32));
            let unit = match motion {
                Motion::Velocity => "m/s",
                Motion::Acceleration => "m/(s*s)",
                Motion::Counts => "other",
            };
            xml.leaf("unit", unit);
            xml.leaf("pickID", &pick);
            xml.line(&waveform);
        });
    }
}

fn write_event(xml: &mut Document, quake: &Located<'_>, places: &FxHashMap<&str, [f64; 2]>) {
    let event = quake.event;
    let name =
        event.id.replace(|letter: char| !(letter.is_ascii_alphanumeric() || ".-".contains(letter)), "_");
    let id = format!("{AUTHORITY}/{name}");
    let (origin, magnitude) = (format!("{id}/origin"), format!("{id}/magnitude"));
    xml.parent("event", &id, |xml| {
        xml.leaf("preferredOriginID", &origin);
        xml.optional("preferredMagnitudeID", event.magnitude.and(Some(&magnitude)));
        xml.leaf("type", "earthquake");
        xml.comment(&format!(
            "score: {}; false_alarm_interval_s: {}",
            event.score, event.false_alarm_interval_s
        ));
        xml.parent("origin", &origin, |xml| write_origin(xml, &id, quake, places));
        if let Some(size) = event.magnitude {
            xml.parent("magnitude", &magnitude, |xml| {
                xml.quantity("mag", size);
                xml.leaf("type", "M");
                xml.leaf("originID", &origin);
                xml.leaf("evaluationMode", "automatic");
            });
        }
        event.arrivals.iter().zip(1..).for_each(|(arrival, number)| write_pick(xml, &id, number, arrival));
    });
}

pub(super) fn render(bulletin: &Bulletin<'_>) -> String {
    let coordinates = bulletin.sensors.positions().map_or(&[][..], |positions| positions.coordinates());
    let places = bulletin.sensors.ids().iter().map(String::as_str).zip(coordinates.iter().copied()).collect();
    let mut xml = Document::default();
    xml.line(r#"<?xml version="1.0" encoding="UTF-8"?>"#);
    xml.line(r#"<q:quakeml xmlns="http://quakeml.org/xmlns/bed/1.2" xmlns:q="http://quakeml.org/xmlns/quakeml/1.2">"#);
    xml.parent("eventParameters", &format!("{AUTHORITY}/catalogue"), |xml| {
        bulletin.quakes.iter().for_each(|quake| write_event(xml, quake, &places));
    });
    xml.line("</q:quakeml>");
    xml.text
}
