//! Features for other programs.

use std::io;

use serde_json::{Map, json};
use sparsense_core::Sensors;
use sparsense_io::CsvWriter;

use crate::{Feature, Layer, Report, Value};

fn member_ids<'a>(report: &'a Report<'_>, feature: &Feature) -> Vec<&'a str> {
    feature.sensors.iter().map(|&sensor| report.ids()[sensor].as_str()).collect()
}

/// RFC 7946. Planar coordinates are written as they are, which a GIS must be told.
pub(crate) fn geojson(report: &Report<'_>) -> String {
    let positions = report.sensors.and_then(Sensors::positions);
    let feature = |(layer, feature): (&Layer, &Feature)| {
        let geometry = match (positions.filter(|_| !feature.sensors.is_empty()), feature.centre) {
            (Some(positions), _) => {
                let place = |&sensor: &usize| report.east_north(positions.coordinates()[sensor]);
                json!({"type": "MultiPoint", "coordinates": feature.sensors.iter().map(place).collect::<Vec<_>>()})
            }
            (None, Some(centre)) => json!({"type": "Point", "coordinates": report.east_north(centre)}),
            (None, None) => json!(null),
        };
        let fields = report.fields(feature).into_iter().map(|(name, value)| (name.to_owned(), json!(value)));
        let mut properties: Map<_, _> = fields.collect();
        properties.insert("group".into(), json!(layer.name));
        properties.insert("sensors".into(), json!(member_ids(report, feature)));
        json!({"type": "Feature", "geometry": geometry, "properties": properties})
    };
    let features: Vec<_> = report.features().map(feature).collect();
    format!("{}\n", json!({"type": "FeatureCollection", "features": features}))
}

pub(crate) fn csv(report: &Report<'_>) -> io::Result<String> {
    let (names, rows) = report.tabulate(report.features().map(|(_, feature)| feature));
    let has_sensors = report.features().any(|(_, feature)| !feature.sensors.is_empty());
    let mut writer = CsvWriter::new(Vec::new());
    writer.header(["group"].into_iter().chain(names).chain(has_sensors.then_some("sensors")))?;
    for ((layer, feature), row) in report.features().zip(rows) {
        writer.text(&layer.name)?;
        for value in row {
            match value {
                Value::Number(number) => writer.number(number)?,
                Value::Text(text) => writer.text(&text)?,
            };
        }
        if has_sensors {
            // Not a semicolon, at which some spreadsheets would start a new cell.
            writer.text(&member_ids(report, feature).join(" | "))?;
        }
        writer.end_row()?;
    }
    String::from_utf8(writer.into_inner()).map_err(io::Error::other)
}
