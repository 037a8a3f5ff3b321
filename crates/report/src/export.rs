//! Findings for other programs.

use std::io;

use serde_json::{Map, json};
use sparsense_core::Sensors;
use sparsense_io::CsvWriter;

use crate::{Finding, Group, Report, Value};

fn member_ids<'a>(report: &'a Report<'_>, finding: &Finding) -> Vec<&'a str> {
    finding.sensors.iter().map(|&sensor| report.ids()[sensor].as_str()).collect()
}

/// RFC 7946. Planar coordinates are written as they are, which a GIS must be told.
pub(crate) fn geojson(report: &Report<'_>) -> String {
    let positions = report.sensors.and_then(Sensors::positions);
    let feature = |(group, finding): (&Group, &Finding)| {
        let geometry = match (positions.filter(|_| !finding.sensors.is_empty()), finding.centre) {
            (Some(positions), _) => {
                let place = |&sensor: &usize| report.east_north(positions.coordinates()[sensor]);
                json!({"type": "MultiPoint", "coordinates": finding.sensors.iter().map(place).collect::<Vec<_>>()})
            }
            (None, Some(centre)) => json!({"type": "Point", "coordinates": report.east_north(centre)}),
            (None, None) => json!(null),
        };
        let fields = report.fields(finding).into_iter().map(|(name, value)| (name.to_owned(), json!(value)));
        let mut properties: Map<_, _> = fields.collect();
        properties.insert("group".into(), json!(group.name));
        properties.insert("sensors".into(), json!(member_ids(report, finding)));
        json!({"type": "Feature", "geometry": geometry, "properties": properties})
    };
    let features: Vec<_> = report.findings().map(feature).collect();
    format!("{}\n", json!({"type": "FeatureCollection", "features": features}))
}

pub(crate) fn csv(report: &Report<'_>) -> io::Result<String> {
    let (names, rows) = report.tabulate(report.findings().map(|(_, finding)| finding));
    let has_sensors = report.findings().any(|(_, finding)| !finding.sensors.is_empty());
    let mut writer = CsvWriter::new(Vec::new());
    writer.header(["group"].into_iter().chain(names).chain(has_sensors.then_some("sensors")))?;
    for ((group, finding), row) in report.findings().zip(rows) {
        writer.text(&group.name)?;
        for value in row {
            match value {
                Value::Number(number) => writer.number(number)?,
                Value::Text(text) => writer.text(&text)?,
            };
        }
        if has_sensors {
            // Not a semicolon, at which some spreadsheets would start a new cell.
            writer.text(&member_ids(report, finding).join(" | "))?;
        }
        writer.end_row()?;
    }
    String::from_utf8(writer.into_inner()).map_err(io::Error::other)
}
