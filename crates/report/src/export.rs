//! Features for other programs.

use std::io;

use serde_json::{Map, json};
use sparsense_core::Sensors;
use sparsense_io::CsvWriter;

use crate::{Feature, Layer, Report, Value};

/// The feature's sensors by their ids or names, under the heading of each of those that the report has.
fn members<'a>(report: &'a Report<'_>, feature: &Feature) -> Vec<(&'static str, Vec<&'a str>)> {
    let pick = |all: &'a [String]| feature.sensors.iter().map(|&sensor| all[sensor].as_str()).collect();
    let names = (!report.names.is_empty()).then(|| ("names", pick(&report.names)));
    [("sensors", pick(report.ids()))].into_iter().chain(names).collect()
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
        properties
            .extend(members(report, feature).into_iter().map(|(heading, all)| (heading.into(), json!(all))));
        json!({"type": "Feature", "geometry": geometry, "properties": properties})
    };
    let features: Vec<_> = report.features().map(feature).collect();
    format!("{}\n", json!({"type": "FeatureCollection", "features": features}))
}

pub(crate) fn csv(report: &Report<'_>) -> io::Result<String> {
    let (names, rows) = report.tabulate(report.features().map(|(_, feature)| feature));
    let has_sensors = report.features().any(|(_, feature)| !feature.sensors.is_empty());
    let lists = members(report, &Feature::default()).into_iter().filter(|_| has_sensors);
    let mut writer = CsvWriter::new(Vec::new());
    writer.header(["group"].into_iter().chain(names).chain(lists.map(|(heading, _)| heading)))?;
    for ((layer, feature), row) in report.features().zip(rows) {
        writer.text(&layer.name)?;
        for value in row {
            match value {
                Value::Number(number) => writer.number(number)?,
                Value::Text(text) => writer.text(&text)?,
            };
        }
        for (_, all) in members(report, feature).into_iter().filter(|_| has_sensors) {
            // Not a semicolon, at which some spreadsheets would start a new cell.
            writer.text(&all.join(" | "))?;
        }
        writer.end_row()?;
    }
    String::from_utf8(writer.into_inner()).map_err(io::Error::other)
}
