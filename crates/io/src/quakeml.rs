//! The events of a QuakeML document, as a table.

use std::sync::Arc;

use sparsense_core::Progress;

use crate::{
    DataFrame, Result, TableReader,
    bytes::ByteStream,
    xml::{self, Element},
};

const COLUMNS: [&str; 6] = ["time", "latitude", "longitude", "depth (m)", "magnitude", "type"];

/// The origin or magnitude that an event prefers, or else its first.
fn preferred<'a>(event: &'a Element, name: &'a str, choice: &str) -> Option<&'a Element> {
    let chosen = event.all(name).find(|element| element.attribute("publicID") == event.text(choice));
    chosen.or_else(|| event.all(name).next())
}

pub(crate) fn read(source: ByteStream, progress: &dyn Progress) -> Result<TableReader> {
    let (name, mut rows, mut unlocated) = (source.name.clone(), Vec::new(), 0);
    xml::for_each_grandchild(source, ("QuakeML", "quakeml"), |_, event| {
        let origin = preferred(&event, "origin", "preferredOriginID");
        if let Some(origin) = origin.filter(|origin| !origin.text("time/value").is_empty()) {
            let magnitude = preferred(&event, "magnitude", "preferredMagnitudeID");
            let place =
                ["time/value", "latitude/value", "longitude/value", "depth/value"].map(|at| origin.text(at));
            let rest = [magnitude.map_or("", |magnitude| magnitude.text("mag/value")), event.text("type")];
            rows.push(place.into_iter().chain(rest).map(str::to_owned).collect());
        } else if event.name == "event" {
            unlocated += 1;
        }
        Ok(())
    })?;
    if unlocated > 0 {
        progress.remark(&format!(
            "{name}: left out {unlocated} of {} events, which have no origin",
            unlocated + rows.len()
        ));
    }
    Ok(TableReader::from_frame(Arc::new(DataFrame::of_rows(&name, &COLUMNS, rows)?)))
}
