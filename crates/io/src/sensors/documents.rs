//! StationXML and JSON lists of sensors, as tables.

use std::{io::BufReader, sync::Arc};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use crate::{
    DataFrame, Error, Result, TableReader,
    bytes::ByteStream,
    ids::{IdSet, index_of, to_strings},
    xml::{self, Element},
};

/// Those of the FDSN's table of channels that are used.
const COLUMNS: [&str; 12] = [
    "network",
    "station",
    "location",
    "channel",
    "latitude",
    "longitude",
    "elevation",
    "depth",
    "scale",
    "scale units",
    "start time",
    "end time",
];
const MOST_KEYS: usize = 256;

fn table(name: &str, names: &[impl AsRef<str>], rows: Vec<Vec<String>>) -> Result<TableReader> {
    if rows.is_empty() {
        return Err(Error::content(name, "the file lists no sensors"));
    }
    Ok(TableReader::from_frame(Arc::new(DataFrame::of_rows(name, names, rows)?)))
}

/// A row for each channel, or for a station that lists none.
pub(super) fn station_xml(sources: impl Iterator<Item = Result<ByteStream>>) -> Result<TableReader> {
    let (mut name, mut rows) = (String::new(), Vec::new());
    for source in sources {
        let source = source?;
        name = if name.is_empty() { source.name.clone() } else { "the StationXML files".to_owned() };
        xml::for_each_grandchild(source, ("StationXML", "FDSNStationXML"), |network, station| {
            let before = rows.len();
            rows.extend(station.all("Channel").map(|channel| row(network, &station, channel)));
            if rows.len() == before && station.name == "Station" {
                rows.push(row(network, &station, &Element::default()));
            }
            Ok(())
        })?;
    }
    table(&name, &COLUMNS, rows)
}

fn row(network: &Element, station: &Element, channel: &Element) -> Vec<String> {
    let either = |[own, inherited]: [&str; 2]| if own.is_empty() { inherited } else { own }.to_owned();
    let text = |name| either([channel, station].map(|element| element.text(name)));
    let date = |name| either([channel, station].map(|element| element.attribute(name)));
    let sensitivity = |path| channel.text(&format!("Response/InstrumentSensitivity/{path}")).to_owned();
    // A channel that stands at another height than its station has its depth allowed for already.
    let [own, ground] = [channel, station].map(|element| element.text("Elevation").parse::<f64>().ok());
    let is_lowered = own.zip(ground).zip(channel.text("Depth").parse::<f64>().ok());
    let is_lowered = is_lowered.is_some_and(|((own, ground), depth)| ground - own > 0.5 * depth);
    let codes = [(network, "code"), (station, "code"), (channel, "locationCode"), (channel, "code")];
    let mut row = codes.map(|(element, name)| element.attribute(name).to_owned()).to_vec();
    row.extend(["Latitude", "Longitude", "Elevation"].map(text));
    row.push(if is_lowered { String::new() } else { text("Depth") });
    row.extend([sensitivity("Value"), sensitivity("InputUnits/Name"), date("startDate"), date("endDate")]);
    row
}

/// A row for each object in a list, or on a line of its own, and a column for each key.
pub(super) fn json(source: ByteStream) -> Result<TableReader> {
    let (name, mut keys, mut rows) = (source.name.clone(), IdSet::default(), Vec::new());
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(source.into_reader());
    for value in serde_json::Deserializer::from_reader(BufReader::new(text)).into_iter() {
        let objects = match value.map_err(|cause| Error::content(&name, format!("bad JSON: {cause}")))? {
            Value::Array(objects) => objects,
            object => vec![object],
        };
        for object in objects {
            let Value::Object(entries) = object else {
                return Err(Error::content(
                    name,
                    "each sensor must be a JSON object with an id and a position",
                ));
            };
            let mut row = Vec::new();
            for (key, value) in entries {
                let column = index_of(&mut keys, &key);
                if column == MOST_KEYS {
                    return Err(Error::content(
                        name,
                        format!("the sensors have more than {MOST_KEYS} keys; give a list of objects"),
                    ));
                }
                row.resize(keys.len(), String::new());
                row[column] = match value {
                    Value::String(text) => text,
                    Value::Number(number) => number.to_string(),
                    _ => String::new(),
                };
            }
            rows.push(row);
        }
    }
    rows.iter_mut().for_each(|row| row.resize(keys.len(), String::new()));
    table(&name, &to_strings(&keys), rows)
}
